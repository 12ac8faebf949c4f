"""Undoing an import that was made by mistake. Opt-outs and receipts survive it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from orders.identity.finding import queue_matching
from orders.imports import later_files
from orders.imports.models import Import, Kind
from orders.imports.quarantine import dismiss_unresolved
from orders.imports.signals import rows_loaded
from orders.returns.claims import match_refunds
from orders.sales.links import every_store
from orders.sales.models import (
    ConsentEvent,
    Customer,
    CustomerChange,
    Order,
    OrderVersion,
    Product,
    ProductChange,
    Retraction,
)
from orders.sales.summaries import refresh_summaries
from orders.sales.undo import undo_steps
from tenants.accounts.actors import WORKER, Actor, Role
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict
from tenants.database.bulk import any_of
from tenants.database.locks import Lock, locked
from tenants.jobs.leases import Lease
from tenants.jobs.services import JobKind, carry_out, enqueue, lease_here

# A preview reads no more rows of later files than this, so that its page comes in time.
_ROWS_PREVIEWED = 200_000


@dataclass(frozen=True)
class RevertPreview:
    orders_removed: int
    orders_restored: int
    orders_changed_since: int
    customers_created: int
    products_created: int
    records_restored: int
    opt_outs_kept: int
    orders_given_again: int
    # Later files whose rows were duplicates of this one's, or conflicted with them.
    given_again_by: list[str]
    import_again: list[str]  # those of them that the revert cannot read

    def effects(self) -> list[tuple[int, str]]:
        """Each count that is not zero, with words for it."""
        effects = [
            (self.orders_removed, "Orders removed"),
            (self.orders_restored, "Orders put back to their earlier version"),
            (self.orders_changed_since, "Orders kept, because a later import has changed them"),
            (self.orders_given_again, "Orders kept, because a later file also gives them"),
            (
                self.customers_created,
                "Customers removed, unless they have an opt-out, a receipt or later data",
            ),
            (self.products_created, "Products removed, unless a later file also gives them"),
            (self.records_restored, "Records given their earlier details back"),
            (self.opt_outs_kept, "Opt-outs kept"),
        ]
        return [(count, what) for count, what in effects if count]


def preview_revert(source: Import) -> RevertPreview:
    if source.status != Import.Status.REVERTING:
        _require_revertible(source)
    own = Q(import_id=source.pk, store_id__in=source.store_ids)
    visible = set(Import.objects.values_list("pk", flat=True))
    with every_store():
        relying = {other: later_files.can_give_again(other) for other in _relying_on(source)}
        readable = [other for other in relying if relying[other]]
        given = _orders_given(source, readable)
    names = {o: o.file_name if o.pk in visible else "a file that spans stores" for o in relying}
    changed = OrderVersion.objects.filter(own).exclude(order__import_id=source.pk)
    orders = Order.objects.filter(own).exclude(any_of("id", given))
    earlier = OrderVersion.objects.filter(order=OuterRef("pk")).exclude(import_id=source.pk)
    restored = orders.filter(Exists(earlier)).count()
    return RevertPreview(
        orders_removed=orders.count() - restored,
        orders_restored=restored,
        orders_changed_since=changed.values("order").distinct().count(),
        customers_created=Customer.objects.filter(own).count(),
        products_created=Product.objects.filter(own).count(),
        records_restored=(
            _records_changed(CustomerChange.objects.filter(own), "customer", source)
            + _records_changed(ProductChange.objects.filter(own), "product", source)
        ),
        opt_outs_kept=ConsentEvent.objects.filter(own, value="no", is_carried=False).count(),
        orders_given_again=len(given),
        given_again_by=[names[other] for other in readable],
        import_again=[names[other] for other in relying if not relying[other]],
    )


def revert_import(*, actor: Actor, source: Import, in_worker: bool = True) -> None:
    actor.require(Role.OPERATOR)
    with audited(Lock.SALES):
        source.refresh_from_db()
        if in_worker or source.status != Import.Status.REVERTING:
            _begin(actor, source)
        if in_worker:
            enqueue(REVERT_JOB, source.pk)
            return
        lease = lease_here(REVERT_JOB, source.pk)
    if lease:
        carry_out(REVERT_JOB, lease)
    source.refresh_from_db()


def retract(source: Import) -> None:
    """From this moment, snapshots that were taken since the import began are stale."""
    since = source.started_at or source.created_at
    Retraction.objects.bulk_create(
        Retraction(store_id=pk, import_id=source.pk, since=since) for pk in source.store_ids
    )


def undo_import(source: Import, lease: Lease, redone: Sequence[Import] = ()) -> None:
    undone = list(Import.objects.filter(status__in=Import.UNDONE).values_list("pk", flat=True))
    for store_id in source.store_ids:
        for step in undo_steps(source.pk, store_id, undone, [other.pk for other in redone]):
            with locked(Lock.SALES):
                lease.confirm()
                step()


def end_retraction(source: Import) -> None:
    still_open = Retraction.objects.filter(import_id=source.pk, until=None)
    still_open.update(until=timezone.now(), footprint=None)


def _records_changed(changes: QuerySet[Any], relation: str, source: Import) -> int:
    of_older_records = changes.exclude(**{f"{relation}__import_id": source.pk})
    return of_older_records.values(relation).distinct().count()


def _relying_on(source: Import) -> list[Import]:
    return [
        other
        for other in later_files.later_imports(source)
        if other.duplicates or other.reasons.keys() & {"conflicting_duplicate", "stale_update"}
    ]


def _orders_given(source: Import, later: list[Import]) -> list[int]:
    """The ids of the orders that are as the import left them, and that a later file also gives."""
    later = [other for other in later if other.kind == source.kind == Kind.ORDERS]
    if not 0 < sum(other.rows for other in later) <= _ROWS_PREVIEWED:
        return []
    given = {order for other in later for order in later_files.orders_given(other, source)}
    own = Order.objects.filter(import_id=source.pk, store_id__in=source.store_ids)
    rows = own.values_list("pk", "store_id", "number").iterator()
    return [pk for pk, store_id, number in rows if (store_id, number) in given]


def _begin(actor: Actor, source: Import) -> None:
    _require_revertible(source)
    source.status = Import.Status.REVERTING
    source.save(update_fields=["status"])
    retract(source)
    record(actor, "import.revert_started", source)


def _require_revertible(source: Import) -> None:
    has_written = source.status == Import.Status.FAILED and source.groups_done
    if source.status != Import.Status.COMPLETED and not has_written:
        raise Conflict(
            "not_revertible",
            f"This import is {source.status}. Only a finished one can be reverted.",
        )


def _work(lease: Lease) -> None:
    source = Import.objects.get(pk=lease.target)
    if source.status != Import.Status.REVERTING:
        return
    dismiss_unresolved(source, lease)
    later = list(filter(later_files.can_give_again, later_files.later_imports(source)))
    later_files.note_footprints()
    if later:
        undo_import(source, lease, later)
        later_files.give_again(source, later, lease)
    undo_import(source, lease)
    refresh_summaries(source.store_ids, lease.keep_alive)
    match_refunds(source.store_ids)
    with audited():
        lease.confirm()
        end_retraction(source)
        source.status = Import.Status.REVERTED
        source.save(update_fields=["status"])
        record(WORKER, "import.reverted", source)
        queue_matching(source.pk)
    rows_loaded.send(Import, store_ids=source.store_ids)


REVERT_JOB = JobKind("orders.revert_import", "imports", _work)
