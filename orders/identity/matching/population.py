"""A tenant's customers as columns of numbers, with how common each value is."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from orders.identity.matching import normalise
from tenants.database.bulk import batches

Array = NDArray[Any]

# A small shop says little about how common a name is. So as a prior, every shop is given this many
# imaginary customers, among whom each value has the share below.
IMAGINED = 1000
_USUAL_SHARE = {
    "given": 1 / 200,
    "family": 1 / 1000,
    "number": 1 / 40,
    "unit": 1 / 10,
    "street": 1 / 1000,
    "line2": 1 / 200,
    "city": 1 / 20,
    "postcode": 1 / 300,
    "region": 1 / 3,
}
_COMMON = {
    part: frozenset(normalise.VOCABULARY["common"][part].split()) for part in ("given", "family")
}
_COMMON_SHARE = 1 / 60
_PARTS = (
    *("email", "mailbox", "phone", "given", "second", "family", "name", "generation"),
    *("number", "unit", "street", "line2", "city", "postcode", "region"),
)
# People often swap these parts, so each pair shares one list of codes.
_NUMBERED_AS = {"second": "given", "family": "given", "line2": "street"}

# A value says nothing about who someone is once this many strangers, or records, have it.
MOST_STRANGERS = {"email": 3, "phone": 3, "home": 4}
MOST_RECORDS = 25


@dataclass(frozen=True)
class Column:
    codes: Array  # for each record; 0 where it has no value
    texts: Array  # for each code
    counts: Array  # for each code, the records that have it
    shares: Array  # for each code, the chance that an unrelated record has it too

    def cut(self, part: slice) -> Array:
        """Codes for a slice of each record's value."""
        numbers = _numbering()
        return np.array([numbers[text[part]] for text in self.texts], np.int32)[self.codes]


class Population:
    def __init__(self, records: Iterable[tuple[Any, ...]]) -> None:
        """Each record has the fields of `rules.Record`, and their ids ascend."""
        ids, stores = array("q"), array("q")
        numbers = {part: _numbering() for part in _PARTS if part not in _NUMBERED_AS}
        codes = {part: array("i") for part in _PARTS}
        for batch in batches(records, 5000):
            ids.extend(record[0] for record in batch)
            stores.extend(record[1] for record in batch)
            columns = zip(*(_parts(*record[2:]) for record in batch), strict=True)
            for part, values in zip(_PARTS, columns, strict=True):
                codes[part].extend(map(numbers[_NUMBERED_AS.get(part, part)].__getitem__, values))

        self.ids, self.stores, self.size = np.array(ids), np.array(stores), len(ids)
        texts = {part: np.array(list(known), object) for part, known in numbers.items()}
        self._columns = {
            part: self._column(part, np.array(codes[part]), texts[_NUMBERED_AS.get(part, part)])
            for part in _PARTS
        }
        town = np.where(self["postcode"].codes > 0, self["postcode"].codes, -self["city"].codes)
        home = combine(self["number"].codes, self["street"].codes, self["unit"].codes, town)
        keys = {"email": self["email"].codes, "phone": self["phone"].codes}
        keys["home"] = np.where(self["street"].codes > 0, home, 0)
        beginnings = self["given"].cut(slice(2)), self["family"].cut(slice(2))
        self.holders: dict[str, Array] = {}
        self.is_shared: dict[str, Array] = {}
        for what, key in keys.items():
            self.holders[what], records_with_it = self._count_holders(key, beginnings)
            is_many = (self.holders[what] > MOST_STRANGERS[what]) | (records_with_it > MOST_RECORDS)
            self.is_shared[what] = is_many & (key != 0)

    def __getitem__(self, part: str) -> Column:
        return self._columns[part]

    def _column(self, part: str, codes: Array, texts: Array) -> Column:
        counts = np.bincount(codes, minlength=len(texts))
        counts[0] = 0
        usual = np.full(len(texts), _USUAL_SHARE.get(part, 1 / IMAGINED))
        if part in _COMMON:
            usual[np.fromiter((text in _COMMON[part] for text in texts), bool)] = _COMMON_SHARE
        others = np.maximum(counts - 1, 0) + IMAGINED * usual
        return Column(codes, texts, counts, (others / (counts.sum() + IMAGINED)).astype(np.float32))

    def _count_holders(self, key: Array, beginnings: tuple[Array, Array]) -> tuple[Array, Array]:
        """For each record, how many strangers and how many records have its value.

        Strangers differ in both names, so one family, or one person's typos, count once. Records
        with no name count as strangers when they are in one store.
        """
        values, group, records = np.unique(key, return_inverse=True, return_counts=True)

        def kinds(among: Array, by: Array) -> Array:
            _, first = np.unique(combine(group[among], by[among]), return_index=True)
            return np.bincount(group[among][first], minlength=len(values))

        given, family = beginnings
        is_repeated, is_named = (records[group] > 1) & (key != 0), given > 0
        family = np.where(family > 0, family, given)
        named = np.minimum(*(kinds(is_repeated & is_named, part) for part in (given, family)))
        is_nameless = is_repeated & ~is_named
        nameless = np.bincount(group[is_nameless], minlength=len(values))
        strangers = np.maximum(named, 1) + nameless - kinds(is_nameless, self.stores)
        return strangers[group], records[group]


def combine(*codes: Array) -> Array:
    """Hashes each combination to one number. Collisions are rare, and cost only a comparison."""
    key = np.zeros(len(codes[0]), np.int64)
    for column in codes:
        key = (key ^ (key >> 29)) * 6364136223846793005 + column + 1
    return key


def _numbering() -> defaultdict[str, int]:
    return defaultdict(count(1).__next__, {"": 0})


def _parts(
    email: str, phone: str, name: str, line1: str, line2: str, city: str, postcode: str, region: str
) -> tuple[str, ...]:
    return (
        *normalise.email(email),
        normalise.phone(phone),
        *normalise.name(name),
        *normalise.address(line1, line2),
        normalise.place(city),
        normalise.postcode(postcode),
        normalise.place(region),
    )
