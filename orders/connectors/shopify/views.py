from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from orders.connectors.queries import live_connections
from orders.connectors.shopify import hints
from tenants.base.scope import all_tenants, tenant_scope

# An order with many lines can be larger than Django lets a form be.
MAX_BODY_BYTES = 10_000_000


@csrf_exempt
@require_POST
def receive_hint(request: HttpRequest, connection_id: UUID) -> HttpResponse:
    """A wrong address is answered like a wrong signature, so that neither tells anything."""
    with all_tenants():
        connection = live_connections().filter(pk=connection_id, kind="shopify").first()
    signature = request.headers.get("X-Shopify-Hmac-Sha256", "")
    if not connection or not hints.is_signed(connection, request.read(MAX_BODY_BYTES), signature):
        return HttpResponse(status=401)
    webhook_id = request.headers.get("X-Shopify-Webhook-Id") or signature
    with tenant_scope(connection.tenant_id):
        hints.hear(connection, "".join(filter(str.isprintable, webhook_id))[:100])
    return HttpResponse()
