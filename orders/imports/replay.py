"""Loads quarantined rows again, as corrected, and by the conventions of their file."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from django.db.models import Q, QuerySet

from orders.files.cells import BadCell, clean, quoted
from orders.files.records import Malformed, Record
from orders.imports import pipeline
from orders.imports.loading.base import Loader, Tally
from orders.imports.loading.orders import OrderLoader
from orders.imports.models import Import, Kind, QuarantinedRow
from orders.imports.reading.conventions import Reading
from orders.sales.models import Order
from tenants.database.bulk import any_of, update_rows

Status = QuarantinedRow.Status


def loader_of(source: Import) -> Loader:
    loader = pipeline.loader_for(source, Reading.from_json(source.reading or {}))
    if isinstance(loader, OrderLoader):
        loader.is_replaying = True
    return loader


def replay_batch(source: Import, rows: Sequence[QuarantinedRow]) -> int:
    """Takes whole groups, under the sales lock. Says how many rows are still bad."""
    loader, refused = loader_of(source), Tally()
    held = _nothing_to_try(source, loader, rows)
    tried = [row for row in rows if row.group not in held]
    strays = _stray_lines(source, loader, tried)
    groups: defaultdict[str, list[Record]] = defaultdict(list)
    for row in sorted(tried, key=lambda row: row.line_number):
        record = (row.line_number, _cells(row, loader))
        if bad := strays.get(row.line_number):
            loader.reject(refused, [record], bad)
        else:
            groups[loader.key_of(record[1]) or f" {row.line_number}"].append(record)

    tally = loader.load(loader.read(list(groups.items())), write=True)
    tally.rejected += refused.rejected
    still_bad = {rejected.line_number: rejected for rejected in tally.rejected}
    outcomes = []
    for row in rows:
        rejected = still_bad.get(row.line_number)
        status = Status.OPEN if rejected or row.group in held else Status.REPLAYED
        why = rejected or row
        outcomes.append((row.pk, status.value, why.reason, why.detail, why.group))
    update_rows(QuarantinedRow, ["status", "reason", "detail", "group"], outcomes)
    source.count(tally, no_longer_quarantined=Counter(row.reason for row in tried))
    source.save()
    return len(still_bad) + len(rows) - len(tried)


def regroup(source: Import, corrected: Sequence[QuarantinedRow]) -> None:
    """A line whose order id was corrected now stands or falls with the order that it names."""
    loader = loader_of(source)
    moved = [row for row in corrected if _has_new_id(row, loader)]
    if not moved or not _joins_lines(loader):
        return
    still_open = QuarantinedRow.objects.filter(source=source, status=Status.OPEN)
    affected = set(still_open.filter(any_of("group", {row.group for row in moved})))
    for number in {_order_id(row.current_cells, loader) for row in moved} - {""}:
        affected.update(_lines_of(number, still_open, loader))
    first_lines: dict[str | int, int] = {}
    groups = []
    for row in sorted(affected, key=lambda row: row.line_number):
        order = _order_id(row.current_cells, loader) or row.line_number
        groups.append((row.pk, first_lines.setdefault(order, row.line_number)))
    update_rows(QuarantinedRow, ["group"], groups)


def _cells(row: QuarantinedRow, loader: Loader) -> list[str]:
    cells = row.current_cells
    if any(map(clean, cells[len(loader.reading.header) :])):
        return Malformed(cells, "Move each value under its header, and empty the extra cells.")
    return cells


def _nothing_to_try(source: Import, loader: Loader, rows: Sequence[QuarantinedRow]) -> set[int]:
    """The groups that nobody has corrected, and whose fault does not show in their cells alone."""
    corrected = {row.group for row in rows if row.corrected}
    untouched = [row for row in rows if row.group not in corrected]
    conflicts = [row for row in untouched if row.reason == "conflicting_duplicate"]
    if source.kind == Kind.ORDERS and "order_id" in loader.reading.columns:
        # Away from the row that it contradicts, it would pass for an update. With the order
        # reverted, there is nothing left to contradict.
        conflicts = _of_stored_orders(conflicts, loader)
    return {row.group for row in (*conflicts, *(r for r in untouched if r.is_malformed))}


def _stray_lines(
    source: Import, loader: Loader, rows: Sequence[QuarantinedRow]
) -> dict[int, BadCell]:
    """Lines that were moved to an order whose own lines are not here, and would replace them."""
    if not _joins_lines(loader):
        return {}
    whole = {_order_of(row.current_cells, loader) for row in rows if not _has_moved(row, loader)}
    alone = [
        row
        for row in rows
        if _has_moved(row, loader) and _order_of(row.current_cells, loader) not in whole
    ]
    stored = set(_of_stored_orders(alone, loader))
    dismissed = QuarantinedRow.objects.filter(source=source, status=Status.DISMISSED)
    numbers = {row: _order_id(row.current_cells, loader) for row in alone}
    new_ids = {number for row, number in numbers.items() if number and _has_new_id(row, loader)}
    given_up = {n for n in new_ids if _lines_of(n, dismissed, loader)}
    return {
        row.line_number: BadCell(
            "incomplete_order",
            f"The other lines of order {quoted(number)} have been "
            f"{'imported' if row in stored else 'dismissed'}, and this line is not the whole "
            "order. Import a file with all of its lines, and dismiss this row.",
        )
        for row, number in numbers.items()
        if row in stored or number in given_up
    }


def _of_stored_orders(rows: Sequence[QuarantinedRow], loader: Loader) -> list[QuarantinedRow]:
    orders = {row: _order_of(row.current_cells, loader) for row in rows}
    found = Order.objects.filter(
        any_of("number", {number for _, number in orders.values()}),
        store__in=loader.reader.stores.all,
    )
    stored = set(found.values_list("store_id", "number"))
    return [row for row, order in orders.items() if order in stored]


def _lines_of(number: str, rows: QuerySet[QuarantinedRow], loader: Loader) -> list[QuarantinedRow]:
    at = loader.reading.columns["order_id"]
    mentions = Q((f"cells__{at}__icontains", number)) | Q((f"corrected__{at}__icontains", number))
    return [row for row in rows.filter(mentions) if _order_id(row.current_cells, loader) == number]


def _joins_lines(loader: Loader) -> bool:
    return loader.reading.has_lines and "order_id" in loader.reading.columns


def _has_moved(row: QuarantinedRow, loader: Loader) -> bool:
    """Naming a store that was unknown moves nothing: all the order's rows were held for it."""
    was, now = loader.reader.store_of(row.cells), loader.reader.store_of(row.current_cells)
    return _has_new_id(row, loader) or was not in (None, now)


def _has_new_id(row: QuarantinedRow, loader: Loader) -> bool:
    return _order_id(row.current_cells, loader) != _order_id(row.cells, loader)


def _order_of(cells: list[str], loader: Loader) -> tuple[int | None, str]:
    store = loader.reader.store_of(cells)
    return store.pk if store else None, _order_id(cells, loader)


def _order_id(cells: list[str], loader: Loader) -> str:
    return loader.reader.raw_id(cells, "order_id")
