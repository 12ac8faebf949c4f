"""Compares recipients with the holdout, each in the group that they were drawn for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from agents.ledger.models import Execution, Receipt
from agents.proposals.models import Recipient
from agents.proposals.queries import compute_digest
from agents.results.windows import campaigns_during, window_of
from orders.experiments import estimates
from orders.experiments.estimates import Difference, Sample
from orders.experiments.outcomes import Group, Window, outcomes_during
from orders.sales.people import leads_of, with_links_and_addresses

_DAYS_BEFORE = 365
# With fewer, a handful of orders decides the mean, and Welch's interval covers too little.
_ENOUGH_PURCHASERS = 30
# An offer that reaches this share of the holdout after the draw hides too much of the effect.
_SPOILING_SHARE = 0.05
# A coupon from before the draw is in both groups alike, so it takes far more to spoil a test.
_SPOILING_EARLIER_SHARE = 0.5


@dataclass(frozen=True)
class CampaignArm:
    arm: str
    customers: int
    purchasers: int
    conversion: float
    revenue_minor: int
    revenue_per_customer_minor: float


@dataclass(frozen=True)
class SplitCheck:
    name: str
    passed: bool
    detail: str
    p_value: float | None = None


@dataclass(frozen=True)
class HoldoutLift:
    conversion: Difference
    revenue_per_customer_minor: Difference
    extra_revenue_minor: int
    extra_revenue_ci95_minor: tuple[int, int] | None


class Assignment:
    def __init__(self, execution: Execution, window: Window) -> None:
        self._execution, self._window = execution, window
        recipients = Recipient.objects.filter(proposal=execution.proposal).order_by("customer_id")
        self._records = list(recipients.values_list("customer_id", "held_out"))
        leads = leads_of([pk for pk, _ in self._records])
        # If records have been linked since, the oldest decides the group. Age is independent of the
        # draw, so this adds no bias.
        self._is_held_out: dict[int, bool] = {}
        for pk, held_out in self._records:
            self._is_held_out.setdefault(leads.get(pk, pk), held_out)
        self.treated, self.holdout = self._groups(window)

    @property
    def has_both_arms(self) -> bool:
        return bool(self.treated.people and self.holdout.people)

    def groups(self) -> dict[str, Group]:
        named = {"treated": self.treated, "holdout": self.holdout}
        return {name: group for name, group in named.items() if group.people}

    def arms(self) -> list[CampaignArm]:
        return [
            CampaignArm(
                arm=name,
                customers=len(group.people),
                purchasers=group.purchasers,
                conversion=group.conversion().mean,
                revenue_minor=group.revenue_minor,
                revenue_per_customer_minor=group.revenue().mean,
            )
            for name, group in self.groups().items()
        ]

    def lift(self) -> HoldoutLift:
        treated, holdout, n = self.treated, self.holdout, len(self.treated.people)
        revenue = estimates.difference_of_means(treated.revenue(), holdout.revenue())
        return HoldoutLift(
            conversion=estimates.difference_of_shares(treated.conversion(), holdout.conversion()),
            revenue_per_customer_minor=revenue,
            extra_revenue_minor=round(revenue.difference * n),
            extra_revenue_ci95_minor=revenue.ci95
            and (round(revenue.ci95[0] * n), round(revenue.ci95[1] * n)),
        )

    def why_spoilt(self) -> str:
        """Says why the holdout is no longer a fair control.

        It is empty while the holdout is one.
        """
        if not self._is_intact:
            return "the groups are no longer those that were approved"
        return self._spoiling_offers

    def checks(self) -> list[SplitCheck]:
        proposal = self._execution.proposal
        is_intact, touched = self._is_intact, self._spoiling_offers or self._leak
        planned = f"{proposal.recipients:,} recipients and {proposal.held_out:,} held out"
        treated, holdout = self._groups(Window.ending(self._window.eve, _DAYS_BEFORE))
        return [
            SplitCheck(
                "as_approved",
                is_intact,
                f"The groups are the {planned} that the approved digest covers."
                if is_intact
                else f"The groups are no longer the {planned} that were approved.",
            ),
            SplitCheck(
                "holdout_untouched",
                not touched,
                f"{touched}." if touched else "Nobody in the holdout got it, or a later campaign.",
            ),
            _balance("purchases", treated.purchases(), holdout.purchases()),
            _balance("revenue", treated.revenue(), holdout.revenue()),
        ]

    def cautions(self) -> Iterator[str]:
        execution = self._execution
        if (missed := execution.proposal.recipients - execution.committed) > 0:
            yield (
                f"{missed:,} of the recipients have not got it. They count as recipients all the "
                "same, since leaving them out would spoil the draw."
            )
        if merged := len(self._records) - len(self._is_held_out):
            yield f"Records linked since the draw, and counted with their person: {merged:,}."
        if not self.has_both_arms or self.why_spoilt():
            return
        if earlier := self._reached(self.holdout, self._earlier_offers):
            yield (
                f"{earlier:,} of the holdout still had a coupon from an earlier campaign. The draw "
                "came after it, so the effect is what this campaign added."
            )
        if again := self._reached(self.treated, self._later_campaigns):
            yield f"{again:,} of the recipients also got a later campaign. Its effect is mixed in."
        if min(self.treated.purchasers, self.holdout.purchasers) < _ENOUGH_PURCHASERS:
            yield (
                f"One group has fewer than {_ENOUGH_PURCHASERS} purchasers, so the interval for "
                "revenue is rough. The one for conversion holds."
            )

    def _groups(self, window: Window) -> tuple[Group, Group]:
        outcomes = outcomes_during(self._execution.store, window)
        treated, holdout = (
            Group([pk for pk, held_out in self._is_held_out.items() if held_out == side], outcomes)
            for side in (False, True)
        )
        return treated, holdout

    @cached_property
    def _is_intact(self) -> bool:
        proposal = self._execution.proposal
        return compute_digest(proposal, self._records) == proposal.digest

    @cached_property
    def _others(self) -> list[Execution]:
        """The store's other campaigns whose window overlaps this one."""
        own = self._execution
        return [e for e in campaigns_during(self._window) if e != own and e.store == own.store]

    @property
    def _later_campaigns(self) -> list[Execution]:
        return [other for other in self._others if other.created_at >= self._execution.created_at]

    @property
    def _earlier_offers(self) -> list[Execution]:
        earlier = (other for other in self._others if other.created_at < self._execution.created_at)
        return [other for other in earlier if other.proposal.campaign_action.is_offer]

    @cached_property
    def _leaked(self) -> int:
        return self._reached(self.holdout, [self._execution, *self._later_campaigns])

    @property
    def _leak(self) -> str:
        got = "got this campaign or a later one, on their own record or another"
        return f"{self._of_the_holdout(self._leaked)} {got}" if self._leaked else ""

    @cached_property
    def _spoiling_offers(self) -> str:
        size = len(self.holdout.people)
        if self._leaked >= _SPOILING_SHARE * size:
            return self._leak
        halfway = self._window.first_day + timedelta(self._window.days // 2)
        lasting = [other for other in self._earlier_offers if window_of(other).last_day >= halfway]
        if (count := self._reached(self.holdout, lasting)) >= _SPOILING_EARLIER_SHARE * size:
            return f"{self._of_the_holdout(count)} had another campaign's coupon in these days"
        return ""

    def _of_the_holdout(self, count: int) -> str:
        return f"{count:,} of the {len(self.holdout.people):,} held out"

    def _reached(self, group: Group, campaigns: Sequence[Execution]) -> int:
        """How many of the group got one of the campaigns, by a link or an address too."""
        receipts = Receipt.objects.filter(execution__in=campaigns, status=Receipt.Status.COMMITTED)
        served = set(receipts.values_list("customer_id", flat=True))
        reached = with_links_and_addresses(self._execution.store, served)
        return len(reached.intersection(group.people))


def _balance(what: str, treated: Sample, holdout: Sample) -> SplitCheck:
    name, gap = f"earlier_{what}", estimates.difference_of_means(treated, holdout)
    if min(treated.n, holdout.n) < 2:
        return SplitCheck(name, False, f"A group of one is too small to compare earlier {what}.")
    # With no spread in either group there is no p-value, and any gap is beyond doubt.
    p_value = float(not gap.difference) if gap.p_value is None else gap.p_value
    passed = p_value >= estimates.SPLIT_ALARM
    verdict = "were alike" if passed else "differed by more than a draw usually gives"
    detail = f"In the year before, the groups {verdict} in {what} per customer."
    return SplitCheck(name, passed, detail, p_value)
