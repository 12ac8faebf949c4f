"""The returns policy: a pure function of the order, the store's settings and the date."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from enum import Enum
from functools import cached_property
from itertools import islice

from orders.returns.evidence import Evidence, weigh
from orders.returns.matching import Payment, Refunded, ShopRefund, reconcile
from orders.returns.pricing import spread
from orders.returns.requests import Cancellation, Exchange, Refund, ReturnRequest
from orders.returns.tax_rates import TaxedOrder
from orders.returns.units import Unit, Units
from orders.sales.rules import OrderContent, Status
from tenants.base.money import format_money

LONGEST_WINDOW_DAYS = 3650


@dataclass(frozen=True)
class Settings:
    window_days: int = 30
    refund_sale_items: bool = False


@dataclass(frozen=True)
class Variant:
    sku: str
    product_id: str
    product: str
    variant: str
    price_minor: int | None  # in the order's currency, where that is known
    available: int | None  # in stock and not reserved; None when the stock is not known

    def is_of_the_same_product_as(self, other: "Variant") -> bool:
        if self.product_id and other.product_id:
            return self.product_id == other.product_id
        return bool(self.product) and self.product == other.product


@dataclass(frozen=True)
class Facts:
    """All that the policy knows of an order."""

    number: str
    content: OrderContent
    delivered_on: date | None = None
    # Whether the order's source gives such dates. Only then does a blank mean "not yet".
    source_has_shipping: bool = True
    source_has_deliveries: bool = True
    claimed_by_us: Mapping[str, str] = field(default_factory=dict)  # the kind, by unit
    is_cancelled_by_us: bool = False
    payments: Sequence[Payment] = ()
    shop_refunds: Sequence[ShopRefund] = ()
    variants: Mapping[str, Variant] = field(default_factory=dict)
    taxed_nearby: Sequence[TaxedOrder] = ()  # other orders, which show the store's tax rates
    is_removed: bool = False  # trashed or deleted in the shop
    # The shop's own amounts for refunds that it has disagreed with, by the names of their units.
    quotes: Mapping[frozenset[str], int] = field(default_factory=dict)

    @cached_property
    def units(self) -> Units:
        return Units(self.number, self.content, self.taxed_nearby)

    @cached_property
    def refunded(self) -> Refunded:
        return reconcile(self.content, self.payments, self.shop_refunds)

    @cached_property
    def claimed(self) -> Mapping[str, str]:
        """The kind of action by unit, with the units that the shop has refunded by itself."""
        claimed = dict(self.claimed_by_us)
        for goods, count in self.refunded.pieces.items():
            free = (name for name in self.units.names_of(goods) if name not in claimed)
            claimed |= dict.fromkeys(islice(free, count), "refund")
        return claimed

    @property
    def has_shipped(self) -> bool:
        return bool(self.content.shipped_at or self.delivered_on)

    @property
    def left_minor(self) -> int:
        return max(0, self.content.total_minor - self.refunded.total_minor)

    def open_units(self, most: int) -> list[Unit]:
        return list(islice((unit for unit in self.units if unit.name not in self.claimed), most))

    def money(self, minor: int) -> str:
        return format_money(minor, self.content.currency)


class Weight(Enum):
    BAR = "bar"  # nobody can allow it
    RULE = "rule"  # an approver can make an exception
    DOUBT = "doubt"  # allowed, but only by a person


@dataclass(frozen=True)
class Finding:
    weight: Weight
    code: str
    detail: str


@dataclass(frozen=True)
class Verdict:
    findings: tuple[Finding, ...]
    units: tuple[Unit, ...] = ()
    amount_minor: int = 0
    price_difference_minor: int | None = None
    estimate_minor: int | None = None  # This is set if a refund's amount is not certain.

    def of_weight(self, *weights: Weight) -> list[Finding]:
        return [found for weight in weights for found in self.findings if found.weight == weight]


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
    if bar := _closed(request, facts):
        return Verdict((bar,))
    if isinstance(request, Cancellation):
        amount = facts.left_minor if facts.content.status != Status.PENDING else 0
        return Verdict((*_cancellation(facts), *_shop_refunds(facts)), amount_minor=amount)

    units = tuple(unit for name in request.unit_names if (unit := facts.units.find(name)))
    found = [*_window(facts, settings, today), *_shop_refunds(facts)]
    if isinstance(request, Exchange):
        pairs = [(u, new.sku) for u, new in zip(units, request.replacements, strict=True)]
        found += _exchange(pairs, facts)
        return Verdict(tuple(found), units, 0, _price_difference(pairs, facts))

    amount, estimate = sum(unit.paid_minor for unit in units), None
    quote = facts.quotes.get(frozenset(request.unit_names), amount)
    if quote != amount:
        both = f"{facts.money(quote)}, and Counterfoil as {facts.money(amount)}"
        found.append(_doubt("amount_differs", f"The shop works this refund out as {both}."))
        estimate = quote or amount
    elif why := _why_estimated(units, facts):
        found.append(_doubt("amount_estimated", f"What was paid can only be estimated. {why}"))
        estimate = amount
    if estimate is not None:
        # If nothing is left on the order, the estimate is kept, so that it is refused below.
        amount = entered_minor or min(estimate, facts.left_minor) or estimate
        units = _adding_up_to(amount, units)
    if amount > facts.left_minor:
        found.append(_exceeds_paid(facts))
    if not settings.refund_sale_items:
        found += _sale_items(request, units, facts, messages)
    return Verdict(tuple(found), units, amount, estimate_minor=estimate)


def _why_estimated(units: Sequence[Unit], facts: Facts) -> str:
    if why := facts.units.why_estimated(units):
        return why
    is_short = 0 < facts.left_minor < sum(unit.paid_minor for unit in units)
    if is_short and not facts.refunded.unexplained_minor:
        return "Earlier refunds on this order took more than their items cost, so less is left."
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
        return _bar("already_processed", f"A cancellation already covers order {facts.number}.")
    for name in facts.claimed if is_cancelling else request.unit_names:
        if kind := facts.claimed.get(name):
            return _bar("already_processed", f"An earlier {kind} already covers {name}.")
    if facts.is_removed:
        return _bar("order_removed", f"{order} has been removed from the shop.")
    if content.status == Status.CANCELLED:
        return _bar("order_cancelled", f"{order} has been cancelled.")
    is_unpaid = content.status == Status.PENDING and not is_cancelling
    if is_unpaid or content.is_credit_note or content.status in ("failed", "partially_paid"):
        return _bar("not_paid", f"{order} has not been paid in full, so the shop must handle it.")
    if not all(facts.units.find(name) for name in request.unit_names):
        return _bar("unknown_unit", f"{order} has no such item.")
    if facts.refunded.unexplained_minor and not facts.left_minor:
        return _exceeds_paid(facts)
    return None


def _cancellation(facts: Facts) -> Iterator[Finding]:
    if facts.has_shipped:
        yield _rule("already_shipped", f"Order {facts.number} has shipped, too late to cancel it.")
    elif not facts.source_has_shipping:
        yield _doubt("shipping_unknown", "The shop's data does not say whether this has shipped.")
    if facts.content.status == Status.PENDING:
        yield _doubt("payment_pending", "The shop's data shows no payment yet to give back.")


def _window(facts: Facts, settings: Settings, today: date) -> Iterator[Finding]:
    delivered_on = facts.delivered_on
    may_have_shipped = facts.has_shipped or not facts.source_has_shipping
    if not delivered_on and may_have_shipped and not facts.source_has_deliveries:
        yield _doubt(
            "delivery_unknown",
            "The shop's data has no delivery dates, so the returns window cannot be checked.",
        )
    elif not delivered_on or delivered_on > today:
        yield _rule("not_delivered", f"Order {facts.number} has not been delivered yet.")
    elif (today - delivered_on).days > settings.window_days:
        last_day = delivered_on + timedelta(settings.window_days)
        yield _rule(
            "outside_window",
            f"Returns run for {settings.window_days} days from delivery, "
            f"which for order {facts.number} was until {last_day}.",
        )


def _shop_refunds(facts: Facts) -> Iterator[Finding]:
    amount, content = facts.refunded.unexplained_minor, facts.content
    if amount or (content.status == Status.PARTIALLY_REFUNDED and not content.refunded_minor):
        yield _doubt(
            "unexplained_refund",
            f"The shop's data shows a refund{f' of {facts.money(amount)}' if amount else ''} "
            "on this order, but not for which item. It may have been for this one.",
        )


def _sale_items(
    request: Refund, units: Sequence[Unit], facts: Facts, messages: Sequence[str]
) -> Iterator[Finding]:
    earlier = [unit for name in facts.claimed if (unit := facts.units.find(name))]
    for unit in {unit.goods: unit for unit in units if unit.line.on_sale}.values():
        rule = f"{unit.label} was a sale item. It can be exchanged, but refunded only for a defect."
        if not request.defect_quote:
            yield _rule("sale_item", rule)
            continue
        evidence = weigh(
            request.defect_quote,
            messages or [request.defect_quote],
            order_number=facts.number,
            line=unit.line,
            other_lines=facts.content.lines,
            pieces=sum(other.goods == unit.goods for other in (*units, *earlier)),
        )
        if evidence == Evidence.NOT_WRITTEN:
            yield _rule("defect_not_stated", f"{rule} No message says that it has one.")
        elif evidence == Evidence.UNCLEAR:
            # Outside a conversation a person is already asking, so it needs an exception.
            weight = Weight.DOUBT if messages else Weight.RULE
            detail = f"{rule} The customer's words do not plainly say that it has one."
            yield Finding(weight, "defect_unclear", detail)


def _exchange(pairs: Sequence[tuple[Unit, str]], facts: Facts) -> Iterator[Finding]:
    for unit, sku in pairs:
        line, new = unit.line, facts.variants.get(sku)
        old = facts.variants.get(line.sku) or Variant(line.sku, "", line.product, "", None, None)
        if new is None:
            yield _bar("unknown_sku", "The store does not sell that replacement.")
        elif sku == line.sku:
            yield _rule("same_variant", f"An exchange is for another variant than {unit.label}.")
        elif not new.is_of_the_same_product_as(old):
            yield _rule("different_product", f"{sku} is not a variant of {old.product or old.sku}.")
    for sku, wanted in Counter(sku for _, sku in pairs if sku in facts.variants).items():
        available = facts.variants[sku].available
        if available is None:
            yield _doubt("stock_unknown", f"The shop's data has no stock count for {sku}.")
        elif available < wanted:
            yield _bar("out_of_stock", f"There is not enough of {sku} in stock.")


def _price_difference(pairs: Sequence[tuple[Unit, str]], facts: Facts) -> int | None:
    difference = 0
    for unit, sku in pairs:
        new = facts.variants.get(sku)
        if new is None or new.price_minor is None:
            return None
        difference += new.price_minor - unit.price_minor
    return difference


def _exceeds_paid(facts: Facts) -> Finding:
    return _bar(
        "exceeds_paid",
        f"Of the {facts.money(facts.content.total_minor)} paid for order {facts.number}, "
        f"{facts.money(facts.left_minor)} is left after earlier refunds.",
    )


def _bar(code: str, detail: str) -> Finding:
    return Finding(Weight.BAR, code, detail)


def _rule(code: str, detail: str) -> Finding:
    return Finding(Weight.RULE, code, detail)


def _doubt(code: str, detail: str) -> Finding:
    return Finding(Weight.DOUBT, code, detail)
