"""The page that the search box leads to."""

from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponseBase

from orders.sales.listing import in_order
from orders.sales.models import Customer, Order
from orders.sales.search import Search
from tenants.web.pages import render_page
from tenants.web.registry import SiteRequest
from tenants.web.sites import tenant_site

_SHOWN = 10


@tenant_site.page("search/", "find")
def find(request: SiteRequest) -> HttpResponseBase:
    query = request.GET.get("q", "").strip()
    search = Search(query)
    context: dict[str, Any] = {
        "title": "Search",
        "sought": query,
        "in_list": urlencode({"q": query}),
    }
    lists = {
        "customers": Customer.objects.select_related("store"),
        "orders": Order.objects.select_related("store", "customer"),
    }
    for name, records in lists.items():
        ids = search.best(records, _SHOWN + 1)
        context |= {name: in_order(records, ids[:_SHOWN]), f"has_more_{name}": len(ids) > _SHOWN}
    return render_page(request, "orders/search.html", context)
