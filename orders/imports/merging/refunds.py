"""Merges orders together with the refunds that have rows of their own, in this file or another."""

from collections import defaultdict

from orders.files.cells import BadCell
from orders.imports.checking.base import Batch
from orders.imports.checking.order_builder import IncomingOrder
from orders.imports.checking.order_fields import NEGATIVE_TOTAL
from orders.imports.checking.orders import IncomingRefund
from orders.imports.merging.orders import OrderMerger, count_created
from orders.imports.merging.synced_orders import under_synced_numbers
from orders.sales import order_book
from orders.sales.models import Order, RefundEntry
from orders.sales.order_book import StoredOrder
from orders.sales.refund_book import apply_refunds, entries_of, refunded_minor
from orders.sales.summaries import mark_stale
from tenants.accounts.models import Store
from tenants.database.bulk import any_of


class RefundMerger(OrderMerger):
    def merge_store(self, store: Store, items: list[IncomingOrder], batch: Batch) -> None:
        refund_rows = batch.refunds.get(store.pk, [])
        if not self.is_sync:
            items, refund_rows = under_synced_numbers(store.pk, items, refund_rows)
        if not refund_rows and not RefundEntry.objects.filter(store=store).exists():
            super().merge_store(store, items, batch)
            return
        refunds: defaultdict[str, list[IncomingRefund]] = defaultdict(list)
        for refund in refund_rows:
            refunds[refund.order.number].append(refund)
        orders = {order.number: order for order in items}
        known = entries_of(store.pk, [*orders, *refunds])
        numbers = sorted({*known, *refunds})
        stored = {old.number: old for old in order_book.find_orders(store.pk, numbers)}
        new: list[RefundEntry] = []
        replaced = []
        for number in numbers:
            sale, old, earlier = orders.get(number), stored.get(number), known[number]
            if sale and old and _stands_in_for(old, sale):
                replaced.append(sale)
                old = None
            own = _that_fit(old or sale, refunds[number], batch)
            entries = [self._entry(r.order, r.key, r.amount_minor) for r in own]
            if not (old or sale) and (amount := refunded_minor(entries)):
                rows, first = [at for r in own for at in r.order.rows], own[0].order
                content = first.content._replace(total_minor=-amount, status="refunded")
                orders[number] = first._replace(content=content, rows=rows)
            else:
                _count(own, earlier, batch, is_update=old is not None)
            new += entries
            # What a sale's own row says was refunded must outlast a revert of these entries.
            if sale and sale.content.refunded_minor:
                new.append(self._entry(sale, "", sale.content.refunded_minor))
            if old and own and old.content.refunded_minor > refunded_minor(earlier):
                new.append(self._entry(own[0].order, "", old.content.refunded_minor))
                new[-1].import_id = old.import_id
            if sale and (amount := refunded_minor(earlier)) > sale.content.refunded_minor:
                orders[number] = sale._replace(content=sale.content._replace(refunded_minor=amount))

        if self.dry_run:  # The credit notes stay, and their sales would seem to contradict them.
            count_created([orders.pop(sale.number) for sale in replaced], batch.tally)
        elif credit_notes := [stored[sale.number] for sale in replaced]:
            mark_stale(store.pk, (each.content.customer_id for each in credit_notes))
            order_book.note_removed(store.pk, credit_notes)
            Order.objects.filter(any_of("id", [each.id for each in credit_notes])).delete()
        if orders:
            super().merge_store(store, list(orders.values()), batch)
        if not self.dry_run:
            RefundEntry.objects.bulk_create(new)
            apply_refunds(store.pk, numbers, {})

    def _entry(self, order: IncomingOrder, key: str, amount_minor: int) -> RefundEntry:
        return RefundEntry(
            store=order.store,
            order_number=order.number,
            key=key,
            amount_minor=amount_minor,
            currency=order.content.currency,
            refunded_at=order.placed_at,
            import_id=self.import_id,
        )


def _stands_in_for(old: StoredOrder, sale: IncomingOrder) -> bool:
    is_alike = old.content.currency == sale.content.currency
    return is_alike and old.content.is_credit_note and not sale.content.is_credit_note


def _that_fit(
    sale: StoredOrder | IncomingOrder | None, refunds: list[IncomingRefund], batch: Batch
) -> list[IncomingRefund]:
    """Quarantines the others."""
    kept = []
    for refund in refunds:
        currency = (sale or refunds[0].order).content.currency
        if refund.needs_sale and (not sale or sale.content.is_credit_note):
            batch.reject(refund.order.rows, BadCell("negative_amount", NEGATIVE_TOTAL))
        elif refund.order.content.currency == currency:
            kept.append(refund)
        else:
            why = f"The refund is in {refund.order.content.currency}, but its order in {currency}."
            batch.reject(refund.order.rows, BadCell("currency_mismatch", why))
    return kept


def _count(
    refunds: list[IncomingRefund], earlier: list[RefundEntry], batch: Batch, *, is_update: bool
) -> None:
    for order, key, amount, _ in refunds:
        if any(entry.key == key and entry.amount_minor >= amount for entry in earlier):
            batch.tally.duplicates += len(order.rows)
        elif is_update:
            batch.tally.updated += len(order.rows)
        else:
            batch.tally.accepted += len(order.rows)
