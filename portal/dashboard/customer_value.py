"""The page that gives the charts and tables behind the headlines of customer value."""

from typing import Any

from django.http import HttpResponseBase

from orders.imports.queries import import_is_running
from orders.metrics.gaps import Band
from orders.metrics.periods import DEFAULT_MONTHS
from orders.value.at_risk import most_at_risk, revenue_at_risk, shown_forecast
from portal.dashboard.headlines import CustomerValue
from portal.dashboard.showing import PeriodForm, in_money, label, link, shade
from tenants.base.money import to_decimal
from tenants.web.charts import Series, bar_chart, line_chart
from tenants.web.forms import with_defaults
from tenants.web.pages import OPERATOR, OWNER, render_page
from tenants.web.registry import SiteRequest
from tenants.web.sites import tenant_site

_MOST_AT_RISK = 5


@tenant_site.page("figures/value/", "customer_value")
def customer_value(request: SiteRequest) -> HttpResponseBase:
    form = PeriodForm(with_defaults(request, months=DEFAULT_MONTHS))
    context: dict[str, Any] = {"title": "Customer value", "form": form}
    if form.is_valid():
        period = form.period()
        context["period"] = period
        if period.data_runs_to:
            context |= _sections(CustomerValue(period, revenue_at_risk(period, shown_forecast)))
            context |= {
                "is_importing": import_is_running(period.store),
                "may_upload": OPERATOR.allows(request),
                "may_set_margin": OWNER.allows(request),
            }
    return render_page(request, "portal/customer_value.html", context)


def _sections(value: CustomerValue) -> dict[str, Any]:
    period, forecast = value.period, value.risk.current
    has_risk = forecast and not forecast.problem
    return {
        "value": value,
        "order_value_chart": value.order_value.current.orders and _order_value_chart(value),
        "gaps_chart": value.gaps.current.repeat_orders and _gaps_chart(value),
        "second_orders_url": link(
            period, "figure_orders", figure="second_orders", months=period.length
        ),
        "cohorts": value.cohorts.current.customers and _cohorts(value),
        "most_at_risk": most_at_risk(forecast, "", _MOST_AT_RISK)[0]
        if forecast and has_risk
        else [],
        "payback": _payback(value),
    }


def _order_value_chart(value: CustomerValue) -> str:
    period, months = value.period, value.order_value.months
    links = [link(period, "figure_orders", figure="average_order_value", month=m) for m in months]
    return bar_chart(
        "Average order value by month",
        [label(period, month) for month in months],
        [Series("Average order value", [each.average_minor for each in months.values()], links)],
        **in_money(period.store.currency),
    )


def _gaps_chart(value: CustomerValue) -> str:
    period, bands = value.period, value.gaps.current.bands

    def orders_in(band: Band) -> str:
        days = {"min_days": band.min_days, "max_days": band.max_days}
        figure = "time_between_orders"
        return link(period, "figure_orders", figure=figure, months=period.length, **days)

    counts = [band.repeat_orders for band in bands]
    return bar_chart(
        "Repeat orders, by the days since the one before",
        [f"{b.min_days}–{b.max_days}" if b.max_days else f"{b.min_days}+" for b in bands],
        [Series("Repeat orders", counts, list(map(orders_in, bands)))],
        most_labels=len(bands),
    )


def _cohorts(value: CustomerValue) -> dict[str, Any]:
    period, found, currency = value.period, value.cohorts, value.period.store.currency
    width = len(found.current.per_customer_minor)
    series = [
        Series(name, [*average.per_customer_minor, *[None] * width][:width])
        for name, average in (("This period", found.current), ("The one before", found.previous))
        if average
    ]
    shown = {month: cohort for month, cohort in found.months.items() if cohort.cumulative}
    highest = max(cell.per_customer_minor for each in shown.values() for cell in each.cumulative)
    columns = ["First month", *(f"+{later}" for later in range(1, width))]
    rows = [
        {
            "month": month,
            "size": cohort.size,
            "url": link(period, "figure_customers", group="new", month=month),
            "cells": [
                {
                    "amount": f"{to_decimal(cell.per_customer_minor, currency):,}",
                    "shade": shade(cell.per_customer_minor, highest),
                    "url": link(
                        period,
                        "figure_orders",
                        figure="cohort_revenue",
                        cohort=month,
                        month=cell.month,
                    ),
                }
                for cell in cohort.cumulative
            ]
            + [None] * (width - len(cohort.cumulative)),
        }
        for month, cohort in shown.items()
    ]
    title = "Cumulative revenue per new customer, by months since their first purchase"
    chart = line_chart(title, columns, series, **in_money(currency))
    return {"chart": chart, "columns": columns, "rows": rows}


def _payback(value: CustomerValue) -> list[dict[str, Any]]:
    """A row for each month that an ad report touches."""
    period = value.period
    return [
        {
            "month": month,
            "cost": cost,
            "customers_url": link(period, "figure_customers", group="new", month=month),
            "orders_url": cost.payback
            and link(
                period,
                "figure_orders",
                figure="cohort_revenue",
                cohort=month,
                month=cost.payback.month,
            ),
        }
        for month, cost in value.ads.months.items()
        if cost.reports
    ]
