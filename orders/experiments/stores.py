"""Difference in differences for a campaign: its store's audience against other stores' like ones.

The audience is chosen afresh on the eve of each period. Following the recipients back in time
would find an effect in any campaign for lapsed customers: they were picked for not having bought.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from operator import attrgetter

from orders.experiments.did import (
    ASSUMPTION,
    DifferenceInDifferences,
    Observation,
    difference_in_differences,
    steady_gap_p_value,
)
from orders.experiments.estimates import Sample
from orders.experiments.outcomes import Group, Outcome, Window, audience_during
from orders.segments.models import Segment
from tenants.accounts.models import Store

EARLIER_PERIODS = 5
_DRIFT_ALARM = 0.05


@dataclass(frozen=True)
class TrendPeriod:
    first_day: date
    last_day: date
    customers: int
    purchasers: int
    comparison_customers: int
    comparison_purchasers: int


@dataclass(frozen=True)
class StoreComparison:
    stores: list[str]
    conversion: DifferenceInDifferences
    revenue_per_customer_minor: DifferenceInDifferences
    periods: list[TrendPeriod]  # The last is the campaign's.
    earlier_trends_p_value: float | None
    earlier_trends_parallel: bool | None
    assumption: str = ASSUMPTION


class Audiences:
    """The campaign's store first, then the others."""

    def __init__(self, segment: Segment, others: Sequence[Store], window: Window) -> None:
        self._segment, self._others, self._window = segment, others, window
        self._after, self._before = self._during(window), self._during(window.previous())

    def rows(self) -> Iterator[tuple[bool, bool, int, Outcome]]:
        """Gives the regression's rows: whether treated, whether after, the person, the outcome."""
        for after, groups in ((False, self._before), (True, self._after)):
            for at, group in enumerate(groups):
                yield from ((at == 0, after, person, group.of(person)) for person in group.people)

    def compare(self) -> StoreComparison:
        conversion, revenue = (
            difference_in_differences(
                [Observation(t, after, of(got), person) for t, after, person, got in self.rows()],
                by_unit=True,
            )
            for of in (attrgetter("purchased"), attrgetter("revenue_minor"))
        )
        periods = self._periods()
        p_value = steady_gap_p_value(
            [
                (
                    Sample.of_share(period.purchasers, period.customers),
                    Sample.of_share(period.comparison_purchasers, period.comparison_customers),
                )
                for period in periods[:-1]
            ]
        )
        return StoreComparison(
            stores=[store.code for store in self._others],
            conversion=conversion,
            revenue_per_customer_minor=revenue,
            periods=periods,
            earlier_trends_p_value=p_value,
            earlier_trends_parallel=None if p_value is None else p_value >= _DRIFT_ALARM,
        )

    def _periods(self) -> list[TrendPeriod]:
        """Goes back as far as both sides have an audience."""
        window = self._window.previous()
        periods = [_period(window, self._before), _period(self._window, self._after)]
        while len(periods) <= EARLIER_PERIODS:
            window = window.previous()
            earlier = _period(window, self._during(window))
            if not (earlier.customers and earlier.comparison_customers):
                break
            periods.insert(0, earlier)
        return periods

    def _during(self, window: Window) -> list[Group]:
        stores = (self._segment.store, *self._others)
        return [audience_during(self._segment, store, window) for store in stores]


def _period(window: Window, groups: list[Group]) -> TrendPeriod:
    own, *others = groups
    return TrendPeriod(
        window.first_day,
        window.last_day,
        len(own.people),
        own.purchasers,
        sum(len(group.people) for group in others),
        sum(group.purchasers for group in others),
    )
