from datetime import date

import pytest

from agents.controls.budgets import standing
from agents.controls.write_stop import set_write_stop
from agents.execution.handlers.campaigns import CampaignHandler
from agents.models import Execution, Receipt
from orders.connectors.local.connector import LocalConnector
from orders.imports.revert import revert_import
from orders.models import Coupon, CustomerTag, Import
from tenants.accounts.actors import COMMAND_LINE
from tests.agents.proposals.test_proposals import many_lapsed
from tests.support.races import race
from tests.support.shop import FIXTURES, TAG, coupon, work

PERFORM = LocalConnector.perform


@pytest.fixture
def calls(monkeypatch):
    """Batches of two. Each function put in the list stands in for one call to the connector."""
    instead = []

    def perform(*arguments):
        def real():
            return PERFORM(*arguments)

        return instead.pop(0)(real) if instead else real()

    monkeypatch.setattr(LocalConnector, "batch_size", 2)
    monkeypatch.setattr(LocalConnector, "perform", perform)
    return instead


def assert_paid_once(count):
    receipts = set(Receipt.objects.filter(status="committed").values_list("customer", "code"))
    assert sorted(Coupon.objects.values_list("customer", "code")) == sorted(receipts)
    assert len({customer for customer, _ in receipts}) == len(receipts) == count
    budget = standing("offers", "USD")
    assert (budget.reserved_minor, budget.spent_minor) == (0, 500 * count)
    assert Execution.objects.get().committed == count


def test_each_customer_gets_one_unique_code_with_an_expiry(shop, calls, time_machine):
    time_machine.move_to("2026-09-01 12:00 +0000")
    execution = shop.execute(many_lapsed(shop, 5), coupon(valid_days=10, minimum_minor=2000))
    work()
    assert_paid_once(5)
    assert execution.counts == {
        **dict.fromkeys(("pending", "cancelled", "skipped", "failed", "unknown", "voided"), 0),
        **dict.fromkeys(("total", "committed"), 5),
    }
    assert len(set(Coupon.objects.values_list("code"))) == 5
    assert set(Coupon.objects.values_list("expires_on", "minimum_minor")) == {
        (date(2026, 9, 11), 2000)
    }


def test_a_tag_applied_twice_is_held_once(shop, lapsed):
    assert [shop.execute(lapsed, TAG).skipped for _ in range(2)] == [0, 2]
    assert CustomerTag.objects.count() == 2
    tagged = shop.api().get("customers/", tag=TAG.tag).json()["results"]
    assert [(c["ref"], c["tags"]) for c in tagged] == [("p01", [TAG.tag]), ("p04", [TAG.tag])]


@pytest.mark.parametrize("action", [coupon(), TAG], ids=["coupon", "tag"])
def test_someone_who_opted_out_after_approval_is_skipped(shop, lapsed, action):
    execution = shop.approve(shop.propose(lapsed, action))
    shop.load(FIXTURES / "exports/mailchimp_unsubscribed.csv", "customers")
    work()
    outcomes = execution.receipts.values_list("customer__external_id", "status", "reason")
    assert sorted(outcomes) == [("p01", "skipped", "no_consent"), ("p04", "committed", "")]
    assert standing("offers", "USD").left_minor == 10_000 - action.cost_each_minor


@pytest.mark.parametrize("after_the_call", [False, True])
def test_a_worker_that_dies_around_the_call_pays_nobody_twice(shop, calls, after_the_call):
    def die(real):
        if after_the_call:
            real()
        raise ConnectionResetError

    calls += [lambda real: real(), die]
    shop.approve(shop.propose(many_lapsed(shop, 5)))
    with pytest.raises(ConnectionResetError):
        work()
    assert Receipt.objects.count() == Coupon.objects.count() == 2
    work()
    assert_paid_once(5)


def test_a_write_stop_holds_the_rest_between_two_batches(shop, calls):
    calls.append(lambda real: set_write_stop(actor=COMMAND_LINE, stopped=True) and real())
    execution = shop.execute(many_lapsed(shop, 5))
    assert (execution.status, execution.counts["pending"], Coupon.objects.count()) == ("held", 3, 2)
    set_write_stop(actor=COMMAND_LINE, stopped=False)
    work()
    assert_paid_once(5)


def test_a_code_that_is_taken_fails_alone_and_releases_its_budget(shop, lapsed, monkeypatch):
    taken = shop.execute(lapsed).receipts.order_by("customer").last().code
    codes = iter([taken, "CFFRESH"])
    monkeypatch.setattr(CampaignHandler, "code_for", lambda *_: next(codes))
    execution = shop.execute(lapsed)
    assert (execution.status, execution.failed, execution.committed) == ("partly_failed", 1, 1)
    assert standing("offers", "USD").spent_minor == 1500


def test_workers_at_once_pay_once(committed_shop, calls):
    committed_shop.approve(committed_shop.propose(many_lapsed(committed_shop, 6)))
    race([work] * 4)
    assert_paid_once(6)


def test_held_work_can_be_cancelled_and_stays_so_when_writes_resume(shop, calls):
    api = shop.api("approver")
    calls.append(lambda real: set_write_stop(actor=COMMAND_LINE, stopped=True) and real())
    route = f"executions/{shop.execute(many_lapsed(shop, 5)).pk}/cancel/"
    assert shop.api("operator").post(route).status_code == 403
    cancelled = api.post(route).json()
    assert (cancelled["status"], cancelled["counts"]["cancelled"]) == ("cancelled", 3)
    set_write_stop(actor=COMMAND_LINE, stopped=False)
    work()
    assert_paid_once(2)
    assert api.post(route).json()["code"] == "execution_finished"


def test_approved_work_is_cancelled_when_an_import_under_it_is_reverted(shop, lapsed):
    shop.approve(shop.propose(lapsed))
    revert_import(actor=COMMAND_LINE, source=Import.objects.get(kind="orders"), in_worker=False)
    work()
    assert Execution.objects.get().status == "cancelled"
    assert_paid_once(0)
