"""Times local coupons from approval to `committed`, beside plain bulk inserts of as many rows.

python -m benchmarks.coupons --postgres postgres:///postgres
"""

import argparse
import secrets
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from django.db import connection, transaction
from django.utils import timezone

from benchmarks.campaigns import lapsed_customers, on_each_database
from benchmarks.imports import Targets, show

COLUMNS = (
    *("tenant_id", "store_id", "customer_id", "code", "amount_minor", "minimum_minor"),
    *("currency", "issued_at", "expires_on"),
)


def measure(options: argparse.Namespace) -> bool:
    from agents.controls.budgets import standing
    from orders.models import Coupon, Customer
    from tests.support.crew import Crew
    from tests.support.shop import Shop

    times: dict[str, list[float]] = {"coupons": [], "bulk_create": [], "the driver alone": []}
    with tempfile.TemporaryDirectory() as folder, Crew(Path(folder)) as crew:
        crew.worker()
        shop = Shop.create(offer_budget="100000000")
        with shop.scope():
            snapshot = lapsed_customers(shop, options.rows)
            customers = list(Customer.objects.values_list("tenant_id", "store_id", "pk"))
            for _ in range(options.runs):
                times["coupons"].append(_approve_and_wait(shop, shop.propose(snapshot)))
                times["bulk_create"].append(_bulk_create(_rows(customers)))
                times["the driver alone"].append(_driver(_rows(customers)))
            issued = Coupon.objects.filter(code__startswith="CF").count()
            spent = standing("offers", "USD").spent_minor
    if (issued, spent) != (options.rows * options.runs, issued * 500):
        sys.exit(f"{issued} coupons were issued, and {spent} was spent.")

    median = {name: statistics.median(seconds) for name, seconds in times.items()}
    for name, seconds in median.items():
        show(name, options.rows, seconds)
    targets = Targets()
    for peer in ("bulk_create", "the driver alone"):
        targets.at_most(f"times {peer}", median["coupons"] / median[peer], 5)
    return not targets.missed


def _approve_and_wait(shop: Any, proposal: Any) -> float:
    started = time.perf_counter()
    execution = shop.approve(proposal)
    while not execution.finished_at:
        time.sleep(0.05)
        execution.refresh_from_db(fields=["finished_at"])
    return time.perf_counter() - started


def _rows(customers: list[tuple[int, int, int]]) -> list[tuple[Any, ...]]:
    now = timezone.now()
    return [(*ids, "P" + secrets.token_hex(6), 500, 0, "USD", now, now.date()) for ids in customers]


def _bulk_create(rows: list[tuple[Any, ...]]) -> float:
    from orders.models import Coupon

    started = time.perf_counter()
    coupons = [Coupon(**dict(zip(COLUMNS, row, strict=True))) for row in rows]
    Coupon.objects.bulk_create(coupons, batch_size=2000)
    return time.perf_counter() - started


def _driver(rows: list[tuple[Any, ...]]) -> float:
    """The fastest way into the same table, in one transaction, from rows that are ready."""
    names = ", ".join(COLUMNS)
    rows = [(*row[:-2], str(row[-2]), str(row[-1])) for row in rows]
    started = time.perf_counter()
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            marks = ", ".join("?" * len(COLUMNS))
            statement = f"INSERT INTO orders_coupon ({names}) VALUES ({marks})"
            connection.connection.executemany(statement, rows)
        else:  # Row-level security refuses COPY into the table itself.
            cursor.execute(
                f"CREATE TEMP TABLE ready ON COMMIT DROP AS SELECT {names} FROM orders_coupon "
                "WITH NO DATA"
            )
            with cursor.copy("COPY ready FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            cursor.execute(f"INSERT INTO orders_coupon ({names}) SELECT * FROM ready")
    return time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=3)
    sys.exit(on_each_database(parser, measure))
