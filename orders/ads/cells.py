"""Reads the columns of one export: figures, days and text."""

import re
from collections.abc import Sequence
from datetime import date
from decimal import ROUND_HALF_UP

from orders.ads.models import MICROS
from orders.files import columns
from orders.files.amounts import read_amount
from orders.files.cells import BadCell, is_blank, narrow, quoted
from orders.files.columns import Column
from orders.files.dates import DateStyle, DateSurvey
from orders.files.table import Table

# Low enough that a whole report's sum stays inside 64 bits, which the reader checks.
MAX_MICROS = 9 * 10**18
_RANGE = re.compile(r"(?:[^\d:]*: ?)?(.+?)(?: - | to | bis |(?<=\d{4})-(?=\w+[ ./]))(.+)")
_WHOLE = re.compile(r"(\d+|[1-9]\d{0,2}(?:[.,'’ ]\d{3})+)(?:[.,]00?)?")


class Numbers:
    """A column of amounts, or of conversions, which come in fractions too."""

    def __init__(
        self, table: Table, column: Column, others: Sequence[Column], mark: str | None
    ) -> None:
        self._mark = mark or columns.decimal_mark(table, column, others=others)
        self.symbols: set[tuple[str, ...]] = set()

    def micros(self, cell: str) -> int | None:
        amount = None if is_blank(cell) else read_amount(cell, self._mark)
        if amount is None:
            return None
        if amount.currencies:
            self.symbols.add(amount.currencies)
        return int((amount.value * MICROS).to_integral_value(ROUND_HALF_UP))


def read_count(cell: str) -> int | None:
    """Clicks and impressions are whole, so 30.500 and 30,500 are the same."""
    if is_blank(cell):
        return None
    if len(cell) < 30 and (match := _WHOLE.fullmatch(narrow(cell))):
        return int(re.sub(r"\D", "", match[1]))
    raise BadCell("invalid_number", f"{quoted(cell)} is not a whole number.")


def read_days(found: dict[str, Column], order: str | None) -> dict[str, list[date | None]]:
    """The columns are surveyed together: 31/03 in one says how to read 01/03 in another."""
    survey = DateSurvey(next((column.name for column in found.values()), ""))
    for column in found.values():
        survey.add(column.cells)
    style = survey.style(told=order, elsewhere=set(), usual=None)
    return {field: column.read(lambda cell: _day(style, cell)) for field, column in found.items()}


def titled_period(titles: Sequence[str], order: str | None) -> tuple[date, date] | None:
    """Google writes the period above the header. “All time” names none."""
    for title in titles:
        text = narrow(title)[:200]
        if match := _RANGE.fullmatch(text):
            survey = DateSurvey(text)
            survey.add(match.groups())
            style = survey.style(told=order, elsewhere=set(), usual=None)
            try:
                first, last = (_day(style, end) for end in match.groups())
            except BadCell:
                continue
            if first and last and first <= last:
                return first, last
    return None


def _day(style: DateStyle, cell: str) -> date | None:
    moment = style.read(cell)
    return moment.date() if moment else None
