from datetime import date, datetime
from typing import Any

from django.db import models
from django.db.models import Case, Count, F, Max, OuterRef, Q, QuerySet, Subquery, Sum, When
from django.db.models.functions import Coalesce

from orders.sales.models import Customer, Freshness, Order
from orders.sales.people import IS_LEAD, IS_LINKED
from tenants.accounts.models import Store

# After this many days, customers who are still buying start to look as if they had stopped.
DATA_IS_OLD_AFTER_DAYS = 7


def data_runs_to(store: Store) -> date | None:
    return Freshness.objects.filter(store=store).values_list("newest_order_on", flat=True).first()


def synced_at(store: Store) -> datetime | None:
    """None for a store whose data comes only from files."""
    return Freshness.objects.filter(store=store).values_list("synced_at", flat=True).first()


def data_age(runs_to: date | None, day: date) -> int | None:
    """How many days behind the data is, if that is enough to warn of."""
    age = (day - runs_to).days if runs_to else 0
    return age if age > DATA_IS_OLD_AFTER_DAYS else None


def customers_on(store: Store, as_of: date) -> QuerySet[Customer]:
    """The store's people, with `first_on`, `last_on`, `purchases` and `spent_minor` on that day.

    Of linked records only the lead is here, with the purchases of them all.
    A summary is right for anyone who has not purchased since. For the others, the orders are read.
    """
    purchases = Order.objects.filter(is_purchase=True, placed_on__lte=as_of).order_by()

    def on_that_day(name: str, aggregate: Any, kind: models.Field[Any, Any]) -> Case:
        def from_orders(whose: str) -> Subquery:
            theirs = purchases.filter(**{whose: OuterRef("pk")}).values(whose)
            return Subquery(theirs.annotate(value=aggregate).values("value"))

        had_purchased = Q(summary__first_on__lte=as_of)
        return Case(
            When(summary__last_on__lte=as_of, then=F(f"summary__{name}")),
            When(had_purchased & IS_LINKED, then=from_orders("customer__linked__lead")),
            When(had_purchased, then=from_orders("customer")),
            output_field=kind,
        )

    spent = Sum(F("total_minor") - F("refunded_minor"), filter=Q(currency=store.currency))
    whole = models.BigIntegerField()
    return Customer.objects.filter(IS_LEAD, store=store).alias(
        first_on=Case(When(summary__first_on__lte=as_of, then=F("summary__first_on"))),
        last_on=on_that_day("last_on", Max("placed_on"), models.DateField()),
        purchases=Coalesce(on_that_day("purchases", Count("pk"), whole), 0, output_field=whole),
        spent_minor=Coalesce(on_that_day("spent_minor", spent, whole), 0, output_field=whole),
    )


def with_ref(customers: QuerySet[Customer], ref: str) -> QuerySet[Customer]:
    no_id = Q(external_id=None)
    return customers.filter(
        Q(external_id=ref) | (no_id & Q(email=ref.lower())) | (no_id & Q(email="", phone=ref))
    )
