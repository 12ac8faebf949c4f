from decimal import Decimal

import pytest

from agents.execution.decisions import decide_outcome
from agents.models import Escalation
from orders.models import Claim
from orders.returns.claims import mark_done
from tenants.accounts.actors import COMMAND_LINE
from tests.orders.connectors.woocommerce.helpers import refund_in_shop, stored, sync
from tests.orders.connectors.woocommerce.returns import POST_REFUND, budget, ending, reply_to
from tests.support.connections import drain


def test_the_shop_itself_refunds_the_same_piece_twice_and_refuses_with_a_500(woo, returns):
    order = returns.order(payment_method="bacs")
    for _ in range(2):
        refund_in_shop(woo, order, "20.00", [(1, 1, "20.00")])
    for request in ({"amount": "20.00", "api_refund": False}, {"amount": "1.00"}):
        reply = woo.request("POST", f"orders/{order['id']}/refunds", request)
        assert reply.status_code == 500
        assert reply.json()["code"] == "woocommerce_rest_cannot_create_order_refund"
    assert len(returns.in_shop(order)) == 2


def test_each_piece_goes_back_with_its_discount_and_its_taxes(shop, woo, returns):
    for priority, rate in enumerate(("4.0000", "4.8750"), 1):
        woo.post("taxes", rate=rate, priority=priority, name=f"Tax {priority}")
    coupon = woo.post("coupons", code=returns.mug["sku"], discount_type="percent", amount="15")
    order = returns.order(coupon_lines=[{"code": coupon["code"]}])
    sync(shop)
    receipts = [returns.carry_out(order, *units) for units in (["1-1"], ["1-2", "2-1"], ["1-3"])]

    made = returns.in_shop(order)
    assert [ending(receipt) for receipt in receipts] == [("committed", "")] * 3
    assert [r.reference for r in receipts] == [str(refund["id"]) for refund in made]
    assert [r.amount_minor for r in receipts] == [Decimal(a) * 100 for a in returns.repaid(order)]
    for line in order["line_items"]:
        parts = [
            part
            for refund in made
            for part in refund["line_items"]
            if str(line["id"]) in [meta["value"] for meta in part["meta_data"]]
        ]
        assert sum(part["quantity"] for part in parts) == -line["quantity"]
        assert sum(Decimal(part["total"]) for part in parts) == -Decimal(line["total"])
        assert len(line["taxes"]) == 2
        for tax in line["taxes"]:
            back = [t["total"] for part in parts for t in part["taxes"] if t["id"] == tax["id"]]
            assert sum(map(Decimal, back)) == -Decimal(tax["total"])
    assert not any(receipts[0].key in refund["reason"] for refund in made)

    sync(shop)
    assert stored(order).refunded_minor == budget()[1] == sum(r.amount_minor for r in receipts)
    assert set(Claim.objects.values_list("status", flat=True)) == {"matched"}


def test_a_gateway_that_cannot_refund_leaves_the_money_to_a_person(shop, returns):
    order = returns.order(payment_method="bacs")
    sync(shop)
    receipt = returns.carry_out(order, "2-1")
    assert ending(receipt) == ("committed", "no_money_moved")
    assert [(r["amount"], r["refunded_payment"]) for r in returns.in_shop(order)] == [
        ("20.00", False)
    ]
    assert "is recorded, but no money has moved" in reply_to(receipt)
    browser = shop.browser()
    for page in (f"receipt/{receipt.pk}", f"execution/{receipt.execution_id}"):
        assert "no money moved, because" in browser.get(f"{shop.url}agents/{page}/change/").text

    sync(shop)
    (task,) = shop.api().get("shop-tasks/").json()["results"]
    assert task["task"].startswith("Send the customer 20.00 USD yourself.")
    assert not returns.propose(order, "1-1").parsed_terms.doubts[1:]
    mark_done(actor=COMMAND_LINE, claim=Claim.objects.get())
    assert Claim.objects.get().status == "matched"
    assert "has been carried out" in reply_to(receipt)


@pytest.mark.slow
@pytest.mark.parametrize(("mishap", "words"), [("decline", "declined"), ("timeout", "timed out")])
def test_a_gateway_that_fails_may_have_paid_so_a_person_looks(shop, returns, proxy, mishap, words):
    order = returns.order(mishap=mishap)
    sync(shop)
    receipt = returns.carry_out(order, "2-1")
    assert ending(receipt) == ("person", "gateway_failed")
    assert words in receipt.detail
    assert (returns.in_shop(order), proxy.calls.count(POST_REFUND)) == ([], 1)
    assert budget() == (2000, 0)


def test_a_refund_that_php_left_unfinished_is_neither_repeated_nor_taken_as_unpaid(shop, returns):
    order = returns.order(mishap="die_after")
    sync(shop)
    receipt = returns.carry_out(order, "2-1")
    assert ending(receipt) == ("person", "refund_unfinished")
    decide_outcome(actor=COMMAND_LINE, receipt=receipt, decision="send_again")
    drain()
    assert [(r["refunded_payment"], r["meta_data"]) for r in returns.in_shop(order)] == [
        (False, [])
    ]


@pytest.mark.slow
@pytest.mark.parametrize("mishap", ["lose_reply", "bad_gateway", "throttle"])
def test_a_refund_is_made_once_whatever_happens_to_its_reply(shop, returns, proxy, mishap):
    by_card, by_transfer = returns.order(), returns.order(payment_method="bacs")
    sync(shop)
    for order, reason in ((by_card, ""), (by_transfer, "no_money_moved")):
        proxy.upset(POST_REFUND, mishap)
        assert ending(returns.carry_out(order, "1-1")) == ("committed", reason)
        assert [refund["amount"] for refund in returns.in_shop(order)] == ["9.99"]
    assert (returns.repaid(by_card), budget()) == (["9.99"], (0, 1998))


def test_a_request_that_may_still_be_running_is_not_sent_again(shop, returns, proxy):
    order = returns.order(payment_method="bacs")
    sync(shop)
    proxy.upset(POST_REFUND, "lose_request")
    assert ending(returns.carry_out(order, "1-1")) == ("person", "may_still_arrive")
    assert proxy.calls.count(POST_REFUND) == 1


def test_a_missing_refund_is_sent_again_only_if_no_gateway_can_have_paid(
    shop, returns, proxy, long_after
):
    by_transfer, by_card = returns.order(payment_method="bacs"), returns.order()
    sync(shop)
    proxy.upset(POST_REFUND, "lose_request", None, "lose_request")
    assert ending(returns.carry_out(by_transfer, "1-1")) == ("committed", "no_money_moved")
    receipt = returns.carry_out(by_card, "1-1")
    assert (ending(receipt), returns.in_shop(by_card)) == (("person", "refund_not_found"), [])
    decide_outcome(actor=COMMAND_LINE, receipt=receipt, decision="send_again")
    drain()
    assert (ending(receipt), returns.repaid(by_card)) == (("committed", ""), ["9.99"])


def test_a_refund_made_in_the_shop_meanwhile_stops_ours(shop, woo, returns):
    order = returns.order()
    sync(shop)
    returns.carry_out(order, "2-1")
    sync(shop)
    refund_in_shop(woo, order, "9.99")  # It is smaller than ours, which the sync has shown.
    assert ending(returns.carry_out(order, "1-1")) == ("failed", "order_changed")
    assert "a refund that was not imported" in Escalation.objects.get().reason
    assert (returns.repaid(order), budget()) == (["20.00"], (0, 2000))


@pytest.mark.slow
def test_our_refund_that_a_person_wrongly_ruled_out_is_not_paid_again(shop, returns, proxy):
    order = returns.order(mishap="die_after")
    sync(shop)
    receipt = returns.carry_out(order, "1-1")
    decide_outcome(actor=COMMAND_LINE, receipt=receipt, decision="did_not_happen")
    assert ending(returns.carry_out(order, "1-1")) == ("failed", "order_changed")
    assert proxy.calls.count(POST_REFUND) == 1


@pytest.mark.slow
@pytest.mark.parametrize("status", ["on-hold", "failed"])
def test_an_order_whose_payment_was_disputed_meanwhile_is_not_refunded(shop, woo, returns, status):
    order = returns.order()
    sync(shop)
    assert woo.put(f"orders/{order['id']}", status=status)["date_paid"]
    assert ending(returns.carry_out(order, "2-1")) == ("failed", "order_changed")
    assert returns.in_shop(order) == []


def from_a_file(shop, order, sku, price, refunded="0", day=None):
    """The order as an export that knows only one of its lines would give it."""
    day = day or order["date_created"][:10]
    shop.load(
        "order_id,order_date,email,sku,quantity,line_total,total,refunded\n"
        f"{order['number']},{day},mira@example.test,{sku},1,{price},54.97,{refunded}\n"
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({}, ""),
        ({"price": "25.00"}, "amount_differs"),
        ({"sku": "OTHER"}, "line_not_in_shop"),
        ({"day": "2026-01-05"}, "order_not_in_shop"),
        ({"refunded": "20.00"}, "already_returned"),
    ],
)
def test_an_order_from_a_file_is_refunded_only_if_the_shop_agrees(
    shop, woo, returns, change, reason
):
    order = returns.order()
    if "refunded" in change:
        refund_in_shop(woo, order, "20.00", [(1, 1, "20.00")])
    from_a_file(shop, order, **{"sku": returns.lamp["sku"], "price": "20.00"} | change)
    assert ending(returns.carry_out(order, "1-1"))[1] == reason
    assert returns.repaid(order) == ([] if reason else ["20.00"])


def test_an_order_that_was_trashed_or_never_paid_is_not_refunded(shop, woo, returns):
    trashed, unpaid = returns.order(), returns.order("on-hold")
    for order in (trashed, unpaid):
        from_a_file(shop, order, returns.lamp["sku"], "20.00")
    woo.delete(f"orders/{trashed['id']}")
    assert ending(returns.carry_out(trashed, "1-1")) == ("failed", "order_not_in_shop")
    assert ending(returns.carry_out(unpaid, "1-1")) == ("failed", "not_paid")


def test_an_order_that_a_plugin_has_numbered_is_not_taken_for_the_one_with_that_id(
    shop, fake, returns
):
    decoy, order = returns.order(), returns.order()
    fake.orders[decoy["id"]]["number"] = "7"
    fake.orders[order["id"]]["number"] = order["number"] = str(decoy["id"])
    sync(shop)
    returns.carry_out(order, "2-1")
    assert fake.payouts == [(order["id"], "20.00")]
