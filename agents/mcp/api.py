"""`/mcp` is an API view like any other, so it has the API's keys, scope, limits and middleware."""

from dataclasses import replace

from django.conf import settings
from django.http import HttpResponse
from rest_framework.request import Request

from tenants.base.refusals import Forbidden
from tenants.web.api import TenantApi


class McpApi(TenantApi):
    schema = None  # It speaks JSON-RPC, which OpenAPI does not describe.
    http_method_names = ["post"]  # With no sessions, there is no stream to open or to close.

    def create(self, request: Request) -> HttpResponse:
        # The SDK takes a second to import.
        from agents.mcp.server import server_for
        from agents.mcp.transport import exchange

        origin = request.headers.get("Origin")
        if origin not in (None, settings.COUNTERFOIL_URL, request.build_absolute_uri("/")[:-1]):
            raise Forbidden("forbidden", "Pages of other sites may not call this. Send no Origin.")
        # An approver should see that a model, not a script, made a proposal.
        self.actor = replace(self.actor, via=f"mcp:{self.actor.via.partition(':')[2]}")
        return exchange(server_for(self.actor), request._request)
