"""The customers behind each figure."""

from datetime import date, timedelta
from typing import Literal

from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.db.models.lookups import IsNull

from orders.metrics.periods import Period
from orders.metrics.queries import DEFAULT_WINDOW_DAYS, check_window, within_window
from orders.sales.models import Order, PurchaseSummary
from tenants.base.refusals import invalid

Group = Literal["new", "returning", "observed", "repeated", "not_yet_observed"]


def people_behind(
    period: Period,
    group: Group,
    *,
    month: date | None = None,
    cohort: date | None = None,
    window_days: int = DEFAULT_WINDOW_DAYS,
) -> tuple[QuerySet[PurchaseSummary], str]:
    """Returns their summaries and a description. `cohort` narrows `returning` to one cell."""
    if cohort and group != "returning":
        raise invalid("cohort: give it only with the group `returning`.")
    if group in ("new", "returning"):
        if not month:
            raise invalid(f"month: the group `{group}` needs one, such as 2026-07.")
        test, words = _by_month(period, group, month, cohort)
    elif month:
        raise invalid("month: give it only with the group `new` or `returning`.")
    else:
        test, words = _by_window(period.as_of, group, window_days)
    return PurchaseSummary.objects.filter(test, store=period.store), words


def _by_month(period: Period, group: Group, month: date, cohort: date | None) -> tuple[Q, str]:
    days = period.days_of(month)
    if group == "new":
        return Q(first_on__range=days), f"whose first purchase was in {month:%B %Y}"
    test = Q(first_on__lt=month, last_on__gte=month) & _purchased_in(days)
    if cohort:
        words = f"whose first purchase was in {cohort:%B %Y}, and who purchased in {month:%B %Y}"
        return test & Q(first_on__range=period.days_of(cohort)), words
    return test, f"who purchased in {month:%B %Y}, and had purchased before"


def _purchased_in(days: tuple[date, date]) -> Q:
    """This avoids EXISTS, with which PostgreSQL would read every order to fill one page."""
    purchases = Order.objects.filter(is_purchase=True, placed_on__range=days)
    own, linked = (
        Subquery(purchases.filter(**{whose: OuterRef("pk")}).values("pk")[:1])
        for whose in ("customer", "customer__linked__lead")
    )
    return Q(IsNull(Coalesce(own, linked), False))


def _by_window(as_of: date, group: Group, window_days: int) -> tuple[Q, str]:
    check_window(window_days)
    cut_off = as_of - timedelta(window_days)
    if group == "not_yet_observed":
        words = f"whose first purchase was less than {window_days} days before {as_of}"
        return Q(first_on__gt=cut_off, first_on__lte=as_of), words
    words = f"whose first purchase was at least {window_days} days before {as_of}"
    if group == "observed":
        return Q(first_on__lte=cut_off), words
    words += f", and who purchased again within {window_days} days"
    return Q(within_window(window_days), first_on__lte=cut_off), words
