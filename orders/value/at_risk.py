"""Revenue at risk, from the forecasts at the end of a period and of the one before it."""

from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import F, QuerySet

from orders.forecast import definitions
from orders.forecast.models import CustomerForecast, Forecast
from orders.forecast.queries import latest_forecasts, stored_for
from orders.forecast.refreshing import forecast_to_show
from orders.forecast.services import forecast_for
from orders.metrics.daily import previous_period
from orders.metrics.periods import Period
from orders.value.ranking import Ranking

AT_RISK_VERSION = "revenue_at_risk/1"
AT_RISK_DEFINITION = (
    f"What each overdue customer spent in the last {definitions.AT_RISK_DAYS} days, times the "
    f"chance that they make no purchase in the next {definitions.DEFAULT_DAYS}. A customer is "
    "overdue once their usual gap between purchases has passed, or for a one-time buyer the "
    "store's. With less than a year of history, there is less spend to count."
)


@dataclass(frozen=True)
class AtRisk:
    """The current forecast may have a `problem`, so that a page can say what it is."""

    current: Forecast | None
    previous: Forecast | None


def forecast_at_end(period: Period) -> Forecast:
    """It is of the present orders, and may take a while. See its `problem` before using it."""
    return forecast_for(period.store, period.through)


def shown_forecast(period: Period) -> Forecast:
    """For a page, which shows the one before while a worker is making the next."""
    if period.through == period.data_runs_to:
        return forecast_to_show(period.store)
    return forecast_at_end(period)


def stored_forecast(period: Period) -> Forecast | None:
    """The same, but only if it has been worked out already."""
    if period.through == period.data_runs_to:
        return next(iter(latest_forecasts([period.store])), None)
    return stored_for(period.store, period.through, period.revision)


def revenue_at_risk(
    period: Period, find: Callable[[Period], Forecast | None] = forecast_at_end
) -> AtRisk:
    earlier = previous_period(period)
    current, previous = find(period), find(earlier) if earlier else None
    return AtRisk(current, previous if previous and not previous.problem else None)


def overdue_in(forecast: Forecast) -> QuerySet[CustomerForecast]:
    rows = CustomerForecast.objects.filter(forecast=forecast, days_overdue__gt=0)
    return rows.annotate(risk=1.0 - F("chance_to_buy"))


def most_at_risk(
    forecast: Forecast, cursor: str, size: int
) -> tuple[list[CustomerForecast], str | None]:
    """A page of the overdue customers, largest amount first, and the next page's cursor."""
    amount, overdue = CustomerForecast._meta.get_field("at_risk_minor"), overdue_in(forecast)
    ids, following = Ranking(amount, is_descending=True, sources=[overdue]).page(cursor, size)
    rows = overdue.filter(customer__in=ids).select_related("customer")
    return list(rows.order_by("-at_risk_minor", "-customer_id")), following
