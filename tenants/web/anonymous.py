"""Limits the rate of requests that have neither a key nor a session, for each IP address."""

from collections.abc import Callable
from http import HTTPStatus

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from tenants.base.rates import Rate
from tenants.web.sessions import client_address
from tenants.web.sizes import refuse

# These check a key, a signature or a token of their own, so only their failures are counted.
# A caller with a good one is then never held up by others at the same address.
_CHECK_FOR_THEMSELVES = ("/api/v1/", "/mcp", "/hooks/", "/metrics")
# A mail provider sends all its users' one-click requests from a few addresses.
_UNSUBSCRIBE = "/unsubscribe/"
_PROBES = ("/healthz", "/readyz")


class AnonymousRateMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        is_link = request.path_info.startswith(_UNSUBSCRIBE)
        if is_link or request.path_info.startswith(_CHECK_FOR_THEMSELVES):
            response = self.get_response(request)
            failure = HTTPStatus.NOT_FOUND if is_link else HTTPStatus.UNAUTHORIZED
            return (response.status_code == failure and _count(request)) or response
        is_anonymous = request.path_info not in _PROBES and not request.user.is_authenticated
        return (is_anonymous and _count(request)) or self.get_response(request)


def _count(request: HttpRequest) -> HttpResponse | None:
    """Returns the refusal, if this request is one too many."""
    wait = Rate.parse("anonymous requests", settings.ANONYMOUS_RATE).spend(client_address(request))
    if not wait:
        return None
    detail = f"Too many requests with no valid key or session. Try again in {wait} s."
    response = refuse(request, 429, "rate_limited", detail)
    response["Retry-After"] = wait
    return response
