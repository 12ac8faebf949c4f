"""Times the portfolio of someone in many tenants, beside opening each tenant's Home in turn.

python -m benchmarks.portfolio

Each tenant is like the demo's first: two stores, 400 days of orders, a campaign with a result and a
send under way, a waiting proposal, and rows in quarantine. Cold means that no figure is cached.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.db import connection

from benchmarks.campaigns import on_each_database

AGENT = "dana@agency.test"


def add_client(number: int, new_customers_a_day: float) -> Any:
    from portal.demo import data
    from portal.demo.campaigns import add_running_campaign
    from tenants.accounts.actors import COMMAND_LINE
    from tests.support.shop import Shop

    like = replace(data.SHOPS[0], slug=f"client-{number}", new_customers_a_day=new_customers_a_day)
    shop = Shop.create(like.slug, like.stores, offer_budget="1000000")

    def load(header: Any, rows: list[list[str]], kind: str = "orders") -> None:
        shop.load("\n".join(map(",".join, [header, *rows])), kind, store=None)

    history = data.invent(like, shop.tenant.today(), shop.tenant.today())
    load(data.CUSTOMER_HEADER, history.customers, "customers")
    load(data.ORDER_HEADER, data.with_flaws(history.orders))
    with shop.scope():
        add_running_campaign(COMMAND_LINE, shop.store("web"), load)
    shop.propose(shop.snapshot(as_of=None, store="market"))
    shop.member("owner", email=AGENT)
    return shop


def measure(options: argparse.Namespace) -> bool:
    from orders.models import Order
    from tenants.base import tenant_cache
    from tenants.base.scope import all_tenants

    settings.ALLOWED_HOSTS = ["testserver"]  # The test client sends this name.
    shops = [add_client(number, options.customers_a_day) for number in range(options.tenants)]
    with all_tenants(), connection.cursor() as cursor:
        cursor.execute("ANALYZE")
        print(f"  {len(shops)} tenants, with {Order.objects.count():,} orders")
    browser = shops[0].browser(email=AGENT)

    def portfolio() -> None:
        if browser.get("/portfolio/").text.count("We miss you</a>") != len(shops):
            sys.exit("The portfolio does not show every tenant's campaign.")

    def cold() -> None:
        tenant_cache.clear_all()
        portfolio()

    jobs: dict[str, Callable[[], object]] = {
        "each Home in turn": lambda: [browser.get(shop.url).text for shop in shops],
        "the portfolio, cold": cold,
        "the portfolio, warm": portfolio,
    }
    runs = [{name: _seconds(job) for name, job in jobs.items()} for _ in range(options.runs)]
    peer = statistics.median(run["each Home in turn"][0] for run in runs)
    for name in jobs:
        wall, cpu = map(statistics.median, zip(*(run[name] for run in runs), strict=True))
        print(f"  {name}: {wall:.2f} s, {cpu:.2f} s of CPU here, {wall / peer:.2f} of the Homes")
    return True


def _seconds(job: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    job()
    return time.perf_counter() - wall, time.process_time() - cpu


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenants", type=int, default=40)
    parser.add_argument("--customers-a-day", type=float, default=5)
    parser.add_argument("--runs", type=int, default=3)
    sys.exit(on_each_database(parser, measure))
