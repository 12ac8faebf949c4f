"""One store's figures. It is here, not with the metrics, because it shows the budgets too."""

from datetime import date
from decimal import Decimal
from itertools import groupby
from typing import Any

from django import forms
from django.http import HttpResponseBase
from django.urls import reverse
from django.utils.http import urlencode

from agents.controls import budgets
from orders.imports.queries import import_is_running
from orders.metrics import cohorts, revenue
from orders.metrics.admin import RateForm
from orders.metrics.periods import DEFAULT_MONTHS, MAX_MONTHS, Period, period_of
from orders.metrics.queries import DEFAULT_WINDOW_DAYS, repeat_rate
from orders.sales.as_of import check_as_of
from tenants.accounts.models import Store
from tenants.base.money import format_money, to_decimal
from tenants.web.charts import Series, bar_chart, number, share_bar
from tenants.web.forms import DayField, StoreField
from tenants.web.pages import render_page
from tenants.web.registry import SiteRequest
from tenants.web.sites import MenuItem, tenant_site

_SHADES = 5


class FiguresForm(RateForm):
    store = StoreField()
    as_of = DayField(label="As of", required=False)  # The row has no room for help.
    months = forms.IntegerField(min_value=1, max_value=MAX_MONTHS, required=False)

    field_order = ("store", "as_of", "months")

    def clean(self) -> None:
        check_as_of(self)


@tenant_site.page("figures/", "figures", menu=MenuItem("", 2, "Figures", "monitoring"))
def figures(request: SiteRequest) -> HttpResponseBase:
    defaults = {
        "store": Store.objects.values_list("code", flat=True).first(),
        "months": DEFAULT_MONTHS,
        "window_days": DEFAULT_WINDOW_DAYS,
    }
    form = FiguresForm({**defaults, **{n: value for n, value in request.GET.items() if value}})
    context: dict[str, Any] = {"title": "Figures", "form": form}
    if form.is_valid():
        asked = form.cleaned_data
        period = period_of(asked["store"], asked["as_of"], asked["months"] or DEFAULT_MONTHS)
        window = asked["window_days"] or DEFAULT_WINDOW_DAYS
        context |= {
            "period": period,
            "rate": repeat_rate(period.store, period.as_of, window),
            "is_importing": import_is_running(period.store),
            "budgets": [
                (each, share_bar([each.spent_minor, each.reserved_minor], each.limit_minor or 0))
                for each in budgets.standings()
                if each.currency == period.store.currency
            ],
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
    links = [_behind(period, "orders", month=row.month, currency=currency) for row in rows]
    chart = bar_chart(
        f"Net revenue by month, in {currency}",
        [_label(period, row.month) for row in rows],
        [Series("Net revenue", [row.net_minor for row in rows], links)],
        show=lambda minor: format_money(minor, currency),
        tick=lambda minor: _short(to_decimal(minor, currency)),
        table=False,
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
            [_behind(period, "customers", group=group, month=row.month) for row in rows],
        )
        for group in ("new", "returning")
    ]
    labels = [_label(period, row.month) for row in rows]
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
            "shade": round(_SHADES * cell.rate / highest) if cell.rate else 0,
            "url": _behind(
                period, "customers", group="returning", month=cell.month, cohort=cohort.month
            ),
        }

    return {
        "columns": range(1, len(table)),
        "rows": [
            {
                "cohort": cohort,
                "label": _label(period, cohort.month),
                "url": _behind(period, "customers", group="new", month=cohort.month),
                "cells": [shown(cohort, cell) for cell in cohort.later]
                + [None] * (len(table) - 1 - len(cohort.later)),
            }
            for cohort in table
        ],
        "definition": cohorts.COHORTS_DEFINITION,
        "version": cohorts.COHORTS_VERSION,
    }


def _behind(period: Period, records: str, **which: str | date) -> str:
    query = {name: f"{v:%Y-%m}" if isinstance(v, date) else v for name, v in which.items()}
    query |= {"store": period.store.code, "as_of": str(period.as_of)}
    return f"{reverse(f'tenant:figure_{records}')}?{urlencode(query)}"


def _label(period: Period, month: date) -> str:
    return f"{month:%b %Y}{'' if period.has_seen_all_of(month) else '*'}"


def _short(amount: Decimal) -> str:
    for size, letter in ((10**9, "bn"), (10**6, "m"), (10**3, "k")):
        if abs(amount) >= size:
            return f"{number(float(amount / size))}{letter}"
    return number(float(amount))
