"""Before a campaign: how often such an audience purchases anyway, and what a holdout could show."""

from dataclasses import dataclass
from typing import Any

from orders.experiments.outcomes import Window, audience_during
from orders.experiments.power import smallest_detectable_lift
from orders.segments.models import Snapshot

DEFINITION = (
    "The smallest rise in the share who purchase that this split would show four times in five, "
    "by a two-sided test at 5%. A smaller effect may be real and still go unseen."
)
_FEWEST_FOR_A_BASELINE = 30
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
    definition: str = DEFINITION


def measure_baseline(snapshot: Snapshot, window_days: int) -> dict[str, Any]:
    """Measures how the same rules' audience did in the latest whole window.

    Returns JSON to store.
    """
    last_day = min(snapshot.as_of, snapshot.data_runs_to or snapshot.as_of)
    window = Window.ending(last_day, window_days)
    earlier = audience_during(snapshot.segment, snapshot.store, window)
    return {
        "purchasers": earlier.purchasers,
        "customers": len(earlier.people),
        "period": f"{window.first_day} to {window.last_day}",
    }


def held_out_of(audience: int, holdout_percent: int) -> int:
    return audience * holdout_percent // 100


def plan_lift(baseline: dict[str, Any], *, audience: int, holdout_percent: int) -> LiftPlan:
    is_assumed = baseline["customers"] < _FEWEST_FOR_A_BASELINE
    share = _WITHOUT_HISTORY if is_assumed else baseline["purchasers"] / baseline["customers"]

    def option(percent: int) -> HoldoutOption:
        held_out = held_out_of(audience, percent)
        lift = smallest_detectable_lift(share, audience - held_out, held_out)
        return HoldoutOption(percent, held_out, lift)

    return LiftPlan(
        smallest_detectable_lift=option(holdout_percent).smallest_detectable_lift,
        baseline=share,
        baseline_is_assumed=is_assumed,
        baseline_purchasers=baseline["purchasers"],
        baseline_customers=baseline["customers"],
        baseline_period=baseline["period"],
        options=[option(percent) for percent in sorted({*_OTHER_SHARES, holdout_percent} - {0})],
    )
