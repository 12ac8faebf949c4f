"""Columns lined up with spaces, as terminals and old reports print them."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise

from orders.files.records import Layout, Malformed, Record
from orders.files.text import Text

# A cell may hold single spaces; two or more separate cells.
_CELL = re.compile(r"\S+(?: \S+)*")
_SAMPLE_LINES = 5000


def aligned_layouts(text: Text) -> list[Layout]:
    with text.lines() as stream:
        sample = [line.rstrip() for line in islice(stream, _SAMPLE_LINES)]
    counts = [len(_CELL.findall(line)) for line in sample[:50]]
    if max(counts, default=0) < 2:
        return []
    header = counts.index(max(counts))
    cuts = _cuts(sample[header], sample[header + 1 :])
    return [Layout(partial(_records, text, cuts), {"format": "aligned"})]


def _cuts(header: str, rows: list[str]) -> list[int]:
    """Between each two headers, the position that the fewest rows have text on."""
    rows = [row for row in rows if len(_CELL.findall(row)) > 1]
    return [
        min(
            range(right.start() - 1, left.end() - 1, -1),
            key=lambda at: sum(_splits_a_cell(row, at) for row in rows),
        )
        for left, right in pairwise(_CELL.finditer(header))
    ]


def _splits_a_cell(row: str, at: int) -> int:
    """2 inside a word, 1 on a single space between two words, else 0."""
    around = row[at - 1 : at + 2].ljust(3)
    return 2 if around[1] != " " else int(around[0] != " " and around[2] != " ")


def _records(text: Text, cuts: list[int]) -> Iterator[Record]:
    spans = list(pairwise([0, *cuts, None]))
    with text.lines() as stream:
        for number, line in enumerate(stream, 1):
            cells = _CELL.findall(line)
            if len(cells) == len(spans):
                yield number, cells
            elif not any(_splits_a_cell(line.rstrip(), at) == 2 for at in cuts):
                yield number, [line[start:end].strip() for start, end in spans]
            elif len(cells) == 1:
                yield number, cells  # A title or a footer.
            else:
                yield number, Malformed(cells, "The cells do not line up with the headers.")
