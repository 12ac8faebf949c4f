"""Before a campaign: how often such an audience purchases anyway, and what a holdout could show."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import accumulate, pairwise
from typing import Any

from orders.experiments.contrasts import comparisons_among
from orders.experiments.estimates import ALPHA
from orders.experiments.outcomes import Group, Window, audience_during
from orders.experiments.power import smallest_detectable_lift
from orders.segments.models import Segment, Snapshot

DEFINITION = (
    "The smallest rise in the share who purchase that this split would show four times in five, "
    "by a two-sided test at 5%. A smaller effect may be real and still go unseen."
)
_WITH_ARMS = (
    "The smallest rise in the share who purchase that the smallest arm would show four times in "
    "five, allowing for the number of comparisons. A smaller effect may be real and go unseen."
)
_FEWEST_FOR_A_BASELINE = 30
_FEWEST_FOR_A_SPEND = 10
# A share varies most at one half, so this is the cautious assumption.
_WITHOUT_HISTORY = 0.5
_OTHER_SHARES = (10, 20, 50)


@dataclass(frozen=True)
class HoldoutOption:
    holdout_percent: int
    held_out: int
    smallest_detectable_lift: float | None


@dataclass(frozen=True)
class LiftPlan:
    smallest_detectable_lift: float | None
    baseline: float
    baseline_is_assumed: bool
    baseline_purchasers: int
    baseline_customers: int
    baseline_period: str
    options: list[HoldoutOption]
    definition: str


def measure_baseline(snapshot: Snapshot, window_days: int) -> dict[str, Any]:
    last_day = min(snapshot.as_of, snapshot.data_runs_to or snapshot.as_of)
    return baseline_of(snapshot.segment, last_day, window_days)


def baseline_of(segment: Segment, last_day: date, window_days: int) -> dict[str, Any]:
    """Measures how the same rules' audience did in the latest whole window. Returns JSON to store.

    If few of them purchased, the spend is that of all the store's purchasers.
    """
    window = Window.ending(last_day, window_days)
    earlier = audience_during(segment, segment.store, window)
    is_enough = earlier.purchasers >= _FEWEST_FOR_A_SPEND
    buyers = earlier if is_enough else Group(earlier.outcomes, earlier.outcomes)
    return {
        "purchasers": earlier.purchasers,
        "customers": len(earlier.people),
        "period": f"{window.first_day} to {window.last_day}",
        "spend_minor": max(buyers.revenue_minor, 0) // max(buyers.purchasers, 1) or None,
    }


def baseline_share(baseline: dict[str, Any]) -> tuple[float, bool]:
    """The share who purchase anyway, and whether it is only assumed."""
    if baseline["customers"] < _FEWEST_FOR_A_BASELINE:
        return _WITHOUT_HISTORY, True
    return baseline["purchasers"] / baseline["customers"], False


def held_out_of(audience: int, holdout_percent: int) -> int:
    return audience * holdout_percent // 100


def split_of(audience: int, holdout_percent: int, weights: Sequence[int]) -> tuple[int, list[int]]:
    """The size of the holdout and of each arm. A draw may differ from it by one."""
    held_out = held_out_of(audience, holdout_percent)
    ends = [(audience - held_out) * so_far // sum(weights) for so_far in accumulate(weights)]
    return held_out, [end - start for start, end in pairwise([0, *ends])]


def smallest_lifts(share: float, sizes: Sequence[int], held_out: int) -> list[float | None]:
    """For each arm against the holdout, by the test that the results will use."""
    alpha = ALPHA / comparisons_among(len(sizes) + 1)
    return [smallest_detectable_lift(share, size, held_out, alpha) for size in sizes]


def break_even_lift(share: float, earned_minor: float, cost_minor: float) -> float | None:
    """The rise in the share who purchase at which an offer pays for itself, if any rise would.

    A purchaser earns the store `earned_minor`, and every one of them uses a code. So the extra
    purchasers must pay for their own codes, and for those of people who would buy anyway.
    """
    if earned_minor <= cost_minor:
        return None
    lift = share * cost_minor / (earned_minor - cost_minor)
    return lift if share + lift <= 1 else None


def plan_lift(
    baseline: dict[str, Any], *, audience: int, holdout_percent: int, weights: Sequence[int] = ()
) -> LiftPlan:
    """With the weights of a campaign's arms, it gives the lift that the smallest could show."""
    share, is_assumed = baseline_share(baseline)

    def option(percent: int) -> HoldoutOption:
        held_out, sizes = split_of(audience, percent, weights or [1])
        if weights:
            lift = smallest_lifts(share, sorted(sizes), held_out)[0]
        else:
            lift = smallest_detectable_lift(share, sizes[0], held_out)
        return HoldoutOption(percent, held_out, lift)

    return LiftPlan(
        smallest_detectable_lift=option(holdout_percent).smallest_detectable_lift,
        baseline=share,
        baseline_is_assumed=is_assumed,
        baseline_purchasers=baseline["purchasers"],
        baseline_customers=baseline["customers"],
        baseline_period=baseline["period"],
        options=[option(percent) for percent in sorted({*_OTHER_SHARES, holdout_percent} - {0})],
        definition=_WITH_ARMS if weights else DEFINITION,
    )
