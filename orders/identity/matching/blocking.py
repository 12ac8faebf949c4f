"""Chooses the pairs worth comparing: those that agree exactly on something rare.

A block has a largest size, so the number of pairs grows in line with the number of records.
"""

from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np

from orders.identity.matching.population import MOST_RECORDS, Array, Population, combine

COMPARE_ALL_UP_TO = 200
# A combination of values is rare if fewer records than this would have it by chance.
_BY_CHANCE = 0.5
# For keys of one part, or with no name in them: whole streets share a town and a postcode.
_LARGEST_WEAK_BLOCK = 8
_NAMES = ("given", "family")
_PLACES = ("number", "street", "line2", "postcode", "city")


def pairs_to_compare(people: Population, keep_alive: Callable[[], None]) -> Array:
    """Returns each pair of positions once, packed into one integer."""
    if people.size <= COMPARE_ALL_UP_TO:
        return pack(*np.triu_indices(people.size, 1))
    found = []
    for key, is_usable, largest in _keys(people):
        rows = np.flatnonzero(is_usable)
        found.append(pairs_within(key[rows], rows, largest))
        keep_alive()
    return distinct(np.concatenate(found))


def pairs_within(keys: Array, rows: Array, largest: int) -> Array:
    """Every pair of `rows` with one key, unless more than `largest` have that key."""
    order = np.argsort(keys)
    keys, rows = keys[order], rows[order]
    starts = np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]])
    sizes = np.diff(np.r_[starts, len(keys)])
    found = [np.empty(0, np.int64)]
    for size in np.unique(sizes[(sizes > 1) & (sizes <= largest)]):
        first, second = np.triu_indices(size, 1)
        at = starts[sizes == size][:, None]
        found.append(pack(rows[at + first].ravel(), rows[at + second].ravel()))
    return np.concatenate(found)


def pack(one: Array, other: Array) -> Array:
    return np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other)


def unpack(pairs: Array) -> tuple[Array, Array]:
    return pairs >> 32, pairs & 0xFFFFFFFF


def distinct(pairs: Array) -> Array:
    """Does what `np.unique` does, by sorting, which is several times quicker here."""
    pairs = np.sort(pairs)
    return pairs[np.r_[True, pairs[1:] != pairs[:-1]]] if len(pairs) else pairs


def _keys(people: Population) -> Iterator[tuple[Array, Array, int]]:
    for part, key in (
        ("email", people["email"].codes),
        ("email", people["mailbox"].codes),
        ("phone", people["phone"].cut(slice(-8, None))),
    ):
        yield key, (key > 0) & ~people.is_shared[part], MOST_RECORDS

    codes = {part: people[part].codes for part in (*_NAMES, *_PLACES)}
    for part in ("family", "street", "postcode"):
        yield codes[part], codes[part] > 0, _LARGEST_WEAK_BLOCK

    # Most typos spare the first letters.
    starts = {part: people[part].cut(slice(3)) for part in (*_NAMES, "street", "city")}
    for one, other in combinations([*starts.values(), codes["number"]], 2):
        yield combine(one, other), (one > 0) & (other > 0), _LARGEST_WEAK_BLOCK // 2

    shares = {part: people[part].shares[codes[part]] for part in codes}
    # In either order, for names that were swapped.
    codes["name"] = pack(codes["given"], codes["family"]) * (codes["family"] > 0)
    shares["name"] = shares["given"] * shares["family"]
    keys = [("name",), *(("name", place) for place in _PLACES), ("name", "number", "street")]
    keys += [(name, *places) for name in _NAMES for n in (1, 2) for places in _some_places(n)]
    keys += [*_some_places(2), *(("number", "street", town) for town in ("postcode", "city"))]
    for parts in keys:
        is_usable = np.logical_and.reduce([codes[part] > 0 for part in parts])
        by_chance = people.size * np.prod([shares[part] for part in parts], axis=0)
        largest = _LARGEST_WEAK_BLOCK if parts[0] in _PLACES else MOST_RECORDS
        yield combine(*(codes[p] for p in parts)), is_usable & (by_chance < _BY_CHANCE), largest


def _some_places(how_many: int) -> list[tuple[str, ...]]:
    return list(combinations(_PLACES, how_many))
