"""Columns lined up with spaces, as terminals and old reports print them."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from orders.files.records import HeaderScore, Layout, Malformed, Record
from orders.files.text import Text

# A cell may hold single spaces; two or more separate cells.
_CELL = re.compile(r"[^ ]+(?: [^ ]+)*")
_SAMPLE_CHARACTERS = 300_000
_MAX_LINE = 10_000
_HEADER_LINES = 50

_Span = tuple[int, int]


@dataclass(frozen=True)
class _Columns:
    cuts: list[int]
    # Some columns are only one space apart, as pandas prints them.
    is_tight: bool
    # False when cells are merely two spaces apart, and stand under no header in particular.
    is_lined_up: bool


def aligned_layouts(text: Text, score: HeaderScore) -> list[Layout]:
    """One for each line that could be the header."""
    sample = _sample(text)
    cells = [_CELL.findall(line) for line in sample[:_HEADER_LINES]]
    if not cells:
        return []
    measures = (
        lambda at: score(cells[at]),
        lambda at: len(cells[at]),
        lambda at: score(sample[at].split()),
    )
    headers = dict.fromkeys(max(range(len(cells)), key=measure) for measure in measures)
    found = [_columns(sample[at], sample[at + 1 :], score) for at in headers]
    return [
        Layout(partial(_records, text, columns), {"format": "aligned"})
        for columns in found
        if columns.cuts and (columns.is_lined_up or not columns.is_tight)
    ]


def _printed(line: str) -> str:
    return line.lstrip("\f").expandtabs().rstrip()


def _sample(text: Text) -> list[str]:
    sample, room = [], _SAMPLE_CHARACTERS
    with text.lines() as lines:
        for line in lines:
            if len(line) <= _MAX_LINE and any(map(str.isalnum, line)):
                sample.append(_printed(line))
            if (room := room - len(line)) < 0:
                break
    return sample


def _columns(header: str, lines: list[str], score: HeaderScore) -> _Columns:
    names = [name.span() for name in _CELL.finditer(header)]
    words = len(header.split())
    rows = [row for row in lines if "  " in row.strip() or len(row.split()) >= words]
    inked = Counter(at for row in rows for at, character in enumerate(row) if character != " ")
    covered = Counter(at for row in rows for c in _CELL.finditer(row) for at in range(*c.span()))

    is_roomy = len(names) > 1 and all(
        sum(not inked[at] for at in range(end, start)) > 1
        for (_, end), (start, _) in pairwise(names)
    )
    spans = []
    for start, end in names:
        name = header[start:end]
        is_one = score([name]) or (is_roomy and score(name.split()) < 2)
        spans += [(start, end)] if is_one else _split_name(header, start, end, inked, len(rows))
    is_tight = len(spans) > len(names)
    if _has_row_labels(spans[0][0], rows):
        spans.insert(0, (0, 0))
    # Between each two headers, the position that the fewest rows have text on.
    cuts = [
        min(range(start - 1, end - 1, -1), key=lambda at: inked[at] + covered[at])
        for (_, end), (start, _) in pairwise(spans)
    ]
    fitting = sum(not _cuts_a_word(row, cuts) for row in rows)
    is_lined_up = fitting * 4 >= len(rows) * 3
    full = [row for row in rows if len(_CELL.findall(row)) == len(names) > 1]
    # Rows that have a cell for each name may fall between the cuts by chance.
    if len(full) * 2 > len(rows):
        uncut = [_sliced(row, cuts) for row in full if not _cuts_a_word(row, cuts)]
        # A name is not split if that finds no two known ones, and its cells do not stand under it.
        gained = score(_sliced(header, cuts)) - score(_CELL.findall(header))
        is_torn = is_tight and len(full) == len(rows) and gained < 2
        is_torn &= any(
            cell.start() != start and cell.end() != end
            for row in full
            for cell, (start, end) in zip(_CELL.finditer(row), names, strict=True)
        )
        if not is_lined_up or is_torn or any("  " in cell for cells in uncut for cell in cells):
            return _Columns([start - 1 for start, _ in names[1:]], False, is_lined_up=False)
    return _Columns(cuts, is_tight, is_lined_up)


def _split_name(header: str, start: int, end: int, inked: Counter[int], rows: int) -> list[_Span]:
    """A single space parts two headers when it runs down the table, with text on both sides."""
    edges = [start - 1, *(at for at in range(start, end) if header[at] == " "), end]
    has_text = [
        max(inked[at] for at in range(left + 1, right)) * 5 > rows
        for left, right in pairwise(edges)
    ]
    spans = []
    left_has_text = False
    for index, at in enumerate(edges[1:-1]):
        left_has_text = left_has_text or has_text[index]
        if inked[at] * 5 <= rows and left_has_text and any(has_text[index + 1 :]):
            spans.append((start, at))
            start, left_has_text = at + 1, False
    return [*spans, (start, end)]


def _has_row_labels(first_header: int, rows: list[str]) -> bool:
    """pandas and R number the rows, in a column without a header."""
    labelled = sum("  " in row[:first_header].lstrip() for row in rows)
    return labelled * 2 > len(rows)


def _cuts_a_word(line: str, cuts: list[int]) -> bool:
    return any(line[at : at + 1].strip() for at in cuts)


def _sliced(line: str, cuts: list[int]) -> list[str]:
    return [line[start:end].strip() for start, end in pairwise([0, *cuts, None])]


def _records(text: Text, columns: _Columns) -> Iterator[Record]:
    with text.lines() as lines:
        for number, line in enumerate(map(_printed, lines), 1):
            cells = _CELL.findall(line)
            sliced = _sliced(line, columns.cuts)
            is_prose = len(cells) == 1 and cells[0] not in sliced and not columns.is_tight
            if columns.is_lined_up and not is_prose and not _cuts_a_word(line, columns.cuts):
                yield number, sliced
            elif len(cells) == len(sliced) or len(cells) <= 1:
                yield number, cells
            else:
                yield number, Malformed(cells, "The cells do not line up with the headers.")
