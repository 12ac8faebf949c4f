"""Reads pairs that another tool has suggested, for the same review as our own."""

import math
import re
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

from django.db.models import QuerySet

from orders.files import limits
from orders.files.cells import BadCell, is_blank, narrow, quoted, read_id, squash
from orders.files.records import Malformed
from orders.files.table import Table, open_table
from orders.identity.finding import request_matching
from orders.identity.models import Candidate
from orders.identity.rules import Record
from orders.identity.storing import store_suggestions
from orders.sales.links import Pair
from orders.sales.models import Customer
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.refusals import Refusal
from tenants.database.bulk import any_of, batches, find_rows
from tenants.database.locks import Lock

_SIDES = {"left": "left|l|a|1|first", "right": "right|r|b|2|second"}
_THINGS = {"": "(?:customer|record|unique)?(?:id|ref)?|email", "_store": "store|sourcedataset"}
_HEADERS = {
    f"{side}{suffix}": re.compile(f"(?:{words})(?:{thing})|(?:{thing})(?:{words})")
    for side, words in _SIDES.items()
    for suffix, thing in _THINGS.items()
} | {
    "store": re.compile("store|shop"),
    "score": re.compile("(?:match)?(?:score|probability|confidence|similarity)"),
}
_ROWS_AT_ONCE = 4000
_FAULTS_LISTED = 100

Named = tuple[int, str]  # a store's id, and a ref in it


@dataclass
class Report:
    """`rows` is the sum of the next three."""

    rows: int = 0
    accepted: int = 0
    duplicates: int = 0
    refused: int = 0
    reasons: dict[str, int] = field(default_factory=dict)
    faults: list[dict[str, Any]] = field(default_factory=list)  # the first hundred

    def refuse(self, line: int, fault: BadCell) -> None:
        self.refused += 1
        self.reasons[fault.code] = self.reasons.get(fault.code, 0) + 1
        if len(self.faults) < _FAULTS_LISTED:
            self.faults.append({"line": line, "code": fault.code, "detail": fault.detail})


def import_pairs(
    *, actor: Actor, file: IO[bytes], store: Store | None = None, encoding: str | None = None
) -> Report:
    """A pair that is known, even as rejected, is a duplicate. The file itself is not kept."""
    actor.require(Role.OPERATOR)
    report = Report()
    with tempfile.NamedTemporaryFile() as copy:
        shutil.copyfileobj(file, copy)
        copy.flush()
        limits.check_file_size(copy.tell())
        table = open_table(Path(copy.name), lambda cells: len(_columns(cells)), encoding=encoding)
        scores = _read(table, store, report)
    for pairs in batches(scores, _ROWS_AT_ONCE):
        report.accepted += _store(actor, {pair: scores[pair] for pair in pairs})
    report.duplicates = report.rows - report.accepted - report.refused
    if report.accepted:
        # The new pairs were weighed only against each other, so all customers are matched again.
        request_matching(actor=actor)
    return report


def _read(table: Table, store: Store | None, report: Report) -> dict[Pair, float | None]:
    reader = _RowReader(table.header, store)
    scores: dict[Pair, float | None] = {}
    for rows in batches(table.rows(), _ROWS_AT_ONCE):
        report.rows += len(rows)
        for line, outcome in reader.read(rows):
            if isinstance(outcome, BadCell):
                report.refuse(line, outcome)
            else:
                scores.setdefault(*outcome)
    return scores


def _store(actor: Actor, scores: dict[Pair, float | None]) -> int:
    from orders.identity.matching.matcher import suggest  # NumPy is slow to load

    ids = {pk for pair in scores for pk in pair}
    known = Candidate.objects.filter(any_of("left_id", ids)).values_list("left_id", "right_id")
    new = scores.keys() - set(known)
    records: QuerySet[Any, Any] = Customer.objects.filter(any_of("id", ids)).order_by("pk")
    judged = [s for s in suggest(records.values_list(*Record._fields), new) if s[:2] in new]
    with audited(Lock.SALES):
        count = store_suggestions(judged, source=Candidate.Source.FILE, imported_scores=scores)
        record(actor, "candidates.imported", None, new=count)
    return count


def _columns(header: Sequence[str]) -> dict[str, int]:
    """Where a file has both an id and an e-mail address for a side, the id is meant."""
    names = sorted(enumerate(map(squash, header)), key=lambda cell: "email" not in cell[1])
    return {
        name: at for at, cell in names for name, form in _HEADERS.items() if form.fullmatch(cell)
    }


class _RowReader:
    def __init__(self, header: Sequence[str], store: Store | None) -> None:
        self.columns = _columns(header)
        stores = list(Store.objects.all())
        self.stores = {known.code.casefold(): known.pk for known in stores}
        self.default = store or (stores[0] if len(stores) == 1 else None)
        for side in _SIDES:
            if side not in self.columns:
                raise Refusal(
                    "missing_column",
                    f"No column names the {side} customer. Head two columns `left` and `right`.",
                )
            if not (self.default or self.columns.keys() & {"store", f"{side}_store"}):
                raise Refusal(
                    "missing_column",
                    "Choose a store, or add the columns `left_store` and `right_store`.",
                )

    def read(
        self, rows: Sequence[tuple[int, list[str]]]
    ) -> Iterator[tuple[int, BadCell | tuple[Pair, float | None]]]:
        parsed: dict[int, tuple[Named, Named, float | None]] = {}
        faults = {}
        for at, (_, cells) in enumerate(rows):
            try:
                if isinstance(cells, Malformed):
                    raise BadCell("malformed_row", cells.problem)
                left, right = (self._named(cells, side) for side in _SIDES)
                parsed[at] = (left, right, _score(self._cell(cells, "score")))
            except BadCell as fault:
                faults[at] = fault
        found = _look_up({named for row in parsed.values() for named in row[:2]})
        for at, (line, _) in enumerate(rows):
            try:
                yield line, faults.get(at) or (_pair(found, *parsed[at][:2]), parsed[at][2])
            except BadCell as fault:
                yield line, fault

    def _cell(self, cells: list[str], name: str) -> str:
        return cells[self.columns[name]] if name in self.columns else ""

    def _named(self, cells: list[str], side: str) -> Named:
        code = read_id(self._cell(cells, f"{side}_store")) or read_id(self._cell(cells, "store"))
        default_id = self.default.pk if self.default else None
        store_id = self.stores.get(code.casefold()) if code else default_id
        if store_id is None:
            what = f"{quoted(code)} is not one of your stores" if code else "The store is blank"
            raise BadCell("unknown_store", f"{what}.")
        if not (ref := read_id(self._cell(cells, side))):
            raise BadCell("missing_customer", f"The {side} customer is blank.")
        return store_id, ref


def _score(cell: str) -> float | None:
    if is_blank(cell):
        return None
    text = narrow(cell).replace(",", ".")
    try:
        score = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise BadCell("invalid_score", f"{quoted(cell)} is not a number.")
    return score


def _look_up(wanted: set[Named]) -> dict[Named, list[int]]:
    """By the shop's id, else by e-mail address, else by phone number."""
    found: defaultdict[Named, list[int]] = defaultdict(list)
    spellings = {"external_id": str, "email": str.lower, "phone": _as_stored_phone}
    for store_id in {store_id for store_id, _ in wanted}:
        for key, spell in spellings.items():
            refs = defaultdict(list)
            for named in wanted - found.keys():
                if named[0] == store_id and (spelt := spell(named[1])):  # type: ignore[operator]
                    refs[spelt].append(named)
            for value, pk in find_rows(Customer, (key, "id"), key, refs, store_id=store_id):
                for named in refs[value]:
                    found[named].append(pk)
    return found


def _as_stored_phone(ref: str) -> str:
    return re.sub(r"[\s().-]", "", ref)


def _pair(found: dict[Named, list[int]], *sides: Named) -> Pair:
    for named in sides:
        if not (ids := found.get(named)):
            raise BadCell("unknown_customer", f"The store has no customer {quoted(named[1])}.")
        if len(ids) > 1:
            raise BadCell(
                "ambiguous_customer", f"{len(ids)} records have {quoted(named[1])}. Use their ids."
            )
    left, right = sorted(found[named][0] for named in sides)
    if left == right:
        raise BadCell("same_customer", "Both sides name the same record.")
    return left, right
