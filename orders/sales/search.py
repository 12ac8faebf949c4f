"""Finds customers and orders by the start of their words.

Each query here is a range of the term index. PostgreSQL would use no index for LIKE, trigrams or
full-text search, since row-level security keeps their operators away from unchecked rows.
"""

import heapq
import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery

from orders.sales.models import Customer, CustomerTerm, Order, OrderTerm
from orders.sales.models.search import BLOCK_SIZE
from orders.sales.search_terms import Prefixes, prefixes_for
from tenants.base.refusals import invalid
from tenants.database.bulk import any_of, last_issued_id
from tenants.database.masking import is_masked, unmasked
from tenants.database.planning import checked_last

# A customer is also found by their orders, and an order by its customer. This many are followed.
MOST_FOLLOWED = 1000

_TERMS: dict[Any, Any] = {Customer: CustomerTerm, Order: OrderTerm}
_READ_AT_ONCE = 1000
_LAST_CHARACTER = "\U0010ffff"


class Search:
    """One query, within the scope. A viewer's matches only the text that a viewer is shown."""

    def __init__(self, query: str, store_id: int | None = None) -> None:
        """Give the store of a list that has one, or other stores' matches are followed instead."""
        self._ways = prefixes_for(query)
        self._only: dict[str, Any] = {"is_shown": True} if is_masked() else {}
        if store_id:
            self._only["store__id"] = store_id
        self._matchers: dict[Any, list[_Matcher]] = {}

    def best(self, records: QuerySet[Any], count: int) -> list[int]:
        """The first ids among `records`: matches of whole words first, and then the newest."""
        return _first_among(records, self._ranked(records.model), count)

    def page(self, records: QuerySet[Any], cursor: str, size: int) -> tuple[list[int], str | None]:
        """Ids among `records` in ascending order, and the next page's cursor."""
        if not re.fullmatch("[0-9]{0,18}", cursor):
            raise invalid("cursor: use the `next` address of the page before.")
        model, last_id = records.model, int(cursor or 0)
        related = {*self._related(model, whole=True), *self._related(model, whole=False)}
        own = (matcher.ids(after=last_id) for matcher in self._matchers_of(model))
        later = heapq.merge(sorted(pk for pk in related if pk > last_id), *own)
        ids = _first_among(records, later, size + 1)
        return ids[:size], str(ids[size - 1]) if len(ids) > size else None

    def _ranked(self, model: Any) -> Iterator[int]:
        for whole in (True, False):
            yield from self._newest(model, whole=whole)
            yield from self._related(model, whole=whole)

    def _newest(self, model: Any, *, whole: bool) -> Iterator[int]:
        found = (matcher.ids(whole=whole) for matcher in self._matchers_of(model))
        return (pk for pk, _ in groupby(heapq.merge(*found, reverse=True)))

    def _related(self, model: Any, *, whole: bool) -> list[int]:
        """The buyers of the orders that match, or the orders of the customers who do."""
        other, by, wanted = (
            (Order, "id", "customer_id") if model is Customer else (Customer, "customer_id", "id")
        )
        if not (ids := list(islice(self._newest(other, whole=whole), MOST_FOLLOWED))):
            return []
        orders = checked_last(Order.objects.all()).filter(any_of(by, ids))
        return sorted(filter(None, orders.values_list(wanted, flat=True)), reverse=True)

    def _matchers_of(self, model: Any) -> list["_Matcher"]:
        if model not in self._matchers:
            blocks = range(last_issued_id(model) // BLOCK_SIZE + 1)
            terms = _TERMS[model].objects.filter(**self._only)
            matchers = (_Matcher(terms, blocks, way) for way in self._ways)
            self._matchers[model] = [matcher for matcher in matchers if matcher.may_match]
        return self._matchers[model]


class _Matcher:
    """Reads the records with the rarest prefix, and looks up the others for each of them."""

    def __init__(self, terms: QuerySet[Any], blocks: range, prefixes: Prefixes) -> None:
        self._terms, self._blocks = terms, blocks
        counts: dict[str, int] = {}
        for prefix in sorted(prefixes, key=lambda prefix: (-len(prefix), prefix)):
            enough = min(counts.values(), default=5 * _READ_AT_ONCE if len(prefixes) > 1 else 1)
            rows = self._with(prefix).filter(block__in=blocks).order_by("block")
            with unmasked():
                counts[prefix] = rows.values("block")[:enough].count()
        self._rarest, *self._others = sorted(counts, key=counts.__getitem__)
        self.may_match = all(counts.values())

    def ids(self, *, whole: bool = False, after: int | None = None) -> Iterator[int]:
        """Newest first, or ascending from `after`. An id comes once for each term that matches."""
        rows = self._with(self._rarest, whole=whole)
        for prefix in self._others:
            # Unlike EXISTS, this cannot be planned as a join that reads all of a common word.
            own = self._with(prefix, whole=whole).filter(record=OuterRef("record"))
            rows = rows.alias(other=Subquery(own.values("record")[:1])).filter(other__gt=0)
        sign, beyond = ("-", "record__lt") if after is None else ("", "record__gt")
        rows = rows.order_by(f"{sign}block", f"{sign}record_id").values_list("record", flat=True)
        edge = self._blocks.stop * BLOCK_SIZE if after is None else after
        while True:
            at = edge // BLOCK_SIZE
            blocks = self._blocks[: at + 1] if after is None else self._blocks[at:]
            with unmasked():
                ids = list(rows.filter(block__in=blocks, **{beyond: edge})[:_READ_AT_ONCE])
            yield from ids
            if len(ids) < _READ_AT_ONCE:
                return
            edge = ids[-1]

    def _with(self, prefix: str, *, whole: bool = False) -> Any:
        return self._terms.filter(term__range=(prefix, prefix + _LAST_CHARACTER * (not whole)))


def _first_among(records: QuerySet[Any], ids: Iterable[int], count: int) -> list[int]:
    """Keeps the order of `ids`, and drops repeats."""
    found: dict[int, None] = {}
    unread, size = iter(ids), count
    while len(found) < count and (some := list(islice(unread, min(size, _READ_AT_ONCE)))):
        rows = checked_last(records).filter(any_of("id", some)).order_by()
        allowed = set(rows.values_list("pk", flat=True))
        found.update((pk, None) for pk in some if pk in allowed)
        size = _READ_AT_ONCE  # The list's filters drop some, and may drop nearly all.
    return list(found)[:count]
