"""Two coupons of 5.00, issued on 1 September and valid through the 11th."""

import pytest

from agents.controls.budgets import set_limit
from agents.models import BudgetMonth, Escalation
from orders.imports.quarantine import dismiss_rows
from orders.models import Coupon, Import, QuarantinedRow
from tenants.accounts.actors import COMMAND_LINE
from tests.support.shop import coupon, run_scheduled, work

HEADER = "order_id,placed_at,total,discount,status,discount_code\n"


@pytest.fixture
def execution(shop, time_machine):
    time_machine.move_to("2026-09-01 12:00 +0000")
    execution = shop.execute(shop.lapsed_snapshot(), coupon(valid_days=10))
    time_machine.move_to("2026-09-20 12:00 +0000")
    return execution


@pytest.fixture
def codes(execution):
    return list(execution.receipts.order_by("pk").values_list("code", flat=True))


def order(shop, day, code="", status="paid", total="20.00", number=None):
    number = number or f"N{day}"
    return shop.load(f"{HEADER}{number},2026-09-{day:02},{total},5.00,{status},{code}\n")


def void(shop, execution):
    return shop.api("approver").post(f"executions/{execution.pk}/void/").json()


def doubts(shop, execution):
    unused = shop.api().get(f"executions/{execution.pk}/unused-codes/").json()
    return [doubt["code"] for doubt in unused["doubts"]]


def spent(execution):
    """Checks on the way that the budget, the counts, the receipts and the coupons agree."""
    execution.refresh_from_db()
    live = execution.receipts.filter(voided_at=None).count()
    assert live == Coupon.objects.filter(voided_at=None).count() == 2 - execution.voided
    assert BudgetMonth.objects.get(pk=execution.budget_month_id).spent_minor == live * 500
    return live * 500


def test_a_voided_code_that_an_order_used_is_charged_once_and_someone_is_told(
    shop, execution, codes
):
    void(shop, execution)
    set_limit(actor=COMMAND_LINE, purpose="offers", currency="USD", limit_minor=0)
    assert spent(execution) == 0
    order(shop, 3, codes[0].lower())
    assert spent(execution) == 500
    order(shop, 3, codes[0].lower())
    run_scheduled("codes")
    told = Escalation.objects.get()
    assert (spent(execution), told.code) == (500, "voided_code_used")
    assert "1 code, worth 5.00 USD" in told.reason
    assert codes[0] not in told.reason

    order(shop, 4, codes[1])
    assert (spent(execution), Escalation.objects.count()) == (1000, 2)


def test_a_voided_code_on_a_replayed_row_is_charged(shop, execution, codes):
    order(shop, 3, codes[0], total="twenty")
    void(shop, execution)
    row, api = QuarantinedRow.objects.get(), shop.api()
    assert (
        api.post(f"quarantine/{row.pk}/replay/", {"values": {"total": "20.00"}}).status_code < 300
    )
    work()
    assert spent(execution) == 500


def test_a_code_on_a_cancelled_order_can_be_voided(shop, execution, codes):
    order(shop, 3, codes[0], "cancelled")
    order(shop, 4, codes[1], "refunded")
    assert void(shop, execution)["voided_now"]["count"] == 1
    run_scheduled("codes")
    assert (spent(execution), Escalation.objects.count()) == (500, 0)


def test_voiding_on_incomplete_data_says_so_with_the_count_and_the_amount(shop, execution):
    order(shop, 3)
    order(shop, 4, total="twenty")
    page = shop.browser("approver").get(f"{shop.url}agents/execution/{execution.pk}/void/").text
    assert spent(execution) == 1000
    voided = void(shop, execution)["voided_now"]
    assert (voided["count"], voided["amount_minor"]) == (2, 1000)
    for said in (page, voided["warning"]):
        assert "2 codes, worth 10.00 USD, may have been used" in said
        assert "only to 2026-09-03, and the last valid day is 2026-09-11" in said
        assert "1 row of orders waits in quarantine" in said


def test_unused_codes_release_their_budget_once_the_data_has_passed_their_last_day(
    shop, execution, codes
):
    order(shop, 11, codes[0])
    run_scheduled("codes")
    assert (spent(execution), doubts(shop, execution)) == (1000, ["data_ends_early"])
    order(shop, 12)
    assert spent(execution) == 500
    run_scheduled("codes")
    assert (spent(execution), Escalation.objects.count()) == (500, 0)


def test_expired_codes_wait_for_the_quarantine(shop, execution):
    order(shop, 4, total="twenty")
    order(shop, 12)
    assert (spent(execution), doubts(shop, execution)) == (1000, ["orders_in_quarantine"])
    page = shop.browser().get(f"{shop.url}agents/execution/{execution.pk}/change/")
    assert "their budget is not released yet" in page.text
    dismiss_rows(actor=COMMAND_LINE, rows=QuarantinedRow.objects.all())
    run_scheduled("codes")
    assert spent(execution) == 0


def test_expired_codes_wait_for_an_import_that_stopped_half_way(shop, execution):
    Import.objects.filter(pk=order(shop, 4).pk).update(status="failed")
    order(shop, 12)
    assert (spent(execution), doubts(shop, execution)) == (1000, ["import_unfinished"])


def test_orders_that_could_not_show_a_code_release_nothing_by_themselves(shop, execution):
    shop.load("order_id,placed_at,total\nN4,2026-09-04,20.00\nN12,2026-09-12,20.00\n")
    assert (spent(execution), doubts(shop, execution)) == (1000, ["no_code_column"])
    void(shop, execution)
    assert spent(execution) == 0


def test_a_viewer_gets_the_true_count_and_no_code(shop, execution, codes):
    order(shop, 3, "SUMMER")
    unused = shop.api("viewer").get(f"executions/{execution.pk}/unused-codes/")
    page = shop.browser("viewer").get(f"{shop.url}agents/execution/{execution.pk}/change/")
    for text in (unused.text, page.text):
        assert "2 codes, worth 10.00 USD" in text
        assert not any(code in text for code in codes)
