"""The smallest lift that an experiment of a given size could reveal."""

import math

from orders.experiments.estimates import ALPHA, NORMAL, critical_z

POWER = 0.8


def smallest_detectable_lift(
    baseline: float, treated: int, control: int, alpha: float = ALPHA
) -> float | None:
    """The rise in a share that a two-sided test at `alpha` finds four times in five.

    None when there is no control, or when even a rise to 100% would be missed more often.
    """
    z = critical_z(alpha)
    if not (treated and control) or _power(baseline, 1 - baseline, treated, control, z) < POWER:
        return None
    low, high = 0.0, 1 - baseline
    # Bisected here, since importing SciPy's solvers would add a second to a proposal.
    while high - low > 1e-9:
        middle = (low + high) / 2
        if _power(baseline, middle, treated, control, z) < POWER:
            low = middle
        else:
            high = middle
    return high


def _power(baseline: float, lift: float, treated: int, control: int, z: float) -> float:
    raised = min(baseline + lift, 1.0)
    pooled = (raised * treated + baseline * control) / (treated + control)
    needed = z * math.sqrt(pooled * (1 - pooled) * (1 / treated + 1 / control))
    error = math.sqrt(raised * (1 - raised) / treated + baseline * (1 - baseline) / control)
    return NORMAL.cdf((lift - needed) / error) if error else float(lift > needed)
