from django.http import HttpResponseBase
from django.urls import reverse
from django.utils.http import urlencode

from orders.forecast.services import require_history
from orders.metrics.admin import figure_query
from orders.metrics.parameters import FigureQuery
from orders.value import at_risk
from orders.value.downloads import DownloadQuery, download
from tenants.web.api import csv_download
from tenants.web.pages import OPERATOR, render_page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import tenant_site

_A_PAGE = 50


@tenant_site.page("figures/at-risk/", "figure_at_risk")
def customers_at_risk(request: SiteRequest) -> HttpResponseBase:
    period = figure_query(request, FigureQuery).period()
    forecast = require_history(at_risk.shown_forecast(period))
    rows, cursor = at_risk.most_at_risk(forecast, request.GET.get("cursor", ""), _A_PAGE)
    asked = urlencode({"store": period.store.code, "as_of": str(period.as_of)})
    links = [Link("Next page", f"?{asked}&{urlencode({'cursor': cursor})}")] if cursor else []
    if OPERATOR.allows(request):
        file = f"{reverse('tenant:figure_download')}?{asked}&figure=customers_at_risk"
        links.append(Link("Download them all", file))
    context = {
        "title": "Customers at risk",
        "about": at_risk.AT_RISK_DEFINITION,
        "period": period,
        "forecast": forecast,
        "rows": rows,
        "links": links,
        "crumbs": [Link("Customer value", f"{reverse('tenant:customer_value')}?{asked}")],
    }
    return render_page(request, "orders/figure_at_risk.html", context)


@tenant_site.page("figures/download/", "figure_download")
def download_a_figure(request: SiteRequest) -> HttpResponseBase:
    return csv_download(*download(request.actor, figure_query(request, DownloadQuery)))
