"""Compares each arm with the holdout and with each other arm, allowing for their number."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from math import comb

from orders.experiments.estimates import (
    ALPHA,
    Difference,
    difference_of_shares,
    difference_of_spend,
)
from orders.experiments.outcomes import Group

# Each pair is compared on conversion and on money. Revenue and profit count as one comparison,
# since profit is revenue times the margin, less a discount that is known exactly.
_MEASURES = 2
# At the rate of both groups together, the smaller one must be large enough to expect this many
# purchasers. With fewer, a single order decides the result, and no interval keeps its promise.
FEWEST_EXPECTED = 3


@dataclass(frozen=True)
class Contrast:
    """One group less another, for each customer. Profit is None without a margin."""

    conversion: Difference
    revenue_per_customer_minor: Difference
    profit_per_customer_minor: Difference | None

    @property
    def differences(self) -> Iterator[Difference]:
        yield from (self.conversion, self.revenue_per_customer_minor)
        if self.profit_per_customer_minor:
            yield self.profit_per_customer_minor


def comparisons_among(groups: int, sends: int = 1) -> int:
    """From the second send on, each is made twice: over all the days, and over first windows."""
    return max(comb(groups, 2), 1) * _MEASURES * min(sends, 2)


def compare_groups(
    groups: Mapping[int, Group], comparisons: int, margin: float | None = None
) -> dict[tuple[int, int], Contrast]:
    """Returns a contrast for each (arm, HOLDOUT), and for each (arm, earlier arm).

    By Bonferroni's rule, the intervals of that many comparisons hold together at least 95 times
    in 100. The p-values are adjusted in the same way.
    """
    # The holdout has the lowest key, so it is always the one that is subtracted.
    return {
        (key, base): contrast(groups[key], groups[base], comparisons, margin)
        for base, key in combinations(sorted(groups), 2)
    }


def contrast(
    one: Group,
    base: Group,
    comparisons: int,
    margin: float | None = None,
    fewest_expected: int = FEWEST_EXPECTED,
) -> Contrast:
    alpha, sizes = ALPHA / comparisons, (len(one.people), len(base.people))
    buyers = (one.purchasers + base.purchasers) * min(sizes) / sum(sizes)
    # A share near 100% is as hard to judge as one near zero.
    rarer_outcome = min(buyers, min(sizes) - buyers)

    def adjusted(found: Difference, expected: float) -> Difference:
        if expected < fewest_expected or found.p_value is None:
            return Difference(found.difference, None, None)
        return Difference(found.difference, found.ci95, min(1, found.p_value * comparisons))

    return Contrast(
        adjusted(difference_of_shares(one.conversion(), base.conversion(), alpha), rarer_outcome),
        adjusted(difference_of_spend(one.revenue(), base.revenue(), alpha), buyers),
        None
        if margin is None
        else adjusted(difference_of_spend(one.profit(margin), base.profit(margin), alpha), buyers),
    )
