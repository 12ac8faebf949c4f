"""Weighs agreement in bits, after Fellegi and Sunter: log2 of how much likelier it is for one
person's records than for two people's. The weights are learnt from the shop's own records.
"""

from dataclasses import dataclass, field

import numpy as np

from orders.identity.matching.comparing import ADDRESS_PARTS, Comparison
from orders.identity.matching.population import IMAGINED, Array, Population
from orders.identity.rules import Level

# How often one person's two records agree at each level, until the shop's records say otherwise.
# For the parts of an address, that is among those who have not moved.
_LEVELS = [Level.SAME, Level.TYPO, Level.SHORT, Level.INITIAL, Level.ALIKE, Level.DIFFERENT]
_USUALLY = {
    "email": (0.6, 0.04, 0, 0, 0.04, 0.32),
    "phone": (0.72, 0.03, 0, 0, 0, 0.25),
    "given": (0.75, 0.08, 0.06, 0.04, 0.02, 0.05),
    "family": (0.84, 0.08, 0.03, 0, 0.01, 0.04),
    "postcode": (0.92, 0.05, 0, 0, 0, 0.03),
    "city": (0.87, 0.07, 0, 0, 0.01, 0.05),
    "region": (0.85, 0, 0, 0, 0, 0.15),  # "NY" and "New York"
    "street": (0.8, 0.15, 0, 0, 0.03, 0.02),
    "line2": (0.7, 0.12, 0, 0, 0.03, 0.15),
    "number": (0.97, 0, 0, 0, 0, 0.03),
    "unit": (0.95, 0, 0, 0, 0, 0.05),
}
_USUALLY_MOVED = 0.15
# How often neighbours, who agree on the second part, also agree on the first.
_USUALLY_FOLLOWS = {
    ("city", "postcode"): 0.9,
    ("region", "postcode"): 0.95,
    ("region", "city"): 0.9,
    ("street", "postcode"): 0.2,
    ("street", "city"): 0.005,
    ("line2", "postcode"): 0.3,
    ("line2", "street"): 0.3,
}
# The usual figures count for as much as this many of the shop's own pairs.
_USUAL_PAIRS = 50


@dataclass
class Weights:
    people: Population
    pairs_a_record: float = 0.25
    moved: float = _USUALLY_MOVED
    # Whether two wholly different names at one address are more often one person than flatmates.
    names_are_unreliable: bool = False
    rates: dict[str, Array] = field(default_factory=lambda: {p: _usual(p) for p in _USUALLY})

    def __post_init__(self) -> None:
        self._follows = {parts: self._how_often_follows(*parts) for parts in _USUALLY_FOLLOWS}

    @property
    def prior(self) -> float:
        """The odds, in bits, that two records picked at random are one person's."""
        return float(np.log2(2 * self.pairs_a_record / (self.people.size + IMAGINED)))

    def weigh(self, found: Comparison) -> dict[str, Array]:
        bits = {part: self._bits(part, *found[part]) for part in ("email", "phone")}
        given, family = (self._bits(part, *found[part]) for part in ("given", "family"))
        # First names and surnames go together, so there are more namesakes than their shares say.
        # What a name weighs beyond even odds is therefore halved.
        scale = (1 - self.prior / np.maximum(given + family, -self.prior)) / 2
        # Someone who has moved differs in every part of the address, which is one fact, not five.
        address = np.log2(1 + (1 - self.moved) * (np.exp2(self._parts(found)) - 1))
        return {**bits, "given": given * scale, "family": family * scale, "address": address}

    def learn(self, found: Comparison, is_sure: Array, is_household: Array) -> None:
        """One round of expectation-maximisation, on the pairs that are nearly certain."""
        is_person = is_sure & ~is_household
        parts = self._parts(found)
        has_moved = parts < 0
        for part, (level, _) in found.items():
            among = is_person if part in ("email", "phone") else is_sure
            among = among & ~has_moved if part in ADDRESS_PARTS else among
            seen = np.bincount(level[among], minlength=len(Level)) * (_usual(part) > 0)
            rates = (seen + _USUAL_PAIRS * _usual(part)) / (seen.sum() + _USUAL_PAIRS)
            # The sure pairs were chosen for agreeing, so they understate how often records differ.
            self.rates[part] = np.maximum(rates, _usual(part) / 4)
        moved = _blend(has_moved[is_person & (parts != 0)], _USUALLY_MOVED)
        self.moved = float(np.clip(moved, _USUALLY_MOVED / 4, 0.5))
        found_a_record = (is_person.sum() + 0.25 * IMAGINED) / (self.people.size + IMAGINED)
        self.pairs_a_record = float(np.clip(found_a_record, 0.1, 2))

    def judge_names(self, found: Comparison, is_likely: Array, are_flatmates: Array) -> None:
        """If a wrong first name and a wrong surname are both common, some records have both."""
        given, family = found["given"], found["family"]
        wrong_given = np.sum(is_likely & family.agrees & (given.level == Level.DIFFERENT))
        wrong_family = np.sum(is_likely & given.agrees & (family.level == Level.DIFFERENT))
        neither = np.sum(is_likely & given.agrees & family.agrees)
        expected = wrong_given * wrong_family / (neither + _USUAL_PAIRS)
        self.names_are_unreliable = bool(2 * expected > are_flatmates.sum() + _USUAL_PAIRS / 2)

    def _bits(self, part: str, level: Array, chance: Array) -> Array:
        rate = self.rates[part][level]
        bits = np.log2(rate / chance, out=np.zeros(len(level), np.float32), where=rate > 0)
        return np.where(level <= Level.INITIAL, np.maximum(bits, 0), bits)

    def _parts(self, found: Comparison) -> Array:
        """A town adds little once the postcode agrees, unless this shop's data says it does."""
        total = np.zeros(len(found["street"].level), np.float32)
        for part in ADDRESS_PARTS:
            level, chance = found[part]
            for (later, earlier), rate in self._follows.items():
                if later == part:
                    chance = np.where(found[earlier].agrees, np.maximum(chance, rate), chance)
            total += self._bits(part, level, chance)
        return total

    def _how_often_follows(self, part: str, earlier: str) -> float:
        """Measured on records that agree on `earlier`, and on neither name nor house number."""
        codes = {p: self.people[p].codes for p in (part, earlier, "given", "family", "number")}
        rows = np.flatnonzero((codes[part] > 0) & (codes[earlier] > 0))
        rows = np.random.default_rng(0).permutation(rows)[:100_000]
        rows = rows[np.argsort(codes[earlier][rows], kind="stable")]
        same = {p: column[rows[1:]] == column[rows[:-1]] for p, column in codes.items()}
        are_neighbours = same[earlier] & ~(same["given"] | same["family"] | same["number"])
        return _blend(same[part][are_neighbours], _USUALLY_FOLLOWS[part, earlier])


def _usual(part: str) -> Array:
    rates = np.zeros(len(Level), np.float32)
    rates[_LEVELS] = _USUALLY[part]
    return rates


def _blend(seen: Array, usual: float) -> float:
    return float((seen.sum() + _USUAL_PAIRS * usual) / (len(seen) + _USUAL_PAIRS))
