from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.views import SpectacularSwaggerSplitView

import agents.urls
import orders.urls
import portal.onboarding.urls
import portal.privacy.urls
import tenants.urls
from agents.mail.views import unsubscribe_page
from agents.mcp.api import McpApi
from orders.sync.views import receive_hint
from portal.health import healthz, metrics, readyz
from portal.portfolio.views import portfolio
from tenants.web.problems import no_such_route
from tenants.web.resolving import IndexedResolver
from tenants.web.schema import SchemaView
from tenants.web.sites import staff_site

api = [
    *tenants.urls.urlpatterns,
    *orders.urls.urlpatterns,
    *agents.urls.urlpatterns,
    *portal.onboarding.urls.urlpatterns,
    *portal.privacy.urls.urlpatterns,
]

# Each tenant's site, at /t/<slug>/, is mounted by TenantSiteMiddleware.
urlpatterns = [
    IndexedResolver("api/v1/", api, "api"),
    path("", include("tenants.web.urls")),
    path("portfolio/", portfolio, name="portfolio"),
    path("admin/", staff_site.urls),
    re_path(r"^api/v1/", csrf_exempt(no_such_route)),
    re_path(r"^mcp/?$", McpApi.as_view({"post": "create"}), name="mcp"),
    path("api/schema/", SchemaView.as_view(), name="schema"),
    path("api/docs/", SpectacularSwaggerSplitView.as_view(url_name="schema"), name="api_docs"),
    path("hooks/<slug:kind>/<uuid:connection_id>/", receive_hint, name="sync_hint"),
    re_path(r"^unsubscribe/(?P<token>[^/]+)/?$", unsubscribe_page, name="unsubscribe"),
    path("healthz", healthz, name="healthz"),
    path("readyz", readyz, name="readyz"),
    path("metrics", metrics, name="metrics"),
]
