"""Merges a batch of one store's orders: finds their customers, and creates or updates each."""

from functools import partial
from operator import attrgetter
from typing import NamedTuple
from uuid import UUID

from orders.files.cells import BadCell
from orders.imports import overlaps
from orders.imports.checking.base import Batch, Tally
from orders.imports.checking.order_builder import IncomingOrder
from orders.imports.checking.orders import conflict
from orders.imports.merging import order_changes
from orders.imports.merging.base import Merger
from orders.imports.merging.order_changes import Age
from orders.imports.queries import being_reverted
from orders.sales import order_book
from orders.sales.consent_rules import ConsentKind, Statement
from orders.sales.customer_book import NO_DESCRIPTION, CustomerBook, Entry
from orders.sales.order_book import Revision, StoredOrder, Version
from orders.sales.rules import Contact, OrderContent
from tenants.accounts.models import Store

_NOT_YET_SAVED = -1
_GUEST = Contact()
_TICKED_BOX = ConsentKind.ORDER.value


class _Comparison(NamedTuple):
    customer: Entry | None
    content: OrderContent | None  # This is None when nothing is to be written.


class OrderMerger(Merger):
    def merge_store(self, store: Store, items: list[IncomingOrder], batch: Batch) -> None:
        batch.tally.newest_orders.append(max(map(attrgetter("placed_at"), items)))
        items = overlaps.numbered(self.source, store.pk, items)
        orders = list(map(self._without_erased_shopper, items)) if self.erased else items
        found = order_book.find_orders(store.pk, [order.number for order in orders])
        stored = {old.number: old for old in found}
        earlier = order_book.earlier_versions(old.id for old in found)
        abandoned = self._abandoned(found, earlier)
        book = self.customer_book(
            store,
            [order.contact for order in orders],
            filter(None, (old.content.customer_id for old in found)),
        )
        new: list[IncomingOrder] = []
        buyers: list[Entry | None] = []
        revised: list[tuple[IncomingOrder, Entry | None, OrderContent]] = []
        yeses: list[tuple[Entry, Statement]] = []
        tracked: list[IncomingOrder] = []
        # This is a loop because an order can create a customer, or give one the e-mail address
        # by which a later order finds them.
        for order in orders:
            contact = order.contact
            old = stored.get(order.number)
            if old and order.number not in abandoned:
                try:
                    customer, content = self._compare(
                        order, old, earlier[old.id], book, batch.tally
                    )
                except BadCell as bad:
                    batch.reject(order.rows, bad)
                    continue
                if content:
                    revised.append((order, customer, content))
            else:
                customer = None if contact == _GUEST else book.find_or_create(contact)
                if old:
                    stored[order.number] = old._replace(updated_at=None)
                    count_created([order], batch.tally)
                    revised.append((order, customer, order_changes.in_place_of(old, order)))
                else:
                    new.append(order)
                    buyers.append(customer)
            if order.tracking:
                tracked.append(order)
            if customer and not customer.contradicts(contact):
                book.describe(customer, contact + order.description, overwrite=False)
                if order.accepts_marketing:
                    yes = Statement("yes", _TICKED_BOX, order.placed_at, "order", contact.email)
                    yeses.append((customer, yes))

        self.save_customers(book, yeses, batch.tally)
        count_created(new, batch.tally)
        if self.dry_run:
            return
        customer_ids = [buyer.id if buyer else None for buyer in buyers]
        order_book.create_orders(store.pk, self.import_id, new, customer_ids)
        revisions = [
            Revision(
                stored[order.number],
                content._replace(customer_id=customer.id if customer else None),
                order.updated_at or stored[order.number].updated_at,
                self.import_id,
            )
            for order, customer, content in revised
        ]
        changes = [r for r in revisions if r.stored.number not in abandoned]
        order_book.revise_orders(store.pk, changes)
        if self.is_chosen:
            order_book.pass_over([change.stored for change in changes])
        if abandoned:
            takeovers = [r for r in revisions if r.stored.number in abandoned]
            order_book.overwrite_orders(store.pk, takeovers)
        redated = [o for o, *_ in revised if self.is_chosen or o.number in abandoned]
        order_book.redate(store.pk, [(stored[order.number], order) for order in redated])
        self._save_tracking(store, tracked, stored)

    def _save_tracking(
        self, store: Store, orders: list[IncomingOrder], stored: dict[str, StoredOrder]
    ) -> None:
        """An older file fills in a missing tracking number, but replaces none."""
        older = {
            order.number
            for order in orders
            if (old := stored.get(order.number))
            if order_changes.is_outdated(order, old, [])
            or self._age(order, old, {old.import_id}) == "older"
        }
        tracking = {order.number: order.tracking for order in orders if order.tracking}
        order_book.set_tracking(store.pk, tracking, only_if_blank=older)

    def _abandoned(self, found: list[StoredOrder], earlier: dict[int, list[Version]]) -> set[str]:
        """The orders that a revert is about to remove. A file that gives one takes its place."""
        reverting = {self.reverted} if self.reverted or not found else being_reverted()
        return {old.number for old in found if old.import_id in reverting and not earlier[old.id]}

    def _without_erased_shopper(self, order: IncomingOrder) -> IncomingOrder:
        """Their orders still count, and may still change, under the nameless record."""
        assert self.erased
        if alias := self.erased.alias_for(order.store.pk, order.contact, order.number):
            return order._replace(
                contact=Contact(alias),
                description=NO_DESCRIPTION,
                accepts_marketing=False,
                tracking=None,
            )
        return order

    def _compare(
        self,
        order: IncomingOrder,
        old: StoredOrder,
        earlier: list[Version],
        book: CustomerBook,
        tally: Tally,
    ) -> _Comparison:
        """Counts the order as a duplicate or an update, or raises BadCell for its quarantine."""
        customer = book.by_id.get(old.content.customer_id or 0)
        if not self.is_chosen and order_changes.is_outdated(order, old, earlier):
            tally.duplicates += len(order.rows)
            return _Comparison(None, None)
        stored_id = customer.contact.external_id if customer else ""
        is_anothers = bool(stored_id) and order.contact.external_id not in ("", stored_id)
        if is_anothers and not self.is_chosen:
            raise conflict(f"It is stored for the customer {stored_id}.")

        # Without an id, the order follows the address that the shop now gives for it.
        moves = is_anothers or (
            any(order.contact)
            and not stored_id
            and not (customer and customer.is_known_by(order.contact))
            and (customer is None or book.find(order.contact) is not customer)
        )
        customer_id = old.content.customer_id
        if moves:
            known = book.find(order.contact)
            customer_id = (known and known.id) or _NOT_YET_SAVED
        if self.is_chosen:
            tally.updated += len(order.rows)
            chosen = order_changes.chosen_content(order, old, earlier)
            if {old.import_id, *(v.import_id for v in earlier)} == {self.import_id}:
                # The order is among this import's new ones, whose total is in its report.
                tally.totals_minor[old.content.currency] -= old.content.total_minor
                tally.totals_minor[chosen.currency] += chosen.total_minor
            return _Comparison(book.find_or_create(order.contact) if moves else customer, chosen)
        imports = {old.import_id, *(version.import_id for version in earlier)}
        age = partial(self._age, order, old, imports)
        was_synced = partial(self.ends.has_sync, imports)
        versions = [version.content for version in earlier]
        content = order_changes.revised_content(
            order,
            old,
            versions,
            customer_id,
            age,
            was_synced,
            is_sync=self.is_sync,
            is_typed=self.source.is_typed,
        )
        is_newer = bool(order.updated_at) and order.updated_at != old.updated_at
        if content is None:
            tally.duplicates += len(order.rows)
            if is_newer and (old.updated_at or not earlier):
                # The later time is stored, so that a version from in between cannot win afterwards.
                return _Comparison(customer, old.content)
            return _Comparison(None if moves else customer, None)
        if old.import_id == self.import_id and not is_newer:
            raise conflict("It is on another row of this file, with other content.")
        tally.updated += len(order.rows)
        return _Comparison(book.find_or_create(order.contact) if moves else customer, content)

    def _age(self, order: IncomingOrder, old: StoredOrder, imports: set[UUID]) -> Age:
        """Earlier versions count too, since an old file may have moved the order forwards."""
        compared = partial(self.ends.compared_with, zone=order.store.zone)
        if not self.is_sync and min(map(compared, imports)) < 0:
            return "older"
        return "newer" if compared(old.import_id) > 0 else "unknown"


def count_created(orders: list[IncomingOrder], tally: Tally) -> None:
    tally.orders_created += len(orders)
    tally.accepted += sum(len(order.rows) for order in orders)
    totals = tally.totals_minor
    for order in orders:
        totals[order.content.currency] += order.content.total_minor
