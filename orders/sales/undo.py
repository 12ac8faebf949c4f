"""Takes back what one import wrote, a batch at a time. Each step is safe to repeat."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models import Exists, OuterRef, Q, QuerySet

from orders.sales import links, order_book, refund_book, summaries
from orders.sales.consent_undo import WITHDRAWN_ON_REVERT, return_opt_outs, withdraw
from orders.sales.customer_book import DETAILS, CustomerBook, Details
from orders.sales.models import (
    ConsentEvent,
    Customer,
    CustomerChange,
    Order,
    OrderVersion,
    Product,
    ProductChange,
    RefundEntry,
)
from orders.sales.rules import Consent, Contact, OrderContent
from orders.sales.search_index import CUSTOMER_INDEX
from tenants.database.bulk import Row, any_of, batches, delete_rows, update_rows

BATCH = 2000

Step = Callable[[], None]

_HISTORIES: dict[Any, list[Any]] = {
    Order: [OrderVersion],
    Customer: [CustomerChange, ConsentEvent],
    Product: [ProductChange],
}


def touched_by(import_id: UUID, model: Any, via: str = "pk") -> Q:
    """The orders, customers or products that an import wrote to, or rows that name them `via`."""
    touched = Q(Exists(model.objects.filter(pk=OuterRef(via), import_id=import_id)))
    for history in _HISTORIES[model]:
        about = {model._meta.model_name: OuterRef(via)}
        touched |= Q(Exists(history.objects.filter(import_id=import_id, **about)))
    return touched


def undo_steps(
    import_id: UUID, store_id: int, undone: Collection[UUID], redone: Collection[UUID] = ()
) -> Iterator[Step]:
    """Run each step in its own transaction, under the sales lock, before asking for the next.

    The imports in `undone` are taken back too, and may have left records for this one's sake.
    Those in `redone` will be merged again, so what they built on this one's records goes too. Its
    orders and customers then stay for those imports to take over, until it is undone without them.
    """
    own, later = Q(import_id=import_id), {*undone, *redone} if redone else set()
    batched = partial(_batched, store_id)

    def changes_of(model: Any) -> Q:
        return own | Q(touched_by(import_id, model, model._meta.model_name), import_id__in=later)

    undo_orders = partial(_undo_orders, store_id, import_id, later)
    yield from batched(RefundEntry, own, partial(refund_book.take_back, store_id))
    yield from batched(Order, touched_by(import_id, Order), undo_orders)
    yield from batched(RefundEntry, Q(), partial(refund_book.reapply, store_id))
    yield from batched(
        CustomerChange, changes_of(Customer), partial(_undo_details, store_id, undone)
    )
    yield from batched(
        ProductChange, changes_of(Product), partial(_undo_changes, relation="product")
    )
    yield from batched(ConsentEvent, own & WITHDRAWN_ON_REVERT, partial(withdraw, store_id))
    yield from batched(ConsentEvent, own, partial(_return_opt_outs, store_id, undone))
    created = own | Q(import_id__in=undone)
    yield from batched(Product, created, _delete_unless_needed)
    if redone:
        return
    yield from batched(Customer, created, _delete_unless_needed)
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


def _undo_orders(
    store_id: int, import_id: UUID, later: Collection[UUID], rows: QuerySet[Order]
) -> None:
    """Drops the import's versions, and those that the `later` imports wrote after them."""
    stored = order_book.read_orders(rows)
    versions = OrderVersion.objects.filter(any_of("order_id", [order.id for order in stored]))
    histories = defaultdict(list)
    for version in versions.order_by("pk"):
        histories[version.order_id].append(version)
    dropped, revisions, created, still_earlier = {import_id, *later}, [], [], []
    for order in stored:
        history: list[Any] = [*histories[order.id], order]
        first = [version.import_id for version in history].index(import_id)
        others = (v for v in history[first:] if v.import_id not in dropped)
        kept = [*history[:first], *others]
        still_earlier += [version.pk for version in kept[:-1]]
        if not kept:
            created.append(order)
        elif (last := kept[-1]) is not order:
            content = OrderContent.from_json(last.content)
            revisions.append(order_book.Revision(order, content, last.updated_at, last.import_id))
            if last.placed_on:
                rows.filter(pk=order.id).update(placed_at=last.placed_at, placed_on=last.placed_on)
    # Another revert may have deleted the customer of an earlier version.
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
    delete_rows(versions.exclude(any_of("id", still_earlier)))
    ids = [order.id for order in created]
    if later:
        Order.objects.filter(any_of("id", ids)).update(import_id=import_id)
        return
    order_book.note_removed(store_id, created)
    _delete_with_dependants(Order, ids)
    summaries.mark_stale(store_id, (order.content.customer_id for order in created))


def _undo_details(
    store_id: int, undone: Collection[UUID], changes: QuerySet[CustomerChange]
) -> None:
    readdressed = {change.customer_id for change in changes if "email" in change.before}
    renamed = {change.customer_id for change in changes if change.before.get("name")}
    changed = {change.customer_id for change in changes}
    reidentified = {c.customer_id for c in changes if c.before.keys() & Contact._fields}
    _undo_changes(changes, "customer")
    CUSTOMER_INDEX.refresh(changed)
    order_book.note_new_refs(reidentified)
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


def take_over_customers(
    store_id: int, import_id: UUID, rows: Sequence[Details], undone: Collection[UUID]
) -> list[int]:
    """Gives records of the `undone` imports to a file that also has them. Returns their ids.

    A record keeps its id, and with it its links and its place in a holdout. It loses each detail
    that the file's first row about it does not repeat.
    """
    contacts = [Contact._make(row[: len(Contact._fields)]) for row in rows]
    book = CustomerBook(store_id, None, contacts)
    pairs = zip(map(book.find, contacts), rows, strict=True)
    first_rows = {entry.id or 0: row for entry, row in reversed(list(pairs)) if entry}
    records = Customer.objects.filter(any_of("id", first_rows), import_id__in=undone)
    ids = list(records.values_list("pk", flat=True))
    events = ConsentEvent.objects.filter(any_of("customer_id", ids))
    opted_out = set(events.filter(value=Consent.NO).values_list("customer_id", flat=True))
    changes = CustomerChange.objects.filter(any_of("customer_id", ids))
    updates, readdressed = list[Row](), []
    for pk in set(ids).difference(changes.values_list("customer_id", flat=True)):
        old = dict(zip(DETAILS, book.by_id[pk].details, strict=True))
        said = dict(zip(DETAILS, first_rows[pk], strict=True))
        if pk in opted_out:  # Later files must still find the no, however they name its giver.
            said |= {name: said[name] or old[name] for name in Contact._fields}
        kept = {name: value if value == said[name] else "" for name, value in old.items()}
        if kept["email"] != old["email"]:
            readdressed.append(pk)
        if kept != old:
            updates.append((pk, kept.pop("external_id") or None, *kept.values()))
    update_rows(Customer, DETAILS, updates)
    CUSTOMER_INDEX.refresh(row[0] for row in updates)
    order_book.note_new_refs(row[0] for row in updates)
    Customer.objects.filter(any_of("id", ids)).update(import_id=import_id)
    withdraw(store_id, events.filter(any_of("customer_id", readdressed), value=Consent.YES))
    return_opt_outs(store_id, readdressed, undone, readdressed)
    return ids


def _release_ids(undone: Collection[UUID], customers: QuerySet[Customer]) -> None:
    """A record that stays only for its address's opt-out must not keep another shop's id."""
    said_by_id = Q(email="") | ~(Q(import_id__in=undone) | Q(by_address=True))
    events = ConsentEvent.objects.filter(said_by_id, customer=OuterRef("pk"))
    released = _unneeded(customers, but_for=ConsentEvent).exclude(Exists(events))
    ids = list(released.values_list("pk", flat=True))
    Customer.objects.filter(any_of("id", ids)).update(external_id=None)
    CUSTOMER_INDEX.refresh(ids)


def _unneeded(records: QuerySet[Any], but_for: type[models.Model] | None = None) -> QuerySet[Any]:
    """A record stays if anything protects it: an order, an opt-out, a receipt, a later change.

    A model of which only some rows protect their record says which in `keeps_record_if`.
    """
    for relation in _relations(records.model, models.PROTECT, models.CASCADE):
        model = relation.related_model
        which = getattr(model, "keeps_record_if", None)
        if model is not but_for and (which or relation.on_delete is models.PROTECT):
            referrers = model.objects.filter(which or Q(), **{relation.field.name: OuterRef("pk")})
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


def _relations(model: type[models.Model], *on_delete: Any) -> list[Any]:
    return [
        field
        for field in model._meta.get_fields(include_hidden=True)
        if isinstance(field, models.ForeignObjectRel) and field.on_delete in on_delete
    ]
