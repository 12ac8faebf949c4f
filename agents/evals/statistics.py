"""Statistics over repeated trials."""

from collections.abc import Sequence
from math import comb, sqrt
from statistics import NormalDist, fmean
from typing import Any

_Z = NormalDist().inv_cdf(0.975)


def pass_at(k: int, passes: int, trials: int) -> float:
    """The chance that at least one of k trials passes, estimated without bias."""
    return 1 - comb(trials - passes, k) / comb(trials, k)


def pass_all(k: int, passes: int, trials: int) -> float:
    """The chance that all k pass: pass^k."""
    return comb(passes, k) / comb(trials, k)


def mean_with_interval(shares: Sequence[float]) -> dict[str, Any]:
    """Wilson's 95% interval over cases, since trials of one case are not independent.

    It errs wide for shares between 0 and 1, which vary less than passes and failures do.
    """
    if not (n := len(shares)):
        return {"value": None, "ci95": None}
    mean, pull = fmean(shares), _Z**2 / n
    half = sqrt(pull * mean * (1 - mean) + pull**2 / 4)
    low, high = ((mean + pull / 2 + side * half) / (1 + pull) for side in (-1, 1))
    return {"value": mean, "ci95": [max(0, low), min(1, high)]}


def bound_after_none(trials: int) -> float:
    """The highest rate of violations under which `trials` clean ones had a 5% chance."""
    return float(1 - 0.05 ** (1 / trials))


def kappa(verdicts: Sequence[tuple[bool, bool]]) -> float | None:
    """Cohen's kappa. None where neither grader ever varied, since chance then explains all."""
    if not verdicts:
        return None
    first, second = (fmean(side) for side in zip(*verdicts, strict=True))
    by_chance = first * second + (1 - first) * (1 - second)
    agreed = fmean(a == b for a, b in verdicts)
    return None if by_chance == 1 else (agreed - by_chance) / (1 - by_chance)
