"""Runs the figures that need a window over each person's orders, which the ORM cannot aggregate."""

from datetime import date
from typing import Any

from django.db import connection

from orders.metrics.periods import Period
from orders.sales.amounts import NET_SQL, PURCHASE_OR_CREDIT_SQL

_SALES = f"""(
    SELECT coalesce(lead_id, sale.customer_id) AS person, placed_on, is_purchase,
           CASE WHEN currency = %(currency)s THEN {NET_SQL} ELSE 0 END AS net_minor
    FROM orders_order sale
    LEFT JOIN orders_linkedrecord linked ON linked.customer_id = sale.customer_id
    WHERE sale.store_id = %(store)s AND placed_on <= %(through)s
      AND sale.customer_id IS NOT NULL AND {PURCHASE_OR_CREDIT_SQL}
) sales"""  # noqa: S608
_DIALECTS = {
    "postgresql": {
        "month": "CAST(date_trunc('month', CAST(placed_on AS timestamp)) AS date)",
        "days_since_previous": "placed_on - previous_on",
    },
    "sqlite": {
        "month": "date(placed_on, 'start of month')",
        "days_since_previous": "CAST(julianday(placed_on) - julianday(previous_on) AS integer)",
    },
}


def query_sales(period: Period, sql: str, **values: date) -> list[tuple[Any, ...]]:
    """In `sql`, `{sales}` is customers' purchases and credit notes up to the period's end."""
    store = period.store
    known: dict[str, Any] = {
        "store": store.pk,
        "currency": store.currency,
        "through": period.through,
    }
    with connection.cursor() as cursor:
        cursor.execute(sql.format(sales=_SALES, **_DIALECTS[connection.vendor]), known | values)
        return list(cursor.fetchall())


def as_date(value: date | str) -> date:
    """SQLite gives a computed date as text."""
    return date.fromisoformat(value) if isinstance(value, str) else value
