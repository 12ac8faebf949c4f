"""Creates, a column at a time, the customers who are plainly new. Use it under the sales lock.

Such a customer has an id that the store does not know, and shares nothing with any record,
opt-out or other row that could make it more than a new record. The rest is `CustomerBook`'s.
"""

from collections import Counter
from collections.abc import Sequence, Set
from itertools import compress
from operator import itemgetter

from django.db.models import Model

from orders.sales.consent import NO_CONSENT
from orders.sales.customer_book import DETAILS, CustomerBook
from orders.sales.models import ConsentEvent, Customer
from orders.sales.rules import Contact
from tenants.database.bulk import Columns, find_rows, insert_columns, reserve_ids


def find_newcomers(
    store_id: int, mentions: Columns, says_more: Sequence[bool], absent: Set[str]
) -> Columns:
    """Their details, in the order of their first mentions, or nothing.

    `mentions` has the details of every row in the batch that could create or change a record, and
    `says_more` marks those that do more than describe their customer. `absent` are the external
    ids that the store lacks.
    """
    names = [name for name in DETAILS if name in Contact._fields or any(mentions[name])]
    rows = list(dict.fromkeys(zip(*(mentions[name] for name in names), says_more, strict=True)))
    plain = [row for row in rows if row[0] in absent and not row[-1]]
    for at, name in enumerate(Contact._fields):
        values = list(filter(None, map(itemgetter(at), rows))) if plain else []
        if taken := _repeated(values) | _stored(store_id, name, values):
            plain = [row for row in plain if row[at] not in taken]
    given = dict(zip(names, zip(*plain, strict=True), strict=False))
    return {name: given.get(name, [""] * len(plain)) for name in DETAILS} if plain else {}


def save_with_newcomers(
    book: CustomerBook, created_on: Sequence[int], newcomers: Columns, external_ids: Sequence[str]
) -> Columns:
    """Saves both, and returns the newcomers with their `id`.

    Of two records with one address the older is meant, so ids follow the batch's rows.
    `external_ids` has each row's, and `created_on` the row of each record that the book created.
    """
    named = newcomers["external_id"]
    ids = reserve_ids(Customer, len(named) + len(created_on))
    for_book: list[int] = []
    if created_on:
        first_rows = {name: at for at, name in reversed(list(enumerate(external_ids)))}
        own = [first_rows[name] for name in named]
        id_on = dict(zip(sorted([*own, *created_on]), ids, strict=True))
        ids, for_book = [id_on[at] for at in own], [id_on[at] for at in created_on]
    columns = {"id": ids, **newcomers}
    insert_columns(
        Customer, columns, store_id=book.store_id, import_id=book.import_id, **NO_CONSENT
    )
    book.save(for_book)
    return columns


def _repeated(values: list[str]) -> set[str]:
    if len(set(values)) == len(values):
        return set()
    counts = Counter(values)
    return set(compress(counts, map((1).__lt__, counts.values())))


def _stored(store_id: int, name: str, values: list[str]) -> set[str]:
    """The values that a record without an id has, or that an opt-out names."""

    def found(model: type[Model], blank: Sequence[str] = ()) -> set[str]:
        rows = find_rows(model, [name], name, values, store_id=store_id, blank=blank)
        return {value for (value,) in rows}

    if not values or name == "external_id":
        return set()
    # Many stores have no such row at all, and one probe shows that.
    without_id = Customer.objects.filter(store_id=store_id, external_id=None)
    taken = found(Customer, ["external_id"]) if without_id.order_by("external_id")[:1] else set()
    if name == "email" and ConsentEvent.objects.filter(store_id=store_id, email__gt="").exists():
        taken |= found(ConsentEvent)
    return taken
