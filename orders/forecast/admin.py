from datetime import date, timedelta
from typing import Any

from django import forms
from django.http import HttpResponseBase
from django.urls import reverse
from django.utils.http import urlencode

from orders.forecast import definitions, exports
from orders.forecast.models import Forecast
from orders.forecast.parameters import ForecastPeopleQuery, ForecastQuery
from orders.forecast.services import is_current
from orders.metrics.admin import figure_query
from orders.metrics.paging import slice_of
from orders.sales.as_of import check_as_of
from orders.sales.queries import data_age, data_runs_to
from orders.segments.ready_made import ready_made
from tenants.web.api import csv_download
from tenants.web.charts import Series, line_chart
from tenants.web.forms import DayField, StoreField, with_defaults
from tenants.web.pages import OPERATOR, render_page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import tenant_site

_A_PAGE = 50
_SOURCES = {"predicted": "Forecast", "actual": "Actual", "last_period": "As last period"}


class ForecastForm(forms.Form):
    store = StoreField()
    as_of = DayField(label="As of", required=False)
    days = forms.IntegerField(label="Days ahead", min_value=1, max_value=definitions.MAX_DAYS)

    def clean(self) -> None:
        check_as_of(self)


@tenant_site.page("figures/forecast/", "forecast")
def forecast_page(request: SiteRequest) -> HttpResponseBase:
    form = ForecastForm(with_defaults(request, days=definitions.DEFAULT_DAYS))
    context: dict[str, Any] = {"title": "Forecast", "form": form}
    if form.is_valid():
        query = ForecastQuery(**form.cleaned_data | {"store": form.cleaned_data["store"].code})
        forecast = query.forecast_to_show()
        context |= _about(query, forecast)
        if OPERATOR.allows(request):
            offered = ready_made()
            keys = ["valuable-overdue", "second-order", *["likely"] * forecast.is_proven]
            context["segments"] = {key: offered[key] for key in keys}
            download = Link(
                "Download each customer's forecast",
                f"{reverse('tenant:forecast_export')}?{context['asked']}",
            )
            context["links"] = [] if forecast.problem else [download]
        if forecast.backtest:
            context["chart"] = _chart(forecast.backtest["tenths"])
            context["miss"] = _miss(forecast.backtest, "predicted")
            context["rules_miss"] = _miss(forecast.backtest, "last_period")
    return render_page(request, "orders/forecast.html", context)


@tenant_site.page("figures/forecast/customers/", "forecast_customers")
def customers_behind_the_forecast(request: SiteRequest) -> HttpResponseBase:
    query = figure_query(request, ForecastPeopleQuery)
    forecast = query.forecast_to_show()
    rows, cursor = slice_of(query.people(forecast), request.GET.get("cursor", ""), _A_PAGE)
    onwards = urlencode({**request.GET.dict(), "cursor": cursor or ""})
    about = _about(query, forecast)
    context = {
        **about,
        "title": "Customers",
        "query": query,
        "rows": rows,
        "links": [Link("Next page", f"?{onwards}")] if cursor else [],
        "crumbs": [Link("Forecast", f"{reverse('tenant:forecast')}?{about['asked']}")],
    }
    return render_page(request, "orders/forecast_customers.html", context)


@tenant_site.page("figures/forecast/export/", "forecast_export", OPERATOR)
def download_forecast(request: SiteRequest) -> HttpResponseBase:
    forecast = figure_query(request, ForecastQuery).forecast()
    return csv_download(*exports.customers_file(actor=request.actor, forecast=forecast))


@tenant_site.page("figures/forecast/backtest/export/", "backtest_export")
def download_backtest(request: SiteRequest) -> HttpResponseBase:
    forecast = figure_query(request, ForecastQuery).forecast()
    return csv_download(*exports.backtest_file(forecast))


def _about(query: ForecastQuery, forecast: Forecast) -> dict[str, Any]:
    runs_to, tested = data_runs_to(forecast.store), forecast.backtest
    asked = query.model_dump(include={"store", "as_of", "days"}, exclude_none=True)
    return {
        "forecast": forecast,
        "currency": forecast.store.currency,
        "last_day": forecast.as_of + timedelta(forecast.days),
        "backtest": tested,
        "tested_from": tested and date.fromisoformat(tested["as_of"]),
        "asked": urlencode(asked),
        "definitions": definitions,
        "is_outdated": not is_current(forecast),
        "runs_to": runs_to,
        "age": data_age(forecast.store, runs_to) if runs_to and forecast.as_of >= runs_to else None,
    }


def _miss(tested: dict[str, Any], source: str) -> str:
    """How far the total spend was out, in words. It is blank if that is under one per cent."""
    said, actual = tested[source]["spend_minor"], tested["actual"]["spend_minor"]
    share = said / actual - 1 if actual > 0 else 0
    return f"{abs(share):.0%} too {'high' if share > 0 else 'low'}" if abs(share) >= 0.01 else ""


def _chart(tenths: list[dict[str, Any]]) -> str:
    series = [
        Series(name, [tenth[source]["buyers"] / max(tenth["customers"], 1) for tenth in tenths])
        for source, name in _SOURCES.items()
    ]
    labels = [str(tenth["tenth"]) for tenth in tenths]
    return line_chart("Who purchased, by tenth", labels, series, show="{:.0%}".format, table=False)
