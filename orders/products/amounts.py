"""What each order line sold for and what was refunded of it.

Most exports give a discount or a refund only for a whole order, so it is divided among the lines
by price, and rounded for each. The ORM cannot select from a subquery, which this needs.
"""

from typing import Any

from django.db import connection
from django.db.models import BigIntegerField, Case, F, OuterRef, Q, QuerySet, Subquery, Sum, When

from orders.sales.amounts import GIVEN_BACK
from orders.sales.models import OrderLine
from tenants.accounts.models import Store

# Shops differ on whether an order's discount includes those of its lines, or was on its shipping.
# So `unexplained` is how much less was paid than the lines come to, and the discount only caps it.
# Some exports write a credit note's lines as positive amounts, which `direction` turns round.
_PRICED_LINES = """
    WITH sale AS MATERIALIZED ({orders}),
    compared AS (
        SELECT sale.*, abs(listed) - coalesce(
            abs(subtotal_minor), abs(total_minor) - abs(shipping_minor) - abs(tax_minor)
        ) AS unexplained,
        CASE WHEN is_credit_note AND listed > 0 THEN -1 ELSE 1 END AS direction
        FROM sale
    ),
    valued_line AS (
        SELECT compared.*, sku, product, quantity, is_local * direction * CASE
            WHEN allocated_discount_minor IS NOT NULL THEN gross_minor - allocated_discount_minor
            WHEN listed <> 0 AND unexplained > 0 THEN
                gross_minor - line.discount_minor - CAST(round(
                    1.0 * (gross_minor - line.discount_minor)
                    * {least}(unexplained, abs(order_discount), abs(listed)) / abs(listed)
                ) AS bigint)
            ELSE gross_minor - line.discount_minor END AS amount
        FROM compared JOIN orders_orderline line ON line.order_id = compared.sale_id
    ),
    shared_line AS (
        SELECT valued_line.*,
            CASE WHEN amount > 0 AND given_back > 0 AND NOT is_credit_note
                 THEN CAST(round(1.0 * amount * given_back / total_minor) AS bigint)
                 ELSE 0 END AS share
        FROM valued_line
    ),
    priced_line AS (
        SELECT shared_line.*,
            CASE WHEN quantity > 0 THEN 1 ELSE 0 END AS is_bought,
            CASE WHEN quantity > 0 AND is_purchase THEN quantity ELSE 0 END AS units,
            CASE WHEN amount > 0 THEN amount ELSE 0 END AS sales,
            CASE WHEN amount < 0 THEN -amount ELSE share END AS refunds,
            CASE WHEN given_back < total_minor THEN share ELSE 0 END AS estimated
        FROM shared_line
    )
"""
_LEAST = {"postgresql": "least", "sqlite": "min"}
_OF_THE_ORDER = (
    *("total_minor", "subtotal_minor", "shipping_minor", "tax_minor"),
    *("is_credit_note", "is_purchase"),
)


def priced_lines(orders: QuerySet[Any], store: Store) -> tuple[str, tuple[Any, ...]]:
    """A WITH clause and its parameters. It defines `priced_line`, a row for each of their lines.

    A row has the line's `sku`, `product`, `is_bought`, `units`, `sales`, `refunds` and `estimated`,
    and its order's `sale_id` and annotations. Amounts in another currency than the store's are 0.
    """
    own = OrderLine.objects.filter(order=OuterRef("pk")).values("order")
    listed = own.annotate(net=Sum(F("gross_minor") - F("discount_minor"))).values("net")
    needs_sum = ~Q(discount_minor=0) | Q(is_credit_note=True)
    rows = orders.values(
        *orders.query.annotation_select,
        *_OF_THE_ORDER,
        sale_id=F("pk"),
        order_discount=F("discount_minor"),
        given_back=GIVEN_BACK,
        is_local=Case(When(currency=store.currency, then=1), default=0),
        listed=Case(When(needs_sum, then=Subquery(listed)), output_field=BigIntegerField()),
    )
    sql, params = rows.query.sql_with_params()
    return _PRICED_LINES.format(orders=sql, least=_LEAST[connection.vendor]), params
