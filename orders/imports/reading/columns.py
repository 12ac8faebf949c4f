"""A batch of rows, held column by column, so that a rule runs once for each distinct value."""

from collections.abc import Callable, Sequence
from typing import Any

from orders.files.cells import BadCell

_FAULTY = object()


class Columns(dict[str, Sequence[Any]]):
    """A column for each field. A blank is None, and so is all of a field that has no column.

    `faults` has the first thing that was wrong with a row, by the row's position. No later rule
    sees such a row.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.faults: dict[int, BadCell] = {}

    def __missing__(self, name: str) -> Sequence[Any]:
        return [None] * self.size

    def apply(self, rule: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
        """Gives `rule` each row's values in `columns`. Where it raises BadCell, that is a fault."""
        is_single = len(columns) == 1
        rows: list[Any] = list(columns[0] if is_single else zip(*columns, strict=True))
        for at in self.faults:
            rows[at] = _FAULTY
        results, refused = dict.fromkeys(rows), {}
        for row in results:
            if row is not _FAULTY:
                try:
                    results[row] = rule(row) if is_single else rule(*row)
                except BadCell as bad:
                    refused[row] = bad.with_traceback(None)
        if refused:
            self.faults |= {at: refused[row] for at, row in enumerate(rows) if row in refused}
        return list(map(results.__getitem__, rows))

    def require(self, name: str, fault: BadCell) -> None:
        for at, value in enumerate(self[name]):
            if value is None:
                self.faults.setdefault(at, fault)

    def take(self, positions: list[int]) -> "Columns":
        """These rows, which must have no faults."""
        taken = Columns(len(positions))
        if positions == list(range(self.size)):
            taken.update(self)
        else:
            taken.update({name: [column[at] for at in positions] for name, column in self.items()})
        return taken

    def row(self, at: int) -> dict[str, Any]:
        """One row's values, without its blanks. Raises its fault."""
        if at in self.faults:
            raise self.faults[at]
        return {name: column[at] for name, column in self.items() if column[at] is not None}
