"""The MBG/NBD model of Batislam, Denizel and Filiztekin (2007), with weak priors.

Each customer purchases at a steady rate of their own, drawn from Gamma(r, alpha). After every
purchase, the first included, they leave for good with a chance of their own, drawn from Beta(a, b).
Since they can leave after the first, a one-time buyer's chance falls as they stay away.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import optimize, special

from orders.forecast.history import Array, History

# The priors are normal on the parameters' logarithms. With them the best fit is always finite,
# even where the likelihood alone keeps rising, as it does in a shop that nobody has left yet.
_PRIOR_DEVIATION = 2.0
_FARTHEST = 5 * _PRIOR_DEVIATION
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)


@dataclass(frozen=True)
class Mbg:
    r: float
    alpha: float  # in days
    a: float
    b: float

    @classmethod
    def fit(cls, people: History) -> Self:
        seen = np.column_stack([people.repeats, people.span, people.age])
        distinct, weights = np.unique(seen, axis=0, return_counts=True)
        repeats, span, age = distinct.T.astype("f8")
        counts, count_of = np.unique(repeats, return_inverse=True)
        mean_gap = (people.age.sum() + 1) / (people.repeats.sum() + 1)
        centre = np.log([1, mean_gap, 1, 2])

        def loss(logs: Array) -> float:
            r, alpha, a, b = np.exp(logs)
            of_count = special.gammaln(r + counts) + special.betaln(a, b + counts + 1)
            stayed = -(r + repeats) * np.log(alpha + age)
            left = np.log(a / (b + repeats)) - (r + repeats) * np.log(alpha + span)
            shared = r * np.log(alpha) - special.gammaln(r) - special.betaln(a, b)
            likelihood = (
                weights * (of_count[count_of] + np.logaddexp(stayed, left) + shared)
            ).sum()
            prior = np.sum((logs - centre) ** 2) / (2 * _PRIOR_DEVIATION**2)
            return float(prior - likelihood) / len(people)

        bounds = optimize.Bounds(centre - _FARTHEST, centre + _FARTHEST)
        best = optimize.minimize(loss, centre, bounds=bounds, options={"ftol": 1e-11})
        return cls(*np.exp(best.x).tolist())

    def log_chance(self, people: History, days: int) -> Array:
        """The logarithm of the chance of at least one purchase in the next `days`."""
        none = -(self.r + people.repeats) * np.log1p(days / (self.alpha + people.age))
        return self._log_active(people) + np.log(-np.expm1(none))

    def log_purchases(self, people: History, days: int) -> Array:
        """The logarithm of the expected number of purchases in the next `days`.

        The closed form overflows for frequent buyers and divides by a - 1, so this integrates
        over the quantiles of the chance of leaving.
        """
        stride = int(people.age.max()) + 1
        pairs, pair_of = np.unique(
            people.repeats.astype("i8") * stride + people.age, return_inverse=True
        )
        repeats, age = np.divmod(pairs, stride)
        counts, count_of = np.unique(repeats, return_inverse=True)
        quantiles = special.betaincinv(self.a, self.b + counts[:, None] + 1, (_NODES + 1) / 2)
        if_active = np.zeros(len(pairs))
        for weight, quantile in zip(_WEIGHTS / 2, quantiles.T, strict=True):
            leaving = np.maximum(quantile, 1e-12)[count_of]
            stays = -(self.r + repeats) * np.log1p(leaving * days / (self.alpha + age))
            if_active -= weight * np.expm1(stays) / leaving
        return self._log_active(people) + np.log(if_active)[pair_of]

    def _log_active(self, people: History) -> Array:
        silence = np.log1p(people.silence / (self.alpha + people.span))
        odds_of_gone = np.log(self.a / (self.b + people.repeats))
        return special.log_expit(-odds_of_gone - (self.r + people.repeats) * silence)
