"""The returns policy: a pure function of the order, the store's settings and the date."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta

from orders.returns.discretion import decide_discretionary
from orders.returns.evidence import Evidence, rules_out_a_defect, weigh
from orders.returns.facts import Facts, Variant
from orders.returns.findings import (
    Finding,
    Verdict,
    Weight,
    bar,
    doubt,
    earlier_compensation,
    exceeds_paid,
    rule,
    unexplained_refunds,
)
from orders.returns.pricing import spread
from orders.returns.requests import (
    Cancellation,
    Exchange,
    GoodwillCoupon,
    PartialRefund,
    Refund,
    ReturnRequest,
    ShippingRefund,
)
from orders.returns.units import Unit
from orders.sales.rules import Status

LONGEST_WINDOW_DAYS = 3650


@dataclass(frozen=True)
class Settings:
    window_days: int = 30
    refund_sale_items: bool = False


def decide(
    request: ReturnRequest,
    facts: Facts,
    settings: Settings,
    today: date,
    messages: Sequence[str] = (),
    entered_minor: int | None = None,
) -> Verdict:
    """`messages` are the customer's own, oldest first. Staff who ask for them have none.

    `entered_minor` is an approver's amount for a refund. It takes the place of an estimate only.
    """
    if closed := _closed(request, facts):
        return Verdict((closed,))
    if isinstance(request, PartialRefund | ShippingRefund | GoodwillCoupon):
        return decide_discretionary(request, facts, entered_minor)
    if isinstance(request, Cancellation):
        amount = facts.left_minor if facts.content.status != Status.PENDING else 0
        found = [*_cancellation(facts), *unexplained_refunds(facts), *earlier_compensation(facts)]
        return Verdict(tuple(found), amount_minor=amount)

    units = tuple(unit for name in request.unit_names if (unit := facts.units.find(name)))
    found = [*_window(facts, settings, today), *unexplained_refunds(facts)]
    if isinstance(request, Exchange):
        pairs = [(u, new.sku) for u, new in zip(units, request.replacements, strict=True)]
        found += _exchange(pairs, facts)
        return Verdict(tuple(found), units, 0, _price_difference(pairs, facts))

    found += earlier_compensation(facts)
    amount, estimate = sum(unit.paid_minor for unit in units), None
    quote = facts.quotes.get(frozenset(request.unit_names), amount)
    if quote != amount:
        both = f"{facts.money(quote)}, and Counterfoil as {facts.money(amount)}"
        found.append(doubt("amount_differs", f"The shop works this refund out as {both}."))
        estimate = quote or amount
    elif why := _why_estimated(units, facts):
        found.append(doubt("amount_estimated", f"What was paid can only be estimated. {why}"))
        estimate = amount
    elif facts.earlier["partial_refund"]:
        estimate = amount  # An approver may take off what was already paid back for these units.
    if estimate is not None:
        # If nothing is left on the order, the estimate is kept, so that it is refused below.
        amount = entered_minor or min(estimate, facts.left_minor) or estimate
        units = _adding_up_to(amount, units)
    if amount > facts.left_minor:
        found.append(exceeds_paid(facts))
    if not settings.refund_sale_items:
        found += _sale_items(request, units, facts, messages)
    return Verdict(tuple(found), units, amount, estimate_minor=estimate)


def _why_estimated(units: Sequence[Unit], facts: Facts) -> str:
    if why := facts.units.why_estimated(units):
        return why
    is_short = 0 < facts.left_minor < sum(unit.paid_minor for unit in units)
    if is_short and not facts.refunded.unexplained_minor:
        return "Earlier refunds have left less on this order than these items cost."
    return ""


def _adding_up_to(amount_minor: int, units: Sequence[Unit]) -> tuple[Unit, ...]:
    weights = [unit.paid_minor for unit in units]
    parts = spread(amount_minor, weights if any(weights) else [1] * len(units))
    return tuple(replace(unit, paid_minor=part) for unit, part in zip(units, parts, strict=True))


def _closed(request: ReturnRequest, facts: Facts) -> Finding | None:
    """Finds what rules out any request on this order, whatever the action's own rules say."""
    content, is_cancelling = facts.content, isinstance(request, Cancellation)
    order = f"Order {facts.number}"
    if facts.is_cancelled_by_us or (is_cancelling and content.status == Status.CANCELLED):
        return bar("already_processed", f"A cancellation already covers order {facts.number}.")
    for name in facts.claimed if is_cancelling else request.unit_names:
        if kind := facts.claimed.get(name):
            return bar("already_processed", f"An earlier {kind} already covers {name}.")
    if facts.is_removed:
        return bar("order_removed", f"{order} has been removed from the shop.")
    if content.status == Status.CANCELLED:
        return bar("order_cancelled", f"{order} has been cancelled.")
    is_unpaid = content.status == Status.PENDING and not is_cancelling
    if is_unpaid or content.is_credit_note or content.status in ("failed", "partially_paid"):
        return bar("not_paid", f"{order} has not been paid in full, so the shop must handle it.")
    if not all(facts.units.find(name) for name in request.unit_names):
        return bar("unknown_unit", f"{order} has no such item.")
    if facts.refunded.unexplained_minor and not facts.left_minor:
        return exceeds_paid(facts)
    return None


def _cancellation(facts: Facts) -> Iterator[Finding]:
    if facts.has_shipped:
        yield rule("already_shipped", f"Order {facts.number} has shipped, too late to cancel it.")
    elif not facts.source_has_shipping:
        yield doubt("shipping_unknown", "The shop's data does not say whether this has shipped.")
    if facts.content.status == Status.PENDING:
        yield doubt("payment_pending", "The shop's data shows no payment yet to give back.")


def _window(facts: Facts, settings: Settings, today: date) -> Iterator[Finding]:
    delivered_on = facts.delivered_on
    may_have_shipped = facts.has_shipped or not facts.source_has_shipping
    if not delivered_on and may_have_shipped and not facts.source_has_deliveries:
        yield doubt(
            "delivery_unknown",
            "The shop's data has no delivery dates, so the returns window cannot be checked.",
        )
    elif not delivered_on or delivered_on > today:
        yield rule("not_delivered", f"Order {facts.number} has not been delivered yet.")
    elif (today - delivered_on).days > settings.window_days:
        last_day = delivered_on + timedelta(settings.window_days)
        yield rule(
            "outside_window",
            f"Returns run for {settings.window_days} days from delivery, "
            f"which for order {facts.number} was until {last_day}.",
        )


def _sale_items(
    request: Refund, units: Sequence[Unit], facts: Facts, messages: Sequence[str]
) -> Iterator[Finding]:
    earlier = [unit for name in facts.claimed if (unit := facts.units.find(name))]
    # A model may miss or miscopy the customer's sentence, so its quote alone never refuses them.
    may_report_one = bool(messages) and not rules_out_a_defect(
        messages, facts.number, facts.content.lines
    )
    for unit in {unit.goods: unit for unit in units if unit.line.on_sale}.values():
        why = f"{unit.label} was a sale item. It can be exchanged, but refunded only for a defect."
        unread = doubt("defect_unclear", f"{why} Read whether the customer reports one.")
        if not request.defect_quote:
            yield unread if may_report_one else rule("sale_item", why)
            continue
        evidence = weigh(
            request.defect_quote,
            messages or [request.defect_quote],
            order_number=facts.number,
            line=unit.line,
            other_lines=facts.content.lines,
            pieces=sum(other.goods == unit.goods for other in (*units, *earlier)),
        )
        if evidence != Evidence.PLAIN and messages and not may_report_one:
            yield rule("defect_not_stated", f"{why} No message says that it has one.")
        elif evidence == Evidence.NOT_WRITTEN and messages:
            detail = f"{unread.detail} The sentence that is offered as evidence is not theirs."
            yield replace(unread, detail=detail)
        elif evidence != Evidence.PLAIN:
            # Outside a conversation a person is already asking, so it needs an exception.
            weight = Weight.DOUBT if messages else Weight.RULE
            detail = f"{why} The customer's words do not plainly say that it has one."
            yield Finding(weight, "defect_unclear", detail)


def _exchange(pairs: Sequence[tuple[Unit, str]], facts: Facts) -> Iterator[Finding]:
    for unit, sku in pairs:
        line, new = unit.line, facts.variants.get(sku)
        old = facts.variants.get(line.sku) or Variant(line.sku, "", line.product, "", None, None)
        if new is None:
            yield bar("unknown_sku", "The store does not sell that replacement.")
        elif sku == line.sku:
            yield rule("same_variant", f"An exchange is for another variant than {unit.label}.")
        elif not new.is_of_the_same_product_as(old):
            yield rule("different_product", f"{sku} is not a variant of {old.product or old.sku}.")
    for sku, wanted in Counter(sku for _, sku in pairs if sku in facts.variants).items():
        available = facts.variants[sku].available
        if available is None:
            yield doubt("stock_unknown", f"The shop's data has no stock count for {sku}.")
        elif available < wanted:
            yield bar("out_of_stock", f"There is not enough of {sku} in stock.")


def _price_difference(pairs: Sequence[tuple[Unit, str]], facts: Facts) -> int | None:
    difference = 0
    for unit, sku in pairs:
        new = facts.variants.get(sku)
        if new is None or new.price_minor is None:
            return None
        difference += new.price_minor - unit.price_minor
    return difference
