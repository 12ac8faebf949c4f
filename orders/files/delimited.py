"""CSV and its relatives."""

import csv
from collections.abc import Iterator
from functools import partial
from itertools import chain

from orders.files import limits
from orders.files.records import Layout, Malformed, Record
from orders.files.text import Text

SEPARATORS = (",", ";", "\t", "|")
_RARE_SEPARATORS = (":", "~", "^", "\x1f", " ")

csv.field_size_limit(limits.MAX_ROW_BYTES)


def declared_separator(text: Text) -> str | None:
    """Excel's `sep=;` first line."""
    with text.lines() as lines:
        first = lines.readline().rstrip("\n").lstrip('"')
    return first[4] if first[:4].lower() == "sep=" and len(first) > 4 else None


def delimited_layouts(text: Text, separators: tuple[str, ...] = SEPARATORS) -> list[Layout]:
    return [
        Layout(partial(_records, text, separator), {"format": "delimited", "separator": separator})
        for separator in separators
    ]


def rare_layouts(text: Text) -> list[Layout]:
    return delimited_layouts(text, _RARE_SEPARATORS)


def _records(text: Text, separator: str) -> Iterator[Record]:
    with text.lines() as stream:
        lines = enumerate(stream, 1)
        put_back: list[tuple[int, str]] = []

        def next_line() -> tuple[int, str] | None:
            return put_back.pop() if put_back else next(lines, None)

        while entry := next_line():
            number, line = entry
            if '"' not in line and separator != " ":
                yield number, line.rstrip("\n").split(separator)
                continue
            taken: list[tuple[int, str]] = []
            further = (taken.append(later) or later[1] for later in iter(next_line, None))  # type: ignore[func-returns-value]
            try:
                yield number, _split(chain([line], further), separator, strict=True)
            except csv.Error:
                # A stray quotation mark must not swallow the rows after it.
                put_back.extend(reversed(taken))
                yield number, _split_alone(line, separator)


def _split(lines: Iterator[str], separator: str, *, strict: bool) -> list[str]:
    return next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict))


def _split_alone(line: str, separator: str) -> list[str]:
    cells = _split(iter([line.rstrip("\n") + "\n"]), separator, strict=False)
    if cells[-1].endswith("\n"):
        return Malformed(
            line.rstrip("\n").split(separator), "A quotation mark opens here and never closes."
        )
    return cells
