"""The mail step against a real SMTP server."""

import time
from datetime import timedelta
from itertools import pairwise
from types import SimpleNamespace

import pytest
from django.utils import timezone

from agents.controls.write_stop import set_write_stop
from agents.execution import executor
from agents.execution.decisions import cancel_execution
from agents.execution.voiding import void_unused_codes
from agents.mail import sending
from agents.models import Mail, Mailing, Receipt
from orders.connectors.services import disconnect_store, update_connection
from orders.connectors.smtp.connector import SmtpConnector
from orders.models import Customer
from orders.sales.consent_services import record_consent
from tenants.accounts.actors import COMMAND_LINE
from tenants.models import Job
from tests.support import campaigns
from tests.support.connections import connect
from tests.support.mailings import drain_mails, issue, mail_states, ready_to_mail
from tests.support.receiver import APPLY_AND_HANG_UP, HANG_UP
from tests.support.shop import work
from tests.support.smtp_server import KEEP_AND_HANG_UP, POSTAL_ADDRESS, connect_smtp

pytestmark = [pytest.mark.slow, pytest.mark.servers]

C0, C1, C2 = EVERYONE = [f"c{n}@example.com" for n in range(3)]


@pytest.fixture
def smtp(shop, smtp_server):
    smtp_server.connection = connect_smtp(shop, smtp_server)
    return smtp_server


def mailing(shop, execution):
    return shop.api().get(f"executions/{execution.pk}/").json()["mailing"]


def before_mail(monkeypatch, number, act):
    """Calls `act` when that mail has been committed as `sending`, before the connector has it."""
    perform, calls = SmtpConnector.perform, []

    def watched(*arguments):
        calls.append(set(Mail.objects.filter(status="sending")))
        assert len(calls[-1]) == 1
        if len(calls) == number:
            act()
        return perform(*arguments)

    monkeypatch.setattr(SmtpConnector, "perform", watched)


def test_a_code_waits_until_it_is_loaded_and_a_mail_without_one_does_not(shop, smtp):
    execution = issue(shop, 9, campaigns.three_arms())
    by_arm = {0: [], 1: [], 2: []}
    for arm, email in Receipt.objects.values_list("arm", "customer__email"):
        by_arm[arm].append(email)
    drain_mails()
    assert sorted(smtp.recipients) == sorted(by_arm[2])
    assert mailing(shop, execution)["held_for"] == "codes_not_loaded"

    route = f"executions/{execution.pk}/codes-loaded/"
    assert shop.api("viewer").post(route).status_code == 403
    for _ in range(2):
        assert shop.api("operator").post(route).status_code == 200
        drain_mails()
    assert sorted(smtp.recipients) == sorted(by_arm[0] + by_arm[2])
    assert all(by_arm.values())
    for address, message in zip(smtp.recipients, smtp.messages, strict=True):
        code, text = Receipt.objects.get(customer__email=address).code, message.get_body("plain")
        expected = f"Use {code}." if code else "Come and see."
        assert text.get_content().splitlines()[:3] == ["Hi Shopper,", "", expected]
        assert POSTAL_ADDRESS in text.get_content()
    state = mailing(shop, execution)
    assert (state["status"], state["counts"]["sent"]) == ("finished", len(smtp.recipients))
    assert not Job.objects.filter(task=sending.MAIL_JOB.task).exists()


def test_only_a_code_that_the_shop_has_confirmed_is_mailed(shop, receiver, smtp):
    connect(shop, receiver, after_lost_reply="person")
    answers = iter([200, 422, HANG_UP])
    receiver.behave = lambda event: next(answers)
    execution = issue(shop)
    drain_mails()
    assert (smtp.recipients, mail_states()) == ([C0], {"C0": "sent"})
    assert not mailing(shop, execution)["finished_at"]

    in_doubt = Receipt.objects.get(status="unknown")
    shop.api().post(f"receipts/{in_doubt.pk}/decide/", {"decision": "happened"})
    drain_mails()
    assert smtp.recipients == [C0, C2]
    assert mailing(shop, execution)["status"] == "finished"


def opt_out(shop, execution):
    record_consent(actor=COMMAND_LINE, store=shop.store(), email=C1, consent="no", source="phone")


def void(shop, execution):
    void_unused_codes(actor=COMMAND_LINE, execution=execution)


def expire(shop, execution):
    Receipt.objects.update(expires_on=shop.store().today() - timedelta(1))


def cancel(shop, execution):
    cancel_execution(actor=COMMAND_LINE, execution=execution)


def move_to(address):
    return lambda *_: Customer.objects.filter(email=C1).update(email=address)


@pytest.mark.parametrize(
    ("change", "mailed", "second"),
    [
        (opt_out, [C0, C2], "skipped no_consent"),
        (void, [C0], "skipped code_voided"),
        (expire, [C0], "skipped code_expired"),
        (cancel, [C0], "skipped cancelled"),
        (move_to("new@example.com"), [C0, "new@example.com", C2], "sent"),
        (move_to(C0), [C0, C2], "skipped same_address"),
        (move_to(""), [C0, C2], "skipped no_address"),
    ],
)
def test_a_change_at_the_last_moment_is_obeyed(shop, smtp, monkeypatch, change, mailed, second):
    execution = ready_to_mail(shop)
    before_mail(monkeypatch, 2, lambda: change(shop, execution))
    drain_mails()
    assert (smtp.recipients, mail_states()["C1"]) == (mailed, second)
    assert Mailing.objects.get().finished_at


def test_a_code_that_an_order_has_used_is_neither_mailed_nor_listed(shop, smtp):
    execution = issue(shop, 2)
    order = f"N,C1,{shop.store().today()},30,5,{Receipt.objects.get(customer__email=C1).code}"
    shop.load(f"order_id,customer_id,order_date,total,discount,discount_code\n{order}\n")
    shop.api().post(f"executions/{execution.pk}/codes-loaded/")
    drain_mails()
    assert (smtp.recipients, mail_states()["C1"]) == ([C0], "skipped code_used")
    listed = b"".join(shop.api().get(f"executions/{execution.pk}/mail-codes/").streaming_content)
    assert [address for address in (C0, C1) if address in listed.decode()] == [C0]


def test_the_write_stop_holds_the_next_mail(shop, smtp, monkeypatch):
    execution = ready_to_mail(shop)
    before_mail(monkeypatch, 2, lambda: set_write_stop(actor=COMMAND_LINE, stopped=True))
    drain_mails()
    assert (smtp.recipients, mailing(shop, execution)["held_for"]) == ([C0], "write_stop")
    set_write_stop(actor=COMMAND_LINE, stopped=False)
    drain_mails()
    assert smtp.recipients == EVERYONE


@pytest.mark.parametrize(
    ("decision", "state", "copies"),
    [
        ("happened", "sent confirmed_by_a_person", 1),
        ("did_not_happen", "failed ruled_out_by_a_person", 1),
        ("send_again", "sent", 2),
    ],
)
def test_a_lost_reply_waits_for_a_person(shop, smtp, decision, state, copies):
    execution, api = ready_to_mail(shop), shop.api()
    smtp.on_data = {C1: KEEP_AND_HANG_UP}.get
    drain_mails()
    assert (smtp.recipients, mailing(shop, execution)["status"]) == (EVERYONE, "unknown")
    (mail,) = api.get("mails/", needs_a_person="true").json()["results"]
    assert mail["address"] == C1

    smtp.on_data, route = {}.get, f"mails/{mail['id']}/decide/"
    assert shop.api("operator").post(route, {"decision": decision}).status_code == 403
    assert api.post(route, {"decision": decision}).status_code == 200
    assert api.post(route, {"decision": "send_again"}).json()["code"] == "nothing_to_decide"
    drain_mails()
    assert (mail_states()["C1"], smtp.recipients.count(C1)) == (state, copies)


def test_a_worker_that_dies_leaves_one_mail_in_doubt(shop, smtp, monkeypatch):
    def die():
        raise SystemExit

    ready_to_mail(shop)
    before_mail(monkeypatch, 2, die)
    with pytest.raises(SystemExit):
        work()
    drain_mails()
    assert mail_states() == {"C0": "sent", "C1": "unknown worker_lost", "C2": "sent"}
    assert Mail.objects.get(status="unknown").needs_a_person
    assert smtp.recipients == [C0, C2]


def test_only_an_address_that_is_refused_for_good_is_suppressed(shop, smtp):
    ready_to_mail(shop)
    smtp.on_rcpt = {C0: f"550 5.1.1 <{C0}>: no such user", C1: "552 5.2.2 Mailbox full"}.get
    drain_mails()
    assert mail_states() == {
        "C0": "failed address_refused",
        "C1": "failed mailbox_full",
        "C2": "sent",
    }
    assert [each.email for each in Customer.objects.filter(consent="no")] == [C0]
    detail = Mail.objects.get(reason="address_refused").detail
    assert "no such user" in detail
    assert C0 not in detail


def test_a_mail_that_is_put_off_is_tried_again_and_delays_no_other(shop, smtp):
    ready_to_mail(shop)
    once = ["451 4.7.1 Greylisted"]
    smtp.on_rcpt = lambda to: "450 4.2.0 Later" if to == C1 else once.pop() if once else None
    work()
    assert smtp.recipients == [C2]
    drain_mails()
    assert smtp.recipients == [C2, C0]
    assert Mail.objects.get(status="failed").detail == "Given up after 8 tries."


def test_a_paused_connection_holds_the_mails_and_loses_none(shop, smtp):
    execution = ready_to_mail(shop)
    smtp.on_mail = lambda sender: "530 5.7.0 Authentication required"
    drain_mails()
    assert mailing(shop, execution)["status"] == "held"
    smtp.on_mail = {}.get
    update_connection(actor=COMMAND_LINE, connection=smtp.connection, values={})
    drain_mails()
    assert smtp.recipients == EVERYONE


def test_a_long_outage_fails_no_mail_and_comes_to_a_person(shop, smtp):
    execution = ready_to_mail(shop, 1)
    smtp.on_mail = lambda sender: "421 4.3.2 Service shutting down"
    drain_mails()
    assert (Mail.objects.get().status, mailing(shop, execution)["status"]) == ("waiting", "held")
    smtp.on_mail = {}.get
    shop.api().post(f"connections/{smtp.connection.pk}/check/")
    drain_mails()
    assert smtp.recipients == [C0]


def test_an_outage_comes_to_a_person_however_long_the_list(shop, smtp, time_machine, monkeypatch):
    """With one try an hour, three mails stand for a list in which each is seldom tried."""
    monkeypatch.setattr("orders.connectors.smtp.connector._SECONDS_AFTER_AN_OUTAGE", 3600)
    ready_to_mail(shop)
    smtp.on_mail = lambda sender: "421 4.3.2 Service shutting down"
    statuses = []
    for _ in range(9):
        work()
        statuses.append(Mailing.objects.get().status)
        time_machine.move_to(timezone.now() + timedelta(hours=1))
    assert statuses == ["sending"] * 8 + ["held"]
    assert set(Mail.objects.values_list("status", "failed_tries")) == {("waiting", 0)}


def test_a_mail_that_paused_the_connection_goes_to_the_back(shop, smtp, time_machine):
    ready_to_mail(shop)
    smtp.on_rcpt = {C0: "554 5.7.1 Access denied"}.get
    work()
    time_machine.move_to(timezone.now() + timedelta(hours=1))
    update_connection(actor=COMMAND_LINE, connection=smtp.connection, values={})
    work()
    assert smtp.recipients == [C1, C2]


def test_a_server_that_is_slow_to_begin_still_gets_many_mails_a_connection(shop, smtp, monkeypatch):
    monkeypatch.setattr(executor, "TURN_SECONDS", 30)
    ready_to_mail(shop)
    monotonic, delay = time.monotonic, []
    monkeypatch.setattr(sending, "time", SimpleNamespace(sleep=time.sleep))
    sending.time.monotonic = lambda: monotonic() + sum(delay)
    smtp.on_rcpt = lambda address: delay.append(60 * (address == C0))
    before = smtp.connections
    drain_mails()
    assert (smtp.recipients, smtp.connections - before) == (EVERYONE, 1)


def test_two_sends_keep_one_pace(shop, smtp, time_machine, monkeypatch):
    monkeypatch.setattr(executor, "TURN_SECONDS", 3)
    update_connection(
        actor=COMMAND_LINE, connection=smtp.connection, values={"mails_per_minute": 2}
    )
    arms = [campaigns.arm("News", message=campaigns.NO_OFFER_MESSAGE)]
    segment = campaigns.audience(shop, 2)
    for name in "AB":
        campaigns.send(shop, campaigns.campaign(shop, segment, arms, name, holdout_percent=0))
    counts = []
    for seconds in (0, 20, 11, 31):
        time_machine.move_to(timezone.now() + timedelta(seconds=seconds), tick=False)
        work()
        counts.append(len(smtp.recipients))
    assert counts == [1, 1, 2, 3]


def test_a_quick_pace_is_kept_within_a_turn(shop, smtp, monkeypatch):
    values = {"mails_per_minute": 600}
    update_connection(actor=COMMAND_LINE, connection=smtp.connection, values=values)
    ready_to_mail(shop)
    slots, sleep = [], time.sleep
    monkeypatch.setattr(
        time, "sleep", lambda wait: (slots.append(Mailing.objects.get().not_before), sleep(wait))
    )
    drain_mails()
    assert smtp.recipients == EVERYONE
    assert all(later - earlier >= timedelta(seconds=0.1) for earlier, later in pairwise(slots))
    assert Mail.objects.latest("tried_at").tried_at >= slots[1] - timedelta(milliseconds=5)


def test_without_a_connection_nothing_is_sent_until_an_approver_says_so(shop, smtp_server):
    execution, api = ready_to_mail(shop), shop.api()
    route, body = f"executions/{execution.pk}/release-mails/", {"held_for": "no_mail_connection"}
    assert api.post(route, body).json()["code"] == "no_mail_connection"
    connect_smtp(shop, smtp_server)
    drain_mails()
    assert (smtp_server.recipients, set(mail_states().values())) == ([], {"waiting"})
    assert shop.api("operator").post(route, body).status_code == 403
    assert api.post(route, {"held_for": "restored"}).json()["code"] == "not_held_for_that"
    assert api.post(route, body).json()["mailing"]["status"] == "sending"
    drain_mails()
    assert smtp_server.recipients == EVERYONE


def test_a_connection_that_ends_gets_no_further_mail(shop, smtp, monkeypatch):
    execution = ready_to_mail(shop)
    before_mail(
        monkeypatch, 2, lambda: disconnect_store(actor=COMMAND_LINE, connection=smtp.connection)
    )
    drain_mails()
    assert (smtp.recipients, mailing(shop, execution)["held_for"]) == ([C0], "no_mail_connection")


def test_mails_that_nobody_attends_to_end_by_themselves(shop, time_machine):
    execution = issue(shop, 9, campaigns.three_arms())
    time_machine.move_to(timezone.now() + timedelta(32))
    work()
    assert set(mail_states().values()) == {"skipped code_expired", "skipped too_late"}
    assert mailing(shop, execution)["status"] == "finished"


def test_cancelling_stops_the_mails_of_an_execution_that_has_finished(shop, smtp):
    execution, api = ready_to_mail(shop), shop.api()
    cancelled = api.post(f"executions/{execution.pk}/cancel/").json()
    assert (cancelled["status"], cancelled["mailing"]["status"]) == ("committed", "cancelled")
    assert api.post(f"executions/{execution.pk}/cancel/").json()["code"] == "execution_finished"
    drain_mails()
    assert (smtp.recipients, set(mail_states().values())) == ([], {"skipped cancelled"})


def test_a_code_that_is_confirmed_after_a_cancellation_is_not_mailed(shop, receiver, smtp):
    connect(shop, receiver, after_lost_reply="person")
    receiver.behave = lambda event: APPLY_AND_HANG_UP
    execution, api = issue(shop, 2), shop.api()
    api.post(f"executions/{execution.pk}/cancel/")
    for receipt in Receipt.objects.all():
        api.post(f"receipts/{receipt.pk}/decide/", {"decision": "happened"})
        drain_mails()
    assert (smtp.recipients, list(mail_states().values())) == ([], ["skipped cancelled"] * 2)


def test_a_real_address_gets_no_mail_whose_link_is_dead(shop, smtp, settings):
    settings.COUNTERFOIL_URL, real = "http://127.0.0.1:8000", "someone@mail.example.co"
    execution = ready_to_mail(shop, 2)
    Customer.objects.filter(email=C1).update(email=real)
    drain_mails()
    assert (smtp.recipients, mailing(shop, execution)["held_for"]) == ([], "no_public_address")
    settings.COUNTERFOIL_URL = "https://offers.example.com"
    drain_mails()
    assert smtp.recipients == [C0, real]
    assert smtp.messages[1]["List-Unsubscribe"].startswith("<https://offers.example.com/unsub")
