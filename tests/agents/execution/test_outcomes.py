"""Item by item, against a receiver that applies whatever it gets unless a test says otherwise."""

import logging
from datetime import timedelta

import pytest
from django.db import connection as database
from django.utils import timezone

from agents.controls.budgets import standing
from agents.controls.write_stop import set_write_stop
from agents.execution import executor, ledger, outcomes
from agents.execution.decisions import cancel_execution
from agents.execution.outcomes import MAX_TRIES
from agents.models import Execution, Receipt
from orders.connectors.outcomes import Unknown
from orders.connectors.services import check_connection, disconnect_store
from orders.connectors.webhook.connector import WebhookConnector
from orders.models import Coupon, Customer
from tenants.accounts.actors import COMMAND_LINE
from tenants.base import outbound
from tenants.jobs.leases import LEASE_TIME
from tenants.jobs.services import deliver
from tenants.models import Job
from tests.agents.proposals.test_proposals import many_lapsed
from tests.support.connections import after_request, connect, drain, skip_waits
from tests.support.receiver import APPLY_AND_HANG_UP, HANG_UP
from tests.support.shop import TAG, coupon, work

pytestmark = [pytest.mark.slow, pytest.mark.servers]


@pytest.fixture
def start(shop, receiver):
    def start(count=3, **settings):
        connect(shop, receiver, **settings)
        return shop.approve(shop.propose(many_lapsed(shop, count)))

    return start


def state():
    """The execution's status, its receipts', and the coupons reserved and spent in the budget."""
    budget = standing("offers", "USD")
    receipts = " ".join(Receipt.objects.order_by("customer").values_list("status", flat=True))
    assert Coupon.objects.count() * 500 == budget.spent_minor
    status = Execution.objects.get().status
    return status, receipts, budget.reserved_minor // 500, budget.spent_minor // 500


ALL_DONE = ("committed", "committed committed committed", 0, 3)
FIRST_UNKNOWN = ("unknown", "unknown committed committed", 1, 2)


def decide(shop, decision, role="approver"):
    receipt = Receipt.objects.order_by("customer").first()
    return shop.api(role).post(f"receipts/{receipt.pk}/decide/", {"decision": decision})


def test_one_refused_item_fails_alone_and_releases_its_budget(start, receiver):
    receiver.script(200, 422)
    start()
    drain()
    assert state() == ("partly_failed", "committed failed committed", 0, 2)
    assert len(receiver.requests) == 3
    first, second, _ = Receipt.objects.order_by("customer")
    assert (first.reference, first.simulated, second.reason) == ("their-1", False, "http_422")


def test_a_retry_is_of_that_item_only_with_the_same_id_and_body(start, receiver):
    receiver.script(503)
    start()
    work()
    work()
    assert state() == ("running", "waiting committed committed", 1, 2)
    drain()
    assert state() == ALL_DONE
    (first, body), _, _, (again, body_again) = receiver.requests
    assert (first["webhook-id"], body) == (again["webhook-id"], body_again)


def test_a_coupon_that_expired_while_it_waited_is_not_sent(start, receiver, time_machine):
    receiver.script(408)
    start()
    work()
    time_machine.move_to(timezone.now() + timedelta(days=32))
    drain()
    month = Execution.objects.get().budget_month
    assert (month.reserved_minor, month.spent_minor, len(receiver.requests)) == (0, 1000, 3)
    assert Receipt.objects.get(status="skipped").reason == "coupon_expired"


def test_retries_are_bounded(start, receiver):
    receiver.behave = lambda event: 408
    start(1)
    drain()
    assert state() == ("failed", "failed", 0, 0)
    assert len(receiver.requests) == MAX_TRIES
    assert not Job.objects.filter(task=executor.EXECUTION_JOB.task).exists()


@pytest.mark.parametrize("ending", ["last try", "refusal", "opt-out", "cancellation"])
def test_a_coupon_that_was_answered_503_keeps_its_budget_until_a_person_has_looked(
    shop, start, receiver, ending
):
    receiver.script(503, *([422] if ending == "refusal" else [503] * (MAX_TRIES - 1)))
    execution = start(1)
    work()
    if ending == "opt-out":
        Customer.objects.update(consent="no")
    if ending == "cancellation":
        cancel_execution(actor=COMMAND_LINE, execution=execution)
    drain()
    assert state() == ("unknown", "unknown", 1, 0)
    assert {event["data"]["code"] for event in receiver.events} == {Receipt.objects.get().code}
    decide(shop, "did_not_happen")
    assert state() == ("failed", "failed", 0, 0)


@pytest.mark.parametrize("action", [coupon(), TAG], ids=["coupon", "tag"])
def test_what_a_receiver_takes_and_answers_500_to_is_sent_once_and_keeps_its_budget(
    shop, receiver, action
):
    connect(shop, receiver)
    receiver.behave = lambda event: receiver.apply(event["data"]["id"]) or 500
    shop.approve(shop.propose(many_lapsed(shop, 1), action))
    drain()
    (event,), receipt = receiver.events, Receipt.objects.get()
    assert (receipt.needs_a_person, receipt.code) == (True, event["data"].get("code", ""))
    assert standing("offers", "USD").reserved_minor == action.cost_each_minor


def test_a_tag_is_sent_only_to_those_whom_it_has_not_reached(shop, receiver):
    snapshot = many_lapsed(shop, 3)
    assert shop.execute(snapshot, TAG).simulated
    connect(shop, receiver)
    receiver.script(200, 422)
    assert shop.execute(snapshot, TAG).committed == 2
    again = shop.execute(snapshot, TAG)
    reasons = again.receipts.order_by("customer").values_list("reason", flat=True)
    assert list(reasons) == ["already_tagged", "", "already_tagged"]
    assert (again.status, len(receiver.requests)) == ("committed", 4)


def test_a_receiver_that_asks_for_a_pause_gets_one(start, receiver, time_machine):
    receiver.script((429, {"Retry-After": "120"}))
    start()
    for seconds, requests in ((0, 1), (100, 1), (21, 4)):
        time_machine.move_to(timezone.now() + timedelta(seconds=seconds))
        work()
        assert len(receiver.requests) == requests
    assert sorted(Receipt.objects.values_list("tries", flat=True)) == [1, 1, 2]


@pytest.mark.parametrize("lost", [APPLY_AND_HANG_UP, HANG_UP, 500, 504])
@pytest.mark.parametrize("then", ["ask", "resend"])
def test_a_lost_reply_keeps_its_budget_until_it_is_resolved(shop, start, receiver, lost, then):
    receiver.ignores_repeats = then == "resend"
    receiver.script(lost)
    start(after_lost_reply=then)
    work()
    work()
    assert decide(shop, "did_not_happen").json()["code"] == "nothing_to_decide"
    assert state() == FIRST_UNKNOWN
    drain()
    assert state() == ALL_DONE
    assert list(receiver.applied.values()) == [1, 1, 1]


@pytest.mark.parametrize(
    ("decision", "ends", "requests"),
    [
        ("happened", ALL_DONE, 3),
        ("send_again", ALL_DONE, 4),
        ("did_not_happen", ("partly_failed", "failed committed committed", 0, 2), 3),
    ],
)
def test_what_cannot_be_resolved_waits_for_an_approver(
    shop, start, receiver, decision, ends, requests
):
    receiver.script(HANG_UP)
    start()
    drain()
    assert state() == FIRST_UNKNOWN
    assert len(shop.api().get("receipts/", needs_a_person="true").json()["results"]) == 1
    assert decide(shop, decision, "operator").status_code == 403
    assert decide(shop, decision).status_code == 200
    assert decide(shop, decision).json()["code"] == "nothing_to_decide"
    drain()
    assert (state(), len(receiver.requests)) == (ends, requests)


def test_the_pages_show_what_is_in_flight_and_take_the_decision(shop, start, receiver):
    receiver.script(APPLY_AND_HANG_UP)
    start()
    drain()
    approver, receipt = shop.browser("approver"), Receipt.objects.get(status="unknown")
    page = f"{shop.url}agents/receipt/{receipt.pk}/"
    assert page + "change/" in approver.get(f"{shop.url}write-stop/").text
    assert "1 unknown outcome" in approver.get(shop.url).text
    assert page + "decide/" in approver.get(f"{shop.url}unknown-outcomes/").text
    assert receipt.key in receiver.applied
    assert receipt.key in approver.get(page + "decide/").text
    approver.post(page + "decide/", {"decision": "happened", "note": "Seen in the mail tool"})
    assert state() == ALL_DONE
    assert "Seen in the mail tool" in approver.get(page + "change/").text


def test_look_ups_are_bounded(start, receiver, monkeypatch):
    asked = []
    monkeypatch.setattr(WebhookConnector, "_ask", lambda _, key: asked.append(key) or Unknown())
    receiver.script(HANG_UP)
    start(after_lost_reply="ask")
    drain()
    assert (state(), len(asked)) == (FIRST_UNKNOWN, 5)
    assert Receipt.objects.get(status="unknown").needs_a_person


@pytest.mark.parametrize("because", ["refused", "failing", "opted out", "cancelled", "ended"])
def test_a_repeat_that_cannot_go_never_frees_the_budget_of_the_first_try(start, receiver, because):
    later = {"refused": [422], "failing": [500] * MAX_TRIES}.get(because, [])
    receiver.script(APPLY_AND_HANG_UP, 200, 200, *later)
    execution = start(after_lost_reply="resend")
    work()
    if because == "opted out":
        Customer.objects.update(consent="no")
    elif because == "cancelled":
        cancel_execution(actor=COMMAND_LINE, execution=execution)
    elif because == "ended":
        disconnect_store(actor=COMMAND_LINE, connection=execution.connection)
    drain()
    assert state() == FIRST_UNKNOWN
    assert Receipt.objects.get(status="unknown").needs_a_person
    assert set(receiver.applied.values()) == {1}


def test_consent_is_checked_again_before_a_retry(start, receiver):
    receiver.script(408)
    start()
    work()
    Customer.objects.update(consent="no")
    drain()
    assert state() == ("committed", "skipped committed committed", 0, 2)
    assert len(receiver.requests) == 3


def test_a_write_stop_lets_look_ups_go_on_but_holds_every_send(start, receiver):
    receiver.script(APPLY_AND_HANG_UP, HANG_UP, 503)
    start(after_lost_reply="ask")
    work()
    set_write_stop(actor=COMMAND_LINE, stopped=True)
    drain(3)
    assert (state(), len(receiver.requests)) == (("held", "committed waiting waiting", 2, 1), 3)
    set_write_stop(actor=COMMAND_LINE, stopped=False)
    drain()
    assert state() == ALL_DONE


@pytest.mark.parametrize("requests", [1, 2])
def test_a_write_stop_lets_no_further_request_of_the_batch_out(
    start, receiver, monkeypatch, requests
):
    start()
    after_request(monkeypatch, requests, lambda: set_write_stop(actor=COMMAND_LINE, stopped=True))
    drain(3)
    assert (state()[0], len(receiver.requests)) == ("held", requests)
    set_write_stop(actor=COMMAND_LINE, stopped=False)
    work()
    assert (state(), len(receiver.requests)) == (ALL_DONE, 3)
    assert set(Receipt.objects.values_list("tries", flat=True)) == {1}


def test_someone_who_opts_out_during_the_batch_gets_nothing(shop, start, receiver, monkeypatch):
    start()
    ref = Customer.objects.order_by("pk")[1].ref
    opt_out = f"customer_id,consent\n{ref},no\n"
    after_request(monkeypatch, 1, lambda: shop.load(opt_out, "customers"))
    work()
    assert state() == ("committed", "committed skipped committed", 0, 2)
    assert ref not in [event["data"]["customer"]["ref"] for event in receiver.events]


@pytest.mark.parametrize("by", ["an approver", "disconnecting"])
def test_cancelling_during_a_batch_keeps_only_what_had_left(start, receiver, monkeypatch, by):
    def cancel():
        if by == "an approver":
            cancel_execution(actor=COMMAND_LINE, execution=execution)
        else:
            disconnect_store(actor=COMMAND_LINE, connection=execution.connection)

    monkeypatch.setattr(WebhookConnector, "batch_size", 2)
    execution = start(5)
    after_request(monkeypatch, 1, cancel)
    drain()
    assert (state(), len(receiver.requests)) == (("cancelled", "committed skipped", 0, 1), 1)
    assert Execution.objects.get().counts["cancelled"] == 3


def test_an_endpoint_that_is_gone_holds_the_work_until_a_check_passes(start, receiver):
    receiver.script(410)
    execution = start()
    drain(3)
    assert (state(), len(receiver.requests)) == (("held", "waiting waiting waiting", 3, 0), 1)
    check_connection(actor=COMMAND_LINE, connection=execution.connection)
    drain()
    assert state() == ALL_DONE


def test_work_approved_for_one_connection_goes_to_no_other(shop, start, receiver):
    disconnect_store(actor=COMMAND_LINE, connection=start().connection)
    connect(shop, receiver)
    drain()
    assert (state(), receiver.requests) == (("cancelled", "", 0, 0), [])


def test_nothing_more_is_begun_while_many_items_are_unresolved(start, receiver, monkeypatch):
    monkeypatch.setattr(ledger, "MAX_UNRESOLVED", 2)
    monkeypatch.setattr(WebhookConnector, "batch_size", 1)
    receiver.behave = lambda event: HANG_UP
    start(5)
    drain()
    assert state() == ("unknown", "unknown unknown", 5, 0)


def test_a_fault_in_a_connector_is_a_lost_reply_and_its_words_are_not_logged(
    start, receiver, monkeypatch
):
    def broken(*arguments):
        raise ValueError(receiver.secret)

    start()
    logged = []
    with monkeypatch.context() as patch:
        patch.setattr(outcomes.logger, "handle", logged.append)
        patch.setattr(WebhookConnector, "perform", broken)
        work()
    assert state() == ("unknown", "unknown unknown unknown", 3, 0)
    (entry,) = logged
    assert "ValueError" in entry.getMessage()
    assert receiver.secret not in logging.Formatter().format(entry)
    drain()
    assert state() == ALL_DONE


def test_a_worker_overtaken_during_a_call_sends_and_records_nothing(
    start, receiver, monkeypatch, time_machine
):
    perform, overtaken = WebhookConnector.perform, []

    def slow(*arguments):
        if not overtaken:
            overtaken.append(True)
            time_machine.move_to(timezone.now() + LEASE_TIME + timedelta(seconds=1))
            with monkeypatch.context() as patch:  # The rival has a deadline of its own.
                patch.setattr(outbound, "seconds_left", lambda: 15)
                drain()
        return perform(*arguments)

    monkeypatch.setattr(WebhookConnector, "perform", slow)
    start()
    work()
    assert (state(), len(receiver.requests)) == (ALL_DONE, 3)


def test_a_long_campaign_takes_turns_with_other_work(start, receiver, monkeypatch):
    monkeypatch.setattr(executor, "TURN_SECONDS", 1e-9)
    monkeypatch.setattr(WebhookConnector, "batch_size", 1)
    start()
    work()
    assert state() == ("running", "committed", 2, 1)
    job = Job.objects.get(task=executor.EXECUTION_JOB.task)
    assert job.lease_token is None
    assert job.due_at <= timezone.now()


def test_lost_work_is_sent_again_at_the_end_of_a_turn(shop, start, monkeypatch):
    monkeypatch.setattr(executor, "TURN_SECONDS", 1e-9)
    monkeypatch.setattr(WebhookConnector, "batch_size", 1)
    running = start()
    lost = Job.objects.filter(target=shop.approve(shop.propose(running.proposal.snapshot)).pk)
    lost.update(sent_at=None)
    deliver(executor.EXECUTION_JOB, shop.tenant.pk, Job.objects.get(target=running.pk).pk)
    assert lost.get().sent_at


def test_no_call_is_made_inside_a_transaction(committed_shop, receiver, monkeypatch):
    request, in_transaction = outbound.request, []

    def watched(*arguments, **options):
        in_transaction.append(database.in_atomic_block)
        return request(*arguments, **options)

    monkeypatch.setattr(outbound, "request", watched)
    receiver.script(HANG_UP)
    connect(committed_shop, receiver, after_lost_reply="ask")
    committed_shop.execute(many_lapsed(committed_shop, 1))
    skip_waits()
    work()
    assert in_transaction == [False] * 3
