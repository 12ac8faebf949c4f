"""Takes back what one import wrote, a batch at a time. Each step is safe to repeat."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models import Exists, OuterRef, Q, QuerySet

from orders.sales import links, order_book, summaries
from orders.sales.consent_undo import WITHDRAWN_ON_REVERT, return_opt_outs, withdraw
from orders.sales.models import (
    ConsentEvent,
    Customer,
    CustomerChange,
    Order,
    OrderVersion,
    Product,
    ProductChange,
)
from orders.sales.rules import OrderContent
from tenants.database.bulk import any_of, batches, delete_rows, update_rows

BATCH = 2000

Step = Callable[[], None]


def undo_steps(import_id: UUID, store_id: int, undone: Collection[UUID]) -> Iterator[Step]:
    """Run each step in its own transaction, under the sales lock, before asking for the next.

    The imports in `undone` are taken back too, and may have left records for this one's sake.
    """
    own = Q(import_id=import_id)
    batched = partial(_batched, store_id)
    # What later imports have overwritten stays as they left it, and this version is forgotten.
    yield from batched(OrderVersion, own, delete_rows)
    yield from batched(Order, own, lambda rows: _undo_orders(rows, store_id))
    # An import that is running may have overwritten more in the meantime.
    yield from batched(OrderVersion, own, delete_rows)
    yield from batched(CustomerChange, own, partial(_undo_details, store_id, undone))
    yield from batched(ProductChange, own, lambda changes: _undo_changes(changes, "product"))
    yield from batched(ConsentEvent, own & WITHDRAWN_ON_REVERT, partial(withdraw, store_id))
    yield from batched(ConsentEvent, own, partial(_return_opt_outs, store_id, undone))
    created = own | Q(import_id__in=undone)
    for model in (Customer, Product):
        yield from batched(model, created, _delete_unless_needed)
    yield from batched(Customer, created, partial(_release_ids, undone))
    yield lambda: summaries.recompute_freshness(store_id)


def _batched(
    store_id: int, model: Any, wanted: Q, act: Callable[[QuerySet[Any]], Any]
) -> Iterator[Step]:
    """Newest first. The ids are read once, since no index leads from an import to its orders."""
    rows = model.objects.filter(wanted)
    ids = rows.filter(store_id=store_id).order_by("-pk").values_list("pk", flat=True)
    for some in batches(array("q", ids.iterator()), BATCH):
        # Naming the store here would have SQLite read all of its rows for each batch.
        yield partial(act, rows.filter(any_of("id", some)))


def _undo_orders(rows: QuerySet[Order], store_id: int) -> None:
    stored = order_book.read_orders(rows)
    versions = OrderVersion.objects.filter(any_of("order_id", [order.id for order in stored]))
    previous = {version.order_id: version for version in versions.order_by("pk")}
    revisions = [
        order_book.Revision(order, OrderContent.from_json(v.content), v.updated_at, v.import_id)
        for order in stored
        if (v := previous.get(order.id))
    ]
    # The customer of an earlier version may have gone with another revert.
    wanted = [r.content.customer_id for r in revisions if r.content.customer_id]
    present = {None, *Customer.objects.filter(any_of("id", wanted)).values_list("pk", flat=True)}
    order_book.overwrite_orders(
        store_id,
        [
            r
            if r.content.customer_id in present
            else r._replace(content=r.content._replace(customer_id=r.stored.content.customer_id))
            for r in revisions
        ],
    )
    delete_rows(OrderVersion.objects.filter(any_of("id", [v.pk for v in previous.values()])))
    created = [order for order in stored if order.id not in previous]
    _delete_with_dependants(Order, [order.id for order in created])
    summaries.mark_stale(store_id, (order.content.customer_id for order in created))


def _undo_details(
    store_id: int, undone: Collection[UUID], changes: QuerySet[CustomerChange]
) -> None:
    readdressed = {change.customer_id for change in changes if "email" in change.before}
    renamed = {change.customer_id for change in changes if change.before.get("name")}
    _undo_changes(changes, "customer")
    return_opt_outs(store_id, readdressed, undone, renamed)


def _undo_changes(changes: QuerySet[Any], relation: str) -> None:
    undone = list(changes.select_related(relation).order_by("-pk"))
    records = {getattr(change, relation).pk: getattr(change, relation) for change in undone}
    others = changes.model.objects.filter(any_of(f"{relation}_id", records))
    history: defaultdict[int, list[Any]] = defaultdict(list)
    for other in others.exclude(any_of("id", [change.pk for change in undone])).order_by("pk"):
        history[getattr(other, f"{relation}_id")].append(other)

    names: set[str] = set()
    rebased = set()
    for change in undone:
        record = records[getattr(change, relation).pk]
        for name, before in change.before.items():
            later = [c for c in history[record.pk] if c.pk > change.pk and name in c.before]
            if later:
                # The later value stays. If that is undone too, this one must not come back.
                later[0].before[name] = before
                rebased.add(later[0])
            elif getattr(record, name) == change.after[name]:
                is_null = before == "" and record._meta.get_field(name).null
                setattr(record, name, None if is_null else before)
                names.add(name)
    if fields := sorted(names):
        rows = [(pk, *(getattr(r, name) for name in fields)) for pk, r in records.items()]
        update_rows(changes.model._meta.get_field(relation).related_model, fields, rows)
    update_rows(changes.model, ["before"], [(change.pk, change.before) for change in rebased])
    delete_rows(changes)


def _return_opt_outs(store_id: int, undone: Collection[UUID], noes: QuerySet[ConsentEvent]) -> None:
    return_opt_outs(store_id, set(noes.values_list("customer_id", flat=True)), undone)


def _release_ids(undone: Collection[UUID], customers: QuerySet[Customer]) -> None:
    """A record that stays only for its address's opt-out must not keep another shop's id."""
    said_by_id = Q(email="") | ~(Q(import_id__in=undone) | Q(by_address=True))
    events = ConsentEvent.objects.filter(said_by_id, customer=OuterRef("pk"))
    _unneeded(customers, but_for=ConsentEvent).exclude(Exists(events)).update(external_id=None)


def _unneeded(records: QuerySet[Any], but_for: type[models.Model] | None = None) -> QuerySet[Any]:
    """A record stays if anything protects it: an order, an opt-out, a receipt, a later change."""
    for relation in _relations(records.model, models.PROTECT):
        if (model := relation.related_model) is not but_for:
            referrers = model.objects.filter(**{relation.field.name: OuterRef("pk")})
            records = records.exclude(Exists(referrers))
    return records


def _delete_unless_needed(records: QuerySet[Any]) -> None:
    ids = list(_unneeded(records).values_list("pk", flat=True))
    if records.model is Customer:
        links.drop_links(ids)
    _delete_with_dependants(records.model, ids)


def _delete_with_dependants(model: Any, ids: Sequence[int]) -> None:
    for relation in _relations(model, models.CASCADE):
        delete_rows(relation.related_model.objects.filter(any_of(relation.field.attname, ids)))
    delete_rows(model.objects.filter(any_of("id", ids)))


def _relations(model: type[models.Model], on_delete: Any) -> list[Any]:
    return [
        field
        for field in model._meta.get_fields(include_hidden=True)
        if isinstance(field, models.ForeignObjectRel) and field.on_delete is on_delete
    ]
