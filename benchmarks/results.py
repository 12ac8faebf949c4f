"""Times a campaign's results, beside reading its recipients, receipts and orders with bare SQL.

python -m benchmarks.results

It counts this process's CPU time, which on PostgreSQL leaves out the server's.
"""

import argparse
import random
import statistics
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import connection
from time_machine import travel

from benchmarks.campaigns import on_each_database

FIRST_SEND = datetime(2025, 1, 6, 12, tzinfo=UTC)
HEADER = "order_id,customer_id,email,placed_at,total,discount_code,discount,consent\n"
# The chance of a purchase within the window, for each arm and for the holdout.
CHANCES = {0: 0.2, 1: 0.13, None: 0.1}
BARE_READS = (
    "SELECT proposal_id, customer_id, held_out, arm FROM agents_recipient",
    "SELECT customer_id, code FROM agents_receipt",
    "SELECT id, customer_id, placed_on, total_minor, discount_code FROM orders_order",
)


def weekly_campaign(shop: Any, people: int, sends: int) -> tuple[Any, int]:
    """Sends to that week's new customers, and imports later orders. Returns their revenue too."""
    from agents.models import Receipt
    from tests.support import campaigns
    from tests.support.shop import coupon

    arms = [
        campaigns.arm("Five off", coupon(500)),
        campaigns.arm("Mail only", message=campaigns.NO_OFFER_MESSAGE),
    ]
    rules = {"field": "days_since_last_order", "op": "lt", "value": 7}
    segment = shop.snapshot(rules, as_of=FIRST_SEND.date()).segment
    campaign = campaigns.campaign(shop, segment, arms)
    chance, later, revenue = random.Random(1), [], 0
    for week in range(sends):
        now = FIRST_SEND + timedelta(weeks=week)
        with travel(now):
            refs, eve = [f"c{n}" for n in range(week, people, sends)], now.date() - timedelta(1)
            shop.load(HEADER + "".join(f"{r},{r},{r}@example.test,{eve},20,,0,yes\n" for r in refs))
            execution = campaigns.send(shop, campaign)
        receipts = Receipt.objects.filter(execution=execution)
        codes = dict(receipts.values_list("customer__external_id", "code"))
        for ref, group in campaigns.groups(shop, execution.proposal).items():
            if chance.random() < CHANCES[group]:
                day = now.date() + timedelta(chance.randrange(31))
                total, code = 10 + int(chance.lognormvariate(3.5, 0.6)), codes.get(ref, "")
                later.append(f"{ref}-2,{ref},,{day},{total},{code},{5 * bool(code)},yes\n")
                revenue += total * 100
    shop.load(HEADER + "".join(later) + f"last,,,{now.date() + timedelta(40)},1,,0,\n")
    return campaign, revenue


def measure(options: argparse.Namespace) -> bool:
    from tests.support.shop import Shop

    settings.ALLOWED_HOSTS = ["testserver"]  # The test client sends this name.
    shop = Shop.create(offer_budget="100000000")
    with shop.scope():
        campaign, revenue = weekly_campaign(shop, options.rows, options.sends)
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE")
        api, route = shop.api(), f"campaigns/{campaign.pk}/results/"
        api.put("margin/", {"store": "A", "margin_percent": 40})
        results = api.get(route).json()
        groups = [*results["arms"], results["holdout"]]
        found = [sum(group[name] for group in groups) for name in ("customers", "revenue_minor")]
        if [*found, results["sends"]] != [options.rows, revenue, options.sends]:
            sys.exit(f"The results count {found}, over {results['sends']} sends.")

        browser = shop.browser()
        jobs: dict[str, Callable[[], object]] = {
            "bare SQL": _bare_reads,
            "the route": lambda: api.get(route).json()["arms"],
            "the page": lambda: browser.get(f"{shop.url}results/campaign/{campaign.pk}/").text,
            "the customers' download": lambda: api.get(f"{route}customers/").getvalue(),
        }
        runs = [{name: _seconds(job) for name, job in jobs.items()} for _ in range(options.runs)]
    median = {name: statistics.median(run[name] for run in runs) for name in jobs}
    for name, seconds in median.items():
        print(
            f"  {name}: {seconds:.2f} s of CPU, {seconds / median['bare SQL']:.1f} times bare SQL"
        )
    return True


def _bare_reads() -> None:
    with connection.cursor() as cursor:
        for statement in BARE_READS:
            cursor.execute(statement)
            cursor.fetchall()


def _seconds(job: Callable[[], object]) -> float:
    started = time.process_time()
    job()
    return time.process_time() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--sends", type=int, default=50)
    parser.add_argument("--runs", type=int, default=3)
    sys.exit(on_each_database(parser, measure))
