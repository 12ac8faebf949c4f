"""Amounts. Whether a comma is the decimal mark is decided from a whole column."""

import re
import tomllib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from orders.files.cells import BadCell, narrow, quoted
from tenants.base.money import DIGITS
from tenants.base.refusals import Refusal

DECIMAL_MARKS = (".", ",")

_DATA = tomllib.loads(Path(__file__).with_name("currencies.toml").read_text(encoding="utf-8"))
_CURRENCIES = {
    **{code.lower(): (code,) for code in DIGITS},
    **{s: tuple(codes.split()) for names, codes in _DATA["symbols"].items() for s in names.split()},
    # XXX is the code for no currency. With it, a letter never names one currency by itself.
    **{letters: (*codes.split(), "XXX") for letters, codes in _DATA["letters"].items()},
}

_MAX_LENGTH = 60
_PLAIN = {mark: re.compile(rf"-?\d{{1,15}}(?:[{mark}]\d\d?)?") for mark in DECIMAL_MARKS}
# The point in Rs.500 belongs to the symbol, and the dash in 12,- stands for no cents.
_PARTS = re.compile(r"(\D*?)((?:(?<!\w)[.,])?\d(?:[\d.,'’\s]*\d)?)(?:[.,]-{0,2}(?!\w))?(\D*)")
_SCIENTIFIC = {
    mark: re.compile(rf"[-+]?\d(?:[{mark}]\d+)?e(?:-\d\d?|\+?0?\d)", re.IGNORECASE)
    for mark in DECIMAL_MARKS
}
# Excel's accounting format writes zero as a symbol and a dash.
_ACCOUNTING_ZERO = re.compile(r"([^-\d]+)-|-([^-\d]+)")
_GROUPED = r"(\d*|[1-9]\d{{0,2}}(?:[{0}'’\s]\d\d)*(?:[{0}'’\s]\d{{3}})+)(?:[{1}](\d+))?"
_NUMBER = {".": re.compile(_GROUPED.format(",", ".")), ",": re.compile(_GROUPED.format(".", ","))}
_TO_SHAPE = str.maketrans("12345678", "99999999")


class Amount(NamedTuple):
    value: Decimal
    # What its symbol or code could mean. Empty when it has none.
    currencies: tuple[str, ...] = ()


def read_amount(cell: str, decimal_mark: str) -> Amount | None:
    """None for a blank. Brackets and a trailing minus make an amount negative."""
    if _PLAIN[decimal_mark].fullmatch(cell):
        return Amount(Decimal(cell.replace(",", ".")))
    text = narrow(cell)
    if not text:
        return None
    if len(text) <= _MAX_LENGTH and (amount := _read(text, decimal_mark)):
        return amount
    raise BadCell(
        "invalid_amount", f"{quoted(cell)} is not an amount. Write it like 1234{decimal_mark}50."
    )


def _read(text: str, mark: str) -> Amount | None:
    if _SCIENTIFIC[mark].fullmatch(text):
        return Amount(Decimal(text.replace(",", ".")))
    if zero := _ACCOUNTING_ZERO.fullmatch(text):
        symbol = _currencies((zero[1] or zero[2]).lower().split())
        return Amount(Decimal(0), symbol) if symbol else None
    parts = _PARTS.fullmatch(text)
    number = parts and _NUMBER[mark].fullmatch(parts[2])
    if not parts or not number:
        return None
    around = parts[1] + " " + parts[3]
    signs = re.sub(r"[^-+()]", "", around)
    currencies = _currencies(re.sub(r"[-+().\u200e\u200f]", " ", around).lower().split())
    if signs not in ("", "+", "-", "()") or currencies is None:
        return None
    value = Decimal(re.sub(r"\D", "", number[1]) + "." + (number[2] or "0"))
    return Amount(-value if signs in ("-", "()") else value, currencies)


def _currencies(words: list[str]) -> tuple[str, ...] | None:
    """None when the words around a number are not a currency, as in `12%` or `about 5`."""
    if joined := _CURRENCIES.get("".join(words)):
        return joined
    found: tuple[str, ...] = ()
    for word in words:
        meanings = _CURRENCIES.get(word) or _CURRENCIES.get(word.strip("$"), ())
        found = tuple(code for code in meanings if not found or code in found)
        if not found:
            return None
    return found


def currency_code(cell: str) -> str | None:
    """None unless the cell names one currency, as `usd` and `€` do and `$` does not."""
    meanings = _currencies(narrow(cell).lower().rstrip(".").split()) or ()
    return meanings[0] if len(meanings) == 1 else None


@dataclass
class AmountSurvey:
    """Gathers what a column shows about its decimal mark."""

    column: str
    # Cells that can only be read with this decimal mark.
    proof: Counter[str] = field(default_factory=Counter)
    # An example for each mark that stands before exactly three digits, as in 1.234.
    unclear: dict[str, str] = field(default_factory=dict)
    unclear_cells: Counter[str] = field(default_factory=Counter)

    def add(self, cells: Sequence[str]) -> None:
        # Only a cell's shape matters, and a batch has few shapes.
        shapes = "\0".join(cells).translate(_TO_SHAPE).split("\0")
        for shape, count in Counter(shapes).items():
            point, comma = number_in(shape, "."), number_in(shape, ",")
            if (point is None) != (comma is None):
                self.proof["," if point is None else "."] += count
            elif point != comma:
                mark = "," if re.search(r"\d,\d", narrow(shape)) else "."
                self.unclear_cells[mark] += count
                if mark not in self.unclear:
                    self.unclear[mark] = cells[shapes.index(shape)].strip()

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
            # One mistyped 12,5 must not turn a column of 1,200 and 3,000 into 1.2 and 3.
            is_outnumbered = self.unclear_cells[mark] > 4 * self.proof[mark]
            if is_outnumbered and (currency_digits == 0 or (currency_digits, mark) == (2, ",")):
                raise self._thousands_or_decimals(mark)
            return mark
        if len(elsewhere) == 1:
            return next(iter(elsewhere))
        if not self.unclear:
            return "."
        mark = next(iter(self.unclear))
        if len(self.unclear) == 1 and not elsewhere:
            if currency_digits == 0:
                return "," if mark == "." else "."
            if currency_digits == 3 and (mark == "." or separator == ";"):
                return mark
            if currency_digits == 2 and mark == "," and separator != ";":
                return "."
        raise self._thousands_or_decimals(mark)

    def _thousands_or_decimals(self, mark: str) -> Refusal:
        return self._ambiguous(
            f"has amounts such as {self.unclear[mark]}, which could be thousands or decimals"
        )

    def _ambiguous(self, why: str) -> Refusal:
        return Refusal(
            "ambiguous_amounts",
            f"The column “{self.column}” {why}. Say which with --decimal-mark '.' or ','.",
        )


@lru_cache(4096)
def number_in(cell: str, mark: str) -> Decimal | None:
    """Returns None for a cell that is blank, or is not an amount with this decimal mark."""
    with suppress(BadCell):
        if amount := read_amount(cell, mark):
            return amount.value
    return None
