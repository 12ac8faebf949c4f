"""After a revert, later files give again what they had in common with the reverted one.

A duplicate writes nothing, so only its file shows that it gave the record too. The revert first
notes its footprint: the orders, customers and products that it is about to take back. The rows of
later files about those are then merged again, oldest file first. Doing so twice does no harm.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from django.db.models import Q

from orders.imports import overlaps, pipeline
from orders.imports.carry_over import CarryOver
from orders.imports.checking.base import Batch, Checker
from orders.imports.checking.customers import IncomingCustomer
from orders.imports.checking.order_builder import IncomingOrder
from orders.imports.merging.base import Merger
from orders.imports.models import Import, Kind, QuarantinedRow
from orders.imports.staging import StagedRows
from orders.sales import undo
from orders.sales.customer_book import CustomerBook
from orders.sales.models import Customer, Erasure, Order, Product, Retraction
from orders.sales.rules import Contact
from tenants.base.refusals import Refusal
from tenants.database.bulk import any_of, batches
from tenants.database.locks import Lock, locked
from tenants.jobs.leases import Lease

Status = QuarantinedRow.Status
Footprint = set[str]
Held = dict[int, QuarantinedRow]  # by line

_KEYS = {"order_id": "order", "sku": "product", "customer_id": "customer", "email": "customer"}


def later_imports(source: Import) -> list[Import]:
    """Those that may have found its records, in the order in which they began."""
    later = Import.objects.filter(
        Q(finished_at=None) | Q(finished_at__gt=source.started_at), groups_done__gt=0
    ).exclude(Q(pk=source.pk) | Q(status__in=Import.UNDONE))
    return [
        other
        for other in later.order_by("started_at")
        if set(other.store_ids) & set(source.store_ids)
        and (other.kind == Kind.PRODUCTS) == (source.kind == Kind.PRODUCTS)
    ]


def can_give_again(source: Import) -> bool:
    try:
        return source.status == Import.Status.COMPLETED and bool(pipeline.reopen(source))
    except Refusal:
        return False


def orders_given(source: Import) -> Iterator[tuple[int, str]]:
    """The store and number of each order that the file gives."""
    for batch, held in _checked(source, *pipeline.reopen(source)):
        for store_id, orders in batch.by_store.items():
            for order in overlaps.numbered(source, store_id, orders):
                if Status.DISMISSED not in _statuses(order, batch, held):
                    yield store_id, order.number


def note_footprints() -> None:
    """For every revert that has begun, since one may delete a customer of another."""
    for source in Import.objects.filter(status=Import.Status.REVERTING):
        unnoted = Retraction.objects.filter(import_id=source.pk, footprint__isnull=True)
        for retraction in list(unnoted.filter(until=None)) if later_imports(source) else ():
            keys = list(_footprint(source, retraction.store_id))
            unnoted.filter(pk=retraction.pk).update(footprint=keys)


def give_again(reverted: Import, later: list[Import], lease: Lease) -> None:
    noted = Retraction.objects.filter(import_id=reverted.pk).values_list("store_id", "footprint")
    footprints = {store_id: set(keys) for store_id, keys in noted if keys}
    for source in later if footprints else ():
        checker, records = pipeline.reopen(source)
        merger = pipeline.merger_for(source, checker)
        for batch, held in _checked(source, checker, records):
            with locked(Lock.SALES):
                lease.confirm()
                source.refresh_from_db()
                if source.status == Import.Status.COMPLETED:
                    _merge(merger, checker, batch, held, footprints)


def _footprint(source: Import, store_id: int) -> Iterator[str]:
    def of(model: Any, *fields: str) -> Iterator[str]:
        rows = model.objects.filter(undo.touched_by(source.pk, model), store_id=store_id)
        return (key for row in rows.values_list(*fields).iterator() for key in row if key)

    yield from (f"order {overlaps.key_in(number)}" for number in of(Order, "number"))
    yield from (f"product {sku}" for sku in of(Product, "sku"))
    # An erased shopper's rows have been rewritten, and might pass for other orders.
    aliases = set(Erasure.objects.values_list("alias", flat=True))
    contacts = of(Customer, *Contact._fields)
    yield from (f"customer {key}" for key in contacts if key not in aliases)


def _quarantined(source: Import) -> dict[tuple[str, ...], list[QuarantinedRow]]:
    """By their cells, since erasure moves lines. A superseded row is open while its repeat is."""
    repeating = QuarantinedRow.objects.exclude(repeats=None).order_by("pk")
    repeats = {row[0]: row[1:] for row in repeating.values_list("repeats", "pk", "status")}
    found = defaultdict(list)
    for row in QuarantinedRow.objects.filter(source=source).order_by("-line_number"):
        pk, status = row.pk, row.status
        while status == Status.SUPERSEDED and pk in repeats:
            pk, status = repeats[pk]
        if status == Status.OPEN:
            row.status = status
        found[tuple(row.cells)].append(row)
    return found


def _checked(source: Import, checker: Checker, records: Any) -> Iterator[tuple[Batch, Held]]:
    """Replayed rows are as they were corrected."""
    quarantined, held = _quarantined(source), {}
    carried = CarryOver(source, checker.reader, {})
    with closing(StagedRows()) as rows:
        for some in batches(records, pipeline.BATCH_ROWS):
            ready = []
            for line, cells in some:
                if not (alike := quarantined.get(tuple(cells))):
                    ready += carried.hold_back([(line, cells)], checker.reader)
                    continue
                held[line] = row = alike.pop()
                if row.status != Status.PASSED_OVER:
                    ready.append(
                        (line, row.current_cells if row.status == Status.REPLAYED else cells)
                    )
            rows.add(ready, checker.keys_of(ready))
        ready = carried.release(checker.reader)
        rows.add(ready, checker.keys_of(ready))
        while groups := rows.take(pipeline.BATCH_ROWS):
            carried.account(batch := checker.check(groups), checker.plan)
            yield batch, held


def _merge(
    merger: Merger, checker: Checker, batch: Batch, held: Held, footprints: dict[int, Footprint]
) -> None:
    given: set[int] = set()  # the lines of records that have been taken back
    is_order = merger.source.kind == Kind.ORDERS
    batch.refunds.clear()  # Each import keeps its own entries for these, duplicates included.
    for store_id, items in list(batch.by_store.items()):
        kept, footprint = [], footprints.get(store_id, set())
        for item in items:
            statuses = _statuses(item, batch, held) - {Status.REPLAYED}
            if statuses <= {Status.OPEN} and not footprint.isdisjoint(_keys(item)):
                given.update(_lines(item, batch))
                kept.append(item)
            elif is_order and not statuses and footprint & set(_customer_keys(item.contact)):
                # It speaks of its customer again, and says nothing of the order itself.
                content = item.content._replace(lines=())
                kept.append(item._replace(given=frozenset(), content=content))
        batch.by_store[store_id] = kept
        if not kept:
            del batch.by_store[store_id]
    for row in batch.tally.rejected:
        keys = (f"{what} {checker.reader.raw_id(row.cells, name)}" for name, what in _KEYS.items())
        footprint = footprints.get(row.store_id or 0, set())
        # A bad row without an id has no key, and may have loaded by a fix of the reverted file's.
        if footprint and (checker.keys_need_conventions or not footprint.isdisjoint(keys)):
            given.add(row.line_number)
    merger.merge(batch)
    if merger.source.kind == Kind.CUSTOMERS:
        _adopt_customers(merger, batch)
    _update_quarantine(merger.source, batch, held, given)


def _adopt_customers(merger: Merger, batch: Batch) -> None:
    """A record that outlived its own import now belongs to the first file that gives it."""
    undone = Import.objects.filter(status__in=Import.UNDONE).values("pk")
    for store_id, items in batch.by_store.items():
        contacts = [row.contact for item in items for row in item.rows]
        book = CustomerBook(store_id, None, contacts)
        ids = [entry.id for entry in map(book.find, contacts) if entry and entry.id]
        orphans = Customer.objects.filter(any_of("id", ids), import_id__in=undone)
        orphans.update(import_id=merger.import_id)


def _update_quarantine(source: Import, batch: Batch, held: Held, given: set[int]) -> None:
    """A row that contradicted the reverted file may have loaded, and another may now conflict."""
    rejected = {row.line_number: row for row in batch.tally.rejected}
    reasons = Counter(source.reasons)
    for line in sorted(given):
        row, bad = held.get(line), rejected.get(line)
        if row:
            row.refresh_from_db()
        if row and row.status in (Status.OPEN, Status.SUPERSEDED) and not bad:
            row.status = Status.REPLAYED
            reasons[row.reason] -= 1
            source.accepted += 1
            row.save()
        elif bad and (row is None or row.status == Status.REPLAYED):
            row = row or QuarantinedRow(source=source, **bad._asdict())
            row.status, row.reason, row.detail = Status.OPEN, bad.reason, bad.detail
            reasons[row.reason] += 1
            counted = next(n for n in ("duplicates", "updated", "accepted") if getattr(source, n))
            setattr(source, counted, getattr(source, counted) - 1)
            row.save()
    source.reasons = dict(+reasons)
    source.save()


def _keys(item: Any) -> list[str]:
    if isinstance(item, IncomingOrder):
        return [f"order {overlaps.key_in(item.number)}"]
    if isinstance(item, IncomingCustomer):
        rows = () if item.is_quarantined else item.rows
        return [key for row in rows for key in _customer_keys(row.contact)]
    return [f"product {item.sku}"]


def _customer_keys(contact: Contact) -> list[str]:
    return [f"customer {key}" for key in contact]


def _lines(item: Any, batch: Batch) -> list[int]:
    if isinstance(item, IncomingCustomer):
        return [batch.records[row.position][0] for row in item.rows]
    rows = item.rows if isinstance(item, IncomingOrder) else [item.row]
    return [batch.records[at][0] for at in rows]


def _statuses(item: Any, batch: Batch, held: Held) -> set[str]:
    return {held[line].status for line in _lines(item, batch) if line in held} if held else set()
