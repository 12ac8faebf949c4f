"""Corrects MBG/NBD by what it got wrong in the latest period.

Two ridge regressions, logistic for the chance and Poisson for the purchases, take the model's
own forecast as their offset. They see what it ignores: spend, and whether a pace is changing.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import optimize, special

from orders.forecast.definitions import DEFAULT_DAYS
from orders.forecast.history import Array, History
from orders.forecast.mbg import Mbg

# One period is partly season and luck, so only half of its lesson is carried into the next.
_WEIGHT = 0.5
# The prior's standard deviation for each standardised coefficient.
_DEVIATION = 0.5
# The regressions change no odds or purchases by more than this factor, however unusual they are.
_MOST = np.log(5)


def _features(people: History) -> Array:
    """One-time buyers differ only in the first column, whose coefficient may not be positive.

    So the correction can make their chance fall faster with time, but never rise.
    """
    once = people.repeats == 0
    of_repeat_buyers = (
        people.repeats,
        people.silence,
        people.span,
        people.last_month,
        people.last_quarter,
        np.expm1(people.log_mean),
    )
    return np.column_stack(
        [once * np.log1p(people.age), once, *(~once * np.log1p(x) for x in of_repeat_buyers)]
    )


def log_odds(log_chance: Array) -> Array:
    capped = np.minimum(log_chance, -1e-12)
    return capped - np.log(-np.expm1(capped))


@dataclass(frozen=True)
class Correction:
    centre: Array
    scale: Array
    of_odds: Array
    of_purchases: Array
    levels: tuple[float, float] = (0, 0)  # what is taken off each of the two shifts

    @classmethod
    def fit(cls, people: History, purchases: Array, days: int) -> Self:
        """`people` are as they were `days` ago, and `purchases` what each has made since."""
        model, features = Mbg.fit(people), _features(people)
        centre, scale = features.mean(axis=0), features.std(axis=0)
        scale[scale < 1e-6] = np.inf
        design = _design(features, centre, scale)
        odds, rates = log_odds(model.log_chance(people, days)), model.log_purchases(people, days)
        return cls(
            centre,
            scale,
            _regress(design, odds, purchases > 0, lambda x: np.logaddexp(0, x), special.expit),
            _regress(design, rates, purchases, np.exp, np.exp),
        )

    def keeping_totals(self, people: History, model: Mbg) -> Self:
        """It then moves purchases between people, but leaves their sum as the model has it.

        A good or bad period for the whole store is mostly season, which the next will not share.
        """
        odds, purchases = self.shifts(people)
        chance = np.exp(model.log_chance(people, DEFAULT_DAYS))
        expected = model.log_purchases(people, DEFAULT_DAYS)
        # A shift of the odds moves a chance in proportion to this weight.
        of_odds = np.average(odds, weights=chance * (1 - chance) + 1e-12)
        of_purchases = special.logsumexp(expected + purchases) - special.logsumexp(expected)
        return replace(self, levels=(float(of_odds), float(of_purchases)))

    def shifts(self, people: History) -> tuple[Array, Array]:
        """What to add to the logarithms of each person's odds and of their expected purchases."""
        design = _design(_features(people), self.centre, self.scale)
        odds, purchases = (_WEIGHT * design @ each for each in (self.of_odds, self.of_purchases))
        odds, purchases = np.clip([odds, purchases], -_MOST, _MOST)
        return odds - self.levels[0], purchases - self.levels[1]


def _design(features: Array, centre: Array, scale: Array) -> Array:
    return np.column_stack([(features - centre) / scale, np.ones(len(features))])


def _regress(
    design: Array,
    offset: Array,
    outcome: Array,
    cumulant: Callable[[Array], Array],
    mean: Callable[[Array], Array],
) -> Array:
    """Fits a generalised linear model. The ridge makes its loss convex, with one finite minimum."""

    def loss(coefficients: Array) -> tuple[float, Array]:
        linear = np.minimum(offset + design @ coefficients, 50)
        ridge = coefficients / _DEVIATION**2
        value = np.sum(cumulant(linear) - outcome * linear) + ridge @ coefficients / 2
        return value / len(design), ((mean(linear) - outcome) @ design + ridge) / len(design)

    width = design.shape[1]
    bounds = [(None, 0), *[(None, None)] * (width - 1)]
    options = {"ftol": 1e-13, "gtol": 1e-8}
    return optimize.minimize(loss, np.zeros(width), jac=True, bounds=bounds, options=options).x
