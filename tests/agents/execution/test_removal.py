"""Voiding two codes of 5.00 that a webhook's receiver has taken."""

from datetime import timedelta

import pytest
from django.utils import timezone

from agents.controls.write_stop import set_write_stop
from agents.execution.outcomes import MAX_TRIES
from agents.ledger.queries import live_codes, removal_counts
from agents.models import CodeRemoval, Escalation
from orders.connectors.services import disconnect_store, update_connection
from orders.models import Coupon
from tenants.accounts.actors import COMMAND_LINE
from tenants.models import Job
from tests.support.connections import after_request, connect
from tests.support.offers import spent, void, work_off_removals
from tests.support.receiver import APPLY_AND_HANG_UP
from tests.support.shop import coupon, work

pytestmark = pytest.mark.slow

HEADER = "order_id,placed_at,total,discount,discount_code\n"


@pytest.fixture
def execution(shop, lapsed, receiver):
    connect(shop, receiver)
    execution = shop.execute(lapsed, coupon(valid_days=2))
    receiver.requests.clear()
    return execution


def test_a_code_is_withdrawn_at_once_and_released_when_the_shop_has_removed_it(
    shop, execution, receiver
):
    issued = {receipt.code: receipt.key for receipt in execution.receipts.all()}
    assert void(shop, execution)["removals"] == {"waiting": 2, "needs_a_person": 0, "used": 0}
    assert (spent(), live_codes(execution).count()) == (1000, 0)
    assert void(shop, execution)["voided_now"]["count"] == 0
    work()
    sent = {event["data"]["code"]: event["data"]["id"] for event in receiver.events}
    assert sent == {code: f"{key}_void" for code, key in issued.items()}
    assert [event["type"] for event in receiver.events] == ["coupon.void"] * 2
    execution.refresh_from_db()
    assert (spent(), execution.voided, Coupon.objects.filter(voided_at=None).count()) == (0, 2, 0)
    assert not Job.objects.filter(target=execution.pk).exists()


def test_a_lost_reply_releases_nothing_until_a_repeat_is_answered(shop, execution, receiver):
    receiver.script(APPLY_AND_HANG_UP)
    void(shop, execution)
    work()
    work()
    assert (spent(), len(receiver.events)) == (500, 2)
    work_off_removals()
    assert (spent(), receiver.events[2]["data"]) == (0, receiver.events[0]["data"])


def test_a_write_stop_holds_the_rest_of_a_batch(shop, execution, receiver, monkeypatch):
    after_request(monkeypatch, 1, lambda: set_write_stop(actor=COMMAND_LINE, stopped=True))
    void(shop, execution)
    work_off_removals()
    assert (spent(), len(receiver.events)) == (500, 1)
    set_write_stop(actor=COMMAND_LINE, stopped=False)
    work()
    assert spent() == 0


@pytest.mark.parametrize(("status", "requests"), [(422, 2), (500, 2 * MAX_TRIES)])
def test_what_the_shop_does_not_remove_waits_for_a_person(
    shop, execution, receiver, status, requests
):
    receiver.behave = lambda event: status
    void(shop, execution)
    work_off_removals()
    assert (spent(), len(receiver.events)) == (1000, requests)
    assert Escalation.objects.get().code == "codes_not_removed"
    page = shop.browser().get(f"{shop.url}agents/execution/{execution.pk}/change/").text
    assert "2 voided codes may still work in the shop" in page
    assert "Download voided codes" in page
    assert "confirm that they are removed</a>" in page

    route = f"executions/{execution.pk}/codes-removed/"
    assert shop.api("operator").post(route).status_code == 403
    assert shop.api("approver").post(route).json()["counts"]["voided"] == 2
    assert (spent(), shop.api().post(route).status_code) == (0, 409)


def test_a_receiver_is_not_sent_the_event_until_an_owner_says_that_it_knows_it(
    shop, execution, receiver
):
    def allow(*actions):
        values = {"actions": list(actions)}
        update_connection(actor=COMMAND_LINE, connection=execution.connection, values=values)

    allow("issue_coupon")
    assert void(shop, execution)["removals"]["needs_a_person"] == 2
    removals = shop.api("viewer").get(f"executions/{execution.pk}/removals/").json()
    assert removals == {"waiting": 0, "needs_a_person": 2, "used": 0}
    work()
    assert (spent(), receiver.events) == (1000, [])
    allow("issue_coupon", "void_code")
    shop.browser().post(f"{shop.url}agents/execution/{execution.pk}/void/")
    work()
    assert spent() == 0


def test_codes_of_a_disconnected_shop_go_to_no_later_one_and_are_released_on_expiry(
    shop, execution, receiver, time_machine
):
    void(shop, execution)
    disconnect_store(actor=COMMAND_LINE, connection=execution.connection)
    connect(shop, receiver)
    work()
    assert (spent(), receiver.events, removal_counts(execution)["needs_a_person"]) == (1000, [], 2)

    time_machine.move_to(timezone.now() + timedelta(4))
    shop.load(f"{HEADER}N1,{shop.store().today()},9.00,0,\n")
    execution.budget_month.refresh_from_db()
    assert (execution.budget_month.spent_minor, CodeRemoval.objects.count()) == (0, 0)


def test_an_order_that_arrives_before_the_removal_keeps_its_code(shop, execution, receiver):
    code = execution.receipts.earliest("pk").code
    void(shop, execution)
    shop.load(f"{HEADER}N1,{shop.store().today()},0.00,4.00,{code}\n")
    work()
    assert (spent(), len(receiver.events), live_codes(execution).get().code) == (400, 1, code)


def test_a_receiver_can_say_that_a_code_was_used(shop, execution, receiver):
    receiver.reply = {"used": True}
    void(shop, execution)
    work()
    assert (spent(), removal_counts(execution)["used"]) == (1000, 2)
