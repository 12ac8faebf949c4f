"""What people bought during some days. Linked records count as one person."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import NamedTuple

from django.db.models import Count, Q, QuerySet, Sum

from orders.experiments.estimates import Sample
from orders.sales.amounts import MOVED_MONEY, NET
from orders.sales.models import Order
from orders.sales.people import lead_id
from orders.segments.models import Segment
from orders.segments.queries import Selection
from tenants.accounts.models import Store


@dataclass(frozen=True)
class Window:
    first_day: date
    last_day: date

    @classmethod
    def ending(cls, last_day: date, days: int) -> "Window":
        return cls(last_day - timedelta(days - 1), last_day)

    @property
    def days(self) -> int:
        return (self.last_day - self.first_day).days + 1

    @property
    def eve(self) -> date:
        return self.first_day - timedelta(1)

    def overlaps(self, other: "Window") -> bool:
        return self.first_day <= other.last_day and other.first_day <= self.last_day

    def previous(self) -> "Window":
        return self.ending(self.eve, self.days)


class Outcome(NamedTuple):
    purchases: int = 0
    revenue_minor: int = 0
    # The campaign's discounts on this person's orders, whoever the codes were issued to.
    discount_minor: int = 0
    # What this person's codes cost, whoever used them.
    cost_minor: int = 0

    def profit_minor(self, margin: float) -> float:
        """The margin on what the orders would have come to without the codes, less the codes.

        Revenue is already net of the discount, so the discount is added back before it is charged.
        """
        return margin * (self.revenue_minor + self.discount_minor) - self.cost_minor

    @property
    def purchased(self) -> bool:
        return self.purchases > 0


NOTHING = Outcome()


@dataclass(frozen=True)
class Group:
    """Some people, and the outcomes of everyone in their store who ordered."""

    people: Collection[int]
    outcomes: Mapping[int, Outcome]

    def of(self, person: int) -> Outcome:
        return self.outcomes.get(person, NOTHING)

    @property
    def purchasers(self) -> int:
        return sum(outcome.purchased for outcome in self._active)

    @property
    def revenue_minor(self) -> int:
        return sum(outcome.revenue_minor for outcome in self._active)

    def conversion(self) -> Sample:
        return Sample.of_share(self.purchasers, len(self.people))

    def purchases(self) -> Sample:
        return Sample.of([outcome.purchases for outcome in self._active], n=len(self.people))

    def revenue(self) -> Sample:
        return Sample.of([outcome.revenue_minor for outcome in self._active], n=len(self.people))

    def profit(self, margin: float) -> Sample:
        profits = [outcome.profit_minor(margin) for outcome in self._active]
        return Sample.of(profits, n=len(self.people))

    @cached_property
    def _active(self) -> list[Outcome]:
        return [self.outcomes[person] for person in self.people if person in self.outcomes]


def orders_during(store: Store, window: Window) -> QuerySet[Order]:
    return Order.objects.filter(store=store, placed_on__range=(window.first_day, window.last_day))


def outcomes_during(store: Store, window: Window) -> dict[int, Outcome]:
    """Returns each person's outcome, keyed by the id of their lead record."""
    rows = (
        orders_during(store, window)
        .filter(MOVED_MONEY, customer__isnull=False)
        .values_list(lead_id("customer__"))
        .annotate(
            purchases=Count("pk", filter=Q(is_purchase=True)),
            net=Sum(NET, filter=Q(currency=store.currency), default=0),
        )
    )
    return {person: Outcome(purchases, int(net)) for person, purchases, net in rows}


def audience_during(segment: Segment, store: Store, window: Window) -> Group:
    """Returns the store's customers who met the segment's rules the day before the window."""
    there = Segment(store=store, rules=segment.rules, require_consent=segment.require_consent)
    # A later tag or coupon may be the campaign itself, or a result of not purchasing since.
    members = Selection(there, window.eve, historical=True).eligible()
    people = list(members.values_list("pk", flat=True))
    return Group(people, outcomes_during(store, window) if people else {})
