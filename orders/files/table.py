"""The one reader of tables: picks the layout that fits a file, and gives its data rows."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from itertools import chain, islice
from pathlib import Path

from orders.files import limits
from orders.files.aligned import aligned_layouts
from orders.files.amounts import DECIMAL_MARKS, number_in
from orders.files.cells import clean
from orders.files.containers import unpack
from orders.files.converting import converted
from orders.files.delimited import declared_separator, delimited_layouts, rare_layouts
from orders.files.headers import Candidate, find_header
from orders.files.json_rows import is_json, json_layouts
from orders.files.markup import markup_layouts
from orders.files.one_column import inner_layouts
from orders.files.records import CUT_SHORT, HeaderScore, Layout, Malformed, Record
from orders.files.row_kinds import Kind, RowKinds
from orders.files.text import MARKUP, Text, decode
from orders.files.workbooks import workbook_layouts

_MAX_NOTES = 100
_MEASURED_AT_ONCE = 20
_SKIPPED_AS = {Kind.BLANK: "blank", Kind.HEADER: "header", Kind.FOOTER: "footer"}


@dataclass
class Table:
    layout: Layout
    header: list[str]
    header_position: int
    detected: dict[str, str]
    # The first filled rows, which show what this table's rows are like.
    sample: list[list[str]] = field(default_factory=list)
    has_units_row: bool = False
    # For a workbook, these are all its filled sheets, and the sheets that continue this one.
    sheets: list["Table"] = field(default_factory=list)
    continued: list["Table"] = field(default_factory=list)
    # Filled as `rows` is read.
    skipped: Counter[str] = field(default_factory=Counter)
    not_sales: Counter[str] = field(default_factory=Counter)  # of a ledger, by their reason

    @property
    def is_in_code_page(self) -> bool:
        return not self.detected.get("encoding", "utf").startswith("utf")

    def rows(self) -> Iterator[Record]:
        """The data rows, each as wide as the header unless it is `Malformed`."""
        return self._joined_rows() if self.continued else self._own_rows()

    def _joined_rows(self) -> Iterator[Record]:
        """Line numbers run on from one sheet to the next, so that each names one row."""
        line = 0
        for sheet in (self, *self.continued):
            offset = line
            for number, cells in sheet._own_rows():
                yield (line := offset + number), cells
            if sheet is not self:
                self.skipped.update(sheet.skipped + Counter(header=1))

    def _own_rows(self) -> Iterator[Record]:
        self.skipped.clear()
        records = chain.from_iterable(self._within_limits(self.layout.records()))
        for _, cells in islice(records, self.header_position):
            self.skipped["title" if any(map(clean, cells)) else "blank"] += 1
        next(records)
        if self.has_units_row:
            next(records)
            self.skipped["header"] += 1
        yield from self._keyed_rows(records) if self.layout.is_keyed else self._data_rows(records)

    def _within_limits(self, records: Iterator[Record]) -> Iterator[list[Record]]:
        """Measures a few rows at a time, which is quicker than one by one."""
        width, count, size = len(self.header), 0, 0
        while some := list(islice(records, _MEASURED_AT_ONCE)):
            rows = [cells for _, cells in some]
            if max(map(len, rows)) > limits.MAX_COLUMNS:
                for cells in rows:  # Excel writes every column that has ever had a format.
                    if not any(cells[width:]):
                        del cells[width:]
            # A cell takes more memory than its text.
            size += sum(map(len, map("".join, rows))) + 16 * sum(map(len, rows))
            if size > limits.MAX_RUN_BYTES:
                advice = "Remove the longest columns."
                raise limits.too_large(f"The rows near line {some[0][0]} are too long", advice)
            if (count := count + len(some)) % limits.RUN_ROWS == 0:
                size, skipped = 0, self.skipped.total()
                if skipped > limits.MAX_SKIPPED_ROWS + 10 * (count - skipped):
                    raise limits.too_large("The file has over a million blank rows", "Delete them.")
            yield some

    def _keyed_rows(self, records: Iterator[Record]) -> Iterator[Record]:
        fit = _Fitter(len(self.header), [])
        for record in records:
            if any(record[1]):
                yield fit(record)
            else:
                self.skipped["blank"] += 1

    def _data_rows(self, records: Iterator[Record]) -> Iterator[Record]:
        kinds, fit = RowKinds(self.header, self.sample), _Fitter(len(self.header), self.sample)
        # Rows whose meaning depends on whether data follows them.
        held: list[tuple[Kind, Record]] = []
        gap_ends_on, after_total = -1, False
        for record in records:
            line, cells = record
            if not kinds.is_plainly_data(cells):
                after_gap = line == gap_ends_on + 1
                kind = kinds.kind_of(cells, after_gap, after_total := after_total and after_gap)
                after_total |= kind in (Kind.FOOTER, Kind.NOTE)
                if kind is Kind.OTHER_HEADER:
                    raise limits.unreadable(
                        f"Line {line} starts a second table, with its columns in other places. "
                        "Save each table as a file of its own."
                    )
                if kind is not Kind.DATA:
                    gap_ends_on = line
                if kind is Kind.HEADER:
                    yield from self._end_page(held, fit, notes_are="title")
                if kind in _SKIPPED_AS:
                    self.skipped[_SKIPPED_AS[kind]] += 1
                    continue
                if kind is not Kind.DATA and len(held) < _MAX_NOTES:
                    held.append((kind, record))
                    continue
                if self.layout.ends_mid_line and fit.is_first_short(cells):
                    record = (line, self._unless_cut_short(record))
                record = fit(record)
            if held:
                yield from (fit(earlier) for _, earlier in held)
                held.clear()
            yield record
        yield from self._end_page(held, fit, notes_are="footer")

    def _end_page(
        self, held: list[tuple[Kind, Record]], fit: "_Fitter", notes_are: str
    ) -> Iterator[Record]:
        for index, (kind, record) in enumerate(held):
            may_be_total = notes_are == "footer" and index == 0
            if kind is Kind.NOTE or (may_be_total and self._adds_up(record)):
                self.skipped[notes_are] += 1
            else:
                yield fit(record)
        held.clear()

    def _unless_cut_short(self, record: Record) -> list[str]:
        line, cells = record
        if any(later > line for later, _ in self.layout.records()):
            return cells
        return Malformed(cells, CUT_SHORT)

    def _adds_up(self, record: Record) -> bool:
        """Whether a row's last figure is the sum of the two or more above it."""
        line, cells = record
        at = max(at for at, cell in enumerate(cells) if any(map(str.isdigit, cell)) or not at)
        for mark in DECIMAL_MARKS:
            if not (stated := number_in(cells[at], mark)):
                continue
            total, count = Decimal(0), 0
            for earlier, row in islice(self.layout.records(), self.header_position + 1, None):
                if earlier < line and at < len(row) and (figure := number_in(row[at], mark)):
                    total, count = total + figure, count + 1
            if count > 1 and abs(total - stated) < Decimal("0.005"):
                return True
        return False


class _Fitter:
    """Makes a row as wide as the header, unless its cells may have slipped to other columns."""

    def __init__(self, width: int, sample: list[list[str]]) -> None:
        self._width = width
        widths = Counter(map(len, sample))
        self._usual_widths = {found for found, count in widths.items() if count * 3 > len(sample)}
        # If rows may end blank, an unquoted 1,234.50 could push just a blank over the edge.
        self._may_end_blank = any(len(row) == width and not row[-1] for row in sample)
        self._has_short_rows = sum(1 < len(row) < width for row in sample) > 1

    def is_first_short(self, cells: list[str]) -> bool:
        """In a file that leaves off blank cells, a short row is no sign of damage."""
        if len(cells) >= self._width or self._has_short_rows or isinstance(cells, Malformed):
            return False
        self._has_short_rows = True
        return True

    def __call__(self, record: Record) -> Record:
        line, cells = record
        width = self._width
        if len(cells) == width:
            return record
        padding = [""] * (width - len(cells))
        if isinstance(cells, Malformed):
            return line, Malformed([*cells, *padding], cells.problem)
        has_slipped = self._may_end_blank and len(cells) not in self._usual_widths
        if not padding and (has_slipped or clean("".join(cells[width:]))):
            problem = f"The row has {len(cells)} cells, but the header has {width}."
            return line, Malformed(cells, problem)
        return line, cells[:width] + padding


def open_table(
    path: Path,
    score: HeaderScore = lambda cells: 0,
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    errors: str = "",
) -> Table:
    """`sheet` applies only to a workbook, and `encoding` and `errors` only to text."""
    content = unpack(path)
    detected = {"packing": content.packing, "member": content.member}
    if content.workbook:
        candidates = _candidates(converted(partial(workbook_layouts, content), content), score)
    else:
        text = decode(content, encoding, errors)
        detected["encoding"] = text.encoding
        candidates = _text_candidates(text, score)
    candidates = [_unfolded(candidate, score) for candidate in candidates]
    if not candidates:
        raise limits.unreadable("The file is empty. Export it again.")

    # A sheet with the right headers and no rows is a blank form.
    best = max(candidates, key=lambda found: (found.known > 1 and bool(found.sample), found.fit))
    sheets = candidates if "sheet" in best.layout.detected else []
    if sheet and sheets:
        best = _named_sheet(sheet, sheets)
    limits.check_columns(len(best.header))
    others = [other.layout.detected["sheet"] for other in sheets if other is not best]
    detected["unused_sheets"] = ", ".join(others)
    table = _table(best)
    table.detected |= {name: value for name, value in detected.items() if value}
    table.sheets = list(map(_table, sheets))
    return table


def _unfolded(outer: Candidate, score: HeaderScore) -> Candidate:
    inner = (found for found in _candidates(inner_layouts(outer), score) if found.is_tabular)
    return next((found for found in inner if found.known > max(1, outer.known)), outer)


def _table(found: Candidate) -> Table:
    detected = dict(found.layout.detected)
    return Table(
        found.layout, found.header, found.position, detected, found.sample, found.has_units
    )


def _named_sheet(name: str, sheets: list[Candidate]) -> Candidate:
    names = [sheet.layout.detected["sheet"] for sheet in sheets]
    for own, sheet in zip(names, sheets, strict=True):
        if own.strip().casefold() == name.strip().casefold():
            return sheet
    raise limits.unreadable(f"No filled sheet is called “{name}”. There are: {', '.join(names)}.")


def _candidates(layouts: list[Layout], score: HeaderScore) -> list[Candidate]:
    return [found for layout in layouts if (found := find_header(layout, score))]


def _text_candidates(text: Text, score: HeaderScore) -> list[Candidate]:
    """Returns the likeliest candidates first, since the first one wins a tie."""
    if MARKUP.match(text.start):
        return _candidates(converted(partial(markup_layouts, text), text.content), score)
    if separator := declared_separator(text):
        return _candidates(delimited_layouts(text, (separator,)), score)
    if is_json(text):
        return _candidates(converted(partial(json_layouts, text), text.content), score)
    found = _candidates(delimited_layouts(text), score)
    found.sort(key=lambda c: (len(c.header) > 1, c.full_rows, len(c.header)), reverse=True)
    tabular = [candidate for candidate in found if candidate.is_tabular]
    if any(candidate.known > 1 for candidate in tabular):
        return found
    # Split at its spaces, “Paid On,Order Value” would seem to have more known headers.
    taken = {candidate.position for candidate in tabular}
    found += [
        candidate
        for candidate in _candidates([*aligned_layouts(text, score), *rare_layouts(text)], score)
        if candidate.is_tabular
        and candidate.full_rows * 2 >= max(1, len(candidate.sample))
        and candidate.position not in taken
    ]
    # A comma in each amount also makes a table, but one of fewer columns.
    return sorted(found, key=lambda candidate: -candidate.full_rows * len(candidate.header))
