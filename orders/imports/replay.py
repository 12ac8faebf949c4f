"""Loads quarantined rows again, as corrected, and by the conventions of their file."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from django.db.models import Q, QuerySet

from orders.files.cells import BadCell, clean, quoted
from orders.files.records import Malformed
from orders.imports import opening, pipeline
from orders.imports.checking.base import Tally, rejected_rows
from orders.imports.checking.orders import OrderChecker
from orders.imports.models import Import, Kind, QuarantinedRow
from orders.imports.reading.rows import RowReader
from orders.sales.models import Order
from tenants.base.refusals import Refusal
from tenants.database.bulk import any_of, batches, update_rows
from tenants.database.locks import Lock, locked
from tenants.jobs.leases import Lease

Status = QuarantinedRow.Status


def replay_batch(source: Import, rows: Sequence[QuarantinedRow]) -> int:
    """Takes whole groups, under the sales lock. Says how many rows are still bad."""
    checker = pipeline.checker_for(source, source.plan)
    reader = checker.reader
    if isinstance(checker, OrderChecker):
        own = Order.objects.filter(import_id=source.pk)
        checker.stored_twins = lambda key: own.filter(number__startswith=f"{key}-").count()
    held = _nothing_to_try(source, reader, rows)
    tried = sorted((row for row in rows if row.group not in held), key=lambda row: row.line_number)
    strays = _stray_lines(source, reader, tried)
    records = [(row.line_number, _cells(row, reader)) for row in tried if row not in strays]
    batch = next(checker.check_again([records], len(records)), None)
    merger = pipeline.merger_for(source, checker)
    merger.is_chosen = all(row.chosen_at for row in rows)
    tally = merger.merge(batch) if batch else Tally()
    for row, bad in strays.items():
        tally.rejected += rejected_rows(reader, [(row.line_number, _cells(row, reader))], bad)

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


def pass_over_rivals(source: Import, lease: Lease) -> None:
    """Keeps the file's rows that lost to a chosen one, so that later files know them again.

    If the file is no longer stored, such a row is quarantined once more when it comes back.
    """
    held = QuarantinedRow.objects.filter(source=source)
    replayed = held.filter(replay_id=lease.target, status=Status.REPLAYED).exclude(chosen_at=None)
    if not (chosen := [row for row in replayed if row.is_rival]):
        return
    with suppress(Refusal):
        checker, records = pipeline.reopen(source)
        reader, name = checker.reader, "order_id" if source.kind == Kind.ORDERS else "sku"
        winners = {(row.store_id, reader.raw_id(row.current_cells, name)): row for row in chosen}
        for some in batches(records, pipeline.BATCH_ROWS):
            lease.keep_alive()
            for line, cells in some:
                store = reader.store_of(cells)
                winner = winners.get((store.pk if store else None, reader.raw_id(cells, name)))
                if winner and not _is_part_of_any_version(cells, reader):
                    _pass_over(winner, line, cells)


def _is_part_of_any_version(cells: list[str], reader: RowReader) -> bool:
    """A line or a refund may belong to the chosen version too."""
    return reader.plan.has_lines or bool(reader.parse([(0, cells)])["event"][0])


def _pass_over(winner: QuarantinedRow, line: int, cells: list[str]) -> None:
    detail = f"Line {winner.line_number} was chosen instead, with other content."
    lost = {"status": Status.PASSED_OVER, "reason": winner.reason, "detail": detail}
    with locked(Lock.SALES):
        row, _ = QuarantinedRow.objects.get_or_create(
            source_id=winner.source_id,
            line_number=line,
            defaults={**lost, "store_id": winner.store_id, "group": line, "cells": cells},
        )
        if row.status == Status.REPLAYED and row != winner:
            QuarantinedRow.objects.filter(pk=row.pk).update(**lost)


def regroup(source: Import, corrected: Sequence[QuarantinedRow]) -> None:
    """A line whose order id was corrected now stands or falls with the order that it names."""
    reader = opening.reader_for(source, source.plan)
    moved = [row for row in corrected if _has_new_id(row, reader)]
    if not moved or not _joins_lines(reader):
        return
    still_open = QuarantinedRow.objects.filter(source=source, status=Status.OPEN)
    affected = set(still_open.filter(any_of("group", {row.group for row in moved})))
    for number in {_order_id(row.current_cells, reader) for row in moved} - {""}:
        affected.update(_lines_of(number, still_open, reader))
    first_lines: dict[str | int, int] = {}
    groups = []
    for row in sorted(affected, key=lambda row: row.line_number):
        order = _order_id(row.current_cells, reader) or row.line_number
        groups.append((row.pk, first_lines.setdefault(order, row.line_number)))
    update_rows(QuarantinedRow, ["group"], groups)


def _cells(row: QuarantinedRow, reader: RowReader) -> list[str]:
    cells = row.current_cells
    if any(map(clean, cells[len(reader.plan.header) :])):
        return Malformed(cells, "Move each value under its header, and empty the extra cells.")
    return cells


def _nothing_to_try(source: Import, reader: RowReader, rows: Sequence[QuarantinedRow]) -> set[int]:
    """The groups that nobody has corrected, and whose fault does not show in their cells alone."""
    corrected = {row.group for row in rows if row.corrected or row.chosen_at}
    untouched = [row for row in rows if row.group not in corrected]
    conflicts = [row for row in untouched if row.reason == "conflicting_duplicate"]
    if source.kind == Kind.ORDERS and "order_id" in reader.plan.columns:
        # Away from the row that it contradicts, it would pass for an update. With the order
        # reverted, there is nothing left to contradict.
        conflicts = _of_stored_orders(conflicts, reader)
    return {row.group for row in (*conflicts, *(r for r in untouched if r.is_malformed))}


def _stray_lines(
    source: Import, reader: RowReader, rows: Sequence[QuarantinedRow]
) -> dict[QuarantinedRow, BadCell]:
    """Lines that were moved to an order whose own lines are not here, and would replace them."""
    if not _joins_lines(reader):
        return {}
    whole = {_order_of(row.current_cells, reader) for row in rows if not _has_moved(row, reader)}
    alone = [
        row
        for row in rows
        if _has_moved(row, reader) and _order_of(row.current_cells, reader) not in whole
    ]
    stored = set(_of_stored_orders(alone, reader))
    dismissed = QuarantinedRow.objects.filter(source=source, status=Status.DISMISSED)
    numbers = {row: _order_id(row.current_cells, reader) for row in alone}
    new_ids = {number for row, number in numbers.items() if number and _has_new_id(row, reader)}
    given_up = {n for n in new_ids if _lines_of(n, dismissed, reader)}
    return {
        row: BadCell(
            "incomplete_order",
            f"The other lines of order {quoted(number)} have been "
            f"{'imported' if row in stored else 'dismissed'}, and this line is not the whole "
            "order. Import a file with all of its lines, and dismiss this row.",
        )
        for row, number in numbers.items()
        if row in stored or number in given_up
    }


def _of_stored_orders(rows: Sequence[QuarantinedRow], reader: RowReader) -> list[QuarantinedRow]:
    orders = {row: _order_of(row.current_cells, reader) for row in rows}
    found = Order.objects.filter(
        any_of("number", {number for _, number in orders.values()}),
        store__in=reader.stores.all,
    )
    stored = set(found.values_list("store_id", "number"))
    return [row for row, order in orders.items() if order in stored]


def _lines_of(
    number: str, rows: QuerySet[QuarantinedRow], reader: RowReader
) -> list[QuarantinedRow]:
    at = reader.plan.columns["order_id"]
    mentions = Q((f"cells__{at}__icontains", number)) | Q((f"corrected__{at}__icontains", number))
    return [row for row in rows.filter(mentions) if _order_id(row.current_cells, reader) == number]


def _joins_lines(reader: RowReader) -> bool:
    return reader.plan.has_lines and "order_id" in reader.plan.columns


def _has_moved(row: QuarantinedRow, reader: RowReader) -> bool:
    """Naming a store that was unknown moves nothing: all the order's rows were held for it."""
    was, now = reader.store_of(row.cells), reader.store_of(row.current_cells)
    return _has_new_id(row, reader) or was not in (None, now)


def _has_new_id(row: QuarantinedRow, reader: RowReader) -> bool:
    return _order_id(row.current_cells, reader) != _order_id(row.cells, reader)


def _order_of(cells: list[str], reader: RowReader) -> tuple[int | None, str]:
    store = reader.store_of(cells)
    return store.pk if store else None, _order_id(cells, reader)


def _order_id(cells: list[str], reader: RowReader) -> str:
    return reader.raw_id(cells, "order_id")
