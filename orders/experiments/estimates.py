"""Differences between two randomised groups, each with its 95% interval."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

NORMAL = NormalDist()
ALPHA = 0.05
# Every campaign's split is checked in several ways, so 0.05 would give too many false alarms.
SPLIT_ALARM = 0.01

Interval = tuple[float, float]


@dataclass(frozen=True)
class Sample:
    n: int
    mean: float
    squares: float  # the sum of squared distances from the mean

    @classmethod
    def of(cls, values: Sequence[float], *, n: int | None = None) -> "Sample":
        """If `n` is given, the people who are not listed count as zero."""
        n = len(values) if n is None else n
        mean = math.fsum(values) / n
        squares = math.fsum((value - mean) ** 2 for value in values)
        return cls(n, mean, squares + (n - len(values)) * mean**2)

    @classmethod
    def of_share(cls, count: int, n: int) -> "Sample":
        return cls(n, count / n, count * (n - count) / n)

    @property
    def variance_of_mean(self) -> float:
        return self.squares / (self.n - 1) / self.n


@dataclass(frozen=True)
class Difference:
    """The interval and the p-value are None where the data cannot give them."""

    difference: float
    ci95: Interval | None
    p_value: float | None

    @property
    def direction(self) -> int:
        """1 or -1 when the whole interval lies on one side of zero."""
        return (self.ci95[0] > 0) - (self.ci95[1] < 0) if self.ci95 else 0


def difference_of_means(treated: Sample, control: Sample, alpha: float = ALPHA) -> Difference:
    """Welch's interval, which does not assume that both groups vary alike."""
    difference = treated.mean - control.mean
    if min(treated.n, control.n) < 2 or not treated.squares + control.squares:
        return Difference(difference, None, None)
    variance = treated.variance_of_mean + control.variance_of_mean
    freedom = 1 / sum((s.variance_of_mean / variance) ** 2 / (s.n - 1) for s in (treated, control))
    return with_t_interval(difference, math.sqrt(variance), freedom, alpha)


def difference_of_spend(treated: Sample, control: Sample, alpha: float = ALPHA) -> Difference:
    """The wider of Welch's interval and Student's, for amounts of which a few are very large.

    A small holdout often has no large order. Its mean and its variance are then both too low, and
    Welch's interval shows a gain that is not there. Student's takes the variance from both groups,
    which covers that case. Welch's covers the opposite one, a holdout with one very large order.
    """
    welch = difference_of_means(treated, control, alpha)
    if welch.ci95 is None:
        return welch
    freedom = treated.n + control.n - 2
    variance = (treated.squares + control.squares) / freedom * (1 / treated.n + 1 / control.n)
    student = with_t_interval(welch.difference, math.sqrt(variance), freedom, alpha)
    interval = min(welch.ci95, student.ci95 or welch.ci95)
    return Difference(welch.difference, interval, max(welch.p_value or 0, student.p_value or 0))


def difference_of_shares(treated: Sample, control: Sample, alpha: float = ALPHA) -> Difference:
    """Uses Newcombe's interval, which is still accurate when few in a small holdout purchase."""
    difference = treated.mean - control.mean
    (low_t, high_t), (low_c, high_c) = _wilson(treated, alpha), _wilson(control, alpha)
    interval = (
        difference - math.hypot(treated.mean - low_t, high_c - control.mean),
        difference + math.hypot(high_t - treated.mean, control.mean - low_c),
    )
    pooled = (treated.mean * treated.n + control.mean * control.n) / (treated.n + control.n)
    error = math.sqrt(pooled * (1 - pooled) * (1 / treated.n + 1 / control.n))
    p_value = math.erfc(abs(difference) / error / math.sqrt(2)) if error else 1.0
    return Difference(difference, interval, p_value)


def with_t_interval(
    estimate: float, error: float, freedom: float, alpha: float = ALPHA
) -> Difference:
    from scipy.special import stdtr, stdtrit

    margin = float(stdtrit(freedom, 1 - alpha / 2)) * error
    p_value = 2 * float(stdtr(freedom, -abs(estimate) / error))
    return Difference(estimate, (estimate - margin, estimate + margin), p_value)


def split_p_value(control: int, total: int, planned_share: float) -> float:
    """How often a fair draw would leave the control at least this far from its planned size."""
    expected = total * planned_share
    return chi_square_p_value((control - expected) ** 2 / (expected * (1 - planned_share)), 1)


def chi_square_p_value(statistic: float, freedom: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(freedom, statistic))


def critical_z(alpha: float) -> float:
    return NORMAL.inv_cdf(1 - alpha / 2)


def _wilson(share: Sample, alpha: float) -> Interval:
    pull = critical_z(alpha) ** 2 / share.n
    centre = (share.mean + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * (share.mean * (1 - share.mean) + pull / 4)) / (1 + pull)
    return centre - margin, centre + margin
