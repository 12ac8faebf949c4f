from django.urls import include, path, re_path
from django.views.decorators.csrf import csrf_exempt
from drf_spectacular.views import SpectacularSwaggerSplitView

from agents.mail.views import unsubscribe_page
from agents.mcp.api import McpApi
from orders.sync.views import receive_hint
from portal.health import healthz, metrics, readyz
from portal.portfolio.views import portfolio
from tenants.web.problems import no_such_route
from tenants.web.schema import SchemaView
from tenants.web.sites import staff_site

api = [
    path("", include("tenants.urls")),
    path("", include("orders.urls")),
    path("", include("agents.urls")),
    path("", include("portal.onboarding.urls")),
    path("", include("portal.privacy.urls")),
]

# Each tenant's site, at /t/<slug>/, is mounted by TenantSiteMiddleware.
urlpatterns = [
    path("", include("tenants.web.urls")),
    path("portfolio/", portfolio, name="portfolio"),
    path("admin/", staff_site.urls),
    path("api/v1/", include((api, "api"))),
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
