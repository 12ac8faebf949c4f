"""What people decided about quarantined rows, and which rows of a later file are the same ones.

The quarantined rows themselves are the memory, so erasure reaches it and a revert ends it. Rows are
compared by the values of their fields, since a later file may order and spell its cells otherwise.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal

from orders.files.amounts import Amount
from orders.files.cells import BadCell, narrow, squash
from orders.files.records import Malformed
from orders.imports.models import QuarantinedRow
from orders.imports.queries import suspect_fields
from orders.imports.reading import vocabulary
from orders.imports.reading.rows import CONSENT_FIELDS, PERSONAL_FIELDS, RowReader
from orders.imports.reading.vocabulary import STATUS_FIELDS

Status = QuarantinedRow.Status

# The key of every row with more cells than its file has columns.
SLIPPED = ("slipped",)
_KEYS = {
    "orders": ("order_id",),
    "customers": ("customer_id", "email", "phone"),
    "products": ("sku",),
}
# These may change from one export to the next, while the row stays the same one.
_MOVES_ON = {"paid", "cancelled", "cancelled_at", "fully_refunded", "refunded", "updated_at"}
_MOVES_ON |= {"shipped_at", "delivered_at", "stock", "consent_at", *STATUS_FIELDS, *CONSENT_FIELDS}
_DECIMALS = re.compile(r"(-?\d+)[.,](\d*?)0*")


class Unreadable(str):
    """The text of a cell that its field cannot read."""


def key_of(kind: str, reader: RowReader, cells: list[str]) -> Hashable:
    """The same row has the same key in any file, so only rows with one key need comparing."""
    columns = reader.plan.columns
    if any(cells[reader.named_width :]) or len(cells) > len(reader.plan.header):
        return SLIPPED
    if kind == "orders" and "order_id" not in columns:
        return tuple(
            _value(reader, n, cells[columns[n]]) for n in ("placed_at", "total") if n in columns
        )
    for name in _KEYS[kind]:
        if key := reader.raw_id(cells, name):
            return key.lower() if name == "email" else key
    return ""


class Row:
    """A row of any file. Only those with the same `identity` can be the same row."""

    def __init__(self, kind: str, reader: RowReader, cells: list[str], store: int | None) -> None:
        self.kind, self.reader, self.cells = kind, reader, cells
        self.values = {n: _value(reader, n, cells[at]) for n, at in reader.plan.columns.items()}
        self.key_field = next((name for name in _KEYS[kind] if self.values.get(name)), None)
        key = key_of(kind, reader, cells)
        self.has_slipped = key is SLIPPED
        if self.has_slipped:
            # No cell can be trusted to stand under its header, so the row is known by all of them.
            known = vocabulary.statuses().keys() | reader.plan.statuses if kind == "orders" else ()
            self.statuses = [cell for cell in cells if squash(cell) in known]
            rest = (_loose(reader, cell) for cell in cells if cell not in self.statuses)
            self.identity: Hashable = store, *sorted(filter(None, rest))
        else:
            names = ("sku", "product") if self.key_field else ("sku", "product", "placed_at")
            unknown_store = None if store else self.values.get("store")
            item = next(filter(None, map(self.values.get, names)), None)
            self.identity = store, unknown_store, key, item, self.values.get("event")

    def differences(self, other: "Row") -> set[str]:
        shared = self.values.keys() & other.values.keys() - {"store"}
        return {name for name in shared if self.values[name] != other.values[name]}

    def says_no(self) -> bool:
        """Whether any cell that may belong under a column of consent refuses marketing."""
        reader = self.reader
        reach = 1 + max(0, len(self.cells) - reader.named_width)
        for name in CONSENT_FIELDS & reader.plan.columns.keys() - {"opted_in_at"}:
            for cell in self.cells[reader.plan.columns[name] :][:reach]:
                with suppress(BadCell):
                    said = reader.parsers[name](cell)
                    if said is False if name.endswith("consent") else said:
                        return True
        return False


class Decision(Row):
    """A quarantined row, with what has been done about it."""

    def __init__(self, kind: str, reader: RowReader, held: QuarantinedRow) -> None:
        super().__init__(kind, reader, held.cells, held.store_id)
        self.held, now = held, held.current_cells
        self.fixes = {
            name: now[at]
            for name, at in reader.plan.columns.items()
            if self.has_slipped or now[at] != held.cells[at]
        }
        suspects = suspect_fields(reader.plan, held.cells, held.reason)
        # The fields that caused the quarantine, unlike those that were corrected in passing.
        self.faulty = {
            name
            for name, value in self.values.items()
            if (value != "" and name in suspects)
            or isinstance(value, Unreadable)
            or (name in self.fixes and (value == "" or (isinstance(value, Decimal) and value < 0)))
        }

    def fits(self, row: Row) -> bool:
        """Whether a row with this one's identity is still the row that the decision was about."""
        if self.has_slipped:
            return True
        if isinstance(row.cells, Malformed) and not self.held.is_malformed:
            return False
        changed, in_question = self.differences(row), self.faulty | self.fixes.keys()
        if self.key_field in (None, *in_question):
            may_change = _MOVES_ON
        elif self.held.is_rival or not in_question:
            may_change = _MOVES_ON | PERSONAL_FIELDS
        else:
            may_change = self.values.keys() - ({"placed_at"} - in_question)
        if not changed <= may_change:
            return False
        if self.held.status == Status.OPEN:
            return True
        same = self.values.keys() & row.values.keys() - changed
        if self.held.status == Status.REPLAYED:
            mended = self.faulty & self.fixes.keys()
            return not mended.isdisjoint(same) if mended else in_question <= same
        if self.held.reason == "stale_update":
            return not changed
        return in_question <= same and (self.kind == "orders" or CONSENT_FIELDS.isdisjoint(changed))

    def corrected(self, row: Row, cells: list[str]) -> list[str]:
        """`cells`, with this decision's fix in each one that still holds the old value."""
        plan, fixes = row.reader.plan, self.fixes
        if self.has_slipped:
            moved_on = dict(zip(self.statuses, row.statuses, strict=False))
            fixes = {name: moved_on.get(cell, cell) for name, cell in fixes.items()}
            cells = [""] * len(cells)
        else:
            kept = self.differences(row)
            if self.kind == "customers" and row.says_no():
                kept |= (CONSENT_FIELDS | {"email"}) - self.faulty
            fixes, cells = {name: fixes[name] for name in fixes.keys() - kept}, list(cells)
        for name in fixes.keys() & plan.columns.keys():
            if plan.unit(name) == self.reader.plan.unit(name):
                cells[plan.columns[name]] = self._respelled(name, fixes[name], row.reader)
        return cells

    def _respelled(self, name: str, cell: str, reader: RowReader) -> str:
        """A correction was written with its own file's date order and decimal mark."""
        old, new = self.reader.plan, reader.plan
        if old.decimal_marks.get(name) != new.decimal_marks.get(name):
            return re.sub(r"[.,](?=\d)", lambda mark: "," if mark[0] == "." else ".", cell)
        if old.date_styles.get(name) != new.date_styles.get(name):
            with suppress(BadCell):
                if moment := self.reader.parsers[name](cell):
                    return str(moment.isoformat())
        return cell


def pair(decisions: Sequence[Decision], rows: dict[int, Row]) -> Iterator[tuple[int, Decision]]:
    """Gives each decision the line of at most one row, and each row at most one decision."""
    alike: defaultdict[Hashable, dict[int, Row]] = defaultdict(dict)
    for line, row in rows.items():
        alike[row.identity][line] = row
    free = {identity: dict(own) for identity, own in alike.items()}
    left = [decision for decision in decisions if decision.identity in free]
    # Unchanged rows are paired first, so that a row which only resembles one cannot take its fix.
    for is_exact in (True, False):
        trying, left = left, []
        for decision in trying:
            own = free[decision.identity]
            fitting = (line for line, row in own.items() if decision.fits(row))
            if is_exact:
                found = next((at for at in fitting if not decision.differences(own[at])), None)
            elif decision.held.is_rival and not _singles_out(decision, alike[decision.identity]):
                continue
            else:
                found = min(
                    fitting, key=lambda at: len(decision.differences(own[at])), default=None
                )
            if found is None:
                left.append(decision)
            else:
                del own[found]
                yield found, decision


def _singles_out(decision: Decision, rivals: dict[int, Row]) -> bool:
    """Once an order has moved on, a version of it is known only by how it differs from the rest."""
    return len(rivals) > 1 and sum(map(decision.fits, rivals.values())) == 1


def _value(reader: RowReader, name: str, cell: str) -> Hashable:
    if name in STATUS_FIELDS:
        return vocabulary.status_key(cell)  # What the word means may have been said since.
    try:
        value = reader.parsers[name](cell) if cell else None
    except BadCell as bad:
        value = bad
    if isinstance(value, BadCell):
        return Unreadable(_plain(cell))
    if isinstance(value, datetime | time):
        return value.replace(second=0, microsecond=0)  # Excel saves no seconds.
    return value.value if isinstance(value, Amount) else "" if value is None else value


def _plain(cell: str) -> str:
    text = " ".join(narrow(cell).casefold().split())
    number = _DECIMALS.fullmatch(text)
    return f"{number[1]}.{number[2]}".rstrip(".") if number else text


def _loose(reader: RowReader, cell: str) -> str:
    """A comparable spelling for a cell that may belong to any field."""
    days = (_value(reader, name, cell) for name in reader.plan.date_styles)
    return next((str(day) for day in days if isinstance(day, datetime)), _plain(cell))
