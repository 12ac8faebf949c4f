"""One store's figures. It is here, not with the metrics, because it shows the budgets too."""

from itertools import groupby
from typing import Any

from django.http import HttpResponseBase

from agents.controls import budgets
from orders.imports.queries import import_is_running
from orders.metrics import cohorts, revenue
from orders.metrics.admin import RateForm
from orders.metrics.periods import DEFAULT_MONTHS, Period
from orders.metrics.queries import DEFAULT_WINDOW_DAYS, repeat_rate
from orders.value.at_risk import revenue_at_risk, stored_forecast
from portal.dashboard.headlines import CustomerValue
from portal.dashboard.showing import PeriodForm, in_money, label, link, shade
from tenants.web.charts import Series, bar_chart, share_bar
from tenants.web.forms import with_defaults
from tenants.web.pages import render_page
from tenants.web.registry import SiteRequest
from tenants.web.sites import tenant_site


class FiguresForm(PeriodForm, RateForm):
    field_order = ("store", "as_of", "months")


@tenant_site.page("figures/", "figures")
def figures(request: SiteRequest) -> HttpResponseBase:
    form = FiguresForm(
        with_defaults(request, months=DEFAULT_MONTHS, window_days=DEFAULT_WINDOW_DAYS)
    )
    context: dict[str, Any] = {"title": "Figures", "form": form}
    if form.is_valid():
        period, window = form.period(), form.cleaned_data["window_days"]
        context |= {
            "period": period,
            "rate": repeat_rate(period.store, period.as_of, window),
            "is_importing": import_is_running(period.store),
            "budgets": [
                (each, share_bar([each.spent_minor, each.reserved_minor], each.limit_minor or 0))
                for each in budgets.standings()
                if each.currency == period.store.currency
            ],
            "value": CustomerValue(period, revenue_at_risk(period, stored_forecast)),
            "revenue": _revenue(period),
            "customers": _customers(period),
            "cohorts": _heat_map(period),
        }
    return render_page(request, "portal/figures.html", context)


def _revenue(period: Period) -> dict[str, Any]:
    by_currency = groupby(revenue.net_revenue(period), key=lambda row: row.currency)
    return {
        "currencies": [_revenue_in(period, code, list(rows)) for code, rows in by_currency],
        "definition": revenue.REVENUE_DEFINITION,
        "version": revenue.REVENUE_VERSION,
    }


def _revenue_in(period: Period, currency: str, rows: list[revenue.RevenueMonth]) -> dict[str, Any]:
    links = [link(period, "figure_orders", month=row.month, currency=currency) for row in rows]
    chart = bar_chart(
        f"Net revenue by month, in {currency}",
        [label(period, row.month) for row in rows],
        [Series("Net revenue", [row.net_minor for row in rows], links)],
        table=False,
        **in_money(currency),
    )
    return {
        "currency": currency,
        "chart": chart,
        "rows": list(zip(rows, links, strict=True)),
        "net_minor": sum(row.net_minor for row in rows),
        "orders": sum(row.orders for row in rows),
    }


def _customers(period: Period) -> dict[str, Any]:
    rows = cohorts.new_and_returning(period)
    series = [
        Series(
            group.capitalize(),
            [getattr(row, group) for row in rows],
            [link(period, "figure_customers", group=group, month=row.month) for row in rows],
        )
        for group in ("new", "returning")
    ]
    labels = [label(period, row.month) for row in rows]
    return {
        "chart": rows and bar_chart("New and returning customers by month", labels, series),
        "definition": cohorts.CUSTOMERS_DEFINITION,
        "version": cohorts.CUSTOMERS_VERSION,
    }


def _heat_map(period: Period) -> dict[str, Any]:
    table = cohorts.cohorts(period)
    highest = max((cell.rate or 0 for cohort in table for cell in cohort.later), default=0)

    def shown(cohort: cohorts.Cohort, cell: cohorts.CohortCell) -> dict[str, Any]:
        return {
            "figure": cell,
            "shade": shade(cell.rate, highest),
            "url": link(
                period, "figure_customers", group="returning", month=cell.month, cohort=cohort.month
            ),
        }

    return {
        "columns": range(1, len(table)),
        "rows": [
            {
                "cohort": cohort,
                "label": label(period, cohort.month),
                "url": link(period, "figure_customers", group="new", month=cohort.month),
                "cells": [shown(cohort, cell) for cell in cohort.later]
                + [None] * (len(table) - 1 - len(cohort.later)),
            }
            for cohort in table
        ],
        "definition": cohorts.COHORTS_DEFINITION,
        "version": cohorts.COHORTS_VERSION,
    }
