"""Fills a tenant on PostgreSQL with seeded customers and orders, in SQL for the sake of time."""

from datetime import date
from typing import Any

from django.db import connection, transaction

from orders.sales import summaries
from orders.sales.models import Customer, Order, OrderLine
from tenants.accounts.models import Store
from tenants.base.scope import all_tenants

ORDERS_A_CUSTOMER = 5
FIRST_DAY, DAYS = date(2023, 1, 1), 3 * 365

# A customer's id says when they joined. Most orders go to those who joined lately.
_SALES = """(
    SELECT n, 1 + CAST(floor((n - 1) / {each} * (1 - random() ^ 3)) AS bigint) AS buyer,
           DATE '{first}' + CAST((n - 1) * {days} / {orders} AS integer) AS day,
           CAST(exp(7 + 3 * random()) AS bigint) AS total, random() AS luck
    FROM generate_series(1, CAST({orders} AS bigint)) n
) sales"""


def fill(stores: list[Store], customers: int) -> None:
    """The stores' rows are mixed in order of time, as daily imports leave them."""
    tenant_id, orders = stores[0].tenant_id, customers * ORDERS_A_CUSTOMER
    store_of = f"(ARRAY{[store.pk for store in stores]})[1 + mod({{}}, {len(stores)})]".format
    with all_tenants(), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SELECT setseed(0.5)")
        _insert(
            Customer,
            f"generate_series(1, {customers}) n",
            id="n",
            tenant_id=tenant_id,
            store_id=store_of("n"),
            external_id="'C' || n",
            email="'customer' || n || '@example.test'",
            country="(ARRAY['GB', 'DE', 'FR'])[1 + mod(n, 3)]",
            consent="CASE WHEN random() < 0.7 THEN 'yes' ELSE 'no' END",
        )
        _insert(
            Order,
            _SALES.format(each=ORDERS_A_CUSTOMER, first=FIRST_DAY, days=DAYS, orders=orders),
            id="n",
            tenant_id=tenant_id,
            store_id=store_of("buyer"),
            number="100000000 + n",
            customer_id="buyer",
            placed_at="day + TIME '12:00'",
            placed_on="day",
            status="CASE WHEN luck < 0.95 THEN 'paid' WHEN luck < 0.98 THEN 'refunded' "
            "ELSE 'cancelled' END",
            is_purchase="luck < 0.95",
            currency="'USD'",
            total_minor="total",
            import_id="CAST(md5('') AS uuid)",
        )
        _insert(
            OrderLine,
            f"orders_order WHERE store_id = {stores[0].pk}",
            tenant_id=tenant_id,
            store_id="store_id",
            order_id="id",
            number=1,
            sku="'SKU' || mod(total_minor, 200)",
            quantity=1,
            gross_minor="total_minor",
        )
    _vacuum()
    for store in stores:
        summaries.mark_stale(store.pk, [*range(1, customers, summaries.BLOCK_SIZE), customers])
        summaries.recompute_freshness(store.pk)
    summaries.refresh_summaries(store.pk for store in stores)
    _vacuum()


def _insert(model: Any, source: str, **columns: object) -> None:
    """Every other column gets its default."""
    defaults = {
        field.column: field.get_db_prep_save(field.get_default(), connection)
        for field in model._meta.concrete_fields
        if field.column not in columns and not (field.primary_key or field.has_db_default())
    }
    values = [*map(str, columns.values()), *["%s"] * len(defaults)]
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {model._meta.db_table} ({', '.join([*columns, *defaults])}) "
            f"SELECT {', '.join(values)} FROM {source}",
            list(defaults.values()),
        )


def _vacuum() -> None:
    """What autovacuum would do a minute later."""
    with all_tenants(), connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
