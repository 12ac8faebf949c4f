"""Partial refunds, shipping refunds and goodwill coupons. O130 was 21.00 and 5.00 for shipping."""

from functools import partial

import pytest

from agents.actions.registry import parse_request
from agents.controls.budgets import standing
from agents.models import Proposal, Receipt
from agents.proposals.returns import propose_return
from orders.models import Claim, Coupon, Order
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Refusal
from tests.support.apparel import Apparel, cancel, give, refund, undone_afterwards
from tests.support.connections import connect, receiver
from tests.support.races import race
from tests.support.shop import work

__all__ = ["receiver"]

part, shipping = partial(give, "partial_refund"), partial(give, "shipping_refund")
coupon = partial(give, "goodwill_coupon")
TEE = refund("O130-1-1")


def doubts(response):
    return [doubt["code"] for doubt in response.json()["terms"]["doubts"]]


@pytest.mark.slow
def test_nothing_goes_beyond_what_was_paid(apparel):
    for steps in [
        [(part("O130", 2601), "exceeds_paid"), (part("O130", 2600), 2600), (TEE, "exceeds_paid")],
        [(part("O130", 1000), 1000), (TEE, 1600), (shipping("O130"), "exceeds_paid")],
        [(shipping("O130"), 500), (shipping("O130"), "already_processed"), (TEE, 2100)],
        [(TEE, 2100), (part("O130", 200), 200), (shipping("O130"), 300)],
        [(shipping("O400"), 500), (cancel("O400"), 6000), (part("O400", 1), "already_processed")],
        # A coupon limits later coupons, and never a refund.
        [(coupon("O130", 2000), 2000), (coupon("O130", 601), "exceeds_paid"), (TEE, 2100)],
        [(TEE, 2100), (coupon("O130", 501), "exceeds_paid")],
    ]:
        with undone_afterwards():
            assert [apparel.do(action) for action, _ in steps] == [ends for _, ends in steps]


def test_the_shops_refunds_count_and_ours_count_once(apparel):
    update = partial(apparel.update, "O130", "2026-09-30", "26.00")
    update(refunded="6.00")
    assert apparel.do(part("O130", 2001)) == "exceeds_paid"
    assert doubts(apparel.propose(part("O130", 2000))) == ["unexplained_refund"]
    assert (apparel.do(part("O130", 800)), apparel.do(coupon("O130", 800))) == (800, 800)

    update(refunded="14.00")
    statuses = dict(Claim.objects.values_list("kind", "status"))
    assert statuses == {"partial_refund": "matched", "goodwill_coupon": "to_do"}
    assert [apparel.do(part("O130", amount)) for amount in (1201, 1200)] == ["exceeds_paid", 1200]


def test_what_is_in_flight_counts_and_a_later_approval_does_not_undo_it(apparel):
    twins = [apparel.propose(part("O400", 1000)).json() for _ in range(2)]
    assert apparel.approve(twins[0]).status_code == 202
    assert apparel.approve(twins[1]).json()["code"] == "order_changed"
    cancellation = apparel.propose(cancel("O400"))
    assert doubts(cancellation) == ["compensated_before"]
    for proposal in (cancellation, apparel.propose(TEE)):
        apparel.approve(proposal.json())
    apparel.approve(apparel.propose(part("O130", 500)).json())
    work()
    paid = Receipt.objects.filter(status="committed").values_list("amount_minor", flat=True)
    assert sorted(paid) == [500, 1000, 2100, 5500]


def test_an_approver_may_take_an_earlier_partial_refund_off_a_unit(apparel):
    apparel.do(part("O130", 300))
    whole = apparel.propose(TEE)
    assert (whole.json()["total_minor"], doubts(whole)) == (2100, ["compensated_before"])
    less = apparel.api.post(f"proposals/{whole.json()['id']}/amount/", {"amount_minor": 1800})
    assert apparel.receipt(apparel.approve(less.json()))["amount_minor"] == 1800


def test_only_an_approver_gives_and_only_with_a_reason_within_the_limits(apparel):
    shop, order = apparel.shop, Order.objects.get(number="O130")
    assert apparel.propose(part("O130", 1), api=shop.api("operator")).status_code == 403
    for bad in (part("O130", 1, reason=" "), part("O130", 0), shipping("O130", 100)):
        assert apparel.propose(bad).status_code == 400
    page = f"{shop.url}orders/order/{order.pk}/change/"
    assert "Give a coupon" not in shop.browser("operator").get(page).text

    browser = shop.browser("approver")
    assert "Give a coupon" in browser.get(page).text
    form = f"{shop.url}agents/proposal/{order.pk}/propose-goodwill-coupon/"
    typed = {"amount_minor": "7,50", "valid_days": 10, "reason": "Call 555 about the dent."}
    url = browser.post(form, typed).url
    assert "about the dent" in browser.get(url).text
    assert "about the dent" not in shop.browser("viewer").get(url).text
    execution = shop.approve(Proposal.objects.get())
    work()
    code = Coupon.objects.get(amount_minor=750, customer=order.customer).code
    assert (
        code
        in browser.get(f"{shop.url}agents/execution/{execution.pk}/shop-codes/").getvalue().decode()
    )
    assert [standing(each, "USD").spent_minor for each in ("offers", "refunds")] == [750, 0]

    shop.load("order_id,customer_id,placed_at,total\nBIG,C001,2026-11-01,900.00\n")
    apparel.api.put("policy/", {"largest_coupon_minor": {"USD": 20000}})
    refused = [apparel.propose(coupon("BIG", amount)).json()["code"] for amount in (20001, 9300)]
    assert refused == ["amount_over_limit", "budget_exceeded"]
    assert apparel.do(shipping("BIG")) == "no_shipping_paid"


def test_each_kind_reaches_a_webhook_once_and_waits_for_the_write_stop(apparel, receiver):
    connect(apparel.shop, receiver)
    for action in (part("O130", 300), shipping("O130"), coupon("O130", 400)):
        assert apparel.approve(apparel.propose(action).json()).status_code == 202
    apparel.api.put("write-stop/", {"stopped": True, "reason": "A drill."})
    work()
    assert receiver.events == []
    apparel.api.put("write-stop/", {"stopped": False})
    work()
    sent = {event["type"]: event["data"] for event in receiver.events}
    assert list(receiver.applied.values()) == [1, 1, 1]
    assert sent["order.refund_amount"]["total_minor"] == 300
    assert sent["order.refund_shipping"]["total_minor"] == 500
    assert sent["coupon.issue"]["goodwill_for_order"] == "O130"
    assert sent["coupon.issue"]["code"] == Coupon.objects.get(amount_minor=400).code
    assert "late" not in str(sent)
    route = f"replies/{Proposal.objects.latest('created_at').pk}/"
    for role, sees_it in (("operator", True), ("viewer", False)):
        reply = apparel.shop.api(role).get(route).json()["reply"]
        assert (sent["coupon.issue"]["code"] in reply) == sees_it


@pytest.mark.slow
def test_approvals_at_the_same_moment_stay_within_what_was_paid(committed_shop):
    shop = Apparel(committed_shop).shop
    order = Order.objects.get(number="O400")
    proposals = [
        propose_return(actor=COMMAND_LINE, order=order, request=parse_request(action))
        for action in (part("O400", 4000), part("O400", 4000), part("O400", 3000), cancel("O400"))
    ]

    def approve(proposal):
        with shop.scope():
            try:
                return shop.approve(proposal).reserved_minor
            except Refusal:
                return 0

    reserved = race([partial(approve, proposal) for proposal in proposals])
    assert list(filter(None, reserved)) == [Claim.objects.get().amount_minor]
