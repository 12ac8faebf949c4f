from datetime import date, datetime
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models import Case, Count, F, FilteredRelation, Max, Q, QuerySet, Sum, When
from django.db.models.functions import Coalesce

from orders.sales.amounts import MOVED_MONEY, NET
from orders.sales.models import Customer, Freshness, MisdatedOrder, Order
from orders.sales.people import IS_LEAD, per_person
from tenants.accounts.models import Store
from tenants.base.refusals import invalid

# After this many days, customers who are still buying start to look as if they had stopped.
DATA_IS_OLD_AFTER_DAYS = 7
_TOTALS = ("purchases", "spent_minor")


def freshness_of(store: Store) -> tuple[date | None, UUID | None]:
    """The day that the store's data runs to, and the revision that figures are cached under."""
    state = Freshness.objects.filter(store=store).values_list("newest_order_on", "revision")
    newest, revision = state.first() or (None, None)
    return newest and min(newest, store.today()), revision


def data_runs_to(store: Store) -> date | None:
    """The day of the store's newest order or last complete sync, but never one after today."""
    return freshness_of(store)[0]


def resolve_as_of(store: Store, as_of: date | None = None) -> date:
    """The day for a figure or a segment. Left out, it is the day that the data runs to."""
    today = store.today()
    if as_of and as_of > today:
        raise invalid(
            f"{as_of} is after today, which is {today} in the store {store.code}. "
            "Give an earlier day for as_of, or leave it out."
        )
    return as_of or data_runs_to(store) or today


def synced_at(store: Store) -> datetime | None:
    """None for a store whose data comes only from files."""
    return Freshness.objects.filter(store=store).values_list("synced_at", flat=True).first()


def data_age(store: Store, runs_to: date | None) -> int | None:
    """How many days behind today the data is, if that is enough to warn of."""
    age = (store.today() - runs_to).days if runs_to else 0
    return age if age > DATA_IS_OLD_AFTER_DAYS else None


def customers_on(store: Store, as_of: date) -> QuerySet[Customer]:
    """The store's people, with `first_on`, `last_on`, `purchases` and `spent_minor` on that day.

    Of linked records only the lead is here, with the purchases of them all.
    A summary is right for anyone who has had no order since. For the others, the orders are read.
    """
    if _may_have_orders_after(store, as_of):
        facts = _facts_on(store, as_of)
    else:
        facts = {name: F(f"own__{name}") for name in ("first_on", "last_on", *_TOTALS)}
    for name in _TOTALS:
        facts[name] = Coalesce(facts[name], 0, output_field=models.BigIntegerField())
    # Naming the store again keeps the join from reading every other store's summaries.
    own = FilteredRelation("summary", condition=Q(summary__store=store))
    return Customer.objects.filter(IS_LEAD, store=store).alias(own=own).alias(**facts)


def _facts_on(store: Store, as_of: date) -> dict[str, Any]:
    """Each is NULL for someone whose first purchase came later."""
    orders = Order.objects.filter(placed_on__lte=as_of)
    purchases = orders.filter(is_purchase=True)
    paid = orders.filter(MOVED_MONEY, currency=store.currency)
    had_purchased = Q(own__first_on__lte=as_of)
    no_purchase_since = Q(own__last_on__lte=as_of)
    no_credit_since = Q(own__credited_on=None) | Q(own__credited_on__lte=as_of)
    return {
        "first_on": Case(When(had_purchased, then="own__first_on")),
        "last_on": Case(
            When(no_purchase_since, then="own__last_on"),
            When(own__second_on__lte=as_of, then=per_person(purchases, Max("placed_on"))),
            When(had_purchased, then="own__first_on"),
        ),
        "purchases": Case(
            When(no_purchase_since, then="own__purchases"),
            When(had_purchased, then=per_person(purchases, Count("*"))),
            output_field=models.BigIntegerField(),
        ),
        "spent_minor": Case(
            When(no_purchase_since & no_credit_since, then="own__spent_minor"),
            When(had_purchased, then=per_person(paid, Sum(NET))),
        ),
    }


def _may_have_orders_after(store: Store, day: date) -> bool:
    return (
        Freshness.objects.filter(store=store, newest_order_on__gt=day).exists()
        or MisdatedOrder.objects.filter(store=store, order__placed_on__gt=day).exists()
    )


def in_named_stores(rows: QuerySet[Any]) -> QuerySet[Any]:
    """Adds a filter by store that changes no result, but lets the planner use the store's index."""
    return rows.filter(store__in=list(Store.objects.values_list("pk", flat=True)))


def with_ref(customers: QuerySet[Customer], ref: str) -> QuerySet[Customer]:
    no_id = Q(external_id=None)
    return customers.filter(
        Q(external_id=ref) | (no_id & Q(email=ref.lower())) | (no_id & Q(email="", phone=ref))
    )
