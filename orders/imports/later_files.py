"""After a revert, later files give again what they had in common with the reverted one.

A duplicate writes nothing, so only its file shows that it gave the record too. The revert first
notes its footprint: the orders, customers and products that it is about to take back. The rows of
later files about those are then merged again, oldest file first, and people's choices of a version
are made again in their turn. Doing so twice does no harm.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from operator import itemgetter
from typing import Any

from django.db.models import Q

from orders.files.records import Record
from orders.imports import overlaps, pipeline
from orders.imports.carry_over import CarryOver
from orders.imports.checking.base import Batch, Checker
from orders.imports.checking.customers import IncomingCustomer
from orders.imports.checking.order_builder import IncomingOrder
from orders.imports.file_ends import note_missing_ends
from orders.imports.merging.base import Merger
from orders.imports.models import Import, Kind, QuarantinedRow
from orders.sales import undo
from orders.sales.customer_book import Details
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
    """The imports that may have met this one's records, in the order in which they began."""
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


def orders_given(source: Import, reverted: Import) -> Iterator[tuple[int, str]]:
    """The store and number of each order that the file gives, without the other's corrections."""
    for batch, held in _checked(source, *pipeline.reopen(source), reverted):
        for store_id, orders in batch.by_store.items():
            for order in overlaps.numbered(source, store_id, orders):
                if Status.DISMISSED not in _statuses(order, batch, held):
                    yield store_id, order.number


def note_footprints() -> None:
    """Notes them for every revert that has begun, since one may delete a customer of another."""
    for source in Import.objects.filter(status=Import.Status.REVERTING):
        unnoted = Retraction.objects.filter(import_id=source.pk, footprint__isnull=True)
        for retraction in list(unnoted.filter(until=None)) if later_imports(source) else ():
            keys = list(_footprint(source, retraction.store_id))
            unnoted.filter(pk=retraction.pk).update(footprint=keys)


def give_again(reverted: Import, later: list[Import], lease: Lease) -> None:
    noted = Retraction.objects.filter(import_id=reverted.pk).values_list("store_id", "footprint")
    footprints = {store_id: set(keys) for store_id, keys in noted if keys}
    if not footprints:
        return
    note_missing_ends(reverted, pipeline.reopen, lease.keep_alive)
    # Without order ids, a chosen row can be told from its twins only as a part of its file.
    with_ids = [source for source in later if "order_id" in source.plan.columns]
    chosen = QuarantinedRow.objects.filter(source__in=with_ids, status=Status.REPLAYED)
    choices = chosen.exclude(chosen_at=None).values_list("chosen_at", "source").distinct()
    sources = {source.pk: source for source in later}
    turns = [(source.started_at, False, source.pk) for source in later]
    for at, is_choice, pk in sorted(turns + [(at, True, pk) for at, pk in choices]):
        checker, records = pipeline.reopen(source := sources[pk])
        if is_choice:
            rows = chosen.filter(source=source, chosen_at=at).order_by("line_number")
            records = iter([(row.line_number, row.cells) for row in rows])
        merger = pipeline.merger_for(source, checker)
        merger.reverted, merger.is_chosen = reverted.pk, is_choice
        for batch, held in _checked(source, checker, records, reverted):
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
    """The file's quarantined rows by their cells, since an erasure changes its line numbers.

    A superseded row counts as open if the row that a later import listed in its place is open.
    """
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


def _checked(
    source: Import, checker: Checker, records: Iterable[Record], reverted: Import
) -> Iterator[tuple[Batch, Held]]:
    """The batches of a file, with what has been decided about its rows since it was imported."""
    quarantined, held = _quarantined(source), {}

    def as_decided(carried: CarryOver) -> Iterator[list[Record]]:
        for some in batches(records, pipeline.BATCH_ROWS):
            own, others = [], []
            for line, cells in some:
                if not (alike := quarantined.get(tuple(cells))):
                    others.append((line, cells))
                    continue
                held[line] = row = alike.pop()
                if row.status != Status.PASSED_OVER:
                    own.append(
                        (line, row.current_cells if row.status == Status.REPLAYED else cells)
                    )
            yield sorted(own + carried.hold_back(others, checker.reader), key=itemgetter(0))
        yield from batches(carried.release(checker.reader), pipeline.BATCH_ROWS)

    with closing(CarryOver(source, checker.reader, {}, reverted.pk)) as carried:
        for batch in checker.check_again(as_decided(carried), pipeline.BATCH_ROWS):
            carried.account(batch, checker.plan)
            yield batch, held


def _merge(
    merger: Merger, checker: Checker, batch: Batch, held: Held, footprints: dict[int, Footprint]
) -> None:
    given: set[int] = set()  # the lines of records that have been taken back
    is_order, taken_over = merger.source.kind == Kind.ORDERS, []
    undone = list(Import.objects.filter(status__in=Import.UNDONE).values_list("pk", flat=True))
    batch.refunds.clear()  # Each import keeps its own entries for these, duplicates included.
    for store_id, items in list(batch.by_store.items()):
        kept, footprint = [], footprints.get(store_id, set())
        if checker.keys_need_conventions and merger.erased:
            items = _without_erased(merger, store_id, items)
        for item in _due(merger, store_id, items, batch, held):
            statuses = _statuses(item, batch, held) - {Status.REPLAYED}
            if statuses <= {Status.OPEN} and not footprint.isdisjoint(_keys(item)):
                given.update(_lines(item, batch))
                kept.append(item)
            elif is_order and not statuses and footprint & set(_customer_keys(item.contact)):
                # Only its customer was taken back, so the order itself is given with no fields.
                content = item.content._replace(lines=())
                kept.append(item._replace(given=frozenset(), content=content))
        batch.by_store[store_id] = kept
        if not kept:
            del batch.by_store[store_id]
        elif details := [row for item in kept for row in _details(item)]:
            taken_over += undo.take_over_customers(store_id, merger.import_id, details, undone)
    for row in batch.tally.rejected:
        keys = (f"{what} {checker.reader.raw_id(row.cells, name)}" for name, what in _KEYS.items())
        footprint = footprints.get(row.store_id or 0, set())
        # A bad row without an id has no key, and may have loaded by a fix of the reverted file's.
        if footprint and (checker.keys_need_conventions or not footprint.isdisjoint(keys)):
            given.add(row.line_number)
    merger.merge(batch)
    if is_order:  # An order that has been quarantined after all gives no customer.
        unused = Customer.objects.filter(any_of("id", taken_over), orders=None)
        unused.update(import_id=merger.reverted)
    _update_quarantine(merger.source, batch, held, given)


def _without_erased(merger: Merger, store_id: int, items: list[Any]) -> list[Any]:
    """An erasure changes the key of a row without an id, so its time and total must find its order.

    That order stays if the file has more such rows than the store's other orders account for.
    """
    orders, aliases = Order.objects.filter(store_id=store_id), Erasure.objects.values("alias")
    theirs = orders.filter(customer__external_id__in=aliases)
    assert merger.reverted
    waiting = theirs.filter(import_id=merger.reverted, versions=None)
    alike = defaultdict(list)
    for item in items:
        alike[item.placed_at, item.content.total_minor].append(item)
    for pk, at, total in theirs.values_list("pk", "placed_at", "total_minor"):
        rows = alike[at, total]
        if rows and waiting.filter(pk=pk).exists():
            others = orders.filter(placed_at=at, total_minor=total).exclude(pk__in=waiting)
            if len(rows) <= others.count():
                continue
            orders.filter(pk=pk).update(import_id=merger.import_id)
        guests = [row for row in rows if not any(row.contact)]
        if guests and "customer_id" not in merger.plan.columns:
            rows.remove(guests[-1])  # This is the shopper's row, which now looks like a guest's.
    return sorted((row for rows in alike.values() for row in rows), key=lambda row: row.rows[0])


def _due(merger: Merger, store_id: int, items: list[Any], batch: Batch, held: Held) -> list[Any]:
    """A chosen order waits for the turn of its choice, which is never made twice."""
    if merger.is_chosen:
        own = Order.objects.filter(undo.touched_by(merger.import_id, Order), store_id=store_id)
        own = own.filter(any_of("number", [order.number for order in items]))
        made = set(own.values_list("number", flat=True))
        return [order for order in items if order.number not in made]
    if "order_id" not in merger.plan.columns:
        return items
    lines = {line for line, _ in batch.records if line in held and _is_chosen(held[line])}
    return [order for order in items if lines.isdisjoint(_lines(order, batch))] if lines else items


def _is_chosen(row: QuarantinedRow) -> bool:
    return row.status == Status.REPLAYED and bool(row.chosen_at)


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


def _details(item: Any) -> list[Details]:
    if isinstance(item, IncomingOrder):
        return [item.contact + item.description]
    return [row.details for row in item.rows] if isinstance(item, IncomingCustomer) else []


def _customer_keys(contact: Contact) -> list[str]:
    return [f"customer {key}" for key in contact]


def _lines(item: Any, batch: Batch) -> list[int]:
    if isinstance(item, IncomingCustomer):
        return [batch.records[row.position][0] for row in item.rows]
    rows = item.rows if isinstance(item, IncomingOrder) else [item.row]
    return [batch.records[at][0] for at in rows]


def _statuses(item: Any, batch: Batch, held: Held) -> set[str]:
    return {held[line].status for line in _lines(item, batch) if line in held} if held else set()
