"""The rules for an order's fields. Each takes plain values, with None for a blank."""

from datetime import datetime, time
from decimal import Decimal
from typing import NamedTuple

from orders.files.cells import BadCell
from orders.imports.reading.rows import Symbols, check_symbol, exact_minor, rounded_minor
from orders.sales.rules import PAID_STATUSES

# The arguments of `status_of`.
STATUS = (
    *("status", "order_status", "fulfillment_status"),
    *("paid", "fully_refunded", "cancelled", "cancelled_at"),
)

# Such an order counts for nothing, and some exports leave its amounts blank.
UNPAID = ("cancelled", "failed", "pending")

NEGATIVE_TOTAL = "A paid order cannot have a negative total. Correct its total or its status."

_ZERO = Decimal(0)
_MAX_QUANTITY = 10**9


def at_time_of_day(day: datetime | None, clock: time | None) -> datetime | None:
    if day and clock is not None and day.time() == time():
        return datetime.combine(day.date(), clock)
    return day


def status_of(
    payment: str | None,
    stage: str | None,
    fulfilment: str | None,
    is_paid: bool | None,
    is_refunded: bool | None,
    is_cancelled: bool | None,
    cancelled_at: datetime | None,
) -> str | None:
    """A payment that still says `paid` does not outweigh a column that takes the order back."""
    status = payment or stage
    if cancelled_at or is_cancelled or "cancelled" in (status, stage, fulfilment):
        return "cancelled"
    if is_refunded or "refunded" in (stage, fulfilment):
        return "refunded"
    if status in PAID_STATUSES and stage == "partially_refunded":
        return stage
    if is_paid is not None and status in (None, "paid"):
        return "paid" if is_paid else "pending"
    return status


def status_by_balance(status: str | None, due: Decimal | None, total: Decimal | None) -> str | None:
    if status not in (None, "paid") or not due or due < 0:
        return status or "paid"
    return "partially_paid" if due < (total or 0) else "pending"


def stated_currency(named: str | None, symbols: Symbols | None, of_store: str) -> str | None:
    """The currency that a column, a header or a symbol names. Euros never count as dollars."""
    for meanings in symbols or ():
        if not named and len(meanings) == 1:
            named = meanings[0]
        check_symbol(meanings, named or of_store)
    return named


def refund_minor(amount: Decimal | None, currency: str) -> int:
    return abs(exact_minor(amount or _ZERO, currency))


def optional_minor(amount: Decimal | None, currency: str) -> int | None:
    return None if amount is None else rounded_minor(amount, currency)


def charge_minor(amount: Decimal | None, currency: str) -> int:
    return rounded_minor(amount or _ZERO, currency)


def signed_discount(amount: Decimal | None, is_credit: bool | None) -> Decimal:
    """Exports write discounts with either sign. One always brings an amount closer to zero."""
    return -abs(amount or _ZERO) if is_credit else abs(amount or _ZERO)


def total_minor(
    stated: Decimal | None, added_up: Decimal | None, status: str | None, currency: str
) -> int:
    if stated is not None:
        return exact_minor(stated, currency)
    if added_up is None and status not in UNPAID:
        raise BadCell("invalid_amount", "The order's total is blank.")
    return rounded_minor(added_up or _ZERO, currency)


def is_credit_note(by_lines: bool | None, is_negative: bool, status: str | None) -> bool | None:
    """None where the file does not say."""
    if by_lines or not is_negative:
        return by_lines
    if (status or "paid") in PAID_STATUSES:
        raise BadCell("negative_amount", NEGATIVE_TOTAL)
    return True


class PricedLine(NamedTuple):
    pieces: Decimal
    gross_minor: int
    discount_minor: int
    net: Decimal  # This is not rounded, so that an order's total is rounded only once.
    is_credit: bool


# This stands in for a line that has a fault, whose order is quarantined.
NO_PRICE = PricedLine(_ZERO, 0, 0, _ZERO, False)


def price_line(
    quantity: Decimal | None,
    unit_price: Decimal,
    line_total: Decimal | None,
    discount: Decimal | None,
    currency: str,
) -> PricedLine:
    quantity = Decimal(1) if quantity is None else quantity
    if abs(quantity) >= _MAX_QUANTITY:
        raise BadCell("invalid_amount", f"{quantity:,f} is too large to be a real quantity.")
    gross = quantity * unit_price if line_total is None else line_total
    discount = signed_discount(discount, gross.is_signed())
    return PricedLine(
        round(quantity, 4),
        rounded_minor(gross, currency),
        rounded_minor(discount, currency) if discount else 0,
        gross - discount,
        gross.is_signed(),
    )


def discount_by_rate(
    rate: Decimal | None,
    quantity: Decimal | None,
    unit_price: Decimal,
    line_total: Decimal | None,
    besides: Decimal | None,
) -> Decimal:
    gross = (1 if quantity is None else quantity) * unit_price if line_total is None else line_total
    return abs(gross * (rate or 0)) + abs(besides or _ZERO)


def allocated_discount_minor(
    own: Decimal | None, of_order: Decimal | None, is_credit: bool, currency: str
) -> int:
    discount = signed_discount(own, is_credit) + signed_discount(of_order, is_credit)
    return rounded_minor(discount, currency)


def is_on_sale(said: bool | None, was: Decimal | None, price: Decimal | None) -> bool:
    return 0 < (was or _ZERO) > (price or _ZERO) if said is None else said
