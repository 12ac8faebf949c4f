from typing import Any

from django import forms
from django.http import HttpResponseBase
from django.urls import reverse
from django.utils.http import urlencode

from orders.imports.queries import import_is_running
from orders.metrics.admin import figure_query, listing
from orders.metrics.paging import slice_of
from orders.metrics.queries import MAX_WINDOW_DAYS
from orders.products import exports, figures, parameters, records
from orders.products.catalogue import SoldProduct
from orders.products.sales import DEFAULT_WINDOW_DAYS, Sales
from orders.sales.as_of import check_as_of
from orders.segments.rules import parse_rules
from tenants.base.refusals import Refusal
from tenants.web.api import csv_download
from tenants.web.charts import Interval, interval_chart
from tenants.web.filters import percent
from tenants.web.forms import DayField, StoreField, with_defaults
from tenants.web.pages import OPERATOR, render_page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import tenant_site

_A_PAGE = 50
_BOUGHT_NEXT_SHOWN = 20
_RANKINGS = {
    "revenue": "Revenue",
    "buyers": "Buyers",
    "refund_share": "Refunded",
    "repeat_rate": "Came back",
}


class ProductsForm(forms.Form):
    store = StoreField()
    search = forms.CharField(label="Name or SKU", required=False, max_length=100)
    sort = forms.ChoiceField(label="Highest first", choices=_RANKINGS)
    category = forms.CharField(
        required=False, max_length=100, widget=forms.TextInput({"list": "categories"})
    )
    without_tags = forms.CharField(
        label="Leave out customers tagged",
        required=False,
        max_length=500,
        widget=forms.TextInput({"placeholder": "wholesale, staff"}),
    )
    since = DayField(label="From", required=False)
    as_of = DayField(label="As of", required=False)
    window_days = forms.IntegerField(
        label="Repeat window (days)",
        min_value=1,
        max_value=MAX_WINDOW_DAYS,
        initial=DEFAULT_WINDOW_DAYS,
    )

    def clean(self) -> None:
        check_as_of(self)

    def rows(self) -> dict[str, Any]:
        """The first three fields are always shown. The rest open on request, or when in use."""
        fields = self.visible_fields()
        is_open = any(field.name in self.changed_data for field in fields[3:])
        return {"main": fields[:3], "more": fields[3:], "is_open": is_open}

    def query(self) -> parameters.ProductsQuery:
        given = {name: value for name, value in self.cleaned_data.items() if value}
        return parameters.ProductsQuery(**given | {"store": given["store"].code})


@tenant_site.page("products/", "products")
def products(request: SiteRequest) -> HttpResponseBase:
    form = ProductsForm(with_defaults(request, window_days=DEFAULT_WINDOW_DAYS, sort="revenue"))
    context: dict[str, Any] = {"title": "Products", "form": form}
    if form.is_valid():
        try:
            context |= _product_list(request, form.query())
        except Refusal as refusal:
            form.add_error(None, refusal.detail)
    return render_page(request, "orders/products.html", context)


@tenant_site.page("products/export/", "products_export")
def download_products(request: SiteRequest) -> HttpResponseBase:
    query = figure_query(request, parameters.ProductsQuery)
    sales = query.sales()
    return csv_download(*exports.products_file(sales, query.rows(sales)))


@tenant_site.page("products/product/", "product")
def one_product(request: SiteRequest) -> HttpResponseBase:
    sales, product = figure_query(request, parameters.ProductQuery).sales_and_product()
    row, overall = figures.figures_of(sales, product), figures.overall_repeat_rate(sales)
    returned, bought_next = records.bought_next(sales, product)
    rates = {"Began with this product": row.repeat, "All new customers": overall}
    intervals = [
        Interval(label, rate.rate or 0, *rate.ci95) for label, rate in rates.items() if rate.ci95
    ]
    context = {
        **_about(sales),
        "title": product.name,
        "crumbs": _crumbs(sales),
        "row": row,
        "chart": row.observed and interval_chart("Repeat rate", intervals, show=percent),
        "returned": returned,
        "bought_next": bought_next[:_BOUGHT_NEXT_SHOWN],
        "own": _address(sales, product=product.key),
        "links": _segment_links(sales, product) if OPERATOR.allows(request) else [],
    }
    return render_page(request, "orders/product.html", context)


@tenant_site.page("products/bought-next/export/", "bought_next_export")
def download_bought_next(request: SiteRequest) -> HttpResponseBase:
    sales, product = figure_query(request, parameters.ProductQuery).sales_and_product()
    return csv_download(*exports.bought_next_file(sales, records.bought_next(sales, product)[1]))


@tenant_site.page("products/orders/", "product_orders")
def orders_behind_a_product(request: SiteRequest) -> HttpResponseBase:
    query = figure_query(request, parameters.ProductOrdersQuery)
    sales, product = query.sales_and_product()
    orders = records.orders_behind(sales, product, refunded=query.refunded)
    page = listing(request, sales.period, orders)
    context = {
        **page,
        "rows": records.with_amounts(sales, product, page["rows"]),
        "title": "Refunds" if query.refunded else "Orders",
        "crumbs": _crumbs(sales, product),
        "product": product,
        "about": figures.definitions(sales)["refund_share" if query.refunded else "revenue"],
    }
    return render_page(request, "orders/product_orders.html", context)


@tenant_site.page("products/customers/", "product_customers")
def customers_behind_a_product(request: SiteRequest) -> HttpResponseBase:
    query = figure_query(request, parameters.ProductPeopleQuery)
    sales, product = query.sales_and_product()
    people, words = query.people(sales)
    context = {
        **listing(request, sales.period, people),
        "title": "Customers",
        "crumbs": _crumbs(sales, product),
        "about": words,
    }
    return render_page(request, "orders/figure_customers.html", context)


def _product_list(request: SiteRequest, query: parameters.ProductsQuery) -> dict[str, Any]:
    sales = query.sales()
    rows = query.rows(sales)
    shown, cursor = slice_of(rows, request.GET.get("cursor", ""), _A_PAGE)
    chosen = query.model_dump(include={"sort", "search", "category"})
    download = f"{reverse('tenant:products_export')}?{_address(sales, **chosen)}"
    links = [Link("Next page", f"?{_address(sales, **chosen, cursor=cursor)}")] if cursor else []
    links += [Link("Download", download)] if rows else []
    return {
        **_about(sales),
        "rows": shown,
        "count": len(rows),
        "overall": figures.overall_repeat_rate(sales),
        "rankings": _RANKINGS,
        "sort": query.sort,
        "has_estimates": any(row.estimated_refunds_minor for row in shown),
        "categories": sorted({c for each in sales.catalogue.products for c in each.categories}),
        "links": [*links, Link("Catalogue", reverse("tenant:orders_product_changelist"))],
    }


def _segment_links(sales: Sales, product: SoldProduct) -> list[Link]:
    names = product.skus or [product.name]
    try:
        parse_rules({"field": "first_product", "op": "in", "value": names})
    except Refusal:  # It has more SKUs, or a longer name, than a rule can hold.
        return []
    asked: dict[str, Any] = {"store": sales.period.store.code, "first_product": names}
    address = f"{reverse('tenant:orders_segment_new')}?{urlencode(asked, doseq=True)}"
    return [Link("Build a segment of those who began with it", address)]


def _about(sales: Sales) -> dict[str, Any]:
    return {
        "sales": sales,
        "currency": sales.period.store.currency,
        "asked": _address(sales),
        "definitions": figures.definitions(sales),
        "version": figures.PRODUCTS_VERSION,
        "fewest": figures.FEWEST_TO_RANK,
        "is_importing": import_is_running(sales.period.store),
    }


def _address(sales: Sales, **more: Any) -> str:
    """The query string that asks about the same sales."""
    given: dict[str, Any] = {
        "store": sales.period.store.code,
        "as_of": sales.period.as_of,
        "since": sales.since,
        "window_days": sales.window_days,
        "without_tags": ", ".join(sales.without_tags),
    }
    return urlencode({name: value for name, value in (given | more).items() if value})


def _crumbs(sales: Sales, product: SoldProduct | None = None) -> list[Link]:
    trail = [Link("Products", f"{reverse('tenant:products')}?{_address(sales)}")]
    if product:
        address = f"{reverse('tenant:product')}?{_address(sales, product=product.key)}"
        trail.append(Link(product.name, address))
    return trail
