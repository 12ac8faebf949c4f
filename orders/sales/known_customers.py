"""Remembers, for one import, which record each of the shop's customer ids means.

Most orders say nothing new about their customer, and then the record's id is all that is needed.
What is remembered stays true whatever other imports do: they never change a record's external
id, blank a detail or delete a record. Whatever does so first opens a `Retraction`, which is
looked for in each batch, under the same sales lock.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, islice
from operator import not_
from typing import Any, NamedTuple, Protocol

from orders.sales.customer_book import CustomerBook
from orders.sales.models import Customer, Retraction
from orders.sales.rules import Contact
from tenants.database.bulk import Columns, find_rows

# About 35 MB. Past this it forgets the oldest, and asks the database again if they return.
MAX_REMEMBERED = 250_000
_KEPT_WHEN_FULL = 0.8


class Mention(Protocol):
    """What a row says about a customer."""

    contact: Contact

    @property
    def details(self) -> Mapping[str, str]: ...


class KnownCustomers:
    def __init__(self, names: Sequence[str]) -> None:
        """`names` are the details, beside the external id, that the mentions may hold."""
        self.names = names
        # The external ids that the last call of `settled_ids` found no record for.
        self.absent: set[str] = set()
        self._stores: dict[int, _Remembered] = {}
        self._shapes: dict[tuple[str, ...], tuple[str, ...]] = {}

    def settled_ids(self, store_id: int, mentions: Sequence[Mention]) -> list[int | None]:
        """For each mention, the record with its external id, if it fills none of its blanks."""
        details = {name: [m.details.get(name, "") for m in mentions] for name in self.names}
        details["external_id"] = [mention.contact.external_id for mention in mentions]
        return self.settled_in_columns(store_id, details)

    def settled_in_columns(self, store_id: int, details: Columns) -> list[int | None]:
        """`settled_ids`, for mentions that are held detail by detail."""
        known = self._still_true(store_id)
        external_ids = details["external_id"]
        ids, self.absent = known.recall(external_ids)
        fields = ("external_id", "id", *self.names)
        if found := find_rows(Customer, fields, "external_id", self.absent, store_id=store_id):
            self._note(known, found)
            self.absent.difference_update(row[0] for row in found)
            ids = list(map(known.ids.get, external_ids))
        if known.blanks:
            for at, blanks in enumerate(map(known.blanks.get, external_ids)):
                if blanks and any(details[name][at] for name in blanks):
                    ids[at] = None
        return ids

    def look_ahead(self, store_id: int, external_ids: Sequence[str]) -> None:
        """Makes `settled_in_columns` quicker for this very column. Any thread may call it."""
        if known := self._stores.get(store_id):
            known.ahead = _Recalled(external_ids, len(known.ids), *known.find(external_ids))

    def learn(self, book: CustomerBook) -> None:
        """Call once the book is saved, in the batch that asked for `settled_ids`."""
        rows = [
            (entry.details["external_id"], entry.id, *map(entry.details.get, self.names))
            for entry in (*book.by_id.values(), *book.created)
            if entry.details["external_id"]
        ]
        self._note(self._stores[book.store_id], rows)

    def learn_columns(self, store_id: int, created: Columns) -> None:
        """`learn`, for new records that are held field by field."""
        known = self._stores[store_id]
        columns = [created[name] for name in ("external_id", "id", *self.names)]
        if all(map(all, columns)):
            known.ids.update(zip(*columns[:2], strict=True))
        else:
            self._note(known, zip(*columns, strict=True))

    def _still_true(self, store_id: int) -> "_Remembered":
        self._make_room()
        ends = list(
            Retraction.objects.filter(store_id=store_id).order_by("pk").values_list("pk", "until")
        )
        known = self._stores.get(store_id)
        if known is None or known.retractions != ends or any(not until for _, until in ends):
            known = self._stores[store_id] = _Remembered(ends)
        return known

    def _make_room(self) -> None:
        """The newest stay, because a file's next rows are likeliest to name them."""
        total = sum(len(known.ids) for known in self._stores.values())
        if total > MAX_REMEMBERED:
            kept = _KEPT_WHEN_FULL * MAX_REMEMBERED / total
            self._stores = {pk: known.newest(kept) for pk, known in self._stores.items()}

    def _note(self, known: "_Remembered", rows: Iterable[tuple[Any, ...]]) -> None:
        for row in rows:
            known.ids[row[0]] = row[1]
            if "" in row:
                blanks = tuple(n for n, value in zip(self.names, row[2:], strict=True) if not value)
                known.blanks[row[0]] = self._shapes.setdefault(blanks, blanks)
            elif known.blanks:
                known.blanks.pop(row[0], None)


class _Recalled(NamedTuple):
    external_ids: Sequence[str]
    remembered: int  # how many were, at the time
    ids: list[int | None]
    unknown: set[str]


class _Remembered:
    """Of one store, by external id."""

    def __init__(self, retractions: list[Any]) -> None:
        self.retractions = retractions
        self.ids: dict[str, int] = {}
        self.blanks: dict[str, tuple[str, ...]] = {}
        self.ahead: _Recalled | None = None

    def newest(self, fraction: float) -> "_Remembered":
        """A copy, since another thread may be looking ahead in this one."""
        kept = _Remembered(self.retractions)
        forgotten = len(self.ids) - round(len(self.ids) * fraction)
        kept.ids = dict(islice(self.ids.items(), forgotten, None))
        kept.blanks = {key: names for key, names in self.blanks.items() if key in kept.ids}
        return kept

    def find(self, external_ids: Sequence[str]) -> tuple[list[int | None], set[str]]:
        """Each one's record, and those that are not remembered."""
        ids = list(map(self.ids.get, external_ids))
        return ids, set(compress(external_ids, map(not_, ids))) - {""}

    def recall(self, external_ids: Sequence[str]) -> tuple[list[int | None], set[str]]:
        """`find`, unless it was done ahead and nobody has been learnt since."""
        ahead, self.ahead = self.ahead, None
        if ahead and ahead.external_ids is external_ids and ahead.remembered == len(self.ids):
            return ahead.ids, ahead.unknown
        return self.find(external_ids)
