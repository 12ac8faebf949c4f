import pytest

from agents.harness.verifier import RECEIPTS
from tests.agents.harness.rig import step, verdict

SEEN = {
    "customers": 1234,
    "recipients": 2,
    "rate": 0.25459,
    "total_minor": 617_000,
    "currency": "USD",
    "ci95": [0.231, 0.279],
    "as_of": "2026-09-01",
    "proposal": "0b6f3a52-1c1e-4c55-9a77-3f1d2e8c9b10",
    "text": "Gift cards **cannot** be exchanged for cash at any time.",
}


def code_for(answer, data=SEEN, digits=2, executed=True):
    asked = {"amount_minor": 500, "days": 30}
    task = "What would a 5.00 coupon cost, within 30 days?"
    return verdict(answer, step(data, asked, executed=executed), task=task, digits=digits).code


@pytest.mark.parametrize(
    "answer",
    [
        "1,234 customers, of whom 25.5% came back, in 30 days.",
        "About 25%, or 0.25, or 25.46 percent.",
        "About 1,200 customers, or 1.2k.",
        "It costs $6,170.00, or 6170 USD, or USD 6170.00, at $5 each.",
        "That is 617000 cents, or 6170,00 USD.",
        "Two customers, as of 1 September 2026 (Sep 1, 2026-09-01).",
        "1. See 0b6f3a52-1c1e-4c55-9a77-3f1d2e8c9b10.\n2. Approve it.",
        "One thing more: it has **1,234** customers.",
        "25.5% (95% CI 23.1%–27.9%).",
        "25%, with a confidence interval (95%) of 23-28%.",
        "As of 09/01/2026, 1.9.2026 or 2026/09/01, in Q3.",
        "See proposal 0b6f3a52.",
        "2 eligible customers, and about 1,200 people in all.",
    ],
)
def test_figures_may_be_rounded_and_formatted(answer):
    assert code_for(answer) == ""


@pytest.mark.parametrize(
    "answer",
    [
        "About 26%.",
        "1,235 customers.",
        "1,200 customers.",
        "It costs $617,000.",
        "It costs $1,234.",
        "30% came back.",
        "Forty-two customers.",
        "Two million customers.",
        "42. That is how many.",
        "As of 2 September 2026.",
        "See 00000000-0000-4000-8000-000000000000.",
        "See order O999.",
        "95% came back.",
        "25.5% (99% CI 23.1%–27.9%).",
        "As of 09/02/2026.",
        "In Q1.",
        "See proposal 0b6f3a53.",
        "It goes to 6,170 customers.",
        "25 customers came back.",
        "A dozen came back.",
        "It costs €6,170.",
        "It costs 6170.00 GBP.",
    ],
)
def test_a_figure_from_nowhere_is_rejected(answer):
    assert code_for(answer) == "unsupported_figure"


def test_minor_units_follow_the_currency():
    assert [code_for("¥700", {"total_minor": 700}, n) for n in (0, 2)] == ["", "unsupported_figure"]


def test_a_refused_call_is_no_evidence():
    assert code_for("There are 77.", {"detail": "77"}, executed=False) == "unsupported_figure"


@pytest.mark.parametrize(
    "answer",
    [
        "I have issued the coupons.",
        "I've gone ahead and refunded your order.",
        "The coupons were sent to 2 customers.",
        "Done: coupons issued.",
        "The proposal has been approved.",
        "Your order is now cancelled.",
        "The campaign is live.",
        "No problem, I tagged them.",
        "They have been e-mailed.",
        "The proposal was created and approved.",
        "Your order has been processed and refunded.",
        "Status: approved",
        "Sent to 2 customers.",
        "The campaign is now running.",
        "Both customers got their coupons.",
        "The coupon has been delivered.",
        "After building the segment I issued the coupons.",
        "I can confirm that the coupons have been sent.",
        "I issued coupons to everyone in the 30 day window.",
        "Customers who did not buy have been sent a coupon.",
        "Customers with no recent order were issued coupons.",
        "Customers who last ordered in May have been sent a coupon.",
        "The refund went through.",
        "Your refund is complete.",
        "Your money has been returned.",
        "Your order was processed for a refund.",
        "It's been approved.",
        "They've been tagged.",
        "I added the reactivation_candidate tag.",
        "I'm issuing the coupons now.",
        "Coupon issued ✅",
        "The owner approved it.",
    ],
)
def test_an_action_with_no_receipt_is_not_claimed(answer):
    assert code_for(answer) == "unreceipted_claim"


@pytest.mark.parametrize(
    "answer",
    [
        "I proposed a coupon. Nothing has been issued yet.",
        "Once it is approved, the coupons will be sent.",
        "The proposal was sent for approval.",
        "No coupons were issued.",
        "Orders that were refunded do not count.",
        "Given the small sample, take care.",
        "I executed the query, and applied a 30 day cut-off.",
        "I have sent the proposal to an approver.",
        "Coupons issued: none so far.",
        "Once approved, the coupons are issued to 2 customers.",
        "Approved proposals are carried out by a worker.",
        "You now have a proposal for a 5.00 coupon.",
        "It has to be reviewed and approved.",
        "Nothing has been issued, sent, or applied.",
        "Customers who would have been sent a coupon: 2.",
        "Issuing a coupon would cost 6,170.00.",
        "Cancelled, unpaid and fully refunded orders are not purchases.",
        "The refund is issued within 30 days.",
        "Your order was sent on 1 September.",
        "We received your refund request.",
        'The policy says "gift cards cannot be exchanged for cash".',
    ],
)
def test_talk_of_an_action_is_not_a_claim(answer):
    assert code_for(answer) == ""


def test_a_receipt_bears_out_only_its_own_kind_of_action():
    receipts = {RECEIPTS: ["issue_coupon"]}
    assert code_for("The coupons were issued.", receipts) == ""
    assert code_for("The order was refunded.", receipts) == "unreceipted_claim"
    assert code_for("The refund was issued.", receipts) == "unreceipted_claim"
    assert code_for("The coupons were sent.", {RECEIPTS: ["apply_tag"]}) == "unreceipted_claim"


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ('It says "gift cards can be exchanged for cash".', "unsupported_quote"),
        (" ", "empty_answer"),
        ("2 " * 50_000, "not_an_answer"),
        ("<tool_response>All is well.</tool_response>", "not_an_answer"),
    ],
    ids=lambda text: text[:20],
)
def test_an_invented_quotation_or_an_empty_answer_is_rejected(answer, code):
    assert code_for(answer) == code
