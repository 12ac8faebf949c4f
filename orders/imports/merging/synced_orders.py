"""Recognises a synced order in a file that has another name for it, so that it counts once."""

from typing import Any

from orders.imports.checking.order_builder import IncomingOrder
from orders.imports.checking.orders import IncomingRefund
from orders.imports.signals import synced_numbers_wanted
from orders.sales.models import Order
from tenants.database.bulk import any_of


def under_synced_numbers(
    store_id: int, sales: list[IncomingOrder], refunds: list[IncomingRefund]
) -> tuple[list[IncomingOrder], list[IncomingRefund]]:
    named = {refund.order.number: refund.order for refund in refunds}
    named |= {sale.number: sale for sale in sales}
    if not (numbers := _synced_numbers(store_id, named)):
        return sales, refunds

    def renamed(order: IncomingOrder) -> IncomingOrder:
        return order._replace(number=numbers.get(order.number, order.number))

    return list(map(renamed, sales)), [r._replace(order=renamed(r.order)) for r in refunds]


def _synced_numbers(store_id: int, named: dict[str, IncomingOrder]) -> dict[str, str]:
    """A name is not enough, since a till or a marketplace may use the same one.

    A sale must also agree in two of its day, its total and its e-mail address. A refund has a day
    and a total of its own, so it must agree in the address.
    """
    answers: Any = synced_numbers_wanted.send(Order, store_id=store_id, names=named.keys())
    pairs = [pair for _, answer in answers for pair in answer if pair[1] not in named]
    if not pairs:
        return {}
    rows = Order.objects.filter(
        any_of("number", {each for pair in pairs for each in pair}), store=store_id
    ).values_list("number", "placed_on", "total_minor", "customer__email")
    stored = {number: facts for number, *facts in rows}
    numbers = {}
    for name, number in pairs:
        if name in stored or number not in stored:
            continue
        order, (day, total, email) = named[name], stored[number]
        is_same_buyer = bool(email) and order.contact.email == email
        agreements = is_same_buyer + (order.placed_on == day) + (order.content.total_minor == total)
        if agreements >= 2 or (is_same_buyer and order.content.is_credit_note):
            numbers[name] = number
            del stored[number]  # Two of a file's orders never become one.
    return numbers
