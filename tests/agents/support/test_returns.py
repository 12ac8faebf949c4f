"""Refunds, exchanges and cancellations on the common approval, executor and receipts."""

from datetime import timedelta

import pytest

from agents.controls.budgets import set_limit, standing
from agents.controls.write_stop import set_write_stop
from agents.models import Escalation, Proposal
from orders.imports.revert import revert_import
from orders.models import Claim, Import
from orders.returns.claims import mark_done
from orders.returns.models import ReturnSettings
from tenants.accounts.actors import COMMAND_LINE
from tests.support.apparel import TORN, cancel, exchange, refund, undone_afterwards
from tests.support.shop import FIXTURES, stored_state

pytestmark = pytest.mark.slow

TEE, HOODIE = "O100-1-1", "O100-2-1"


def test_what_is_allowed_is_paid_once(apparel):
    for action, expected in [
        (refund(TEE), 2500),
        (refund(HOODIE, defect_quote=TORN), 3600),
        (refund("O130-1-1"), 2100),
        (refund("O500-1-1"), 2250),
        (refund("O500-1-2"), 2249),
        (refund("O500-1-1", "O500-1-2"), 4499),
        (exchange((HOODIE, "HOOD-L")), 0),
        (cancel("O400"), 6500),
    ]:
        with undone_afterwards():
            assert apparel.do(action) == expected
            assert apparel.do(action) == "already_processed"
            budget = standing("refunds", "USD")
            assert (budget.reserved_minor, budget.spent_minor) == (0, expected)


def test_what_is_denied_changes_nothing(apparel):
    before = stored_state("ApiKey")
    for action, code in [
        (refund(HOODIE), "sale_item"),
        (refund(TEE, HOODIE), "sale_item"),
        (refund(HOODIE, defect_quote="The hoodie is not defective."), "defect_unclear"),
        (refund("O131-1-1"), "outside_window"),
        (refund("O401-1-1"), "not_delivered"),
        (refund("O100-1-2"), "unknown_unit"),
        (refund("O100-01-1"), "unknown_unit"),
        ({**refund(TEE), "units": ["O130-1-1"]}, "unknown_unit"),
        (exchange((TEE, "TEE-XL")), "out_of_stock"),
        (exchange((TEE, "HOOD-L")), "different_product"),
        (exchange((TEE, "TEE-M")), "same_variant"),
        (exchange((TEE, "NONE")), "unknown_sku"),
        (exchange(("O500-1-1", "TEE-L"), ("O500-1-2", "TEE-L")), "out_of_stock"),
        (cancel("O401"), "already_shipped"),
    ]:
        assert apparel.do(action) == code
    assert stored_state("ApiKey") == before


def test_another_customers_order_looks_like_one_that_does_not_exist(apparel):
    answers = [apparel.propose(cancel("O200")), apparel.propose(cancel("O999"))]
    answers.append(apparel.propose(cancel("O400"), "nobody"))
    assert answers[0].json() == answers[1].json() == answers[2].json()
    assert answers[0].status_code == 409


def test_a_request_has_no_price_and_names_each_unit_once(apparel):
    for action in [refund(TEE, TEE), refund(TEE, amount_minor=1), {**refund(TEE), "units": []}]:
        with undone_afterwards():
            assert apparel.propose(action).status_code == 400


def test_an_exchange_takes_stock_and_the_unit(apparel):
    terms = apparel.propose(exchange((HOODIE, "HOOD-L"))).json()["terms"]
    assert (terms["price_difference_minor"], apparel.stock()["HOOD-L"]) == (2400, 4)
    apparel.do(exchange((HOODIE, "HOOD-L")))
    assert apparel.stock()["HOOD-L"] == 3
    assert apparel.do(refund(HOODIE, defect_quote=TORN)) == "already_processed"


def test_an_import_does_not_hand_out_again_the_stock_that_an_exchange_took(apparel):
    apparel.do(exchange((TEE, "TEE-L")))
    apparel.shop.load("sku,stock\nTEE-L,1\nHOOD-L,9\n", "products")
    assert apparel.do(exchange(("O500-1-1", "TEE-L"))) == "out_of_stock"
    mark_done(actor=COMMAND_LINE, claim=Claim.objects.get())
    apparel.shop.load("sku,stock\nTEE-L,5\n", "products")
    assert apparel.stock().items() >= {"TEE-L": 5, "HOOD-L": 9}.items()


def test_a_request_made_on_the_last_day_may_be_approved_after_it(apparel, settings):
    in_time = apparel.propose(refund("O130-1-1")).json()
    settings.SUPPORT_TODAY += timedelta(1)
    assert apparel.do(refund("O130-1-1")) == "outside_window"
    assert apparel.receipt(apparel.approve(in_time))["amount_minor"] == 2100


def test_approval_holds_units_and_stock_until_the_work_is_cancelled(apparel):
    first, same_stock = (
        apparel.propose(exchange((unit, "TEE-L"))).json() for unit in (TEE, "O500-1-1")
    )
    execution = apparel.approve(first).json()["execution"]
    assert apparel.do(refund(TEE)) == "already_processed"
    assert apparel.approve(same_stock).json()["code"] == "out_of_stock"

    apparel.api.post(f"executions/{execution['id']}/cancel/")

    assert (apparel.do(refund(TEE)), apparel.approve(same_stock).status_code) == (2500, 202)


def test_the_budget_and_the_write_stop_refuse_an_approval_and_hold_nothing(apparel):
    proposal = apparel.propose(refund(TEE)).json()
    set_limit(actor=COMMAND_LINE, purpose="refunds", currency="USD", limit_minor=2499)
    assert apparel.approve(proposal).json()["code"] == "budget_exceeded"
    set_write_stop(actor=COMMAND_LINE, stopped=True)
    assert apparel.approve(proposal).status_code == 423
    assert not Claim.objects.exists()


def test_the_digest_covers_the_terms(apparel):
    proposal = apparel.propose(refund(TEE)).json()
    Proposal.objects.update(terms={**proposal["terms"], "exception_reason": "Slipped in."})
    assert apparel.approve(proposal).json()["code"] == "digest_mismatch"


def test_an_approver_can_make_an_exception_but_never_pay_twice(apparel):
    late, why = refund("O131-1-1"), {"exception_reason": "She was in hospital."}
    assert apparel.propose(late, api=apparel.shop.api("operator"), **why).status_code == 403
    assert apparel.do(late, **why) == 2500
    assert apparel.do(late, **why) == "already_processed"
    assert apparel.do(cancel("O131"), **why) == "already_processed"
    assert apparel.do(exchange((TEE, "TEE-XL")), **why) == "out_of_stock"


def test_the_executor_applies_the_policy_again(apparel):
    shipped, late = (
        apparel.approve(apparel.propose(a).json()) for a in (cancel("O400"), refund("O130-1-1"))
    )
    apparel.update("O400", "2026-11-03", "65.00", shipped_at="2026-11-04")
    ReturnSettings.objects.create(
        store=apparel.shop.store(), window_days=29, refund_sale_items=False
    )

    assert apparel.receipt(shipped)["reason"] == "already_shipped"
    assert apparel.receipt(late)["reason"] == "outside_window"
    assert not Claim.objects.exists()
    assert standing("refunds", "USD").reserved_minor == 0


def test_a_failed_look_up_in_the_executor_escalates_and_frees_the_unit(apparel, settings):
    approved = apparel.approve(apparel.propose(refund(TEE)).json())
    settings.SUPPORT_LOOKUP_FAIL = True
    receipt = apparel.receipt(approved)
    settings.SUPPORT_LOOKUP_FAIL = False

    assert (receipt["status"], receipt["amount_minor"]) == ("failed", 0)
    assert Escalation.objects.get().order_number == "O100"
    assert apparel.do(refund(TEE)) == 2500


def test_a_refund_that_the_shop_then_shows_is_matched_and_counted_once(apparel):
    apparel.do(refund(TEE))
    assert Claim.objects.get().status == "to_do"
    apparel.update(status="partially_refunded", refunded="25.00")
    assert Claim.objects.get().status == "matched"
    assert apparel.propose(refund(HOODIE, defect_quote=TORN)).json()["terms"]["doubts"] == []
    assert apparel.do(refund(HOODIE, defect_quote=TORN)) == 3600


def test_a_refund_that_the_shop_made_first_is_never_taken_for_ours(apparel):
    waiting = apparel.propose(refund(TEE)).json()
    apparel.update(status="partially_refunded", refunded="25.00")
    assert apparel.approve(waiting).json()["code"] == "order_changed"

    (doubt,) = apparel.propose(refund(TEE)).json()["terms"]["doubts"]
    assert "25.00 USD" in doubt["detail"]
    assert apparel.do(refund(TEE)) == 2500
    # The new order shows that this export is the later one, so its other date is taken.
    rows = "O100,2026-10-20,66.00,2026-10-22\nO999,2026-11-04,5.00,\n"
    assert apparel.shop.load(f"order_id,placed_at,total,shipped_at\n{rows}").updated == 1
    assert Claim.objects.get().status == "to_do"
    assert apparel.do(refund(HOODIE, defect_quote=TORN)) == "exceeds_paid"


def test_another_amount_is_matched_only_when_a_person_says_that_it_was_made(apparel):
    apparel.do(refund(TEE))
    apparel.update(status="partially_refunded", refunded="27.00")
    assert apparel.do(refund(HOODIE, defect_quote=TORN)) == "exceeds_paid"
    mark_done(actor=COMMAND_LINE, claim=Claim.objects.get())
    assert apparel.do(refund(HOODIE, defect_quote=TORN)) == 3600


def test_reverting_and_redoing_the_import_frees_no_unit(apparel):
    apparel.do(refund(TEE))
    revert_import(actor=COMMAND_LINE, source=Import.objects.get(kind="orders"), in_worker=False)
    assert apparel.do(refund(TEE)) == "unknown_order"
    apparel.shop.load(FIXTURES / "apparel_orders.csv")
    assert apparel.do(refund(TEE)) == "already_processed"
