"""What the people who run the shop see and do: pages, previews, test mails and the list."""

import csv
import io
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.controls.write_stop import set_write_stop
from agents.models import Mail, Mailing, Receipt
from orders.models import Customer
from tenants.accounts.actors import COMMAND_LINE
from tests.support import campaigns
from tests.support.mailings import drain_mails, issue, mail_states, ready_to_mail, unsubscribe_path
from tests.support.shop import Browser, coupon, stored_state
from tests.support.smtp_server import KEEP_AND_HANG_UP, POSTAL_ADDRESS, connect_smtp

DRAFT = {
    "store": "A",
    "message": campaigns.MESSAGE.model_dump(),
    "offer": {"kind": "issue_coupon", "amount_minor": 500, "minimum_minor": 2000},
}


def test_with_no_mail_server_a_mail_can_be_read_but_not_by_a_viewer(shop):
    execution = issue(shop, 1)
    receipt, mail = Receipt.objects.get(), Mail.objects.get()
    page = f"{shop.url}agents/receipt/{receipt.pk}/change/"
    text = shop.browser("operator").get(page).text
    assert f"Use {receipt.code}." in text
    assert "Not sent." in text
    assert shop.api().get(f"receipts/{receipt.pk}/").json()["mail"]["status"] == "waiting"

    Mail.objects.update(address="c0@example.com", detail="Their words")
    browser, api = shop.browser("viewer"), shop.api("viewer")
    pages = [page, f"{shop.url}agents/mail/", f"{shop.url}agents/mail/{mail.pk}/change/"]
    routes = ["mails/", f"mails/{mail.pk}/", f"executions/{execution.pk}/mails/"]
    for answer in (*map(browser.get, pages), *map(api.get, routes)):
        assert "waiting" in answer.text
        for hidden in (receipt.code, "c0@example.com", "Hi Shopper", "Their words"):
            assert hidden not in answer.text
    assert "has no <a" in browser.get(f"{shop.url}agents/execution/{execution.pk}/change/").text


@pytest.mark.slow
def test_the_pages_lead_from_home_to_the_last_decision(shop, smtp_server):
    execution, browser = issue(shop), shop.browser()
    connect_smtp(shop, smtp_server)
    smtp_server.on_data = dict.fromkeys(["c0@example.com", "c1@example.com"], KEEP_AND_HANG_UP).get
    own_page = f"{shop.url}agents/execution/{execution.pk}/change/"
    steps = {
        "release": {"confirmed": "on", "held_for": "no_mail_connection"},
        "codes-loaded": {"confirmed": "on"},
        "decide-all": {"decision": "happened"},
    }
    for step, fields in steps.items():
        url = f"{shop.url}agents/mail/{Mailing.objects.get().pk}/{step}/"
        assert f"{own_page}#mails" in browser.get(shop.url).text
        assert url in browser.get(own_page).text
        assert browser.get(url).status_code == browser.post(url, {}).status_code == 200
        assert browser.post(url, fields).url == own_page
        drain_mails()
    assert "3 of 3 mails sent." in browser.get(own_page).text
    assert own_page not in browser.get(shop.url).text
    assert len(smtp_server.recipients) == 3


def test_home_asks_only_an_owner_to_connect_mail_and_ticks_it_off(shop, smtp_server):
    def ticks(role):
        steps = shop.browser(role).get(shop.url).context["steps"]
        return [is_done for link, is_done in steps if "mail" in link.label]

    assert (ticks("operator"), ticks("owner")) == ([], [False])
    connect_smtp(shop, smtp_server)
    assert ticks("owner") == [True]


def test_the_page_reloads_itself_while_mails_are_going_out(shop, smtp_server):
    connect_smtp(shop, smtp_server)
    page = f"{shop.url}agents/execution/{ready_to_mail(shop).pk}/change/"
    assert 'http-equiv="refresh"' in shop.browser().get(page).text
    drain_mails()
    assert 'http-equiv="refresh"' not in shop.browser().get(page).text


def test_a_test_mail_is_the_preview_and_goes_only_to_oneself(shop, smtp_server):
    api = shop.api("operator", email="me@example.com")
    assert api.post("mails/test/", DRAFT).json()["code"] == "no_mail_connection"
    connect_smtp(shop, smtp_server)
    preview = api.post("mails/preview/", DRAFT).json()
    assert preview["subject"] == "5.00 USD off on orders of 20.00 USD or more at A"
    assert POSTAL_ADDRESS in preview["text"]
    assert api.post("mails/test/", DRAFT).json() == {"sent_to": "me@example.com"}
    (message,) = smtp_server.messages
    assert message["Subject"] == f"[Test] {preview['subject']}"
    assert message.get_body("plain").get_content().splitlines() == preview["text"].splitlines()
    before = stored_state()
    assert "nobody is unsubscribed" in Browser().post(unsubscribe_path(message)).text
    assert stored_state() == before

    assert api.post("mails/test/", DRAFT | {"to": "other@example.com"}).status_code == 400
    assert api.post("mails/test/", DRAFT | {"offer": None}).json()["code"] == "needs_an_offer"
    assert shop.api("viewer").post("mails/test/", DRAFT).status_code == 403
    smtp_server.on_rcpt = lambda address: "550 5.1.1 No such user"
    assert "No such user" in api.post("mails/test/", DRAFT).json()["detail"]
    set_write_stop(actor=COMMAND_LINE, stopped=True)
    assert api.post("mails/test/", DRAFT).json()["code"] == "writes_stopped"
    assert smtp_server.recipients == ["me@example.com"]


def test_the_list_has_names_and_offers_and_no_expired_code(shop, time_machine):
    def rows():
        download = shop.api().get(f"executions/{execution.pk}/mail-codes/")
        return list(csv.DictReader(io.StringIO(b"".join(download.streaming_content).decode())))

    def arms():
        return {(row["arm"], row["offer"], bool(row["code"]), row["mail"]) for row in rows()}

    execution = issue(shop, 9, campaigns.three_arms())
    Customer.objects.filter(external_id="C0").update(name="=1+1")
    assert [(row["name"], row["first_name"]) for row in rows()[:2]] == [
        ("'=1+1", ""),
        ("Shopper No1", "Shopper"),
    ]
    lasting = {("Five off", "5.00 USD off", True, "waiting"), ("Mail only", "", False, "waiting")}
    time_machine.move_to(timezone.now() + timedelta(10))
    assert arms() == {*lasting, ("Two off", "2.00 USD off", True, "")}
    time_machine.move_to(timezone.now() + timedelta(1))
    assert arms() == lasting


def test_work_without_a_message_has_no_mail_step(shop):
    execution = issue(shop, 2, [campaigns.arm("Five off", coupon())])
    assert shop.api().get(f"executions/{execution.pk}/").json()["mailing"] is None
    assert shop.api().post(f"executions/{execution.pk}/codes-loaded/").json()["code"] == "no_mails"
    assert mail_states() == {}


@pytest.mark.slow
def test_one_decision_can_cover_every_unknown_mail(shop, smtp_server):
    connect_smtp(shop, smtp_server)
    execution, api = ready_to_mail(shop, 2), shop.api()
    smtp_server.on_data = lambda address: KEEP_AND_HANG_UP
    drain_mails()
    api.post(f"executions/{execution.pk}/cancel/")
    route = f"executions/{execution.pk}/decide-mails/"
    assert api.post(route, {"decision": "send_again"}).json()["code"] == "execution_cancelled"
    assert api.post(route, {"decision": "happened"}).json()["mailing"]["counts"]["sent"] == 2
