from datetime import date, timedelta

import pytest
from django.utils import timezone
from standardwebhooks import Webhook

from agents.models import Execution, Receipt
from orders.connectors import instructions as do
from orders.connectors.outcomes import Done, NotSent, Refused, Unknown
from orders.connectors.registry import connector_of
from orders.connectors.webhook.replies import outcome_of
from orders.models import Connection, Customer, WebhookDelivery
from tenants.base.outbound import Reply
from tenants.base.refusals import Refusal
from tests.support.connections import connect, drain
from tests.support.receiver import HANG_UP, Receiver
from tests.support.shop import TAG, command, coupon, run_scheduled, stored_state

UNIT = do.Unit("O1-1-1", 1, "TEE-S", 2400)
UNIT_SENT = {"name": "O1-1-1", "line": 1, "sku": "TEE-S", "amount_minor": 2400}
ORDER_SENT = {"order": "O1", "total_minor": 2400, "currency": "USD"}


@pytest.mark.parametrize(
    ("instruction", "event", "data"),
    [
        (do.Instruction(kind="apply_tag", tag="vip"), "tag.apply", {"tag": "vip"}),
        (
            coupon(valid_days=1).instruction("USD", date(2027, 1, 1)),
            "coupon.issue",
            {"code": "CODE", "amount_minor": 500, "currency": "USD", "expires_on": "2027-01-02"},
        ),
        (
            do.Instruction(kind="refund", units=(UNIT,), **ORDER_SENT),
            "order.refund",
            {"units": [UNIT_SENT], **ORDER_SENT},
        ),
        (
            do.Instruction(
                kind="exchange", replacements=(do.Replacement(UNIT, "TEE-M"),), **ORDER_SENT
            ),
            "order.exchange",
            {"replacements": [{"unit": UNIT_SENT, "sku": "TEE-M"}], **ORDER_SENT},
        ),
        (
            do.Instruction(kind="cancellation", units=(UNIT,), **ORDER_SENT),
            "order.cancel",
            ORDER_SENT,
        ),
    ],
)
def test_every_kind_arrives_signed(shop, receiver, instruction, event, data):
    shop.load("customer_id,email\nc1,ana@example.test\n", "customers")
    items = [do.Item(1, Customer.objects.get().pk, "CODE", "one"), do.Item(2, None, "", "two")]
    outcomes = connector_of(connect(shop, receiver)).perform(instruction, items)
    assert outcomes == {1: Done("their-1"), 2: Done("their-2")}
    known, guest = receiver.events
    assert known["type"] == event
    assert known["data"].items() >= {**data, "id": "one", "store": "A"}.items()
    assert known["data"]["customer"]["email"] == "ana@example.test"
    assert guest["data"]["customer"] is None


@pytest.mark.parametrize(
    ("statuses", "outcome"),
    [
        ((200, 202, 204), Done),
        ((400, 413, 422), Refused),
        ((301, 401, 404, 410, 429, 503), NotSent),
        ((302, 303, 409, 500, 502, 504, 524), Unknown),
    ],
)
def test_what_each_status_means(statuses, outcome):
    replies = [Reply(status, {"retry-after": "soon"}, b"\xff<html>") for status in statuses]
    assert {type(outcome_of(reply)) for reply in replies} == {outcome}


def test_secrets_are_shown_once_and_stored_nowhere_in_the_clear(shop, receiver, lapsed, capfd):
    api, owner = shop.api(), shop.browser()
    body = {"store": "A", "kind": "webhook", "settings": {"url": receiver.url}}
    assert shop.api("approver").post("connections/", body).status_code == 403
    made = api.post("connections/", body).json()
    receiver.secret = made["secrets"]["signing_secret"]
    assert api.post("connections/", body).json()["code"] == "already_connected"
    assert shop.execute(lapsed).status == "committed"

    route, page = f"connections/{made['id']}/", f"{shop.url}orders/connection/{made['id']}/"
    seen = [api.get(each).text for each in (route, f"{route}deliveries/", "audit/")]
    seen += [owner.get(page + each).text for each in ("change/", "edit/")]
    everything = " ".join([*seen, repr(stored_state()), capfd.readouterr().err])
    assert receiver.host in everything
    assert receiver.secret.removeprefix("whsec_") not in everything
    assert "url-token" not in everything


def test_an_owner_connects_tests_edits_and_disconnects_in_the_admin(shop, receiver):
    owner, pages = shop.browser(), f"{shop.url}orders/connection/"
    form = owner.post(f"{pages}new/", {"store": "A", "kind": "webhook"}).url
    values = {"actions": ["apply_tag"], "after_lost_reply": "ask"}
    assert "Use an https:// address" in owner.post(form, {**values, "url": "http://127.0.0.1"}).text
    receiver.secret = owner.post(form, {**values, "url": receiver.url}).context["secret"]
    page = f"{pages}{Connection.objects.get().pk}/"
    assert "It answers look-ups" in owner.post(f"{page}test/", follow=True).text
    owner.post(f"{page}edit/", {**values, "actions": ["refund"], "url": ""})
    assert shop.api().get("stores/").json()["results"][0]["supported_actions"] == ["refund"]
    receiver.script(500)
    assert "The receiver answered 500" in owner.post(f"{page}test/", follow=True).text
    owner.post(f"{page}disconnect/")
    assert (Connection.objects.get().status, Connection.objects.get().secrets()) == (
        "disconnected",
        {},
    )


@pytest.mark.parametrize(
    ("values", "names"),
    [
        ({"url": ""}, "url"),
        ({"actions": []}, "actions"),
        ({"actions": ["fly"]}, "actions"),
        ({"after_lost_reply": True}, "after_lost_reply"),
        ({"colour": "red"}, "colour"),
        ({"url": "ftp://127.0.0.1/"}, "https://"),
    ],
)
def test_bad_settings_are_named_and_store_nothing(shop, receiver, values, names):
    body = {"store": "A", "kind": "webhook", "settings": {"url": receiver.url, **values}}
    refused = shop.api().post("connections/", body)
    assert (refused.status_code, Connection.objects.count()) == (400, 0)
    assert names in refused.json()["detail"]


def test_what_the_receiver_cannot_do_is_neither_proposed_nor_approved(shop, receiver, lapsed):
    earlier = shop.propose(lapsed)
    connect(shop, receiver, actions=["apply_tag"])
    with pytest.raises(Refusal, match="unsupported_action"):
        shop.propose(shop.snapshot())
    assert shop.api().approve(earlier).json()["code"] == "unsupported_action"
    assert shop.execute(lapsed, TAG).committed == 2


def test_both_secrets_sign_for_a_day_after_a_rotation(shop, receiver, time_machine):
    api, route = shop.api(), f"connections/{connect(shop, receiver).pk}/"

    def check():
        return api.post(f"{route}check/").json()["remarks"][0]["code"]

    new = api.post(f"{route}rotate-secret/").json()["secrets"]["signing_secret"]
    assert check() == "accepted"
    headers, body = receiver.requests[-1]
    assert Webhook(new).verify(body, headers)["type"] == "connection.test"
    time_machine.move_to(timezone.now() + timedelta(hours=25))
    assert check() == "http_401"
    receiver.secret = new
    assert check() == "accepted"
    api.post(f"{route}rotate-secret/", {"keep_old": False})
    assert check() == "http_401"


def test_a_redirect_is_not_followed_and_pauses_the_connection(shop, receiver, lapsed, settings):
    with Receiver() as elsewhere:
        settings.OUTBOUND_ALLOWED_HOSTS = [receiver.host, elsewhere.host]
        connection = connect(shop, receiver)
        elsewhere.secret = receiver.secret
        receiver.script((307, {"Location": elsewhere.url}))
        assert shop.execute(lapsed).held_for == "redirected"
        assert elsewhere.requests == []
        shop.api().put(f"connections/{connection.pk}/", {"settings": {"url": elsewhere.url}})
        drain()
        assert list(elsewhere.applied.values()) == [1, 1]


def test_a_new_receiver_is_not_asked_about_what_went_to_the_old(shop, receiver, lapsed, settings):
    route = f"connections/{connect(shop, receiver, after_lost_reply='ask').pk}/"
    receiver.script(HANG_UP)
    execution = shop.execute(lapsed)
    with Receiver() as elsewhere:
        settings.OUTBOUND_ALLOWED_HOSTS = [elsewhere.host]
        shop.api().put(route, {"settings": {"url": elsewhere.url}})
        drain()
    assert execution.receipts.get(status="unknown").reason == "address_changed"


def test_a_host_that_is_no_longer_allowed_gets_nothing(shop, receiver, lapsed, settings):
    connect(shop, receiver)
    settings.OUTBOUND_ALLOWED_HOSTS = []
    shop.execute(lapsed)
    drain()
    assert (Execution.objects.get().status, receiver.requests) == ("failed", [])
    assert set(WebhookDelivery.objects.values_list("reason", flat=True)) == {"address_not_allowed"}


def test_the_encryption_key_can_be_replaced(shop, receiver, lapsed, settings):
    settings.ENCRYPTION_KEYS = ["old"]
    connect(shop, receiver)
    settings.ENCRYPTION_KEYS = ["new"]
    assert shop.execute(lapsed).held_for == "secret_unreadable"
    assert command("rotate_secrets")[1]["code"] == "secret_unreadable"
    settings.ENCRYPTION_KEYS = ["new", "old"]
    assert command("rotate_secrets") == (0, {"rotated": 1})
    settings.ENCRYPTION_KEYS = ["new"]
    drain()
    assert Execution.objects.get().status == "committed"


def test_secrets_can_be_entered_again_when_the_key_is_lost(shop, receiver, settings):
    settings.ENCRYPTION_KEYS = ["lost"]
    api, route = shop.api(), f"connections/{connect(shop, receiver).pk}/"
    settings.ENCRYPTION_KEYS = []
    api.put(route, {"settings": {"url": receiver.url}})
    assert api.post(f"{route}check/").json()["remarks"][0]["code"] == "secret_missing"
    receiver.secret = api.post(f"{route}rotate-secret/").json()["secrets"]["signing_secret"]
    assert api.post(f"{route}check/").json()["remarks"][0]["code"] == "accepted"


def test_old_deliveries_are_pruned_except_those_of_an_open_item(
    shop, receiver, lapsed, time_machine
):
    def logged_after(days):
        time_machine.move_to(timezone.now() + timedelta(days=days))
        run_scheduled("deliveries")
        return list(WebhookDelivery.objects.order_by("pk").values_list("status", flat=True))

    connect(shop, receiver)
    receiver.script(HANG_UP)
    shop.execute(lapsed)
    assert logged_after(29) == ["unknown", "accepted"]
    assert logged_after(2) == ["unknown"]
    unknown = Receipt.objects.get(status="unknown")
    shop.api().post(f"receipts/{unknown.pk}/decide/", {"decision": "happened"})
    assert logged_after(0) == []
