"""From records to suggested pairs. It reads no database, and learns from no labels."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from orders.identity.matching.blocking import distinct, pack, pairs_to_compare, pairs_within, unpack
from orders.identity.matching.comparing import Agreement, Comparer, Comparison
from orders.identity.matching.population import MOST_RECORDS, Array, Population
from orders.identity.matching.weights import Weights
from orders.identity.rules import FIELDS, Finding, Level, Suggestion

# All in bits of odds, where 0 is as likely as not.
_SURE, _OFFERED, _NEARLY, _HOPELESS = 3, 0, -5, -8
_ROUNDS = 3
_PAIRS_AT_ONCE = 200_000


@dataclass(frozen=True)
class _Judged:
    pairs: Array
    found: Comparison
    bits: dict[str, Array]
    odds: Array
    is_household: Array
    are_strangers: Array

    def at_least(self, odds: float) -> Array:
        return (self.odds >= odds) & ~self.are_strangers


def suggest(
    records: Iterable[tuple[Any, ...]],
    also: Collection[tuple[int, int]] = (),
    keep_alive: Callable[[], None] = lambda: None,
) -> Iterator[Suggestion]:
    """The likely pairs, and the pairs of ids in `also` however unlikely, in order of their ids."""
    people = Population(records)
    if people.size < 2:
        return
    comparer, weights = Comparer(people), Weights(people)

    def judge(pairs: Array) -> _Judged:
        keep_alive()
        return _judge(pairs, comparer.compare(pairs), weights)

    def plausible(pairs: Array) -> tuple[Array, Comparison]:
        judged = judge(pairs)
        kept = judged.odds >= _HOPELESS
        return pairs[kept], {p: Agreement(a[kept], b[kept]) for p, (a, b) in judged.found.items()}

    pairs, found = _joined(map(plausible, _pieces(pairs_to_compare(people, keep_alive))))
    judged = _learn(pairs, found, weights, keep_alive)

    likely = pairs[judged.at_least(_OFFERED)]
    # Records that each surely match a third are offered, even with little in common.
    bridged = _two_steps_apart(pairs[judged.at_least(_SURE) & ~judged.is_household])
    asked = _positions(people, also)
    # Looking one step further finds the pairs that had too many typos to meet in a block.
    for some in _pieces(
        distinct(np.concatenate([likely, _two_steps_apart(likely), bridged, asked]))
    ):
        judged = judge(some)
        is_likely = judged.at_least(_OFFERED)
        # A record with no name can match two people, each by another contact.
        are_two = (judged.found["given"].level == Level.DIFFERENT) & ~judged.is_household
        is_bridged = np.isin(some, bridged) & ~is_likely & ~are_two
        is_offered = is_likely | is_bridged
        suggestions = _suggestions(people, judged, is_bridged, is_offered)
        yield from compress(suggestions, is_offered | np.isin(some, asked))


def _learn(
    pairs: Array, found: Comparison, weights: Weights, keep_alive: Callable[[], None]
) -> _Judged:
    for _ in range(_ROUNDS):
        judged = _judge(pairs, found, weights)
        weights.learn(found, judged.at_least(_SURE), judged.is_household)
        keep_alive()
    flatmates = (judged.odds >= _OFFERED) & judged.are_strangers & judged.is_household
    weights.judge_names(found, judged.at_least(_OFFERED), flatmates)
    return _judge(pairs, found, weights)


def _judge(pairs: Array, found: Comparison, weights: Weights) -> _Judged:
    bits = weights.weigh(found)
    given, family = found["given"], found["family"]
    same_email, same_phone = (found[part].level == Level.SAME for part in ("email", "phone"))
    same_contact, same_home = same_email | same_phone, bits["address"] > 0

    # A home, a surname, a landline and even a mailbox may be a family's. A first name is not.
    is_personal = given.agrees & ((family.level != Level.DIFFERENT) | same_contact)
    is_personal |= same_contact & (given.level == Level.MISSING)
    is_personal |= same_email & (given.level == Level.ALIKE)
    is_household = ~is_personal & (same_home | same_contact)

    names_differ = (given.level == Level.DIFFERENT) & (family.level == Level.DIFFERENT)
    are_flatmates = names_differ & ~same_contact & (not weights.names_are_unreliable)
    are_strangers = are_flatmates | ~(is_personal | is_household)
    odds = weights.prior + np.sum(list(bits.values()), axis=0)
    # With a common surname, a family falls just short of even odds, but is still worth marking.
    is_family = is_household & (odds > _NEARLY)
    for part in ("family", "street", "number"):
        is_family &= found[part].level == Level.SAME
    odds = np.where(is_family, np.maximum(odds, _OFFERED), odds)
    return _Judged(pairs, found, bits, odds, is_household, are_strangers)


def _two_steps_apart(pairs: Array) -> Array:
    a, b = unpack(pairs)
    return distinct(pairs_within(np.r_[a, b], np.r_[b, a], MOST_RECORDS))


def _suggestions(
    people: Population, judged: _Judged, is_bridged: Array, is_offered: Array
) -> Iterator[Suggestion]:
    odds = np.where(judged.are_strangers, np.minimum(judged.odds, -1), judged.odds)
    # Flatter than the odds, so that good pairs do not all round to 1.
    scores = 1 / (1 + 2 ** (-np.where(is_bridged, _OFFERED, odds).astype(float) / 3))
    scores = np.where(judged.is_household, scores * 0.49, scores).round(4)
    levels = {**{p: found.level for p, found in judged.found.items()}, "address": _address(judged)}
    findings = [
        map(Finding, levels[name].tolist(), judged.bits[name].astype(float).round(1).tolist())
        for name in FIELDS
    ]
    left, right = (people.ids[side].tolist() for side in unpack(judged.pairs))
    flags = (flag.tolist() for flag in (judged.is_household, is_bridged, is_offered))
    return map(Suggestion, left, right, scores.tolist(), zip(*findings, strict=True), *flags)


def _address(judged: _Judged) -> Array:
    """One level for the whole address."""
    found = judged.found
    parts = [found[p].level for p in ("number", "unit", "street", "city", "postcode")]
    highest = np.max(parts, axis=0)
    same_street, speaks_for = found["street"].level == Level.SAME, judged.bits["address"] > 0
    same_door = (found["number"].level <= Level.SAME) & (found["unit"].level <= Level.SAME)
    levels = {
        Level.MISSING: highest == Level.MISSING,
        Level.SHARED: highest == Level.SHARED,
        Level.SAME: same_street & (highest == Level.SAME),
        Level.TYPO: found["street"].agrees & same_door & speaks_for,
        Level.ALIKE: speaks_for,
    }
    return np.select(list(levels.values()), list(levels), Level.DIFFERENT)


def _positions(people: Population, pairs: Collection[tuple[int, int]]) -> Array:
    ids = np.array(list(pairs), np.int64).reshape(-1, 2)
    ids = ids[np.isin(ids, people.ids).all(axis=1)]
    return pack(*np.searchsorted(people.ids, ids).T)


def _pieces(pairs: Array) -> list[Array]:
    return np.array_split(pairs, len(pairs) // _PAIRS_AT_ONCE + 1)


def _joined(pieces: Iterable[tuple[Array, Comparison]]) -> tuple[Array, Comparison]:
    pairs, found = zip(*pieces, strict=True)
    return np.concatenate(pairs), {
        part: Agreement(*map(np.concatenate, zip(*(some[part] for some in found), strict=True)))
        for part in found[0]
    }
