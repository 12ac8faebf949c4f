from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from orders.connectors.queries import live_connections
from orders.connectors.registry import REMOTE_CONNECTORS
from orders.sync.hints import record_hint
from tenants.base.scope import all_tenants, tenant_scope

# An order with many lines can be larger than Django lets a form be.
MAX_BODY_BYTES = 10_000_000


@csrf_exempt
@require_POST
def receive_hint(request: HttpRequest, kind: str, connection_id: UUID) -> HttpResponse:
    """A wrong address gets the same answer as a wrong signature, so ids cannot be probed."""
    source = REMOTE_CONNECTORS[kind].source if kind in REMOTE_CONNECTORS else None
    body = request.read(MAX_BODY_BYTES) if source else b""
    if source and source.is_ping(body):
        return HttpResponse()
    with all_tenants():
        connection = live_connections().filter(pk=connection_id, kind=kind).first()
    if not connection or not source:
        return HttpResponse(status=401)
    webhook_id = source.hint_id(connection, request.headers, body)
    if webhook_id is None:
        return HttpResponse(status=401)
    with tenant_scope(connection.tenant_id):
        record_hint(connection, webhook_id)
    return HttpResponse()
