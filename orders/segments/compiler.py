"""Turns rules into SQL on a store's customers.

A fact that a customer does not have, such as the day of a purchase never made, is NULL. A rule
about it is then unknown, and so is its negation.
"""

import operator
from bisect import bisect_left
from datetime import date, datetime, time, timedelta
from functools import cache, reduce
from itertools import accumulate
from math import ceil
from typing import Any

from django.db.models import (
    Case,
    Count,
    Exists,
    F,
    FloatField,
    OuterRef,
    Q,
    QuerySet,
    Sum,
    When,
    lookups,
)
from django.db.models.functions import Cast, Least, NullIf

from orders.forecast.models import Forecast
from orders.forecast.queries import predicted
from orders.sales.amounts import GIVEN_BACK, MOVED_MONEY, NET, SOLD
from orders.sales.models import Coupon, Customer, Order
from orders.sales.people import has_any, per_person
from orders.segments.rules import FIELDS, Condition, Rule
from orders.segments.texts import TextRules
from tenants.accounts.models import Store

_LOOKUPS: dict[str, Any] = {
    "eq": lookups.Exact,
    "gt": lookups.GreaterThan,
    "gte": lookups.GreaterThanOrEqual,
    "lt": lookups.LessThan,
    "lte": lookups.LessThanOrEqual,
    "between": lookups.Range,
}
_MIRRORED = {"gt": "lt", "gte": "lte", "lt": "gt", "lte": "gte"}
# What each score ranks. More is better in all three.
_SCORED = {
    "recency_score": "last_on",
    "frequency_score": "purchases",
    "monetary_score": "spent_minor",
}


class Compiler:
    def __init__(
        self,
        store: Store,
        as_of: date,
        customers: QuerySet[Any],
        forecast: Forecast | None,
        *,
        historical: bool = False,
    ) -> None:
        """`customers` must be `customers_on(store, as_of)`, which the conditions will filter.

        Tags and coupons are taken as they are now, or with `historical` as they were on that day.
        """
        self.store, self.as_of, self.customers = store, as_of, customers
        self._historical = historical
        self._forecasts = [forecast] if forecast else []
        tagged_before = self._midnight(as_of + timedelta(1)) if historical else None
        self._texts = TextRules(store, as_of, tagged_before)
        self._fifths = cache(self._find_fifths)

    def test(self, rule: Rule) -> Q:
        if isinstance(rule, Condition):
            return self._condition(rule)
        parts = [self.test(part) for part in rule.rules]
        if rule.kind == "not":
            return ~parts[0]
        return reduce(operator.and_ if rule.kind == "all" else operator.or_, parts)

    def _condition(self, rule: Condition) -> Q:
        if FIELDS[rule.field].kind == "text":
            return self._texts.test(rule)
        match rule.field:
            case "days_since_last_order":
                return self._days_since("last_on", rule)
            case "days_since_first_order":
                return self._days_since("first_on", rule)
            case "days_since_last_offer":
                return self._days_since_offer(rule)
            case "order_count":
                return _compare(F("purchases"), rule.op, rule.value)
            case "total_spent_minor":
                return _compare(F("spent_minor"), rule.op, rule.value)
            case "days_overdue" | "expected_spend_minor":
                return _compare(predicted(rule.field, self._forecasts), rule.op, rule.value)
            case "chance_to_buy_percent":
                chance = predicted("chance_to_buy", self._forecasts)
                return _compare(chance * 100.0, rule.op, rule.value)
            case "average_spent_minor":
                purchases = NullIf(Count("pk", filter=Q(is_purchase=True)), 0)
                return self._over_orders(Cast(Sum(NET), FloatField()) / purchases, rule)
            case "refund_percent":
                back = Cast(Least(Sum(GIVEN_BACK), Sum(SOLD)), FloatField())
                percent = back * 100 / Cast(NullIf(Sum(SOLD), 0), FloatField())
                return self._over_orders(percent, rule)
        return self._score(_SCORED[rule.field], rule)

    def _days_since(self, column: str, rule: Condition) -> Q:
        if rule.op == "between":
            return _compare(F(column), rule.op, [self._ago(days) for days in rule.value[::-1]])
        return _compare(F(column), _MIRRORED.get(rule.op, rule.op), self._ago(rule.value))

    def _days_since_offer(self, rule: Condition) -> Q:
        """A coupon to their address counts. Never having had one is longer ago than any day."""

        day = self.as_of if self._historical else self.store.today()

        def offered_within(days: int) -> Q:
            coupons = Coupon.objects.filter(
                issued_at__gte=self._midnight(day - timedelta(days)),
                issued_at__lt=self._midnight(day + timedelta(1)),
            )
            # Inside CASE it cannot become a join, which PostgreSQL would start from the coupons,
            # once for each customer, while its statistics still say that there are few.
            has_one = Exists(coupons.filter(customer=OuterRef("pk")))
            offered = Customer.objects.filter(Case(When(has_one, then=True), default=False))
            twins = offered.filter(store=self.store, email=OuterRef("email"))
            others = twins.exclude(pk=OuterRef("pk"))
            reached = Customer.objects.exclude(email="").filter(Exists(others))
            return has_any(coupons) | has_any(reached, "pk")

        low, high = _whole_bounds(rule)
        long_enough = Q() if low is None else ~offered_within(low - 1)
        return long_enough & (Q() if high is None else offered_within(high))

    def _over_orders(self, aggregate: Any, rule: Condition) -> Q:
        orders = Order.objects.filter(
            MOVED_MONEY, currency=self.store.currency, placed_on__lte=self.as_of
        )
        return _compare(per_person(orders, aggregate), rule.op, rule.value)

    def _score(self, column: str, rule: Condition) -> Q:
        """A score is 1, and 1 more for each whole fifth of the purchasers who rank lower."""
        value = Case(When(first_on__isnull=False, then=F(column)))
        if not (fifths := self._fifths(column)):
            return _compare(value, "eq", value)  # Nobody has purchased, so it is always unknown.

        def at_least(score: int) -> Q:
            return _compare(value, "gt" if score > 1 else "gte", fifths[score - 1])

        low, high = _whole_bounds(rule)
        return (Q() if low is None else at_least(low)) & (
            Q() if high is None else ~at_least(high + 1)
        )

    def _find_fifths(self, column: str) -> list[Any]:
        """The purchasers' lowest value, and the value at the top of each fifth of them."""
        purchasers = self.customers.filter(first_on__isnull=False).annotate(value=F(column))
        spread = sorted(purchasers.values_list("value").annotate(people=Count("*")))
        reached = list(accumulate(people for _, people in spread))
        ranks = [ceil(fifth * reached[-1] / 5) for fifth in range(6)] if reached else []
        return [spread[bisect_left(reached, rank)][0] for rank in ranks]

    def _ago(self, days: int) -> date:
        return self.as_of - timedelta(days)

    def _midnight(self, day: date) -> datetime:
        return datetime.combine(day, time.min, self.store.zone)


def _compare(fact: Any, op: str, value: Any) -> Q:
    return Q(_LOOKUPS[op](fact, value))


def _whole_bounds(rule: Condition) -> tuple[int | None, int | None]:
    """The lowest and highest whole numbers that meet the condition, where it has a limit."""
    low, high = rule.value if rule.op == "between" else (rule.value, rule.value)
    return {
        "gte": (low, None),
        "gt": (low + 1, None),
        "lte": (None, high),
        "lt": (None, high - 1),
    }.get(rule.op, (low, high))
