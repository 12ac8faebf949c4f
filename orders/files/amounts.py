"""Amounts. Whether a comma is the decimal mark is decided from a whole column."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

from orders.files.cells import BadCell, clean, quoted
from tenants.base.money import DIGITS
from tenants.base.refusals import Refusal

DECIMAL_MARKS = (".", ",")

_DOLLARS = "USD CAD AUD NZD SGD HKD TWD MXN BRL ARS CLP COP UYU DOP JMD TTD BBD BSD BZD FJD NAD XCD"
_SYMBOLS = {
    **{"$": _DOLLARS, "us$": "USD", "ca$": "CAD", "c$": "CAD", "a$": "AUD", "au$": "AUD"},
    **{"nz$": "NZD", "hk$": "HKD", "s$": "SGD", "mx$": "MXN", "r$": "BRL", "nt$": "TWD"},
    **{"€": "EUR", "euro": "EUR", "£": "GBP", "¥": "JPY CNY", "￥": "JPY CNY", "円": "JPY"},
    **{"jp¥": "JPY", "cn¥": "CNY", "元": "CNY TWD", "₹": "INR", "rs": "INR PKR LKR NPR"},
    **{"₩": "KRW", "₪": "ILS", "₺": "TRY", "₽": "RUB", "₴": "UAH", "₫": "VND", "₱": "PHP"},
    **{"฿": "THB", "₦": "NGN", "zł": "PLN", "kč": "CZK", "ft": "HUF", "lei": "RON", "r": "ZAR"},
    **{"kr": "SEK NOK DKK ISK", "fr": "CHF", "rm": "MYR", "rp": "IDR", "kd": "KWD", "bd": "BHD"},
}
_CURRENCIES = {
    **{code.lower(): (code,) for code in DIGITS},
    **{symbol: tuple(codes.split()) for symbol, codes in _SYMBOLS.items()},
}

_PARTS = re.compile(r"(\D*?)([.,]?\d(?:[\d.,'’\s]*\d)?)(?:[.,]-?(?!\w))?(\D*)")
_SCIENTIFIC = re.compile(r"-?\d(\.\d+)?e-\d\d?", re.IGNORECASE)
_GROUPED = r"(\d*|[1-9]\d{{0,2}}(?:[{0}'’\s]\d\d)*(?:[{0}'’\s]\d{{3}})+)(?:[{1}](\d+))?"
_NUMBER = {".": re.compile(_GROUPED.format(",", ".")), ",": re.compile(_GROUPED.format(".", ","))}
_MINUS_SIGNS = str.maketrans("−–‑", "---")
_TO_SHAPE = str.maketrans("12345678", "99999999")


class Amount(NamedTuple):
    value: Decimal
    # What its symbol or code could mean. Empty when it has none.
    currencies: tuple[str, ...] = ()


def read_amount(cell: str, decimal_mark: str) -> Amount | None:
    """None for a blank. Brackets and a trailing minus make an amount negative."""
    text = clean(cell).translate(_MINUS_SIGNS)
    if not text:
        return None
    if _SCIENTIFIC.fullmatch(text):
        return Amount(Decimal(text))
    parts = _PARTS.fullmatch(text)
    number = parts and _NUMBER[decimal_mark].fullmatch(parts[2])
    if parts and number and len(parts[2]) <= 40:
        around = parts[1] + " " + parts[3]
        signs = re.sub(r"[^-+()]", "", around)
        currencies = _currencies(re.sub(r"[-+().]", " ", around).lower().split())
        if signs in ("", "+", "-", "()") and currencies is not None:
            value = Decimal(re.sub(r"\D", "", number[1]) + "." + (number[2] or "0"))
            return Amount(-value if signs in ("-", "()") else value, currencies)
    raise BadCell(
        "invalid_amount", f"{quoted(cell)} is not an amount. Write it like 1234{decimal_mark}50."
    )


def _currencies(words: list[str]) -> tuple[str, ...] | None:
    """None when the words around a number are not a currency, as in `12%` or `about 5`."""
    found: tuple[str, ...] = ()
    for word in words:
        meanings = _CURRENCIES.get(word) or _CURRENCIES.get(word.strip("$"), ())
        found = tuple(code for code in meanings if not found or code in found)
        if not found:
            return None
    return found


@dataclass
class AmountSurvey:
    """Gathers what a column shows about its decimal mark."""

    column: str
    # Cells that can only be read with this decimal mark.
    proof: Counter[str] = field(default_factory=Counter)
    # An example for each mark that stands before exactly three digits, as in 1.234.
    unclear: dict[str, str] = field(default_factory=dict)

    def add(self, cells: Sequence[str]) -> None:
        # Only a cell's shape matters, and a batch has few shapes.
        shapes = "\0".join(cells).translate(_TO_SHAPE).split("\0")
        for shape, count in Counter(shapes).items():
            readings = {mark: _try(shape, mark) for mark in DECIMAL_MARKS}
            possible = [mark for mark, amount in readings.items() if amount]
            if len(possible) == 1:
                self.proof[possible[0]] += count
            elif readings["."] != readings[","]:
                mark = "," if re.search(r"\d,\d", shape) else "."
                self.unclear.setdefault(mark, cells[shapes.index(shape)].strip())

    def proven_mark(self) -> str | None:
        """A few cells in the other style are bad cells. Many mean that there is no one style."""
        if not self.proof:
            return None
        mark, count = self.proof.most_common(1)[0]
        others = self.proof.total() - count
        if others == count or (self.unclear and others * 4 > count):
            raise self._ambiguous("has amounts with a decimal point and others with a comma")
        return mark

    def decimal_mark(
        self, *, elsewhere: set[str], currency_digits: int, separator: str | None
    ) -> str:
        """`elsewhere` is what the file's other columns, or its format, prove."""
        if mark := self.proven_mark():
            return mark
        if len(elsewhere) == 1:
            return next(iter(elsewhere))
        if not self.unclear:
            return "."
        mark, example = next(iter(self.unclear.items()))
        if len(self.unclear) == 1:
            if currency_digits == 0:
                return "," if mark == "." else "."
            if currency_digits == 3 and (mark == "." or separator == ";"):
                return mark
            if currency_digits == 2 and mark == "," and separator != ";":
                return "."
        raise self._ambiguous(
            f"has amounts such as {example}, which could be thousands or decimals"
        )

    def _ambiguous(self, why: str) -> Refusal:
        return Refusal(
            "ambiguous_amounts",
            f"The column “{self.column}” {why}. Say which with --decimal-mark '.' or ','.",
        )


def _try(cell: str, mark: str) -> Amount | None:
    try:
        return read_amount(cell, mark)
    except BadCell:
        return None
