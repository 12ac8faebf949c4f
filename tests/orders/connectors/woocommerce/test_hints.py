import base64
import hmac
import uuid

import pytest

from orders.connectors.services import update_connection
from orders.connectors.woocommerce.webhooks import TOPICS
from orders.models import Order, SyncHint
from orders.sync.hints import hint_url
from tenants.accounts.actors import COMMAND_LINE
from tests.orders.connectors.shopify.helpers import tick
from tests.orders.connectors.woocommerce.helpers import sync
from tests.support.shop import Browser, stored_state

BODY = b'{"id": 666, "total": "1.00"}'


@pytest.fixture
def subscribed(shop, woo, connection, settings):
    # The shop pings this address, so it is the shop's own.
    settings.COUNTERFOIL_URL = woo.url.replace("http://", "https://")
    update_connection(actor=COMMAND_LINE, connection=connection, values={"webhooks": True})
    sync(shop)
    connection.refresh_from_db()
    yield connection
    for webhook in webhooks_of(woo, connection):
        woo.delete(f"webhooks/{webhook['id']}", force=True)


def webhooks_of(woo, connection):
    found = woo.get("webhooks", per_page=100)
    return [webhook for webhook in found if webhook["delivery_url"] == hint_url(connection)]


def send(connection_id, body=BODY, secret="", signature=None):
    digest = base64.b64encode(hmac.digest(secret.encode(), body, "sha256")).decode()
    headers = {
        "X-WC-Webhook-Signature": digest if signature is None else signature,
        "X-WC-Webhook-Delivery-ID": "the same for a whole second",
    }
    url = f"/hooks/woocommerce/{connection_id}/"
    browser = Browser(enforce_csrf_checks=True)
    return browser.post(url, body, "application/json", headers=headers).status_code


def secret_in(fake):
    (secret,) = {webhook["secret"] for webhook in fake.webhooks.values()}
    return secret


def test_webhooks_are_made_once_revived_and_removed(shop, woo, subscribed):
    disabled, paused, *_ = webhooks_of(woo, subscribed)
    woo.put(f"webhooks/{disabled['id']}", status="disabled")
    woo.put(f"webhooks/{paused['id']}", status="paused")
    sync(shop)
    found = webhooks_of(woo, subscribed)
    assert sorted(webhook["topic"] for webhook in found) == sorted(TOPICS)
    assert [each["id"] for each in found if each["status"] != "active"] == [paused["id"]]

    update_connection(actor=COMMAND_LINE, connection=subscribed, values={"webhooks": False})
    sync(shop)
    assert webhooks_of(woo, subscribed) == []


def test_a_webhook_brings_the_sync_forward_and_its_body_is_not_believed(fake, woo, subscribed):
    order = woo.order((woo.product("Hat", "20.00"), 1))
    tick(minutes=1)
    assert not Order.objects.exists()
    assert send(subscribed.pk, secret=secret_in(fake)) == 200
    tick()
    assert Order.objects.get().number == order["number"]


def test_two_deliveries_with_one_id_are_both_heard_but_a_repeat_is_not(fake, subscribed):
    for body in (BODY, b'{"id": 667}', BODY):
        assert send(subscribed.pk, body, secret_in(fake)) == 200
    assert SyncHint.objects.count() == 2


def test_a_wrong_signature_changes_nothing(fake, subscribed):
    before = stored_state()
    answers = {send(subscribed.pk, secret=secret) for secret in ("", "another", fake.secret)}
    answers |= {send(subscribed.pk, signature=signature) for signature in ("", "é")}
    assert (answers, stored_state()) == ({401}, before)


def test_the_unsigned_ping_is_answered_alike_at_any_address_and_changes_nothing(fake, connection):
    before, form = stored_state(), "application/x-www-form-urlencoded"
    for connection_id in (connection.pk, uuid.uuid4()):
        url = f"/hooks/woocommerce/{connection_id}/"
        assert Browser(enforce_csrf_checks=True).post(url, "webhook_id=7", form).status_code == 200
    assert stored_state() == before
