"""Finds a layout's header among the titles and notes above it, and judges how well it fits."""

import re
from contextlib import closing
from dataclasses import dataclass

from orders.files import limits
from orders.files.cells import clean
from orders.files.records import HeaderScore, Layout, Malformed
from tenants.base.money import DIGITS

_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 100_000
_HEADER_ROWS = 100
_VALUE = re.compile(r"\W{0,3}\d|\S+@")
_UNITS = frozenset("- % $ € £ ¥ pcs pc pieces units ea kg g cm mm m".split())


@dataclass(frozen=True)
class Candidate:
    layout: Layout
    position: int
    header: list[str]
    # The filled rows below it, cleaned.
    sample: list[list[str]]
    known: int
    # A row of units, such as EUR, stands under the names.
    has_units: bool

    @property
    def is_tabular(self) -> bool:
        """Whether most rows fit the header. Some programs leave off a row's last blank cells."""
        names = trimmed(self.header)
        fitting = sum(
            not isinstance(row, Malformed)
            and (
                len(row) == len(self.header)
                or (all(names) and len(row) > 1 and len(trimmed(row)) <= len(names))
            )
            for row in self.sample
        )
        return len(names) > 1 and fitting * 2 >= len(self.sample)

    @property
    def full_rows(self) -> int:
        return sum(len(row) == len(self.header) and sum(map(bool, row)) > 1 for row in self.sample)

    @property
    def fit(self) -> tuple[int, bool, bool]:
        return self.known, self.is_tabular, _is_all_names(self.header)


def find_header(layout: Layout, score: HeaderScore) -> Candidate | None:
    """The row with the most known headers, or else the fullest that holds no values."""
    rows = _sample(layout)
    if not rows:
        return None
    widest = max(sum(map(bool, cells)) for cells in rows.values())

    def rank(at: int) -> tuple[int, int, bool]:
        cells = rows[at]
        filled, known = sum(map(bool, cells)), score(cells[: limits.MAX_COLUMNS])
        is_wide, is_all_names = filled * 2 > widest, _is_all_names(cells)
        # “Total” in a footer and “Date” in a title are known words too.
        if not is_all_names or (known == 1 and filled * 4 <= widest * 3):
            known //= 2
        return known, filled if is_wide and is_all_names else 0, is_wide

    position = 0 if layout.is_keyed else max(list(rows)[:_HEADER_ROWS], key=rank)
    header = rows.get(position, [""])
    below = [cells for at, cells in rows.items() if at > position]
    if len(header) > limits.MAX_COLUMNS:
        header = trimmed(header)  # Excel writes every column that has ever had a format.
    known = score(header[: limits.MAX_COLUMNS])
    has_units = position + 1 in rows and len(below) > 1 and _are_units(below[0], below[1:])
    if has_units:
        header = _with_currencies(header, below.pop(0))
    return Candidate(layout, position, list(header), below, known, has_units)


def _sample(layout: Layout) -> dict[int, list[str]]:
    """The first filled rows, by their position."""
    rows: dict[int, list[str]] = {}
    room = _SAMPLE_CELLS
    with closing(layout.records()) as records:  # type: ignore[type-var]
        for at, (_, cells) in enumerate(records):
            cleaned = [clean(cell) for cell in cells]
            if any(cleaned):
                is_malformed = isinstance(cells, Malformed)
                rows[at] = Malformed(cleaned, "") if is_malformed else cleaned
            room -= 1 + len(cells) + sum(map(len, cells)) // 100
            if len(rows) == _SAMPLE_ROWS or room < 0:
                break
    return rows


def trimmed(cells: list[str]) -> list[str]:
    return cells[: max((at + 1 for at, cell in enumerate(cells) if cell), default=0)]


def _is_all_names(cells: list[str]) -> bool:
    return any(map(str.isalpha, "".join(cells))) and not any(map(_VALUE.match, cells))


def _are_units(cells: list[str], below: list[list[str]]) -> bool:
    """Only above figures, since a product may well be called CUP or PEN."""
    units = {at: cell.strip("()[]") for at, cell in enumerate(cells) if cell}
    return all(
        (unit in DIGITS or unit.lower() in _UNITS)
        and all(_VALUE.match(row[at]) for row in below[:5] if at < len(row) and row[at])
        for at, unit in units.items()
    )


def _with_currencies(header: list[str], units: list[str]) -> list[str]:
    named = list(header)
    for at, cell in enumerate(units[: len(header)]):
        if (unit := cell.strip("()[]")) in DIGITS or unit in ("€", "£"):
            named[at] = f"{header[at]} ({unit})"
    return named
