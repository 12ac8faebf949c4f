"""What the customers who meet some rules are worth."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from django.db.models import Count, F, QuerySet, Sum

from orders.forecast.queries import predicted, stored_for
from orders.metrics.periods import Period, period_of
from orders.sales.people import person_consents
from orders.sales.queries import customers_on, resolve_as_of
from orders.segments.models import Segment
from orders.segments.queries import Selection
from tenants.accounts.models import Store

WORTH_DEFINITION = (
    "The totals of their purchases up to this day, less refunds and credit notes, in the store's "
    "currency. The share is of what all the store's customers have spent, guests aside. "
    "Expected spend is the sum of their forecasts, given only if the forecast has proved itself."
)


@dataclass(frozen=True)
class Worth:
    customers: int
    spent_minor: int
    share_of_spend: float | None  # None if the store's customers have spent nothing
    expected_spend_minor: int | None  # None unless a proven forecast from that day is at hand

    @property
    def average_minor(self) -> int | None:
        return round(self.spent_minor / self.customers) if self.customers else None


@dataclass(frozen=True)
class CustomerCount:
    as_of: date
    currency: str
    matching: Worth
    consenting: Worth


def count_customers(store: Store, rules: Any, as_of: date | None = None) -> CustomerCount:
    """All who meet the rules, and those of them who consent to marketing. Nothing is saved."""
    as_of = resolve_as_of(store, as_of)
    segment = Segment(store=store, rules=rules, require_consent=False)
    everyone = Selection(segment, as_of).eligible()
    worths = (worth_of(who, store, as_of) for who in (everyone, everyone.filter(person_consents())))
    return CustomerCount(as_of, store.currency, *worths)


def worth_of(customers: QuerySet[Any], store: Store, as_of: date) -> Worth:
    """`customers` is a selection from `customers_on(store, as_of)`."""
    period = period_of(store)
    forecast = stored_for(store, as_of, period.revision)
    rows = customers.values(spent=F("spent_minor"))
    sums = {"total": Sum("spent", default=0)}
    if forecast and forecast.is_proven:
        rows = rows.annotate(ahead=predicted("expected_spend_minor", [forecast]))
        sums["expected"] = Sum("ahead", default=0)
    found = rows.aggregate(customers=Count("*"), **sums)
    whole = _spent_by_everyone(period, as_of)
    share = found["total"] / whole if whole else None
    return Worth(found["customers"], found["total"], share, found.get("expected"))


def _spent_by_everyone(period: Period, as_of: date) -> int:
    everyone = customers_on(period.store, as_of).values(spent=F("spent_minor"))
    return period.remembered(
        f"spent_by_everyone/1:{as_of}",
        lambda: everyone.aggregate(total=Sum("spent", default=0))["total"],
    )
