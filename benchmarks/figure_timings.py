"""What `benchmarks.figures` measures, once the tenant is filled and in scope."""

import statistics
import sys
import time
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any
from uuid import UUID

import duckdb
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from benchmarks.imports import Targets
from orders.forecast.services import forecast_for
from orders.metrics.queries import repeat_rate
from orders.sales.models import Order
from orders.sales.queries import data_runs_to
from orders.segments.models import Segment, SnapshotMember
from orders.segments.queries import Selection
from orders.segments.ready_made import ready_made
from orders.segments.rules import lapsed
from orders.segments.services import create_segment, take_snapshot
from portal.dashboard.preparing import FIGURES_JOB
from tenants.access.services import add_member
from tenants.accounts.actors import COMMAND_LINE, Role
from tenants.accounts.models import Store, Tenant
from tenants.base import tenant_cache
from tenants.database.statistics import refresh_statistics
from tenants.jobs.services import carry_out, lease_here

RUNS = 9
LARGE_TABLES = (
    "orders_order",
    "orders_customer",
    "orders_purchasesummary",
    "orders_snapshotmember",
)

_PURCHASES = """
    SELECT customer_id, placed_on FROM orders
    WHERE store_id = $store AND status = 'paid' AND placed_on <= $day
"""
_REPEAT_RATE = f"""
    WITH purchases AS ({_PURCHASES}),
    firsts AS (SELECT customer_id, min(placed_on) AS first_on FROM purchases GROUP BY ALL
               HAVING first_on <= $day - 30)
    SELECT (SELECT count(DISTINCT customer_id) FROM purchases JOIN firsts USING (customer_id)
            WHERE placed_on - first_on BETWEEN 1 AND 30),
           (SELECT count(*) FROM firsts)
"""
_SEGMENT = f"""
    SELECT CASE WHEN consent <> 'yes' THEN 'no_consent'
                WHEN last_on IS NULL THEN 'unknown_purchase'
                WHEN $day - last_on BETWEEN 30 AND 90 THEN 'eligible'
                ELSE 'outside_window' END, count(*)
    FROM (FROM customers WHERE store_id = $store)
    LEFT JOIN (SELECT customer_id, max(placed_on) AS last_on FROM ({_PURCHASES}) GROUP BY ALL)
        ON customer_id = id
    GROUP BY ALL
"""
_OTHER_RULES = {
    "best customers": ready_made()["best"].rules,
    "average spend": {"field": "average_spent_minor", "op": "gte", "value": 5000},
    "refund share": {"field": "refund_percent", "op": "lte", "value": 10},
    "bought a product": {"field": "product", "op": "eq", "value": "SKU7"},
    "began with a product": {"field": "first_product", "op": "contains", "value": "sku7"},
    "days since the last offer": {"field": "days_since_last_offer", "op": "gt", "value": 30},
}


def measure(tenant: Tenant, folder: Path, targets: Targets) -> None:
    store = Store.objects.all()[0]
    newest, duck = data_runs_to(store), _copy_into_duckdb(folder)
    print(f"DuckDB {duckdb.__version__}; medians of {RUNS} runs, taken in turn", flush=True)
    for day, segment_limit in ((newest, 1.5), (newest - timedelta(365), 8)):
        print(f"As of {day}")
        asked = {"store": store.pk, "day": day}
        for name, ours, theirs, limit in (
            ("repeat rate", _rate, partial(_ducks_rate, duck), 1),
            ("segment counts", _counts, partial(_ducks_counts, duck), segment_limit),
        ):
            ratio = _race(name, partial(ours, store, day), partial(theirs, asked))
            targets.at_most("times DuckDB", ratio, limit)
    print(f"As of {newest}, with no peer")
    for name, rules in _OTHER_RULES.items():
        print(f"  {name}: {_median(partial(_counts, store, newest, rules)):.0f} ms", flush=True)
    for name, rules in (("lapsed", lapsed()), ("everyone who consents", {"all": []})):
        segment = create_segment(actor=COMMAND_LINE, store=store, name=name, rules=rules)
        freeze = partial(take_snapshot, actor=COMMAND_LINE, segment=segment, as_of=newest)
        snapshot = freeze()
        print(f"  snapshot, {name}: {snapshot.count:,} members in {_median(freeze):.0f} ms")
    refresh_statistics(SnapshotMember)  # as autovacuum would
    _pages(tenant, store, newest, snapshot.pk, targets)


def _rate(store: Store, day: date) -> tuple[int, int]:
    rate = repeat_rate(store, day)
    return rate.numerator, rate.denominator


def _counts(store: Store, day: date, rules: Any = None) -> dict[str, int]:
    counts = Selection(Segment(store=store, rules=rules or lapsed()), day).count()
    return {why: n for why, n in {**counts.excluded, "eligible": counts.eligible}.items() if n}


def _ducks_rate(duck: duckdb.DuckDBPyConnection, asked: dict[str, Any]) -> Any:
    return duck.execute(_REPEAT_RATE, asked).fetchone()


def _ducks_counts(duck: duckdb.DuckDBPyConnection, asked: dict[str, Any]) -> dict[str, int]:
    return dict(duck.execute(_SEGMENT, asked).fetchall())


def _race(name: str, ours: Callable[[], Any], theirs: Callable[[], Any]) -> float:
    if ours() != theirs():
        sys.exit(f"The {name} differ: {ours()} here, and {theirs()} in DuckDB.")
    times = [(_milliseconds(ours), _milliseconds(theirs)) for _ in range(RUNS)]
    here, there = map(statistics.median, zip(*times, strict=True))
    print(f"  {name}: {here:.0f} ms, and {there:.0f} ms in DuckDB", flush=True)
    return here / there


def _pages(tenant: Tenant, store: Store, day: date, snapshot: object, targets: Targets) -> None:
    member, _ = add_member(actor=COMMAND_LINE, email="a@example.test", role=Role.OWNER, stores=[])
    browser = Client(headers={"Host": "localhost"})
    browser.force_login(member.user)

    def visit(path: str) -> None:
        if (status := browser.get(tenant.get_absolute_url() + path).status_code) != 200:
            sys.exit(f"{path} answered {status}.")

    print("Pages")
    asked, month = f"store={store.code}&as_of={day}", f"{day - timedelta(180):%Y-%m}"
    dashboard = partial(visit, f"figures/?{asked}")
    forget = tenant_cache.clear_all
    print(f"  figures, after a change: {_median(lambda: (forget(), dashboard())):.0f} ms")
    forget()
    lease = lease_here(FIGURES_JOB, UUID(int=store.pk))
    print(f"  the worker's job: {_milliseconds(partial(carry_out, FIGURES_JOB, lease)):.0f} ms")
    for each in Store.objects.all():
        forecast_for(each)
    print(f"  figures, first view after that: {_milliseconds(dashboard):.0f} ms")
    print(f"  customer value: {_median(partial(visit, f'figures/value/?{asked}')):.0f} ms")
    print(f"  figures, again: {_median(dashboard):.0f} ms")
    products = partial(visit, f"products/?{asked}")
    print(f"  products, after a change: {_median(lambda: (forget(), products())):.0f} ms")
    print(f"  products, again: {_median(products):.0f} ms")
    product = partial(visit, f"products/product/?{asked}&product=sku:SKU7")
    print(f"  one product: {_median(product):.0f} ms")
    dashboard()  # Timing Products emptied the cache, which the lists behind a figure rely on.
    print(f"  home: {_median(partial(visit, '')):.0f} ms")

    def rows_read(path: str) -> int:
        with CaptureQueriesContext(connection) as queries:
            visit(path)
        rows = sum(_rows_read(query["sql"]) for query in list(queries))
        print(f"  {path}: {_median(partial(visit, path)):.0f} ms, {rows:,} rows read", flush=True)
        return rows

    lists = [
        "orders/order/",
        f"orders/order/?store__id__exact={store.pk}",
        "orders/order/?q=100000007",
        "orders/customer/",
        f"orders/customer/?store__id__exact={store.pk}",
        "orders/customer/?q=C7",
        *(f"orders/customer/?o={column}" for column in (3, 4, 5, 6, -4)),
        f"orders/snapshotmember/?snapshot={snapshot}",
        f"orders/snapshot/{snapshot}/change/",
        f"figures/orders/?{asked}&month={month}",
        f"figures/customers/?{asked}&group=repeated",
        f"figures/customers/?{asked}&group=not_yet_observed",
        f"figures/customers/?{asked}&group=returning&month={month}",
    ]
    unmatched = ["orders/order/?status__exact=failed", "orders/customer/?consent__exact=unknown"]
    for what, paths in (("a list", lists), ("a filter that matches nothing", unmatched)):
        percent = 100 * max(map(rows_read, paths)) / Order.objects.count()
        targets.at_most(f"rows read by {what}, as a percentage of the orders", percent, 1)


def _rows_read(sql: str) -> int:
    """From the large tables, as PostgreSQL counts them when it runs the query."""

    def below(node: dict[str, Any]) -> int:
        own = node["Actual Rows"] + node.get("Rows Removed by Filter", 0)
        own *= node["Actual Loops"] * (node.get("Relation Name") in LARGE_TABLES)
        return round(own) + sum(map(below, node.get("Plans", ())))

    if not (sql.startswith("SELECT") and any(table in sql for table in LARGE_TABLES)):
        return 0
    with connection.cursor() as cursor:
        cursor.execute(f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) {sql}")
        return below(cursor.fetchone()[0][0]["Plan"])


def _copy_into_duckdb(folder: Path) -> duckdb.DuckDBPyConnection:
    """Into its own tables, in memory, which is where it is fastest."""
    duck, path = duckdb.connect(), folder / "rows.csv"
    for table, source in (
        ("orders", "store_id, customer_id, placed_on, status, total_minor FROM orders_order"),
        ("customers", "id, store_id, consent FROM orders_customer"),
    ):
        Store.objects.exists()  # COPY does not declare the tenant, as other statements do.
        statement = f"COPY (SELECT {source}) TO STDOUT WITH (FORMAT csv, HEADER)"
        with connection.cursor() as cursor, cursor.copy(statement) as rows, path.open("wb") as file:
            file.writelines(rows)
        duck.execute(f"CREATE TABLE {table} AS FROM read_csv(?)", [str(path)])
    return duck


def _median(work: Callable[[], Any]) -> float:
    return statistics.median(_milliseconds(work) for _ in range(3))


def _milliseconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000
