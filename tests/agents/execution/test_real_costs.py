"""Two codes for 10% off, with an allowance of 8.00 each, against a budget of 100.00."""

import pytest

from agents.controls.budgets import set_limit
from agents.models import BudgetMonth, Escalation
from orders.imports.revert import revert_import
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Refusal
from tests.support.campaigns import arm, audience, campaign, send
from tests.support.offers import percent, spent
from tests.support.shop import TAG, coupon, run_scheduled


@pytest.fixture
def execution(shop, time_machine):
    time_machine.move_to("2026-09-01 12:00 +0000")
    execution = shop.execute(shop.lapsed_snapshot(), percent(valid_days=60))
    time_machine.move_to("2026-09-01 18:00 +0000")
    return execution


@pytest.fixture
def redeem(shop, execution):
    code = execution.receipts.earliest("pk").code

    def redeem(discount, number="N1", status="paid"):
        header = "order_id,placed_at,total,discount,status,discount_code"
        return shop.load(f"{header}\n{number},2026-09-01,900.00,{discount},{status},{code}\n")

    return redeem


def limit(minor):
    set_limit(actor=COMMAND_LINE, purpose="offers", currency="USD", limit_minor=minor)


def test_the_charge_follows_the_orders_through_cancellations_and_reverts(shop, execution, redeem):
    first = redeem("3.00")
    assert spent() == 300 + 800
    redeem("20.00", "N2")
    run_scheduled("codes")
    assert spent() == 2300 + 800
    receipts = shop.api("viewer").get(f"executions/{execution.pk}/receipts/").json()["results"]
    assert {receipt["cost_minor"] for receipt in receipts} == {2300, None}
    page = shop.browser("viewer").get(f"{shop.url}agents/execution/{execution.pk}/change/")
    assert "Redeemed: 1, at a cost of 23.00 USD" in page.text

    redeem("20.00", "N2", "cancelled")
    assert spent() == 300 + 800
    revert_import(actor=COMMAND_LINE, source=first, in_worker=False)
    assert (spent(), Escalation.objects.count()) == (1600, 0)


def test_a_voided_code_that_was_used_after_all_is_charged_at_its_real_cost(shop, execution, redeem):
    shop.api().post(f"executions/{execution.pk}/void/")
    redeem("12.00")
    assert spent() == 1200


def test_an_overrun_blocks_approvals_until_the_budget_covers_it(shop, execution, redeem):
    snapshot = shop.snapshot()
    waiting = shop.propose(snapshot, coupon(100))
    redeem("95.00")
    refusal = shop.api().approve(waiting)
    assert refusal.status_code == 409
    for text in (
        refusal.text,
        Escalation.objects.get(code="budget_overrun").reason,
        shop.browser().get(f"{shop.url}budgets/").text,
        shop.browser().get(f"{shop.url}agents/proposal/{waiting.pk}/change/").text,
    ):
        assert "September 2026 is overrun by 3.00 USD" in text
        assert "Void unused codes, or ask an owner to raise the budget" in text
    assert "no_overrun" in shop.api().post("budgets/overruns/accept/").text
    assert shop.execute(snapshot, TAG).committed == 2

    shop.api().post(f"executions/{execution.pk}/void/")
    assert shop.api().approve(waiting, key="again").status_code < 300
    limit(0)
    assert shop.api().get("budgets/overruns/").json() == {"overruns": []}


def test_an_overrun_of_an_earlier_month_blocks_until_an_owner_accepts_it(
    shop, redeem, time_machine
):
    time_machine.move_to("2026-10-02 12:00 +0000")
    limit(2000)
    redeem("50.00")
    waiting = shop.propose(shop.snapshot(), coupon(100))  # September had a limit of 100.00.
    redeem("50.00", "N2")
    with pytest.raises(Refusal) as refused:
        shop.approve(waiting)
    assert "September 2026 is overrun by 8.00 USD" in refused.value.detail
    assert shop.api("approver").post("budgets/overruns/accept/").status_code == 403

    shop.browser().post(f"{shop.url}budgets/accept-overruns/")
    run_scheduled("codes")
    shop.approve(waiting)
    assert BudgetMonth.objects.earliest("month").spent_minor == 10_800


def test_each_arm_is_costed_and_expires_by_its_own_terms(shop, time_machine):
    time_machine.move_to("2026-09-01 12:00 +0000")
    arms = [arm("Short", coupon(200, valid_days=2)), arm("Long", percent(valid_days=20))]
    sent = send(shop, campaign(shop, audience(shop, 8), arms, holdout_percent=0))
    short, long = (sent.receipts.filter(arm=index) for index in (0, 1))
    time_machine.move_to("2026-09-06 12:00 +0000")
    header = "order_id,placed_at,total,discount,discount_code"
    shop.load(f"{header}\nN1,2026-09-05,99.00,11.00,{long[0].code}\n")
    assert not short.filter(voided_at=None).exists()
    assert spent() == 1100 + 800 * (long.count() - 1)
