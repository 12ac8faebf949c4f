"""Finds the record that a contact means, as quickly when thousands share its e-mail or phone.

Two contacts that agree on one identifier are the same customer unless both have a stronger one.
So records are filed by which stronger identifiers they have, and a search never passes over any.
"""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter
from typing import Generic, Protocol, TypeVar

from orders.sales.rules import Contact

# An identifier's name and value, and the names of the stronger ones that come with it.
Key = tuple[str, str, tuple[str, ...]]

_POSSIBLY_STRONGER: dict[str, list[tuple[str, ...]]] = {
    "external_id": [()],
    "email": [(), ("external_id",)],
    "phone": [(), ("external_id",), ("email",), ("external_id", "email")],
}
_COMPATIBLE = {
    (name, ours): [theirs for theirs in choices if set(ours).isdisjoint(theirs)]
    for name, choices in _POSSIBLY_STRONGER.items()
    for ours in choices
}
_seniority = attrgetter("seniority")


class Record(Protocol):
    seniority: int  # lowest for the oldest


R = TypeVar("R", bound=Record)


def keys_of(identifiers: Iterable[str]) -> list[Key]:
    """`identifiers` begin with the fields of a `Contact`."""
    keys: list[Key] = []
    stronger: tuple[str, ...] = ()
    for name, value in zip(Contact._fields, identifiers, strict=False):
        if value:
            keys.append((name, value, stronger))
            stronger += (name,)
    return keys


class ContactIndex(Generic[R]):
    def __init__(self) -> None:
        self._filed: defaultdict[Key, list[R]] = defaultdict(list)

    def add(self, record: R, identifiers: Iterable[str]) -> None:
        for key in keys_of(identifiers):
            insort(self._filed[key], record, key=_seniority)

    def remove(self, record: R, identifiers: Iterable[str]) -> None:
        for key in keys_of(identifiers):
            self._filed[key].remove(record)

    def find(self, contact: Contact) -> R | None:
        """Uses the strongest identifier that finds a record. Of several, the oldest wins."""
        for name, value, ours in keys_of(contact):
            oldest = None
            for theirs in _COMPATIBLE[name, ours]:
                records = self._filed.get((name, value, theirs))
                if records and (oldest is None or records[0].seniority < oldest.seniority):
                    oldest = records[0]
            if oldest:
                return oldest
        return None
