from collections.abc import Iterator

from django.contrib import admin

from orders.connectors.models import Connection
from orders.connectors.webhook.connector import WebhookConnector
from orders.connectors.webhook.models import WebhookDelivery
from tenants.web.filters import words
from tenants.web.records import RecordAdmin
from tenants.web.registry import Panel, SiteRequest, extend_page_of
from tenants.web.sites import tenant_site


@admin.register(WebhookDelivery, site=tenant_site)
class DeliveryAdmin(RecordAdmin):
    intro = "The webhook requests of the last 30 days. All tries of an item share a webhook-id."
    when_empty = "Connect a store to a webhook, and its requests will appear here."
    list_display = ("created_at", "event", "webhook_id", "status_badge", "answer", "milliseconds")
    list_filter = ("status",)
    list_lookups = ("connection", "webhook_id")
    ordering = ("-pk",)

    @admin.display(description="answer")
    def answer(self, delivery: WebhookDelivery) -> str:
        return words(delivery.reason.removeprefix("http_"))


@extend_page_of(Connection)
def deliveries_panel(request: SiteRequest, connection: Connection) -> Iterator[Panel]:
    if connection.kind == WebhookConnector.kind:
        latest = WebhookDelivery.objects.filter(connection=connection).order_by("-pk")[:10]
        yield Panel("orders/deliveries.html", {"deliveries": latest})
