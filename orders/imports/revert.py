"""Undoing an import that was made by mistake. Opt-outs and receipts survive it."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from orders.identity.finding import queue_matching
from orders.imports.models import Import, Kind
from orders.imports.quarantine import dismiss_unresolved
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
from tenants.database.locks import Lock, locked
from tenants.jobs.leases import Lease
from tenants.jobs.services import JobKind, carry_out, enqueue, lease_here


@dataclass(frozen=True)
class RevertPreview:
    orders_removed: int
    orders_restored: int
    orders_changed_since: int
    customers_created: int
    products_created: int
    records_restored: int
    opt_outs_kept: int
    # Later imports whose rows were duplicates of this one's, or conflicted with them.
    import_again: list[str]

    def effects(self) -> list[tuple[int, str]]:
        """Each count that is not zero, with words for it."""
        effects = [
            (self.orders_removed, "Orders removed"),
            (self.orders_restored, "Orders put back to their earlier version"),
            (self.orders_changed_since, "Orders kept, because a later import has changed them"),
            (
                self.customers_created,
                "Customers removed, unless they have an opt-out, a receipt or later data",
            ),
            (self.products_created, "Products removed, unless a later import has changed them"),
            (self.records_restored, "Records given their earlier details back"),
            (self.opt_outs_kept, "Opt-outs kept"),
        ]
        return [(count, what) for count, what in effects if count]


def preview_revert(source: Import) -> RevertPreview:
    if source.status != Import.Status.REVERTING:
        _require_revertible(source)
    own = Q(import_id=source.pk, store_id__in=source.store_ids)
    orders = Order.objects.filter(own)
    earlier = OrderVersion.objects.filter(order=OuterRef("pk")).exclude(import_id=source.pk)
    restored = orders.filter(Exists(earlier)).count()
    return RevertPreview(
        orders_removed=orders.count() - restored,
        orders_restored=restored,
        orders_changed_since=OrderVersion.objects.filter(own).count(),
        customers_created=Customer.objects.filter(own).count(),
        products_created=Product.objects.filter(own).count(),
        records_restored=(
            _records_changed(CustomerChange.objects.filter(own), "customer", source)
            + _records_changed(ProductChange.objects.filter(own), "product", source)
        ),
        opt_outs_kept=ConsentEvent.objects.filter(own, value="no", is_carried=False).count(),
        import_again=[other.file_name for other in _relying_on(source)],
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


def undo_import(source: Import, lease: Lease) -> None:
    taken_back = Import.objects.filter(status__in=(Import.Status.REVERTING, Import.Status.REVERTED))
    undone = list(taken_back.values_list("pk", flat=True))
    for store_id in source.store_ids:
        for step in undo_steps(source.pk, store_id, undone):
            with locked(Lock.SALES):
                lease.confirm()
                step()


def end_retraction(source: Import) -> None:
    Retraction.objects.filter(import_id=source.pk, until=None).update(until=timezone.now())


def _records_changed(changes: QuerySet[Any], relation: str, source: Import) -> int:
    of_older_records = changes.exclude(**{f"{relation}__import_id": source.pk})
    return of_older_records.values(relation).distinct().count()


def _relying_on(source: Import) -> list[Import]:
    later = Import.objects.filter(
        Q(duplicates__gt=0) | Q(reasons__has_any_keys=["conflicting_duplicate", "stale_update"]),
        status=Import.Status.COMPLETED,
        started_at__gt=source.started_at,
    )
    return [
        other
        for other in later.order_by("started_at")
        if set(other.store_ids) & set(source.store_ids)
        and (other.kind == Kind.PRODUCTS) == (source.kind == Kind.PRODUCTS)
    ]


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
    undo_import(source, lease)
    refresh_summaries(source.store_ids, lease.keep_alive)
    with audited():
        lease.confirm()
        end_retraction(source)
        source.status = Import.Status.REVERTED
        source.save(update_fields=["status"])
        record(WORKER, "import.reverted", source)
        queue_matching(source.pk)


REVERT_JOB = JobKind("orders.revert_import", "imports", _work)
