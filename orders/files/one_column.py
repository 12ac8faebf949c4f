"""Excel puts each line of a CSV in one cell when it expects another separator, and saves it so."""

import csv
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from orders.files.delimited import SEPARATORS
from orders.files.headers import Candidate, trimmed
from orders.files.records import Layout, Malformed, Record


def inner_layouts(outer: Candidate) -> list[Layout]:
    """The tables that could be held in the first column of this one."""
    first, *others = outer.header
    own = outer.layout.detected.get("separator", "")
    if any(others):
        return []
    # Any CSV is one column when it is split at a separator that it lacks.
    separators = SEPARATORS if others or not own else (own,)
    return [
        replace(
            outer.layout,
            records=partial(_records, outer.layout, separator, own or ","),
            detected={**outer.layout.detected, "separator": separator},
            has_native_numbers=False,
        )
        for separator in separators
        if separator in first
    ]


def _records(outer: Layout, separator: str, split_at: str) -> Iterator[Record]:
    for number, cells in outer.records():
        # Where a line held Excel's own separator, its rest went into the next cells.
        line = split_at.join(trimmed(cells))
        try:
            yield number, next(csv.reader([line], delimiter=separator, strict=True))
        except csv.Error:
            yield number, Malformed(line.split(separator), "Its quotation marks do not match.")
