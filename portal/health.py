"""The health and metrics routes, for load balancers and monitors."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from portal.operations.metrics import CONTENT_TYPE, exposition
from portal.operations.readiness import OK, checks
from tenants.web.problems import problem


@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """Checks only that the process is alive. A restart would not fix a database outage."""
    return JsonResponse({"status": "ok"})


@require_safe
@never_cache
def readyz(request: HttpRequest) -> JsonResponse:
    states = checks()
    if set(states.values()) == {OK}:
        return JsonResponse({"status": "ok", "checks": states})
    return JsonResponse({"status": "not_ready", "checks": states}, status=503)


@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    """The metrics name every tenant, so they need their own token and not an API key."""
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    wanted = settings.METRICS_TOKEN
    if wanted and scheme.lower() == "bearer" and constant_time_compare(token.strip(), wanted):
        return HttpResponse(exposition(), content_type=CONTENT_TYPE)
    detail = "Set METRICS_TOKEN on the server, and send it as `Authorization: Bearer TOKEN`."
    response = problem(401, "unauthenticated", detail)
    response["WWW-Authenticate"] = "Bearer"
    return response
