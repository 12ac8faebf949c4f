"""Which orders the product figures count, and what each says about its customer."""

from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from typing import Any

from django.db.models import F, Min, Q, QuerySet
from django.db.models.functions import Coalesce

from orders.metrics.periods import Period
from orders.metrics.queries import check_window, within_window
from orders.products.catalogue import Catalogue
from orders.sales.amounts import MOVED_MONEY
from orders.sales.models import Customer, Order, PurchaseSummary
from orders.sales.people import lead_id, linked_in_store
from orders.sales.text_match import LabelMatch, matching
from tenants.base.digests import digest_of
from tenants.base.refusals import invalid
from tenants.database.bulk import any_of

# Longer than the store's own repeat rate has, since a product has fewer customers to judge it by.
DEFAULT_WINDOW_DAYS = 90


def of_buyer(column: str, path: str = "") -> Coalesce:
    """A column of the purchase summary of an order's customer. From lines, `path` is `order__`."""
    records = (f"{path}customer__linked__lead", f"{path}customer")
    return Coalesce(*(F(f"{record}__summary__{column}") for record in records))


@dataclass(frozen=True)
class Sales:
    """A store's orders from `since` to the period's `as_of`, less those of tagged customers."""

    period: Period
    since: date | None = None
    window_days: int = DEFAULT_WINDOW_DAYS
    without_tags: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        check_window(self.window_days)
        if self.since and self.since > self.period.as_of:
            raise invalid(f"since: give a day no later than {self.period.as_of}.")

    @cached_property
    def catalogue(self) -> Catalogue:
        return Catalogue(self.period)

    @cached_property
    def left_out(self) -> list[int]:
        """Every record of each person who has one of the tags."""
        if not self.without_tags:
            return []
        records = Customer.objects.filter(store=self.period.store)
        tagged = records.filter(matching(records, "shop_tags", LabelMatch(self.without_tags)))
        ids = set(tagged.values_list("pk", flat=True))
        return sorted(ids | linked_in_store(ids))

    @cached_property
    def later_start(self) -> date | None:
        """A `since` that leaves out the history's first window, where old customers look new.

        None if it is left out already, or if nobody after it could be judged yet.
        """
        summaries = PurchaseSummary.objects.filter(store=self.period.store)
        window = timedelta(self.window_days)
        first = summaries.aggregate(day=Min("first_on"))["day"]
        if not first or self.period.as_of - first <= 2 * window:
            return None
        return first + window if (self.since or first) < first + window else None

    @property
    def fingerprint(self) -> str:
        """Covers all that the figures depend on, besides the store's orders and links."""
        days = (str(self.since), str(self.period.as_of), self.window_days)
        return digest_of([days, self.left_out, self.catalogue.product_ids])

    def orders(self) -> QuerySet[Any]:
        """Those that moved money, each with its `person` and their `first_on` and `second_on`."""
        days = (self.since or date.min, self.period.as_of)
        return (
            Order.objects.filter(MOVED_MONEY, store=self.period.store, placed_on__range=days)
            .filter(Q(customer=None) | ~Q(any_of("customer_id", self.left_out)))
            .alias(first_on=of_buyer("first_on"), second_on=of_buyer("second_on"))
            .annotate(person=lead_id("customer__"))
        )

    @property
    def groups(self) -> dict[str, Q]:
        """For each group of customers, a filter for the `orders` that put someone in it."""
        buyers = Q(is_purchase=True, customer__isnull=False)
        first = buyers & Q(placed_on=F("first_on"))
        observed = first & Q(placed_on__lte=self.period.as_of - timedelta(self.window_days))
        return {
            "buyers": buyers,
            "first": first,
            "observed": observed,
            "repeated": observed & Q(within_window(self.window_days)),
        }
