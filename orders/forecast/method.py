"""The forecast itself: MBG/NBD, its correction, and the worth of a purchase."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from orders.forecast.correction import Correction, log_odds
from orders.forecast.definitions import DEFAULT_DAYS, MIN_CUSTOMERS, MIN_DAYS, MIN_REPEATERS
from orders.forecast.history import Array, Columns, History, Ledger
from orders.forecast.mbg import Mbg
from orders.forecast.spend import spend_per_purchase

# A larger store is fitted on an even sample, since more people would not move the parameters.
FITTED_ON = 100_000
_SCORED_AT_ONCE = 100_000


@dataclass(frozen=True)
class Prediction(Columns):
    chance: Array
    purchases: Array
    spend: Array


@dataclass(frozen=True)
class Purchasers:
    """The people who had purchased by a day."""

    day: int
    numbers: Array  # their places in the ledger
    history: History

    @classmethod
    def on(cls, ledger: Ledger, day: int) -> Self:
        everyone = ledger.history(day)
        numbers = np.flatnonzero(everyone.purchases)
        return cls(day, numbers, everyone[numbers])

    @property
    def days_of_history(self) -> int:
        """Counted from when the store had enough customers, so a stray old order adds nothing."""
        ages = self.history.age
        return int(np.sort(ages)[-MIN_CUSTOMERS]) if len(ages) >= MIN_CUSTOMERS else 0

    @property
    def repeaters(self) -> int:
        return int(np.count_nonzero(self.history.repeats))

    @property
    def are_enough(self) -> bool:
        return self.days_of_history >= MIN_DAYS and self.repeaters >= MIN_REPEATERS


def predict(ledger: Ledger, purchasers: Purchasers, days: int) -> Prediction:
    """Forecasts the `days` after the purchasers' day, from nothing that was known later."""
    people = purchasers.history
    sample = people[_sample(len(people))]
    model = Mbg.fit(sample)
    correction = _correction(ledger, purchasers).keeping_totals(sample, model)
    worth, parts = spend_per_purchase(people), []
    for start in range(0, len(people), _SCORED_AT_ONCE):
        part = slice(start, start + _SCORED_AT_ONCE)
        of_odds, of_purchases = correction.shifts(people[part])
        chance = special.expit(log_odds(model.log_chance(people[part], days)) + of_odds)
        purchases = np.minimum(np.exp(model.log_purchases(people[part], days) + of_purchases), days)
        # The two are corrected apart, but nobody's chance can exceed their expected purchases.
        parts.append(Prediction(np.minimum(chance, purchases), purchases, purchases * worth[part]))
    return Prediction.joined(parts)


def _correction(ledger: Ledger, now: Purchasers) -> Correction:
    """It is the same for every horizon, so that a longer one never gives a lower forecast."""
    days = min(DEFAULT_DAYS, now.days_of_history // 2)
    then = Purchasers.on(ledger, now.day - days)
    sample = _sample(len(then.numbers))
    since = ledger.totals(now.day, days).purchases[then.numbers[sample]]
    return Correction.fit(then.history[sample], since, days)


def _sample(people: int) -> Array:
    return np.linspace(0, people - 1, min(people, FITTED_ON)).round().astype(int)
