"""Tells data from blanks, repeated headers, totals and notes. In doubt, a row is data."""

import re
from collections import Counter
from enum import Enum, auto

from orders.files.cells import NOTHING, clean, squash
from orders.files.records import Malformed
from tenants.base.money import DIGITS

_DATE = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}(?![\d,.])|20\d\d[01]\d[0-3]\d\b"
    r"|\d\d?[-. ]+[^\W\d]{3,9}[-., ]+\d\d|[^\W\d]{3,9}\.? \d\d?,? \d{4}"
)
_IS_DATE = re.compile(_DATE)
_IS_DATE_OR_ADDRESS = re.compile(rf"{_DATE}|[^\s@]+@")

_TOTAL = (
    r"(?:(?:grand|sub|report|overall|page)[ -]?)?"
    r"(?:totals?|totaal|totale|totalt|totaux|(?:gesamt|zwischen)?summe|gesamt|合計|合计|итого)"
)
_TOTAL_WORD = re.compile(rf"\b(?:{_TOTAL}|sum)\b", re.IGNORECASE)
_TOTAL_HINT = re.compile("tota|sum|gesamt|合|итого")
_TOTAL_LABEL = re.compile(
    rf"{_TOTAL}(?: (?:orders|sales|amount|revenue|rows|records|customers|products|items|général))?"
    r"\s*(?:\(.*\))?\s*(?::.*)?",
    re.IGNORECASE,
)
_NOTE_LABEL = re.compile(
    r"(?:report |file )?(?:generated|exported|printed|downloaded)(?:$|:| (?:on|at|by|from|\d))"
    r"|page \d+(?:$| of | ?/)|end of (?:report|file|export|data|list)"
    r"|\(?\d+ (?:row|record)(?:s|\(s\))?"
    r"(?:\W*$| (?:selected|affected|in set|exported|found|downloaded))"
    r"|(?:(?:row|record) count|rows|records|count|source|notes?|report|filters?|seller id ?):"
    r"|(?:row count|record count|rows|records)$|# +[^\W\d]+ |©",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"\d+ [a-z]+|[^\w@]{0,4}(?:[A-Z]{1,3}\W{0,2})?\d[\d.,'’\s]*[^\d@]{0,5}")
_RULE = re.compile(r"[-=_+|:*~`─━═┼\s]*")
_SENTENCE_WORDS = 4
# Only this many characters of a cell are judged, so that the patterns stay quick.
_JUDGED = 200


class Kind(Enum):
    DATA = auto()
    BLANK = auto()
    HEADER = auto()
    # This has the header's names in other places, so the rows below it would be misread.
    OTHER_HEADER = auto()
    FOOTER = auto()
    # A note is skipped only if it ends the table, or a page of it.
    NOTE = auto()
    # A row of only figures is a total if they are the sums of their columns.
    FIGURES = auto()


class RowKinds:
    """Judges a row against the header, and against what the first rows have in common."""

    def __init__(self, header: list[str], sample: list[list[str]]) -> None:
        self._width = len(header)
        self._names = [squash(name) for name in header]
        self._name_set = set(self._names) - {""}
        self._spelled = {form for name in header if name for form in (name, name.lower())}
        rows = [row for row in sample if len(row) > 1] or sample
        filled = Counter(at for row in rows for at, cell in enumerate(row[: self._width]) if cell)
        self._usually_filled = {at for at, count in filled.items() if count * 3 >= len(rows) * 2}
        self._usual_count = min(self._width, max(2, len(self._usually_filled)))
        self._shapes = {
            (at, _shape(cell))
            for row in rows
            if sum(map(bool, row)) > 1
            for at, cell in enumerate(row[: self._width])
            if cell
        }
        self._date_column = self._column_of(_IS_DATE, rows)
        telling = self._date_column
        if telling is None:
            telling = self._column_of(_IS_DATE_OR_ADDRESS, rows)
        self._telling_column = telling or 0

    def _column_of(self, pattern: re.Pattern[str], rows: list[list[str]]) -> int | None:
        counts = Counter(
            at for row in rows for at, cell in enumerate(row[: self._width]) if pattern.match(cell)
        )
        return next((at for at, n in counts.most_common(1) if n * 2 >= len(rows)), None)

    def is_plainly_data(self, cells: list[str]) -> bool:
        """A quick test that nearly every row passes. The others are for `kind_of`."""
        if len(cells) != self._width:
            return False
        first = cells[0]
        if not first.isdigit() and _is_total_or_note_label(first):
            return False
        if _IS_DATE_OR_ADDRESS.match(cells[self._telling_column]):
            return True
        return (
            first[:1].isalnum()
            and sum(map(bool, map(str.strip, cells))) >= self._usual_count
            and self._spelled.isdisjoint(cells)
            and first.lower().rstrip() not in self._spelled
            and not _TOTAL_HINT.search("".join(cells).lower())
        )

    def kind_of(self, cells: list[str], after_gap: bool, after_total: bool) -> Kind:
        if not any(cells):
            return Kind.BLANK
        filled = {
            at: text[:_JUDGED] for at, cell in enumerate(cells) if cell and (text := clean(cell))
        }
        if not filled or _RULE.fullmatch("".join(filled.values())):
            return Kind.BLANK
        if kind := self._as_header(filled) or self._as_total(filled):
            # A full row before the first total may be a campaign called “Total: Clearance”.
            is_a_name = kind is Kind.NOTE and ": " in next(iter(filled.values()))
            return Kind.DATA if is_a_name and not after_total else kind
        if isinstance(cells, Malformed) or len(self._name_set) < 2:
            return Kind.DATA
        return self._as_note(filled, is_short=len(cells) < self._width, after_gap=after_gap)

    def _as_header(self, filled: dict[int, str]) -> Kind | None:
        first = next(iter(filled.values()))
        if self._spelled.isdisjoint(filled.values()) and squash(first) not in self._name_set:
            return None
        names = {at: name for at, text in filled.items() if (name := squash(text))}
        if len(self._name_set.intersection(names.values())) * 4 < len(self._name_set) * 3:
            return None
        is_in_place = all(self._names[at : at + 1] == [name] for at, name in names.items())
        return Kind.HEADER if is_in_place else Kind.OTHER_HEADER

    def _as_total(self, filled: dict[int, str]) -> Kind | None:
        values = {at: text for at, text in filled.items() if text.lower() not in NOTHING}
        gaps = len(self._usually_filled - values.keys())
        labels = {at: text for at, text in values.items() if not _is_figure(text)}
        if not labels:
            is_a_count = any(map(_NOTE_LABEL.match, values.values()))
            return Kind.FIGURES if values and gaps > 1 and not is_a_count else None
        at, label = next(iter(labels.items()))
        is_first, is_exact = at == min(values), bool(_TOTAL_LABEL.fullmatch(label))
        lacks_its_date = self._date_column is not None and not any(
            map(_IS_DATE.match, labels.values())
        )
        # Google Ads writes “Total: Account”, and fills some of the row's other cells.
        if is_first and is_exact and ((": " in label and gaps) or (lacks_its_date and gaps > 1)):
            return Kind.FOOTER
        if len(labels) > 1 or len(values) == 1 or "@" in label or not _TOTAL_WORD.search(label):
            return None
        if not is_exact:
            # “Total Wine” is a customer, unless its row lacks more than a date.
            is_total = is_first and lacks_its_date and (gaps > 1 or at == self._date_column)
        elif not is_first:
            is_total = lacks_its_date or gaps > 1
        else:
            return Kind.FOOTER if gaps or lacks_its_date else Kind.NOTE
        return Kind.FOOTER if is_total else None

    def _as_note(self, filled: dict[int, str], *, is_short: bool, after_gap: bool) -> Kind:
        column = min(filled)
        first, *rest = filled.values()
        if first.isdigit() and len(rest) == 1 and _NOTE_LABEL.match(f"{first} {rest[0]}"):
            return Kind.FOOTER  # A count of the rows, with its number in a cell of its own.
        if _NOTE_LABEL.match(first) or (not rest and _TOTAL_LABEL.fullmatch(first)):
            if not rest:
                return Kind.FOOTER
            has_gaps = is_short or self._usually_filled - filled.keys()
            return Kind.NOTE if has_gaps or after_gap or self._width == 2 else Kind.DATA
        is_a_row_in_one_cell = max(map(first.count, ",;\t|")) >= max(2, self._width - 2)
        if is_a_row_in_one_cell or not any(map(str.isalpha, first)) or "@" in first:
            return Kind.DATA
        is_sentence = len(first.split()) >= _SENTENCE_WORDS
        if rest:
            is_prose = is_short and is_sentence and not re.search(r"[\d@]", "".join(rest))
        elif (column, _shape(first)) in self._shapes:
            is_prose = is_sentence and after_gap  # Otherwise, a row with only a name or an id.
        elif " " in first:
            is_prose = after_gap or is_short or is_sentence or ": " in first
        else:
            is_prose = first.isalpha() and after_gap
        return Kind.NOTE if is_prose else Kind.DATA


def _is_total_or_note_label(text: str) -> bool:
    is_code = text.removeprefix("#").isalnum() and not text.isalpha()
    return text[:5] == "Total" or (not is_code and bool(_NOTE_LABEL.match(text)))


def _shape(text: str) -> tuple[bool, bool]:
    return " " in text, any(map(str.isdigit, text))


def _is_figure(text: str) -> bool:
    return text in DIGITS or bool(_FIGURE.fullmatch(text) and not _IS_DATE.match(text))
