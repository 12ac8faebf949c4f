"""CSV and its relatives."""

import csv
import re
from collections.abc import Iterator
from functools import partial

from orders.files import limits
from orders.files.records import Layout, Malformed, Record
from orders.files.text import Text

SEPARATORS = (",", ";", "\t", "|")
_RARE_SEPARATORS = (":", "~", "^", "\x1f")
_DECLARATION = re.compile(r'"?sep=(\\t|[^\w"\r\n])', re.IGNORECASE)

_Line = tuple[int, str]

csv.field_size_limit(limits.MAX_ROW_BYTES)


def declared_separator(text: Text) -> str | None:
    """Excel's `sep=;` first line."""
    match = _DECLARATION.match(text.start)
    return match[1].replace("\\t", "\t") if match else None


def delimited_layouts(text: Text, separators: tuple[str, ...] = SEPARATORS) -> list[Layout]:
    return [
        Layout(
            partial(_records, text, separator),
            {"format": "delimited", "separator": separator},
            ends_mid_line=text.ends_mid_line,
        )
        for separator in separators
    ]


def rare_layouts(text: Text) -> list[Layout]:
    """A space separates cells only where no runs of spaces line them up."""
    lines = [line.strip() for line in text.start.splitlines() if line.strip()]
    is_padded = sum("  " in line for line in lines) * 2 >= len(lines)
    return delimited_layouts(text, _RARE_SEPARATORS if is_padded else (*_RARE_SEPARATORS, " "))


def _records(text: Text, separator: str) -> Iterator[Record]:
    with text.lines() as stream:
        lines = enumerate(stream, 1)
        quotes = _QuotedRows(lines, separator)
        cells: list[str] = []
        for number, line in lines:
            if '"' not in line and separator != " ":
                cells = line.rstrip("\n").split(separator)
            else:
                cells = quotes.read(number, line, len(cells))
                while quotes.put_back:
                    yield number, cells
                    number, line = quotes.put_back.pop()
                    cells = quotes.read(number, line, len(cells))
            yield number, cells


class _QuotedRows:
    """Reads rows with quotation marks, so that a stray one never swallows the rows after it."""

    def __init__(self, lines: Iterator[_Line], separator: str) -> None:
        self.put_back: list[_Line] = []
        self._lines, self._separator = lines, separator
        self._taken: list[_Line] = []
        self._room = 0
        # A quote left open before this line would run into the fault that was found on it.
        # Not trying again keeps the time linear in a file full of stray quotes.
        self._fault_line = 0
        self._first: str | None = None
        self._reader = csv.reader(self, delimiter=separator, skipinitialspace=True, strict=True)

    def read(self, number: int, line: str, usual_width: int) -> list[str]:
        """The row that starts on this line. Lines that it took in vain are left in `put_back`."""
        self._first, self._taken = line, []
        self._room = limits.MAX_ROW_BYTES if number >= self._fault_line else 0
        try:
            cells = next(self._reader)
            if not self._taken or not self._are_whole_rows(line, usual_width):
                return cells
        except csv.Error:
            pass
        if self._taken:
            self._fault_line = self._taken[-1][0]
            self.put_back.extend(reversed(self._taken))
        return self._alone(line.rstrip("\n"))

    def __iter__(self) -> Iterator[str]:
        return self

    def __next__(self) -> str:
        """Feeds the csv module, which asks for a further line only while a quote is open."""
        if (line := self._first) is not None:
            self._first = None
            return line
        if self._room <= 0:
            raise StopIteration
        taken = self.put_back.pop() if self.put_back else next(self._lines)
        self._taken.append(taken)
        self._room -= len(taken[1])
        return taken[1]

    def _are_whole_rows(self, first: str, width: int) -> bool:
        """Two stray quotes make one valid cell of the rows between them."""
        lines = [first, *(line for _, line in self._taken if line.strip())]
        # In a narrow table, both halves of an address may by chance have a row's commas.
        is_telling = width > 3 or (width > 1 and len(lines) > 2)
        return is_telling and all(line.count(self._separator) == width - 1 for line in lines)

    def _alone(self, line: str) -> list[str]:
        cells = next(csv.reader([line + "\n"], delimiter=self._separator, skipinitialspace=True))
        if cells and cells[-1].endswith("\n"):
            problem = "A quotation mark opens here and never closes."
            return Malformed(line.split(self._separator), problem)
        return cells
