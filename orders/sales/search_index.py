"""Keeps the search terms true. Call it in the transaction that changes a record's searched text.

A record's terms are deleted with it. Backups and exports leave them out.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from django.db import models

from orders.sales.models import Customer, CustomerTerm, Order, OrderTerm
from orders.sales.models.search import BLOCK_SIZE
from orders.sales.search_terms import TermsOf, code_terms, email_terms, phone_terms, word_terms
from tenants.base.scope import all_tenants, current_tenant_id
from tenants.database.bulk import Row, any_of, delete_rows, insert_plain
from tenants.database.masking import hide, mask_of

_COLUMNS = ("tenant_id", "store_id", "record_id", "block", "term", "is_shown")
_REBUILT_AT_ONCE = 4000


class SearchIndex(NamedTuple):
    records: Any
    terms: Any
    fields: dict[str, TermsOf]

    def add(self, store_id: int, fields: Sequence[str], rows: Iterable[Row]) -> None:
        """For new records. Each row is an id followed by the values of `fields`."""
        owner, places = (current_tenant_id(), store_id), [fields.index(f) + 1 for f in self.fields]
        self._insert((*owner, row[0], *map(row.__getitem__, places)) for row in rows)

    def refresh(self, ids: Iterable[int]) -> None:
        """For records that have changed."""
        if ids := list(ids):
            delete_rows(self.terms.objects.filter(any_of("record_id", ids)))
            self._insert(self._texts(self.records.objects.filter(any_of("id", ids))))

    def fill(self, apps: Any) -> None:
        """Indexes every tenant's records, as a migration's `apps` has them, a batch at a time."""
        records: Any = models.QuerySet(apps.get_model(self.records._meta.label)).order_by("pk")
        last = 0
        with all_tenants():
            while rows := list(self._texts(records.filter(pk__gt=last))[:_REBUILT_AT_ONCE]):
                self._insert(rows)
                last = rows[-1][2]

    def _texts(self, records: Any) -> Any:
        return records.values_list("tenant_id", "store_id", "pk", *self.fields)

    def _insert(self, records: Iterable[Row]) -> None:
        masks = [mask_of(self.records._meta.get_field(name)) for name in self.fields]
        readers = list(zip(self.fields.values(), masks, strict=True))
        rows = []
        for tenant_id, store_id, pk, *texts in records:
            terms, shown = set[str](), set[str]()
            for text, (terms_of, mask) in zip(texts, readers, strict=True):
                if text:
                    terms.update(own := terms_of(text))
                    if mask and mask is not hide:
                        seen = mask(text)
                        shown.update(own if seen == text else set(own) & set(terms_of(seen)))
            block = pk // BLOCK_SIZE
            rows += [(tenant_id, store_id, pk, block, t, t in shown) for t in sorted(terms)]
        if rows:
            insert_plain(self.terms, dict(zip(_COLUMNS, zip(*rows, strict=True), strict=True)))


CUSTOMER_INDEX = SearchIndex(
    Customer,
    CustomerTerm,
    {
        "external_id": code_terms,
        "email": email_terms,
        "phone": phone_terms,
        "name": word_terms,
        "address": word_terms,
        "address2": word_terms,
        "city": word_terms,
        "postcode": code_terms,
    },
)
ORDER_INDEX = SearchIndex(Order, OrderTerm, {"number": code_terms})

TERM_TABLES = frozenset(model._meta.db_table for model in (CustomerTerm, OrderTerm))


def fill_indexes(apps: Any) -> None:
    """The tables must be empty."""
    CUSTOMER_INDEX.fill(apps)
    ORDER_INDEX.fill(apps)
