"""Subscribing to Shopify's webhooks, and checking their signatures."""

import base64
import hmac

from django.views.decorators.debug import sensitive_variables

from orders.connectors.failures import Declined
from orders.connectors.models import Connection
from orders.connectors.shopify.client import Client, user_errors
from tenants.base.refusals import Conflict

TOPICS = (
    "ORDERS_UPDATED",
    "ORDERS_DELETE",
    "CUSTOMERS_CREATE",
    "CUSTOMERS_UPDATE",
    "CUSTOMERS_EMAIL_MARKETING_CONSENT_UPDATE",
    "PRODUCTS_CREATE",
    "PRODUCTS_UPDATE",
)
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


def subscribe(client: Client, uri: str) -> None:
    """Shopify drops a subscription whose deliveries keep failing, so each round looks again."""
    found = client.query(_SUBSCRIPTIONS, uri=uri)["webhookSubscriptions"]["nodes"]
    for topic in sorted(set(TOPICS) - {subscription["topic"] for subscription in found}):
        if errors := client.mutate(_SUBSCRIBE, topic=topic, uri=uri)["userErrors"]:
            raise Declined("webhooks_refused", user_errors(errors))
