from collections.abc import Iterator
from datetime import date
from typing import Any, TypeVar

from django import forms
from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.urls import reverse
from django.utils.http import urlencode
from pydantic import ValidationError

from orders.imports.queries import import_is_running
from orders.metrics.cohort_revenue import COHORT_REVENUE_DEFINITION
from orders.metrics.gaps import GAPS_DEFINITION
from orders.metrics.order_value import ORDER_VALUE_DEFINITION
from orders.metrics.paging import page_of
from orders.metrics.parameters import FigureQuery, OrdersQuery, PeopleQuery
from orders.metrics.periods import Period
from orders.metrics.queries import DEFAULT_WINDOW_DAYS, MAX_WINDOW_DAYS, RepeatRate, repeat_rate
from orders.metrics.revenue import REVENUE_DEFINITION
from orders.metrics.timeline import DEFAULT_EVENTS, MAX_EVENTS, timeline_of
from orders.sales.as_of import as_of_field
from orders.sales.models import Customer
from orders.sales.queries import data_age
from tenants.accounts.models import Store
from tenants.base.refusals import Conflict, Refusal, invalid_fields
from tenants.web.pages import render_page
from tenants.web.registry import Link, Panel, SiteRequest, extend_page_of
from tenants.web.sites import tenant_site

Q = TypeVar("Q", bound=FigureQuery)

_A_PAGE = 50
_ORDER_FIGURES = {
    "net_revenue": ("net revenue", REVENUE_DEFINITION),
    "average_order_value": ("average order value", ORDER_VALUE_DEFINITION),
    "time_between_orders": ("time between orders", GAPS_DEFINITION),
    "second_orders": ("time to a second order", GAPS_DEFINITION),
    "cohort_revenue": ("revenue per customer", COHORT_REVENUE_DEFINITION),
}


class RateForm(forms.Form):
    as_of = as_of_field()
    window_days = forms.IntegerField(
        label="Repeat window (days)", min_value=1, max_value=MAX_WINDOW_DAYS, required=False
    )


def rate_card(
    store: Store, as_of: date | None = None, window_days: int | None = None
) -> tuple[Store, RepeatRate, bool, int | None]:
    """The store, its rate, whether an import is running, and the data's age if it is old."""
    rate = repeat_rate(store, as_of, window_days or DEFAULT_WINDOW_DAYS)
    age = data_age(store, rate.data_runs_to)
    is_affected = rate.data_runs_to and rate.as_of >= rate.data_runs_to
    return store, rate, import_is_running(store), age if is_affected else None


@tenant_site.page("repeat-rate/", "repeat_rate")
def repeat_rate_page(request: SiteRequest) -> HttpResponseBase:
    form = RateForm({"window_days": DEFAULT_WINDOW_DAYS, **request.GET.dict()})
    rates = []
    if form.is_valid():
        as_of, window = form.cleaned_data["as_of"], form.cleaned_data["window_days"]
        try:
            rates = [rate_card(store, as_of, window) for store in Store.objects.all()]
        except Refusal as refusal:
            form.add_error("as_of", refusal.detail)
    context = {"title": "Repeat rate", "form": form, "rates": rates}
    return render_page(request, "orders/repeat_rate.html", context)


@tenant_site.page("figures/orders/", "figure_orders")
def orders_behind_a_figure(request: SiteRequest) -> HttpResponseBase:
    query = figure_query(request, OrdersQuery)
    period = query.period()
    page = listing(request, period, query.orders(period))
    name, definition = _ORDER_FIGURES[query.figure]
    context = {
        "title": f"Orders of {query.month:%B %Y}" if query.month and not query.cohort else "Orders",
        "name": name,
        "about": definition,
        "query": query,
        "span": query.span(period),
        **page,
    }
    return render_page(request, "orders/figure_orders.html", context)


@tenant_site.page("figures/customers/", "figure_customers")
def customers_behind_a_figure(request: SiteRequest) -> HttpResponseBase:
    query = figure_query(request, PeopleQuery)
    period = query.period()
    people, words = query.people(period)
    context = {"title": "Customers", "about": words, **listing(request, period, people)}
    return render_page(request, "orders/figure_customers.html", context)


@extend_page_of(Customer)
def timeline_panel(request: SiteRequest, customer: Customer) -> Iterator[Panel]:
    limit = MAX_EVENTS if "all" in request.GET else DEFAULT_EVENTS
    timeline = timeline_of(customer, limit)
    ids = {event.customer_id for event in timeline.events} - {customer.pk}
    others = Customer.objects.select_related("store").in_bulk(ids)
    context = {
        "events": [(event, others.get(event.customer_id)) for event in timeline.events],
        "truncated": timeline.truncated,
        "has_more": timeline.truncated and limit < MAX_EVENTS,
    }
    yield Panel("orders/timeline.html", context)


def figure_query(request: SiteRequest, schema: type[Q]) -> Q:
    if not request.GET:
        raise Conflict("no_figure", "Open Figures, and choose one to see the records behind it.")
    given = {name: value for name, value in request.GET.items() if value and name != "cursor"}
    try:
        return schema.model_validate_strings(given)
    except ValidationError as error:
        raise invalid_fields(error) from None


def listing(request: SiteRequest, period: Period, rows: QuerySet[Any]) -> dict[str, Any]:
    cursor = request.GET.get("cursor", "")
    shown, following = page_of(rows.prefetch_related("customer"), cursor, _A_PAGE)
    onwards = urlencode({**request.GET.dict(), "cursor": following or ""})
    links = [Link("Next page", f"?{onwards}")] if following else []
    back = urlencode({"store": period.store.code, "as_of": str(period.as_of)})
    crumbs = [Link("Figures", f"{reverse('tenant:figures')}?{back}")]
    return {"rows": shown, "period": period, "links": links, "crumbs": crumbs}
