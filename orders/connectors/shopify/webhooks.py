"""Subscribing to Shopify's webhooks."""

from orders.connectors.failures import Declined
from orders.connectors.shopify.client import Client, user_errors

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


def subscribe(client: Client, uri: str) -> None:
    """Shopify drops a subscription whose deliveries keep failing, so each round looks again."""
    found = client.query(_SUBSCRIPTIONS, uri=uri)["webhookSubscriptions"]["nodes"]
    for topic in sorted(set(TOPICS) - {subscription["topic"] for subscription in found}):
        if errors := client.mutate(_SUBSCRIBE, topic=topic, uri=uri)["userErrors"]:
            raise Declined("webhooks_refused", user_errors(errors))
