"""Money is an integer of minor units with a currency. Minor units follow ISO 4217."""

import re
from decimal import ROUND_HALF_UP, Decimal, InvalidOperation

from iso4217 import Currency

from tenants.base.refusals import Refusal

DIGITS: dict[str, int] = {c.code: c.exponent for c in Currency if c.exponent is not None}
# This is far above any order, and low enough that sums stay inside 64 bits.
MAX_MINOR = 10**14
# Much of the world writes a thousand as 1.000.
_MAY_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.\d{3}")


def check_currency(code: str) -> str:
    currency = code.strip().upper()
    if currency not in DIGITS:
        raise Refusal("unknown_currency", f"“{code}” is not a currency. Use a code such as USD.")
    return currency


def round_to_minor(amount: Decimal, currency: str) -> int:
    """Halves round away from zero."""
    return int(amount.scaleb(DIGITS[currency]).to_integral_value(ROUND_HALF_UP))


def divide(minor: float, count: int) -> int:
    """An amount for each of `count`, to the nearest minor unit. Halves round away from zero."""
    return int((Decimal(minor) / count).to_integral_value(ROUND_HALF_UP))


def to_minor(amount: Decimal | str, currency: str) -> int:
    """Converts an amount that a person typed. It must not be negative or need rounding."""
    try:
        minor = Decimal(amount).scaleb(DIGITS[currency])
        is_unclear = DIGITS[currency] < 3 and _MAY_BE_THOUSANDS.fullmatch(str(amount).strip())
        if 0 <= minor <= MAX_MINOR and minor == minor.to_integral_value() and not is_unclear:
            return int(minor)
    except (InvalidOperation, ArithmeticError):
        pass
    example = to_decimal(25 * 10 ** DIGITS[currency], currency)
    raise Refusal(
        "invalid_amount", f"“{amount}” is not an amount in {currency}. Write it like {example}."
    )


def to_decimal(minor: int, currency: str) -> Decimal:
    return Decimal(minor).scaleb(-DIGITS[currency])


def format_money(minor: int, currency: str) -> str:
    return f"{to_decimal(minor, currency):,} {currency}"
