"""A batch of rows, held column by column, so that a rule runs once for each distinct value."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from orders.files.cells import BadCell

_FAULTY = object()


class _Refused(NamedTuple):
    fault: BadCell


class Memo(dict[Any, Any]):
    """What a rule gives for each value, worked out when that value is first looked up."""

    def __init__(self, rule: Callable[[Any], Any]) -> None:
        super().__init__({_FAULTY: None})
        self._rule, self.has_refused = rule, False

    def __missing__(self, value: Any) -> Any:
        try:
            result = self[value] = self._rule(value)
        except BadCell as bad:
            result = self[value] = _Refused(bad.with_traceback(None))
            self.has_refused = True
        return result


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
        rows: Iterable[Any]
        if len(columns) == 1:
            memo, rows = Memo(rule), columns[0]
        else:
            memo, rows = Memo(lambda row: rule(*row)), zip(*columns, strict=True)
        if self.faults:
            rows = [_FAULTY if at in self.faults else row for at, row in enumerate(rows)]
        return self.without_refusals(list(map(memo.__getitem__, rows)), memo)

    def without_refusals(self, results: list[Any], memo: Memo) -> list[Any]:
        """What the memo's rule refused becomes a blank, and its row gets the fault."""
        for at, result in enumerate(results if memo.has_refused else ()):
            if isinstance(result, _Refused):
                self.faults.setdefault(at, result.fault)
                results[at] = None
        return results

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
