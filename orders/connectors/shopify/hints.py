"""Shopify's webhooks. One only brings the next sync forward: nothing in its body is believed."""

import base64
import hmac
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.debug import sensitive_variables

from orders.connectors.models import Connection
from orders.connectors.shopify.client import Client, user_errors
from orders.connectors.shopify.failures import Declined
from orders.connectors.shopify.models import ShopHint, ShopSync
from orders.connectors.shopify.schedule import sync_soon
from tenants.base.refusals import Conflict

TOPICS = (
    "ORDERS_UPDATED",
    "CUSTOMERS_CREATE",
    "CUSTOMERS_UPDATE",
    "CUSTOMERS_EMAIL_MARKETING_CONSENT_UPDATE",
    "PRODUCTS_CREATE",
    "PRODUCTS_UPDATE",
)
_KEPT_FOR = timedelta(days=1)
_SUBSCRIPTIONS = """
query Subscriptions($uri: String!) {
  webhookSubscriptions(first: 50, uri: $uri) { nodes { topic } }
}"""
_SUBSCRIBE = """
mutation Subscribe($topic: WebhookSubscriptionTopic!, $uri: String!) {
  webhookSubscriptionCreate(topic: $topic, webhookSubscription: {uri: $uri}) {
    userErrors { message }
  }
}"""


def address_of(connection: Connection) -> str:
    return f"{settings.COUNTERFOIL_URL}{reverse('shopify_hint', args=[connection.pk])}"


@sensitive_variables()
def is_signed(connection: Connection, body: bytes, signature: str) -> bool:
    try:
        secret = connection.secrets().get("client_secret")
    except Conflict:
        return False
    if not secret:
        return False
    expected = base64.b64encode(hmac.digest(secret.encode(), body, "sha256"))
    return hmac.compare_digest(expected, signature.encode())


def hear(connection: Connection, webhook_id: str) -> None:
    with transaction.atomic():
        _, is_new = ShopHint.objects.get_or_create(
            store_id=connection.store_id, webhook_id=webhook_id
        )
        if is_new:
            sync_soon(connection)
            ShopSync.objects.filter(connection=connection).update(hinted_at=timezone.now())


def forget_old(sync: ShopSync) -> None:
    old = timezone.now() - _KEPT_FOR
    ShopHint.objects.filter(store_id=sync.store_id, received_at__lt=old).delete()


def subscribe(client: Client) -> None:
    """Shopify drops a subscription whose deliveries keep failing, so each round looks again."""
    if not client.connection.settings.get("webhooks"):
        return
    uri = address_of(client.connection)
    found = client.query(_SUBSCRIPTIONS, uri=uri)["webhookSubscriptions"]["nodes"]
    for topic in sorted(set(TOPICS) - {subscription["topic"] for subscription in found}):
        if errors := client.mutate(_SUBSCRIBE, topic=topic, uri=uri)["userErrors"]:
            raise Declined("webhooks_refused", user_errors(errors))
