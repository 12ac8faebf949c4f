"""The one reader of tables: finds the header, and tells data from titles, blanks and totals."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from orders.files import limits
from orders.files.aligned import aligned_layouts
from orders.files.cells import NOTHING, clean, squash
from orders.files.containers import unpack
from orders.files.delimited import declared_separator, delimited_layouts, rare_layouts
from orders.files.json_rows import json_layouts
from orders.files.records import Layout, Malformed, Record
from orders.files.text import decode
from orders.files.workbooks import workbook_layouts

# Says how many of a row's cells are headers that the caller knows.
HeaderScore = Callable[[Sequence[str]], int]

_SAMPLE_ROWS = 100
_TOTAL_LABEL = re.compile(
    r"((grand|sub|report|overall)[ -]?)?(totals?|sum|summe|gesamt(summe)?|totaal|totale)"
    r"\b(?![-_@.]\w)",
    re.IGNORECASE,
)
_NOTE_LABEL = re.compile(
    r"(generated|exported|printed|downloaded|report|page|source|end of|rows?|records?|count)\b",
    re.IGNORECASE,
)
_FIGURE = re.compile(r"[A-Za-z]{3}|\d+ [a-z]+|\D{0,5}\d[\d.,'\s]*\D{0,5}")
_RULE = re.compile(r"[-=_+|:*\s]*")
# A row that starts with none of these needs no closer look.
_LABEL_STARTS = frozenset("tgsroepdc#-=_+*:'\ufeff\xa0\t ") | {""}


@dataclass
class Table:
    layout: Layout
    header: list[str]
    header_position: int
    detected: dict[str, str]
    # Filled as `rows` is read.
    skipped: Counter[str] = field(default_factory=Counter)

    def rows(self) -> Iterator[Record]:
        """The data rows, each as wide as the header unless it is `Malformed`."""
        self.skipped.clear()
        width = len(self.header)
        starts = _LABEL_STARTS | {self.header[0][:1].lower()}
        # Rows that are notes if they end the table or a page of it, and otherwise bad data.
        undecided: list[Record] = []
        records = self.layout.records()
        for _, cells in islice(records, self.header_position):
            self.skipped["title" if any(map(clean, cells)) else "blank"] += 1
        next(records)
        for record in records:
            cells = record[1]
            if len(cells) != width or cells[0][:1].lower() in starts or not any(cells[1:]):
                kind = self._classify(cells)
                if kind == "note" and len(undecided) < _SAMPLE_ROWS:
                    undecided.append(record)
                    continue
                if kind == "header":
                    self.skipped["title"] += len(undecided)
                    undecided.clear()
                if kind not in ("data", "note"):
                    self.skipped[kind] += 1
                    continue
                record = self._fitted(record)
            if undecided:
                yield from map(self._fitted, undecided)
                undecided.clear()
            yield record
        self.skipped["footer"] += len(undecided)

    def _classify(self, cells: list[str]) -> str:
        filled = [text for cell in cells if (text := clean(cell))]
        if not filled or (_RULE.fullmatch(filled[0]) and _RULE.fullmatch("".join(filled))):
            return "blank"
        label, *rest = filled
        names = [name for name in self.header if name]
        if label.lower() == names[0].lower() and list(map(squash, filled)) == list(
            map(squash, names)
        ):
            return "header"
        if _TOTAL_LABEL.match(label) and all(
            text.lower() in NOTHING or _FIGURE.fullmatch(text) for text in rest
        ):
            return "footer"
        if len(names) > 1 and not isinstance(cells, Malformed):
            is_prose = not rest and " " in label and any(map(str.isalpha, label))
            is_labelled = len(filled) < len(names) and _NOTE_LABEL.match(label) and "@" not in label
            if is_prose or (is_labelled and len(rest) < 3) or label.startswith("# "):
                return "note"
        return "data"

    def _fitted(self, record: Record) -> Record:
        line, cells = record
        width = len(self.header)
        padding = [""] * (width - len(cells))
        if isinstance(cells, Malformed):
            return line, Malformed([*cells, *padding], cells.problem)
        if any(map(clean, cells[width:])):
            problem = f"The row has {len(cells)} cells, but the header has {width}."
            return line, Malformed(cells, problem)
        return line, cells[:width] + padding


def open_table(path: Path, score: HeaderScore = lambda cells: 0) -> Table:
    content = unpack(path)
    detected = {"packing": content.packing} if content.packing else {}
    if content.is_workbook:
        layouts = workbook_layouts(content)
    else:
        text = decode(content)
        detected["encoding"] = text.encoding
        if separator := declared_separator(text):
            layouts = delimited_layouts(text, (separator,))
        else:
            layouts = json_layouts(text) or [
                *delimited_layouts(text),
                *aligned_layouts(text),
                *rare_layouts(text),
            ]

    candidates = [found for layout in layouts if (found := _find_header(layout, score))]
    if not candidates:
        raise limits.unreadable("The file is empty. Export it again.")
    _, layout, position, header = max(candidates, key=lambda candidate: candidate[0])
    limits.check_columns(len(header))
    if header[0].lower().startswith(("<!doctype", "<html", "<?xml")):
        raise limits.unreadable("This is a web page or XML, not a table. Export CSV or xlsx.")
    if content.is_workbook and len(candidates) > 1:
        others = [other.detected["sheet"] for _, other, *_ in candidates if other is not layout]
        detected["unused_sheets"] = ", ".join(others)
    return Table(layout, header, position, {**layout.detected, **detected})


def _find_header(
    layout: Layout, score: HeaderScore
) -> tuple[tuple[int, bool], Layout, int, list[str]] | None:
    """The row with the most known headers, or else the first that is as wide as most rows."""
    with closing(layout.records()) as records:  # type: ignore[type-var]
        sample = [[clean(cell) for cell in cells] for _, cells in islice(records, _SAMPLE_ROWS)]
    filled = {at: count for at, cells in enumerate(sample) if (count := sum(map(bool, cells)))}
    if not filled:
        return None
    usual, frequency = Counter(len(sample[at]) for at in filled).most_common(1)[0]
    is_tabular = usual > 1 and frequency * 2 > len(filled)
    widest = max(filled.values())
    ranks = {at: (score(sample[at]), filled[at] * 2 > widest) for at in list(filled)[:50]}
    position = max(ranks, key=ranks.__getitem__)
    return (ranks[position][0], is_tabular), layout, position, sample[position]
