"""A customer's timeline. Higher layers add their own events with `source`."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from django.db import models
from django.db.models import F

from orders.sales.models import ConsentEvent, Customer, LinkedRecord, Order
from tenants.base.money import format_money
from tenants.base.refusals import invalid

DEFAULT_EVENTS = 50
MAX_EVENTS = 1000
_UNDATED = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Event:
    at: datetime | None
    kind: str
    text: str  # Viewers read it, so it holds no code and no contact detail.
    customer_id: int
    status: str = ""
    record: models.Model | None = None  # one that has a page


@dataclass(frozen=True)
class Timeline:
    events: list[Event]
    truncated: bool


# Given the ids of a person's records and a number, it yields their newest events, up to that many.
Source = Callable[[Collection[int], int], Iterable[Event]]
_sources: list[Source] = []


def source(events: Source) -> Source:
    _sources.append(events)
    return events


def timeline_of(customer: Customer, limit: int = DEFAULT_EVENTS) -> Timeline:
    """Newest first and undated last. It takes in linked records of the stores in scope.

    Each time is in the zone of its record's store, so that an order falls on its own day.
    """
    if not 1 <= limit <= MAX_EVENTS:
        raise invalid(f"limit: give a number from 1 to {MAX_EVENTS}.")
    person = LinkedRecord.objects.filter(customer=customer).values("person")
    linked = LinkedRecord.objects.filter(person__in=person).select_related("store")
    zones = {customer.pk: customer.store.zone} | {each.pk: each.store.zone for each in linked}
    events = [
        replace(event, at=event.at and event.at.astimezone(zones[event.customer_id]))
        for read in _sources
        for event in read(list(zones), limit + 1)
    ]
    events.sort(key=lambda event: event.at or _UNDATED, reverse=True)
    return Timeline(events[:limit], len(events) > limit)


@source
def _orders(ids: Collection[int], most: int) -> Iterator[Event]:
    for order in Order.objects.filter(customer__in=ids).order_by("-placed_at", "-pk")[:most]:
        assert order.customer_id
        text = f"{'Credit note' if order.is_credit_note else 'Order'} {order}"
        text += f" for {format_money(order.total_minor, order.currency)}"
        if order.refunded_minor:
            text += f", with {format_money(order.refunded_minor, order.currency)} refunded"
        status = order.left_out or order.status
        yield Event(order.placed_at, "order", text, order.customer_id, status, order)


@source
def _consent(ids: Collection[int], most: int) -> Iterator[Event]:
    events = ConsentEvent.objects.filter(customer__in=ids, is_carried=False)
    for event in events.order_by(F("at").desc(nulls_last=True), "-pk")[:most]:
        text = f"Said {event.value} to marketing ({event.source})"
        yield Event(event.at, "consent", text, event.customer_id)
