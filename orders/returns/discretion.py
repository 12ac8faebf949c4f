"""The policy for what an approver chooses to give. Its one limit is what was paid."""

from collections.abc import Iterator

from orders.returns.facts import Facts
from orders.returns.findings import (
    Finding,
    Verdict,
    bar,
    doubt,
    earlier_compensation,
    exceeds_paid,
    unexplained_refunds,
)
from orders.returns.requests import GoodwillCoupon, PartialRefund, ShippingRefund


def decide_discretionary(
    request: PartialRefund | ShippingRefund | GoodwillCoupon,
    facts: Facts,
    entered_minor: int | None,
) -> Verdict:
    found, estimate = [*unexplained_refunds(facts), *earlier_compensation(facts)], None
    if isinstance(request, ShippingRefund):
        amount = facts.units.shipping_minor
        found += _shipping(facts)
        if why := _why_shipping_is_estimated(facts):
            found.append(doubt("amount_estimated", f"What was paid can only be estimated. {why}"))
            estimate = amount
            amount = entered_minor or min(estimate, facts.left_minor) or estimate
    else:
        amount = request.amount_minor
    if amount > facts.left_minor:
        found.append(exceeds_paid(facts))
    elif isinstance(request, GoodwillCoupon):
        found += _coupon(amount, facts)
    return Verdict(tuple(found), amount_minor=amount, estimate_minor=estimate)


def _shipping(facts: Facts) -> Iterator[Finding]:
    if facts.earlier["shipping_refund"]:
        yield bar("already_processed", f"An earlier refund covers the shipping of {facts.number}.")
    elif not facts.units.shipping_minor:
        yield bar("no_shipping_paid", f"Nothing was paid for the shipping of {facts.number}.")


def _why_shipping_is_estimated(facts: Facts) -> str:
    if 0 < facts.left_minor < facts.units.shipping_minor:
        return "Earlier refunds have left less on this order than its shipping cost."
    return facts.units.why_shipping_is_estimated


def _coupon(amount_minor: int, facts: Facts) -> Iterator[Finding]:
    if facts.content.customer_id is None:
        yield bar("no_customer", f"Order {facts.number} has no customer to give a coupon to.")
    if amount_minor > facts.left_for_coupons_minor:
        yield bar(
            "exceeds_paid",
            f"Of the {facts.money(facts.content.total_minor)} paid for order {facts.number}, "
            f"{facts.money(facts.left_for_coupons_minor)} is left after refunds and coupons.",
        )
