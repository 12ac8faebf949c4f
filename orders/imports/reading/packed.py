"""A row and its key as one string, which sorts, stores and splits far faster than a list does.

The string is the key, the line number, a note and the cells, with NUL between them, so sorting
gives the order of keys and then of lines. A row that does not fit is kept whole in its note.
"""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress, pairwise, repeat
from operator import itemgetter, ne
from typing import Any

from orders.files.records import Malformed, Record

_BEFORE_CELLS = 3
_line_number = "%012d".__mod__


def pack(keys: Sequence[str], records: Sequence[Record], width: int) -> list[str]:
    if "\0" in "".join(keys):
        raise ValueError("A key holds a NUL, which the readers of files take out.")
    rows = list(map(itemgetter(1), records))
    joined, notes = list(map("\0".join, rows)), [""] * len(rows)
    all_fit = set(map(type, rows)) == {list} and set(map(len, rows)) == {width}
    if not all_fit or "".join(joined).count("\0") != len(rows) * (width - 1):
        for at, cells in enumerate(rows):
            problem = cells.problem if isinstance(cells, Malformed) else None
            if problem is not None or not len(cells) == width == joined[at].count("\0") + 1:
                joined[at], notes[at] = "\0" * (width - 1), json.dumps([cells, problem])
    lines = map(_line_number, map(itemgetter(0), records))
    return list(map("\0".join, zip(keys, lines, notes, joined, strict=True)))


def packed_key(row: str) -> str:
    return row[: row.index("\0")]


class PackedGroups(Sequence[list[Record]]):
    """Whole groups of rows. Read them as columns, or one at a time, which is slower."""

    def __init__(self, rows: list[str]) -> None:
        self.rows = rows
        self._fields = "\0".join(rows).split("\0") if rows else []
        self._stride = rows[0].count("\0") + 1 if rows else 1
        keys = self._fields[:: self._stride]
        is_first = [True, *map(ne, keys[1:], keys)]
        self.keys = list(compress(keys, is_first))
        self._starts = [*compress(range(len(rows)), is_first), len(rows)]

    @classmethod
    def of(cls, groups: Sequence[list[Record]], width: int) -> "PackedGroups":
        """Their keys are only their positions."""
        keys = [key for at, group in enumerate(groups) for key in repeat(str(at), len(group))]
        return cls(pack(keys, [record for group in groups for record in group], width))

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, at: Any) -> Any:
        at = range(len(self))[at]
        return list(map(self._record, range(self._starts[at], self._starts[at + 1])))

    def __iter__(self) -> Iterator[list[Record]]:
        for span in self.spans():
            yield list(map(self._record, span))

    def spans(self) -> Iterator[range]:
        """Where each group is among the rows."""
        return (range(start, stop) for start, stop in pairwise(self._starts))

    @property
    def are_single_rows(self) -> bool:
        return len(self.keys) == len(self.rows)

    def column(self, at: int) -> list[str]:
        """One cell of every row. It is blank in a row that did not fit."""
        return self._fields[_BEFORE_CELLS + at :: self._stride]

    def first_cells(self, at: int) -> list[str]:
        """As `column`, of each group's first row."""
        cells = self.column(at)
        return cells if self.are_single_rows else [cells[row] for row in self._starts[:-1]]

    @cached_property
    def irregular(self) -> set[int]:
        """The groups that `first_cells` does not show in full."""
        notes = self._fields[_BEFORE_CELLS - 1 :: self._stride]
        if self.are_single_rows:
            return set(compress(range(len(notes)), notes))
        return {at for at, span in enumerate(self.spans()) if len(span) > 1 or notes[span[0]]}

    def _record(self, row: int) -> Record:
        start, fields = row * self._stride, self._fields
        line = int(fields[start + 1])
        if note := fields[start + 2]:
            cells, problem = json.loads(note)
            return line, cells if problem is None else Malformed(cells, problem)
        return line, fields[start + _BEFORE_CELLS : start + self._stride]
