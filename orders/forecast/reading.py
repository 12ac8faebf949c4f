"""Reads a store's orders into a ledger, with the day on which each refund became known."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from datetime import date, datetime
from typing import Any, NamedTuple

import numpy as np
from django.db.models import BigIntegerField, Case, Q, QuerySet, Value, When

from orders.forecast.history import ENTRY, Array, Block, Ledger
from orders.sales.amounts import MOVED_MONEY
from orders.sales.models import Customer, LinkedRecord, Order, OrderVersion, RefundEntry
from orders.sales.people import IS_LEAD
from orders.sales.queries import resolve_as_of
from orders.sales.refund_book import entries_of, refunded_minor
from orders.sales.rules import PAID_STATUSES, Status
from tenants.accounts.models import Store
from tenants.database.bulk import any_of
from tenants.database.functions import DaysBetween
from tenants.database.masking import unmasked

_PEOPLE_A_BLOCK = 20_000
_EPOCH = date(2000, 1, 1)

# Such an order has one entry, on its own day. Nearly all orders are like this.
_IS_PLAIN = Q(is_purchase=True, refunded_minor=0) | Q(MOVED_MONEY, is_credit_note=True)

Entry = tuple[int, int, int, int, int]  # the fields of ENTRY, with a customer's id for `person`


class _State(NamedTuple):
    """An order as one export or sync showed it."""

    since: date
    status: str
    total_minor: int
    refunded_minor: int


@unmasked()
def read_ledger(store: Store, keep_alive: Callable[[], None]) -> tuple[Array, Ledger]:
    """Returns the id of each person's lead record, and their ledger in the same order."""
    people = Customer.objects.filter(IS_LEAD, store=store).order_by("pk")
    leads = np.fromiter(people.values_list("pk", flat=True).iterator(), "i8")
    lead_of = dict(LinkedRecord.objects.filter(store=store).values_list("customer", "lead"))
    blocks = []
    for some in np.array_split(leads, len(leads) // _PEOPLE_A_BLOCK + 1):
        places = {lead: place for place, lead in enumerate(some.tolist())}
        places |= {pk: places[lead] for pk, lead in lead_of.items() if lead in places}
        # Naming the store here would have SQLite read all of its orders for each block.
        orders = Order.objects.filter(any_of("customer_id", places), left_out="")
        entries = ((places[pk], *rest) for pk, *rest in _entries(store, orders))
        blocks.append(Block(len(some), np.fromiter(entries, ENTRY)))
        keep_alive()
    return leads, Ledger(blocks, keep_alive)


def _entries(store: Store, orders: QuerySet[Order]) -> Iterator[Entry]:
    """An order in another currency is a purchase, but adds nothing to the spend."""
    whole = BigIntegerField()
    plain = orders.filter(_IS_PLAIN).values_list(
        "customer_id",
        DaysBetween("placed_on", Value(_EPOCH)),
        Case(When(is_credit_note=True, then=0), default=1),
        Case(When(currency=store.currency, then="total_minor"), default=0, output_field=whole),
    )
    epoch = _EPOCH.toordinal()
    for customer_id, days, count, amount in plain:
        yield customer_id, epoch + int(days), epoch + int(days), count, amount
    yield from _taken_back(store, orders.exclude(_IS_PLAIN).filter(is_credit_note=False))


def _taken_back(store: Store, orders: QuerySet[Order]) -> Iterator[Entry]:
    """Entries for refunded, cancelled and unpaid orders: one for each change in what they were."""
    names = ("status", "total_minor", "refunded_minor", "updated_at")
    found = list(
        orders.values_list(
            "pk", "number", "customer_id", "placed_on", "currency", *names, named=True
        )
    )
    if not found:
        return
    earlier = defaultdict(list)
    versions = OrderVersion.objects.filter(any_of("order_id", [order.pk for order in found]))
    for version in versions.filter(is_passed_over=False).order_by("pk"):
        earlier[version.order_id].append(version)
    refunds, runs_to = entries_of(store.pk, (order.number for order in found)), resolve_as_of(store)
    for order in found:
        states = _states(store, order, earlier[order.pk], runs_to)
        dated = [(_day(store, refund.refunded_at), refund) for refund in refunds[order.number]]
        days = {order.placed_on, *(state.since for state in states), *(day for day, _ in dated)}
        count = amount = 0
        for day in sorted(day for day in days if day >= order.placed_on):
            was, (count, amount) = (count, amount), _worth_on(day, states, dated)
            amount *= order.currency == store.currency
            if (count, amount) != was:
                on = order.placed_on.toordinal(), day.toordinal()
                yield order.customer_id, *on, count - was[0], amount - was[1]


def _states(store: Store, order: Any, versions: list[OrderVersion], runs_to: date) -> list[_State]:
    """Each version dates from the shop's own time of change, or else from when it was imported.

    The first that was imported, if it has no such time, can only be dated with its order.
    """
    states, seen_on = [], order.placed_on
    for version in versions:
        figures = (version.content[name] for name in _State._fields[1:])
        since = _day(store, version.updated_at) if version.updated_at else seen_on
        states.append(_State(since, *figures))
        seen_on = min(_day(store, version.replaced_at), runs_to)
    since = _day(store, order.updated_at) if order.updated_at else seen_on
    return [*states, _State(since, order.status, order.total_minor, order.refunded_minor)]


def _worth_on(
    day: date, states: list[_State], refunds: list[tuple[date, RefundEntry]]
) -> tuple[int, int]:
    """Whether the order was a purchase as far as was known that day, and its amount by then."""
    known = [state for state in states if state.since <= day]
    _, status, total, refunded = known[-1] if known else states[0]
    if status not in {*PAID_STATUSES, Status.REFUNDED}:
        return 0, 0
    all_dated = refunded_minor(refund for _, refund in refunds)
    is_whole = status == Status.REFUNDED
    undated = max((total if is_whole else refunded) - all_dated, 0) if known else 0
    left = total - undated - refunded_minor(refund for on, refund in refunds if on <= day)
    is_purchase = left > 0 or (total == 0 and not is_whole)
    return (1, max(left, 0)) if is_purchase else (0, 0)


def _day(store: Store, moment: datetime) -> date:
    return moment.astimezone(store.zone).date()
