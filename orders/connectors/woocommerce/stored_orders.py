"""Finds the stored order that is the same as one of the shop's, though a file may have given it."""

from collections.abc import Sequence
from datetime import datetime, time
from typing import NamedTuple

from orders.connectors.woocommerce.client import Resource
from orders.connectors.woocommerce.values import modified_at, time_of
from orders.files.cells import read_text
from orders.sales.models import Order
from orders.sales.order_book import StoredOrder, find_orders
from tenants.accounts.models import Store
from tenants.database.bulk import any_of


class Placing(NamedTuple):
    """The number and time to import an order under, and its stored version if it has one."""

    number: str
    placed_at: datetime
    stored: StoredOrder | None = None


def placings_of(store: Store, orders: Sequence[Resource]) -> list[Placing]:
    names = {name for order in orders for name in (*_numbers(order), str(order["id"]))}
    stored = {order.number: order for order in find_orders(store.pk, names)}
    rows = Order.objects.filter(any_of("number", stored.keys()), store=store)
    details = {
        row[0]: row[1:] for row in rows.values_list("number", "placed_at", "customer__email")
    }

    def placing_of(order: Resource) -> Placing:
        times = _times(order, store)
        for name in filter(stored.__contains__, (*_numbers(order), str(order["id"]))):
            for at in times:
                is_same = at.date() == stored[name].placed_on and (
                    name in _numbers(order) or _is_same_purchase(order, at, *details[name])
                )
                if is_same:
                    return Placing(name, at, stored[name])
        return Placing(_numbers(order)[0], times[0])

    return list(map(placing_of, orders))


def _numbers(order: Resource) -> tuple[str, str]:
    number = read_text(str(order["number"])) or str(order["id"])
    return number, f"#{number}"


def _times(order: Resource, store: Store) -> list[datetime]:
    """The times that an export may date the order by. Exports are in the shop's own zone."""
    times = []
    for name in ("date_created", "date_paid", "date_completed"):
        if at := time_of(order, name):
            local = datetime.fromisoformat(order[name]).replace(tzinfo=store.zone)
            times += [at.astimezone(store.zone), local]
    return times or [modified_at(order).astimezone(store.zone)]


def _is_same_purchase(
    order: Resource, at: datetime, placed_at: datetime, email: str | None
) -> bool:
    """Where a plugin numbers the orders, one order's id can be another's number."""
    is_same_buyer = (email or "").lower() == order["billing"]["email"].lower()
    clock = placed_at.astimezone(at.tzinfo).time()
    if clock == time():  # The file gave only the day.
        return is_same_buyer
    return (clock.hour, clock.minute) == (at.hour, at.minute) and (is_same_buyer or not email)
