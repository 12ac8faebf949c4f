"""What a request about the forecast may ask. The pages and the API read the same parameters."""

from typing import Annotated, Literal

from django.db.models import QuerySet
from pydantic import Field

from orders.forecast.definitions import DEFAULT_DAYS, MAX_DAYS
from orders.forecast.models import CustomerForecast, Forecast
from orders.forecast.refreshing import forecast_to_show
from orders.forecast.services import forecast_for, require_history
from orders.metrics.parameters import FigureQuery
from tenants.accounts.queries import store_by_code
from tenants.base.refusals import invalid


class ForecastQuery(FigureQuery):
    days: Annotated[int, Field(ge=1, le=MAX_DAYS)] = DEFAULT_DAYS

    def forecast(self) -> Forecast:
        return forecast_for(store_by_code(self.store), self.as_of, self.days)

    def forecast_to_show(self) -> Forecast:
        """A page does not wait for the default forecast while a worker is making it."""
        if self.as_of is None and self.days == DEFAULT_DAYS:
            return forecast_to_show(store_by_code(self.store))
        return self.forecast()


class ForecastPeopleQuery(ForecastQuery):
    group: Literal["all", "overdue", "backtest"] = "all"
    tenth: Annotated[int, Field(ge=1, le=10)] | None = None

    def people(self, forecast: Forecast) -> QuerySet[CustomerForecast]:
        if self.tenth and self.group != "backtest":
            raise invalid("tenth: give it only with the group `backtest`.")
        if self.group != "overdue":
            require_history(forecast)
        rows = forecast.rows.prefetch_related("customer")
        match self.group:
            case "all":
                return rows.order_by("-expected_spend_minor", "pk")
            case "overdue":
                overdue = rows.filter(days_overdue__gt=0)
                return overdue.order_by("-expected_spend_minor", "days_overdue", "pk")
        tenths = [self.tenth] if self.tenth else range(1, 11)
        return rows.filter(backtest_tenth__in=tenths).order_by("-backtest_chance", "pk")
