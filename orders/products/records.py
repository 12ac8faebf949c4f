"""The orders and customers behind a product's figures, and what its new customers bought next."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from django.db import connection
from django.db.models import Exists, F, OuterRef, QuerySet

from orders.products.amounts import priced_lines
from orders.products.catalogue import SoldProduct
from orders.products.figures import Rate
from orders.products.sales import Sales
from orders.sales.models import Order, OrderLine, PurchaseSummary
from orders.sales.people import linked_in_store
from tenants.base.refusals import invalid
from tenants.database.bulk import any_of
from tenants.database.masking import unmasked

Group = Literal["buyers", "first", "observed", "repeated", "returned"]

_BY_ORDER = """
    {priced_lines}
    SELECT sale_id, sku, product, sales, refunds FROM priced_line
"""


class NextPurchase(NamedTuple):
    product: SoldProduct
    customers: Rate  # out of all who came back


def orders_behind(sales: Sales, product: SoldProduct, *, refunded: bool = False) -> QuerySet[Order]:
    """Those behind its revenue, or with `refunded` those that gave money back for it."""
    lines = _lines_of(product)
    orders = sales.orders().filter(Exists(lines), currency=sales.period.store.currency)
    if refunded:
        amounts = _amounts(sales, product, orders)
        return orders.filter(any_of("id", [pk for pk, (_, back) in amounts.items() if back]))
    return orders


def with_amounts(sales: Sales, product: SoldProduct, orders: Sequence[Any]) -> Sequence[Any]:
    """Gives each order the product's part of it, as `product_sales_minor` and so on."""
    listed = Order.objects.filter(any_of("id", [order.pk for order in orders]))
    amounts = _amounts(sales, product, listed)
    for order in orders:
        order.product_sales_minor, order.product_refunds_minor = amounts[order.pk]
    return orders


def people_behind(
    sales: Sales, product: SoldProduct, group: Group, then: SoldProduct | None = None
) -> tuple[QuerySet[PurchaseSummary], str]:
    """Returns their summaries and a description. `then` narrows `returned` to who bought that."""
    if then and group != "returned":
        raise invalid("then: give it only with the group `returned`.")
    as_of, days = sales.period.as_of, sales.window_days
    first = f"whose first purchase had {product.name}"
    observed = f"{first}, at least {days} days before {as_of}"
    words = {
        "buyers": f"who bought {product.name}",
        "first": first,
        "observed": observed,
        "repeated": f"{observed}, and who purchased again within {days} days",
        "returned": f"{first}, and " + (f"whose next had {then.name}" if then else "who came back"),
    }[group]
    if group == "returned":
        orders = _next_purchases(sales, product)
        orders = orders.filter(_has(then)) if then else orders
    else:
        orders = sales.orders().filter(sales.groups[group], _has(product))
    people = set(orders.values_list("person", flat=True))
    return PurchaseSummary.objects.filter(any_of("customer_id", people)), words


def bought_next(sales: Sales, product: SoldProduct) -> tuple[int, list[NextPurchase]]:
    """How many of its first buyers came back, and what they then bought, commonest first."""
    buyer_of = dict(_next_purchases(sales, product).values_list("pk", "person"))
    lines = OrderLine.objects.filter(any_of("order_id", buyer_of), quantity__gt=0)
    buyers = defaultdict(set)
    with unmasked():
        for order, sku, name in lines.values_list("order", "sku", "product").iterator():
            buyers[sales.catalogue.key_of(sku, name)].add(buyer_of[order])
    returned = len(set(buyer_of.values()))
    found = [
        NextPurchase(each, Rate(len(buyers[each.stored_key]), returned))
        for each in sales.catalogue.products
        if each.stored_key in buyers
    ]
    return returned, sorted(found, key=lambda row: (-row.customers.numerator, row.product.key))


def _next_purchases(sales: Sales, product: SoldProduct) -> QuerySet[Any]:
    """The purchases on the second day of each customer who bought the product on their first."""
    first = sales.orders().filter(sales.groups["first"], _has(product))
    people = set(first.values_list("person", flat=True))
    records = people | linked_in_store(people)
    return sales.orders().filter(
        any_of("customer_id", records), is_purchase=True, placed_on=F("second_on")
    )


def _lines_of(product: SoldProduct) -> QuerySet[OrderLine]:
    return OrderLine.objects.filter(product.lines, order=OuterRef("pk"))


def _has(product: SoldProduct) -> Exists:
    return Exists(_lines_of(product).filter(quantity__gt=0))


def _amounts(sales: Sales, product: SoldProduct, orders: QuerySet[Any]) -> dict[int, list[int]]:
    """By order, the product's sales and refunds."""
    lines, params = priced_lines(orders, sales.period.store)
    amounts: defaultdict[int, list[int]] = defaultdict(lambda: [0, 0])
    with connection.cursor() as cursor:
        cursor.execute(_BY_ORDER.format(priced_lines=lines), params)
        for order, sku, name, sold, back in cursor:
            if sales.catalogue.key_of(sku, name) == product.stored_key:
                amounts[order][0] += int(sold)
                amounts[order][1] += int(back)
    return amounts
