"""Keeps orders in step with the refunds that files give as rows. Use it under the sales lock.

The refunds of a stored sale are its refunded amount. Until the sale is stored they are a credit
note with its id, so the net revenue is the same in whatever order the files are imported.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import date, datetime
from typing import NamedTuple

from django.db.models import QuerySet

from orders.sales import order_book, summaries
from orders.sales.models import OrderVersion, RefundEntry
from orders.sales.rules import OrderContent
from tenants.accounts.models import Store
from tenants.database.bulk import any_of, delete_rows

Entries = defaultdict[str, list[RefundEntry]]


class _CreditNote(NamedTuple):
    number: str
    placed_at: datetime
    placed_on: date
    updated_at: None
    content: OrderContent


def entries_of(store_id: int, numbers: Iterable[str]) -> Entries:
    found: Entries = defaultdict(list)
    entries = RefundEntry.objects.filter(any_of("order_number", set(numbers)), store_id=store_id)
    for entry in entries.order_by("refunded_at"):
        found[entry.order_number].append(entry)
    return found


def refunded_minor(entries: Iterable[RefundEntry]) -> int:
    """Entries with one key are one refund, of which an earlier export may have had only a part."""
    amounts: defaultdict[str, int] = defaultdict(int)
    for entry in entries:
        amounts[entry.key] = max(amounts[entry.key], entry.amount_minor)
    return max(amounts.pop("", 0), sum(amounts.values()))


def apply_refunds(store_id: int, numbers: Collection[str], before: Mapping[str, int]) -> None:
    """`before` has what an order's entries came to, if some of them have been taken back."""
    if numbers:  # An entry may change no amount, but it still dates its refund for the forecast.
        summaries.mark_stale(store_id, ())
    entries, revisions = entries_of(store_id, numbers), []
    amounts = {number: refunded_minor(entries[number]) for number in numbers}
    for old in order_book.find_orders(store_id, numbers):
        amount, content = amounts.pop(old.number), old.content
        if content.is_credit_note:
            content = content._replace(total_minor=-amount or content.total_minor)
        elif content.refunded_minor < amount or content.refunded_minor == before.get(old.number):
            content = content._replace(refunded_minor=amount)
        if content != old.content:
            revisions.append(order_book.Revision(old, content, old.updated_at, old.import_id))
    if revisions:
        order_book.overwrite_orders(store_id, revisions)
    for number in filter(amounts.get, amounts):
        first = entries[number][0]
        day = first.refunded_at.astimezone(Store.objects.get(pk=store_id).zone).date()
        content = OrderContent(first.currency, -amounts[number], "refunded", is_credit_note=True)
        note = _CreditNote(number, first.refunded_at, day, None, content)
        order_book.create_orders(store_id, first.import_id, [note], [None])


def take_back(store_id: int, entries: QuerySet[RefundEntry]) -> None:
    numbers = set(entries.values_list("order_number", flat=True))
    before = {number: refunded_minor(own) for number, own in entries_of(store_id, numbers).items()}
    delete_rows(entries)
    apply_refunds(store_id, numbers, before)
    # A later revert must not bring the refunds back with an earlier version of their order.
    versions = OrderVersion.objects.filter(store_id=store_id, order__number__in=numbers)
    for version in versions.select_related("order"):
        if version.content["refunded_minor"] == before[version.order.number]:
            version.content["refunded_minor"] = 0
            version.save(update_fields=["content"])


def reapply(store_id: int, entries: QuerySet[RefundEntry]) -> None:
    """After a revert, which may have removed their sales or put back earlier versions."""
    apply_refunds(store_id, set(entries.values_list("order_number", flat=True)), {})
