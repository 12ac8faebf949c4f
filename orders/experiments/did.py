"""Difference in differences: the treated group's change, less the comparison group's."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from orders.experiments.estimates import Interval, Sample, chi_square_p_value, with_t_interval
from tenants.base.refusals import Refusal

ASSUMPTION = (
    "Without the treatment, both groups would have changed by the same amount. That cannot be "
    "tested: anything else that happened to only one of them at the same time counts as the effect."
)
# With fewer, clustered standard errors are known to come out too small.
_ENOUGH_UNITS = 15
_CELLS = list(product((True, False), (False, True)))
_GROUP = {True: "treated", False: "comparison"}
_PERIOD = {True: "after", False: "before"}


class Observation(NamedTuple):
    treated: bool
    after: bool
    outcome: float
    unit: Hashable = None


@dataclass(frozen=True)
class Cell:
    group: str
    period: str
    n: int
    mean: float


@dataclass(frozen=True)
class DifferenceInDifferences:
    estimate: float
    standard_error: float | None
    ci95: Interval | None
    p_value: float | None
    n: int
    units: int | None
    cells: list[Cell]
    caution: str


def difference_in_differences(
    observations: Sequence[Observation], *, by_unit: bool = False
) -> DifferenceInDifferences:
    """The interaction in a regression on group, period and both. Errors are HC1, or clustered.

    That regression fits each of the four means exactly, so it needs no matrices.
    """
    cells = _cells(observations)
    signs = {(treated, after): 1 if treated == after else -1 for treated, after in _CELLS}
    estimate = math.fsum(signs[key] * cell.mean for key, cell in cells.items())

    pulls: defaultdict[Hashable, float] = defaultdict(float)
    for at, (treated, after, outcome, unit) in enumerate(observations):
        cell = cells[treated, after]
        pulls[unit if by_unit else at] += signs[treated, after] * (outcome - cell.mean) / cell.n
    n, units = len(observations), len(pulls)
    spread = math.fsum(pull**2 for pull in pulls.values())
    fewest_units = min(
        len({seen.unit for seen in observations if seen.treated == treated}) for treated in _GROUP
    )

    error = interval = p_value = None
    caution = ""
    if min(cell.n for cell in cells.values()) < 2:
        caution = "An interval needs at least two rows for each group in each period."
    elif by_unit and fewest_units < 2:
        caution = "An interval needs at least two units in each group."
    elif math.sqrt(spread) <= 1e-12 * max(abs(cell.mean) for cell in cells.values()):
        caution = "The outcome has no noise to work an interval out from."
    else:
        error = math.sqrt(spread * units / (units - 1) * (n - 1) / (n - 4))
        tested = with_t_interval(estimate, error, units - 1 if by_unit else n - 4)
        interval, p_value = tested.ci95, tested.p_value
        if by_unit and fewest_units < _ENOUGH_UNITS:
            caution = f"One group has only {fewest_units} units, so the interval may be too narrow."
    return DifferenceInDifferences(
        estimate=estimate,
        standard_error=error,
        ci95=interval,
        p_value=p_value,
        n=n,
        units=units if by_unit else None,
        cells=[Cell(_GROUP[t], _PERIOD[a], cell.n, cell.mean) for (t, a), cell in cells.items()],
        caution=caution,
    )


def steady_gap_p_value(periods: Sequence[tuple[Sample, Sample]]) -> float | None:
    """Cochran's Q: how often chance alone would move the gap between two shares this much."""
    if len(periods) < 2:
        return None
    gaps = [treated.mean - comparison.mean for treated, comparison in periods]
    weights = [1 / sum(map(_variance_of_share, pair)) for pair in periods]
    usual = sum(gap * weight for gap, weight in zip(gaps, weights, strict=True)) / sum(weights)
    statistic = sum(weight * (gap - usual) ** 2 for gap, weight in zip(gaps, weights, strict=True))
    return chi_square_p_value(statistic, len(periods) - 1)


def _variance_of_share(share: Sample) -> float:
    """Adds one yes and one no, so that a period without purchases does not have zero variance."""
    smoothed = (share.mean * share.n + 1) / (share.n + 2)
    return smoothed * (1 - smoothed) / share.n


def _cells(observations: Sequence[Observation]) -> dict[tuple[bool, bool], Sample]:
    outcomes: dict[tuple[bool, bool], list[float]] = {(t, a): [] for t, a in _CELLS}
    for seen in observations:
        outcomes[seen.treated, seen.after].append(seen.outcome)
    for (treated, after), values in outcomes.items():
        if not values:
            raise Refusal(
                "not_identified",
                f"The effect cannot be identified: the {_GROUP[treated]} group has no outcome "
                f"{_PERIOD[after]} the change. It takes both groups, both before and after.",
            )
    return {key: Sample.of(values) for key, values in outcomes.items()}
