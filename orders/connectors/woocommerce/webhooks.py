"""Subscribing to WooCommerce's webhooks."""

import secrets

from django.views.decorators.debug import sensitive_variables

from orders.connectors.failures import Declined
from orders.connectors.upkeep import store_secrets
from orders.connectors.woocommerce.client import Client, Resource

TOPICS = (
    *(f"order.{event}" for event in ("created", "updated", "deleted", "restored")),
    *(f"{kind}.{event}" for kind in ("customer", "product") for event in ("created", "updated")),
)
SECRET_NAME = "webhook_secret"  # noqa: S105


@sensitive_variables()
def subscribe(client: Client, url: str) -> None:
    """WooCommerce disables a webhook whose deliveries keep failing, so each round looks again.

    One that the shopkeeper has paused stays paused.
    """
    stored = client.connection.secrets().get(SECRET_NAME)
    secret = stored or secrets.token_hex(32)
    if not stored:
        store_secrets(client.connection, **{SECRET_NAME: secret})
    found = _webhooks_to(client, url)
    for webhook in found:
        if webhook["status"] == "disabled" or not stored:
            status = "paused" if webhook["status"] == "paused" else "active"
            client.put(f"webhooks/{webhook['id']}", {"status": status, "secret": secret})
    for topic in sorted(set(TOPICS) - {webhook["topic"] for webhook in found}):
        wanted = {"name": f"Counterfoil: {topic}", "topic": topic, "delivery_url": url}
        try:
            client.post("webhooks", wanted | {"secret": secret})
        except Declined as declined:
            raise Declined("webhooks_refused", declined.detail) from None


def unsubscribe(client: Client, url: str) -> None:
    if SECRET_NAME in client.connection.secrets():
        for webhook in _webhooks_to(client, url):
            client.delete(f"webhooks/{webhook['id']}", force=True)
        store_secrets(client.connection, **{SECRET_NAME: ""})


def _webhooks_to(client: Client, url: str) -> list[Resource]:
    return [webhook for webhook in client.get_all("webhooks") if webhook["delivery_url"] == url]
