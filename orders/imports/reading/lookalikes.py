"""Where a field falls back on its default, says so if an unused column seems to hold it."""

import re
from collections.abc import Callable, Sequence

from orders.files.cells import clean, is_blank, squash
from orders.imports.reading import vocabulary
from orders.imports.reading.mapping import ColumnMap
from tenants.base.money import DIGITS

_LOOKS: dict[str, tuple[Callable[[str], object], str]] = {
    "status": (lambda cell: squash(cell) in vocabulary.statuses(), "every order counts as paid"),
    "currency": (lambda cell: cell.upper() in DIGITS, "amounts are in the store's currency"),
    "email": (re.compile(r"\S+@\S+\.\S+").fullmatch, "no addresses are stored"),
}


def lookalike_notes(mapped: ColumnMap, sample: Sequence[Sequence[str]]) -> list[str]:
    used, notes = set(mapped.columns.values()), []
    unused = {
        name: [clean(row[at]) for row in sample if at < len(row) and not is_blank(row[at])]
        for at, name in enumerate(mapped.header)
        if at not in used
    }
    for field, (fits, default) in _LOOKS.items():
        alike = (
            n for n, cells in unused.items() if sum(map(bool, map(fits, cells))) * 2 > len(cells)
        )
        if field not in mapped.columns and (name := next(alike, None)):
            notes.append(
                f"“{name}” was not read, so {default}. If it holds the {field}, name it "
                f'with --map "{field}={name}".'
            )
    if "unit_price" in mapped.columns and not mapped.columns.keys() & {"quantity", "total"}:
        notes.append("No column holds a quantity, so each line is one piece.")
    return notes
