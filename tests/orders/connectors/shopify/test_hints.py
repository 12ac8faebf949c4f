import base64
import hashlib
import hmac
import uuid

import pytest

from orders.connectors.services import disconnect_store, update_connection
from orders.connectors.shopify import webhooks
from orders.models import Order
from orders.sales.queries import synced_at
from orders.sync.queries import live_syncs
from tenants.accounts.actors import COMMAND_LINE
from tests.orders.connectors.shopify.helpers import SHIRT, tick
from tests.support.shop import Browser, stored_state
from tests.support.shopify.server import CLIENT_SECRET

BODY = b'{"name": "#666", "total_price": "1.00"}'


def signed(body=BODY, secret=CLIENT_SECRET):
    return base64.b64encode(hmac.new(secret.encode(), body, hashlib.sha256).digest()).decode()


def send(connection_id, signature=None, webhook_id="first"):
    signature = signed() if signature is None else signature
    headers = {"X-Shopify-Hmac-Sha256": signature, "X-Shopify-Webhook-Id": webhook_id}
    browser = Browser(enforce_csrf_checks=True)
    url = f"/hooks/shopify/{connection_id}/"
    return browser.post(url, BODY, "application/json", headers=headers).status_code


def test_a_webhook_brings_the_sync_forward_and_its_body_is_not_believed(fake, mira, connection):
    tick()
    fake.add_order("#1001", mira, [SHIRT])

    assert send(connection.pk) == 200
    tick()
    assert not Order.objects.exists()
    tick(minutes=1)
    assert Order.objects.get().number == "#1001"


def test_a_webhook_that_is_sent_again_is_heard_once(fake, connection):
    send(connection.pk)
    tick()
    assert send(connection.pk) == 200
    tick(minutes=1)
    assert fake.calls.count("ReadOrders") == 1


@pytest.mark.parametrize("signature", ["", "é", signed(b"{}"), signed(secret="another")])
def test_a_wrong_signature_changes_nothing(connection, signature):
    before = stored_state()
    assert (send(connection.pk, signature), stored_state()) == (401, before)


def test_an_unknown_or_ended_connection_hears_nothing(connection):
    disconnect_store(actor=COMMAND_LINE, connection=connection)
    assert [send(connection.pk), send(uuid.uuid4())] == [401, 401]
    assert send(connection.pk, signed(secret="")) == 401


def test_subscriptions_are_made_once_and_mended(shop, fake, connection, settings):
    settings.COUNTERFOIL_URL = "https://counterfoil.example.test"
    update_connection(actor=COMMAND_LINE, connection=connection, values={"webhooks": True})
    fake.user_errors["webhookSubscriptionCreate"] = "Address is invalid"
    tick()
    assert (live_syncs().get().code, bool(synced_at(shop.store()))) == ("webhooks_refused", True)

    tick(minutes=10)
    fake.subscriptions.pop()
    tick(minutes=10)
    uri = f"https://counterfoil.example.test/hooks/shopify/{connection.pk}/"
    assert fake.subscriptions == [{"topic": topic, "uri": uri} for topic in sorted(webhooks.TOPICS)]
