"""The figures as spreadsheets. Amounts are in major units, and rows carry their currency."""

from collections.abc import Callable, Iterator
from datetime import date
from decimal import Decimal
from typing import IO, Any, Literal

from orders.ads.acquisition import acquisition_cost
from orders.files.writing import write_csv
from orders.forecast.services import require_history
from orders.metrics.cohort_revenue import cohort_revenue
from orders.metrics.gaps import time_between_orders
from orders.metrics.order_value import average_order_value
from orders.metrics.parameters import MonthsQuery
from orders.metrics.periods import Comparison, Period
from orders.value.at_risk import forecast_at_end, overdue_in, revenue_at_risk
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import record
from tenants.base.money import to_decimal

Rows = Iterator[tuple[Any, ...]]  # The first is the header.


class DownloadQuery(MonthsQuery):
    figure: Literal[
        "average_order_value",
        "time_between_orders",
        "cohort_revenue",
        "revenue_at_risk",
        "customers_at_risk",
        "acquisition_cost",
    ]


def download(actor: Actor, query: DownloadQuery) -> tuple[IO[bytes], str]:
    """The file and its name. A list of customers needs an operator, and is audited."""
    period, names_customers = query.period(), query.figure == "customers_at_risk"
    if names_customers:
        actor.require(Role.OPERATOR)
    rows = _TABLES[query.figure](period)
    file = write_csv(next(rows), rows)
    if names_customers:
        record(actor, "customers_at_risk.downloaded", period.store, as_of=str(period.through))
    return file, f"{query.figure.replace('_', '-')}-{period.store.code}-{period.through}.csv"


def _order_value(period: Period) -> Rows:
    yield "period", "first_day", "last_day", "orders", "sales", "average", "currency"
    for name, each in _parts(average_order_value(period)):
        amounts = _amounts(period, each.sales_minor, each.average_minor)
        yield name, *each.span, each.orders, *amounts, period.store.currency


def _gaps(period: Period) -> Rows:
    found = time_between_orders(period)
    fields = (
        *("repeat_orders", "median_days", "three_quarters_days"),
        *("second_orders", "second_order_median_days"),
    )
    bands = (f"days_{band.min_days}_to_{band.max_days or 'any'}" for band in found.current.bands)
    yield "period", "first_day", "last_day", *fields, *bands
    for name, each in _parts(found):
        counts = (band.repeat_orders for band in each.bands)
        yield name, *each.span, *(getattr(each, field) for field in fields), *counts


def _cohort_revenue(period: Period) -> Rows:
    found, currency = cohort_revenue(period), period.store.currency
    yield "cohort", "customers", "months_later", "revenue", "per_customer", "currency"
    for name, average in _periods(found):
        for later, amount in enumerate(_amounts(period, *average.per_customer_minor)):
            yield name, average.customers, later, None, amount, currency
    for month, cohort in found.months.items():
        for cell in cohort.cumulative:
            amounts = _amounts(period, cell.revenue_minor, cell.per_customer_minor)
            yield _month(month), cohort.size, cell.months_later, *amounts, currency


def _at_risk(period: Period) -> Rows:
    found = revenue_at_risk(period)
    yield "period", "as_of", "customers", "overdue", "at_risk", "currency"
    for name, each in _periods(found):
        amounts = _amounts(period, require_history(each).at_risk_minor)
        yield name, each.as_of, each.customers, each.overdue, *amounts, period.store.currency


def _customers_at_risk(period: Period) -> Rows:
    rows = overdue_in(require_history(forecast_at_end(period)))
    contact = "customer__external_id", "customer__email", "customer__phone"
    figures = "at_risk_minor", "risk", "usual_gap_days", "days_overdue"
    largest_first = rows.order_by("-at_risk_minor", "-customer_id").values_list(*contact, *figures)
    yield "ref", "at_risk", "currency", *figures[1:]
    for shop_id, email, phone, minor, *rest in largest_first.iterator():
        yield shop_id or email or phone, *_amounts(period, minor), period.store.currency, *rest


def _acquisition(period: Period) -> Rows:
    found, currency = acquisition_cost(period), period.store.currency
    payback = "earned_back", "currency", "paid_back_in", "why_not"
    yield "period", "new_customers", "spend", "cost", *payback
    for name, whole in _periods(found):
        amounts = _amounts(period, whole.spend_minor, whole.cost_minor, None)
        yield name, whole.new_customers, *amounts, currency, None, None
    for month, each in found.months.items():
        amounts = _amounts(period, each.spend_minor, each.cost_minor, each.earned_back_minor)
        paid_back = each.payback and _month(each.payback.month)
        why_not = " ".join(reason.detail for reason in each.why_not)
        yield _month(month), each.new_customers, *amounts, currency, paid_back, why_not


def _periods(found: Any) -> list[tuple[str, Any]]:
    return [(name, each) for name in ("current", "previous") if (each := getattr(found, name))]


def _parts(found: Comparison[Any, Any]) -> list[tuple[str, Any]]:
    return [*_periods(found), *((_month(month), each) for month, each in found.months.items())]


def _month(month: date) -> str:
    return f"{month:%Y-%m}"


def _amounts(period: Period, *amounts: int | None) -> list[Decimal | None]:
    return [None if n is None else to_decimal(n, period.store.currency) for n in amounts]


_TABLES: dict[str, Callable[[Period], Rows]] = {
    "average_order_value": _order_value,
    "time_between_orders": _gaps,
    "cohort_revenue": _cohort_revenue,
    "revenue_at_risk": _at_risk,
    "customers_at_risk": _customers_at_risk,
    "acquisition_cost": _acquisition,
}
