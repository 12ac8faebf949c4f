"""Loads orders that have been read: compares them with the store's, and saves what is new."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import compress
from operator import not_, or_
from typing import Any, NamedTuple

from orders.files.cells import BadCell
from orders.imports.loading import order_changes
from orders.imports.loading.base import Batch, Tally
from orders.imports.loading.order_columns import OrderColumns
from orders.imports.loading.order_reader import OrderReader
from orders.imports.loading.order_rows import IncomingOrder
from orders.imports.reading.packed import PackedGroups
from orders.sales import order_book
from orders.sales.consent_rules import ConsentKind, Statement
from orders.sales.customer_book import DETAILS, CustomerBook, Entry
from orders.sales.erased import Erased
from orders.sales.known_customers import KnownCustomers
from orders.sales.newcomers import find_newcomers, save_with_newcomers
from orders.sales.order_book import Revision, StoredOrder
from orders.sales.rules import Contact, OrderContent
from orders.sales.sole_source import SoleSource
from tenants.accounts.models import Store
from tenants.database.bulk import Columns

_NOT_YET_SAVED = -1


class _Settled(NamedTuple):
    """What a closer look at some of a batch's orders found. Nothing is saved yet."""

    customers: CustomerBook
    buyers: dict[int, Entry]  # of new orders, by position
    created_on: list[int]  # for each new record, the position of the order that created it
    revised: list[tuple[IncomingOrder, Entry | None, OrderContent]]
    yeses: list[tuple[Entry, Statement]]


class OrderLoader(OrderReader):
    # Set for a whole file, whose groups each come once.
    gives_each_order_once = False
    _was_mostly_stored = False

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        given = self.reading.columns.keys() | self.reading.fixed.keys()
        if given & {"first_name", "last_name"}:
            given.add("name")
        self.known = KnownCustomers([name for name in DETAILS if name in given])
        self._sole_source = SoleSource()

    def read_packed(self, groups: PackedGroups) -> Batch:
        batch = super().read_packed(groups)
        if self.plain.suits_file:
            for store, orders in batch.by_store.items():
                self.known.look_ahead(store.pk, orders.columns["external_id"])
        return batch

    def without_erased(
        self, items: list[IncomingOrder], erased: Erased, tally: Tally
    ) -> list[IncomingOrder]:
        """Their orders still count, and may still change, under the nameless record."""
        for order in items:
            if alias := erased.alias_for(order.store.pk, order.contact, order.number):
                order.contact, order.description = Contact(alias), {}
                order.accepts_marketing = False
        return items

    def load_store(
        self, store: Store, items: Sequence[IncomingOrder], batch: Batch, *, write: bool
    ) -> None:
        tally = batch.tally
        if not (orders := self._without_future_dates(OrderColumns.of(items), tally)):
            return
        numbers = orders.columns["number"]
        is_sole_source = self.gives_each_order_once and self._sole_source.holds_for(store.pk)
        stored = {} if is_sole_source else self._stored(store, numbers, batch)
        # Most orders are new or exact repeats, and say nothing new about their customer.
        owners, newcomers = self._settled_customers(store, orders, stored, write=write)
        new: Sequence[int] = range(len(orders))
        unsettled = list(compress(new, map(not_, owners)))
        if stored:
            new = [at for at in new if numbers[at] not in stored]
            unsettled = sorted({*unsettled, *_not_repeats(orders, owners, stored, tally)})
        others = dict(zip(unsettled, orders.pick(unsettled), strict=True))
        settled = self._settle(store, others, stored, tally, write=write)
        owners = self._save_customers(settled, newcomers, orders, owners, tally)
        self.apply_consent(settled.customers, settled.yeses, tally, write=write)
        for at in unsettled:
            owners[at] = buyer.id if (buyer := settled.buyers.get(at)) else None
        created = orders.pick(new).columns
        _count_created(tally, created)
        if write:
            customer_ids = [owners[at] for at in new] if stored else owners
            order_book.create_from_columns(
                store.pk, self.import_id, created, customer_ids, batch.before_writing
            )
            order_book.revise_orders(store.pk, self._revisions(settled, stored))
            if is_sole_source:
                self._sole_source.note_written(store.pk)

    def _without_future_dates(self, orders: OrderColumns, tally: Tally) -> OrderColumns:
        """A day's grace allows for an export whose times are in another zone than the store's."""
        latest, moments = self.imported_at + timedelta(days=1), orders.columns["placed_at"]
        if max(moments, default=latest) <= latest:
            return orders
        for order in orders.pick([at for at, moment in enumerate(moments) if moment > latest]):
            why = f"The order is dated {order.placed_on}, more than a day after this import."
            self.reject(tally, order.records, BadCell("future_date", f"{why} Correct its date."))
        return orders.pick([at for at, moment in enumerate(moments) if moment <= latest])

    def _stored(self, store: Store, numbers: Sequence[str], batch: Batch) -> dict[str, StoredOrder]:
        if self._was_mostly_stored:
            batch.before_writing()  # In a re-export, the database's work is in the finding.
        found = order_book.find_orders(store.pk, numbers)
        self._was_mostly_stored = len(found) * 2 > len(numbers)
        return {order.number: order for order in found}

    def _settled_customers(
        self, store: Store, orders: OrderColumns, stored: Mapping[str, StoredOrder], *, write: bool
    ) -> tuple[list[int | None], Columns]:
        """The id of each order's customer, where the order cannot change that record.

        Also the newcomers, whose orders have `_NOT_YET_SAVED`.
        """
        columns = orders.columns
        ids = self.known.settled_in_columns(store.pk, columns)
        for at in compress(range(len(ids)), columns["accepts_marketing"]):
            ids[at] = None
        if not write or not self.known.absent:
            return ids, {}

        is_open = list(compress(range(len(ids)), map(not_, ids)))
        rows = orders.pick(is_open, only=("number", "accepts_marketing", *DETAILS)).columns
        is_stored = map(stored.__contains__, rows["number"])
        says_more = list(map(or_, rows["accepts_marketing"], is_stored))
        if newcomers := find_newcomers(store.pk, rows, says_more, self.known.absent):
            is_new = map(set(newcomers["external_id"]).__contains__, rows["external_id"])
            for at in compress(is_open, is_new):
                ids[at] = _NOT_YET_SAVED
        return ids, newcomers

    def _settle(
        self,
        store: Store,
        others: Mapping[int, IncomingOrder],
        stored: Mapping[str, StoredOrder],
        tally: Tally,
        *,
        write: bool,
    ) -> _Settled:
        """`others` are the orders that need a closer look, by their position in the batch."""
        changed = [stored[order.number] for order in others.values() if order.number in stored]
        earlier = order_book.earlier_versions(old.id for old in changed)
        customers = self.customer_book(
            store,
            (order.contact for order in others.values()),
            filter(None, (old.content.customer_id for old in changed)),
            absent=self.known.absent,
            write=write,
        )
        settled = _Settled(customers, {}, [], [], [])
        for at, order in others.items():
            if old := stored.get(order.number):
                try:
                    customer, content = self._compare(order, old, earlier[old.id], customers, tally)
                except BadCell as bad:
                    self.reject(tally, order.records, bad)
                    continue
                if content:
                    settled.revised.append((order, customer, content))
            elif customer := _find_or_create(customers, order.contact):
                settled.buyers[at] = customer
            if len(customers.created) > len(settled.created_on):
                settled.created_on.append(at)
                if not order.description and not order.accepts_marketing:
                    continue
            if customer and not customer.contradicts(order.contact):
                customers.describe(customer, order.details, overwrite=False)
                if order.accepts_marketing:
                    settled.yeses.append((customer, _ticked_box(order)))
        return settled

    def _save_customers(
        self,
        settled: _Settled,
        newcomers: Columns,
        orders: OrderColumns,
        owners: list[int | None],
        tally: Tally,
    ) -> list[int | None]:
        """Returns `owners`, with the newcomers' ids."""
        book, external_ids = settled.customers, orders.columns["external_id"]
        tally.customers_created += len(book.created) + len(newcomers.get("external_id", ()))
        if newcomers:
            saved = save_with_newcomers(book, settled.created_on, newcomers, external_ids)
            self.known.learn_columns(book.store_id, saved)
            new_ids = dict(zip(saved["external_id"], saved["id"], strict=True))
            owners = list(map(new_ids.get, external_ids, owners))
        else:
            book.save()
        self.known.learn(book)
        return owners

    def _revisions(self, settled: _Settled, stored: Mapping[str, StoredOrder]) -> list[Revision]:
        return [
            Revision(
                stored[order.number],
                content._replace(customer_id=customer.id if customer else None),
                order.updated_at or stored[order.number].updated_at,
                self.import_id,
            )
            for order, customer, content in settled.revised
        ]

    def _compare(
        self,
        order: IncomingOrder,
        old: StoredOrder,
        earlier: list[OrderContent],
        customers: CustomerBook,
        tally: Tally,
    ) -> tuple[Entry | None, OrderContent | None]:
        """The order's customer, and its new content if anything is to be written."""
        customer = customers.by_id.get(old.content.customer_id or 0)
        if order_changes.is_older(order, old):
            tally.duplicates += len(order.records)
            return None, None
        stored_id = customer.details["external_id"] if customer else ""
        if stored_id and order.contact.external_id not in ("", stored_id):
            raise order_changes.conflict(f"It is stored for the customer {stored_id}.")

        # Without an id, the order follows the address that the shop now gives for it.
        moves = (
            any(order.contact)
            and not stored_id
            and not (customer and customer.is_known_by(order.contact))
            and (customer is None or customers.find(order.contact) is not customer)
        )
        customer_id = old.content.customer_id
        if moves:
            known = customers.find(order.contact)
            customer_id = (known and known.id) or _NOT_YET_SAVED
        content = order_changes.revised_content(order, old, earlier, customer_id)
        is_newer = bool(order.updated_at) and order.updated_at != old.updated_at
        if content is None:
            tally.duplicates += len(order.records)
            if is_newer and (old.updated_at or not earlier):
                # The same content at a later time: what lies between must not win afterwards.
                return customer, old.content
            return None if moves else customer, None
        if old.import_id == self.import_id and not is_newer:
            raise order_changes.conflict("It is on another row of this file, with other content.")
        tally.updated += len(order.records)
        return _find_or_create(customers, order.contact) if moves else customer, content


def _not_repeats(
    orders: OrderColumns, owners: list[int | None], stored: Mapping[str, StoredOrder], tally: Tally
) -> Iterator[int]:
    """Of the stored orders with a settled customer, counts the repeats and gives the others."""
    numbers = orders.columns["number"]
    settled = [at for at, owner in enumerate(owners) if owner and numbers[at] in stored]
    for at, order in zip(settled, orders.pick(settled), strict=True):
        if order_changes.is_exact_repeat(order, stored[order.number], owners[at] or 0):
            tally.duplicates += len(order.records)
        else:
            yield at


def _count_created(tally: Tally, orders: Columns) -> None:
    tally.orders_created += len(orders["rows"])
    tally.accepted += sum(orders["rows"])
    for currency in set(orders["currency"]):
        is_in_it = map(currency.__eq__, orders["currency"])
        tally.totals_minor[currency] += sum(compress(orders["total_minor"], is_in_it))


def _ticked_box(order: IncomingOrder) -> Statement:
    return Statement("yes", ConsentKind.ORDER.value, order.placed_at, "order", order.contact.email)


def _find_or_create(customers: CustomerBook, contact: Contact) -> Entry | None:
    return customers.find_or_create(contact) if any(contact) else None
