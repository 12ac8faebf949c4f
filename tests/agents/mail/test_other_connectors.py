"""The mail step through connectors that can be asked about a lost reply, or that ignore repeats."""

import pytest

from agents.models import Mail, Mailing, Receipt
from orders.connectors.services import connect_store, disconnect_store
from orders.models import Customer
from orders.sales.consent_services import record_consent
from tenants.accounts.actors import COMMAND_LINE
from tests.support.klaviyo import connect_klaviyo, klaviyo
from tests.support.mailings import drain_mails, mail_states, ready_to_mail
from tests.support.receiver import APPLY_AND_HANG_UP, HANG_UP
from tests.support.smtp_server import connect_smtp

pytestmark = pytest.mark.slow

__all__ = ["klaviyo"]


def connect_webhook(shop, receiver, after_lost_reply):
    values = {"url": receiver.url, "after_lost_reply": after_lost_reply}
    connection, secrets = connect_store(
        actor=COMMAND_LINE, store=shop.store(), kind="webhook", role="mail", values=values
    )
    receiver.secret = secrets["signing_secret"]
    return connection


def test_a_lost_reply_is_looked_up_and_only_an_absent_mail_goes_again(shop, receiver):
    connect_webhook(shop, receiver, "ask")
    receiver.script(APPLY_AND_HANG_UP, HANG_UP)
    ready_to_mail(shop)
    drain_mails()
    assert set(mail_states().values()) == {"sent"}
    assert receiver.applied == {f"{receipt.key}_mail": 1 for receipt in Receipt.objects.all()}
    first = receiver.events[0]["data"]
    assert Receipt.objects.get(pk=first["receipt"]).code == first["code"]


@pytest.mark.parametrize("change", ["opt-out", "another connection"])
def test_a_repeat_that_cannot_go_leaves_the_first_try_unknown(shop, receiver, smtp_server, change):
    connection = connect_webhook(shop, receiver, "resend")
    receiver.script(APPLY_AND_HANG_UP)
    execution = ready_to_mail(shop, 1)
    drain_mails(rounds=2)
    assert mail_states() == {"C0": "waiting no_reply"}
    if change == "opt-out":
        no = {"email": "c0@example.com", "consent": "no", "source": "phone"}
        record_consent(actor=COMMAND_LINE, store=shop.store(), **no)
    else:
        disconnect_store(actor=COMMAND_LINE, connection=connection)
        connect_smtp(shop, smtp_server)
        body = {"held_for": "no_mail_connection"}
        assert shop.api().post(f"executions/{execution.pk}/release-mails/", body).status_code == 200
    drain_mails()
    assert Mail.objects.get().needs_a_person
    assert (len(receiver.events), smtp_server.recipients) == (1, [])


def test_a_receiver_that_rejects_the_signature_for_hours_loses_no_mail(shop, receiver):
    connect_webhook(shop, receiver, "person")
    receiver.behave = lambda event: 401
    ready_to_mail(shop, 2)
    drain_mails()
    assert set(Mail.objects.values_list("status", flat=True)) == {"waiting"}
    assert Mailing.objects.get().held_for == "http_401"


@pytest.mark.parametrize("kind", ["smtp", "webhook"])
def test_the_check_warns_when_mails_would_be_held(shop, receiver, smtp_server, settings, kind):
    def warnings():
        remarks = shop.api().post(f"connections/{connection.pk}/check/").json()["remarks"]
        return [each["code"] for each in remarks if each["level"] != "ok"]

    is_smtp = kind == "smtp"
    connection = (
        connect_smtp(shop, smtp_server) if is_smtp else connect_webhook(shop, receiver, "person")
    )
    settings.COUNTERFOIL_URL = "https://shop.internal"
    assert warnings() == ["no_public_address"]
    settings.COUNTERFOIL_URL = "https://offers.example.com"
    assert warnings() == []


def test_klaviyo_needs_no_link_of_ours_and_its_opt_outs_are_obeyed(shop, klaviyo):
    connect_klaviyo(shop, klaviyo)
    ready_to_mail(shop)
    Customer.objects.filter(external_id="C2").update(email="someone@mail.example.co")
    klaviyo.set("c1@example.com", "UNSUBSCRIBED")
    drain_mails()
    assert mail_states() == {"C0": "sent", "C1": "skipped no_consent", "C2": "sent"}
    assert sorted(klaviyo.recipients) == ["c0@example.com", "someone@mail.example.co"]
    assert "127.0.0.1" not in str(klaviyo.events)
    assert Mailing.objects.get().finished_at
