"""Recipients against the holdout, as they were assigned, whatever happened to them afterwards."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from agents.ledger.models import Execution, Receipt
from agents.proposals.models import Recipient
from agents.proposals.queries import compute_digest
from agents.results.windows import campaigns_during
from orders.experiments import estimates
from orders.experiments.estimates import Difference, Sample
from orders.experiments.outcomes import Group, Window, outcomes_during
from orders.sales.people import lead_id, leads_of

_DAYS_BEFORE = 365
# With fewer, a handful of orders decides the mean, and Welch's interval covers too little.
_ENOUGH_PURCHASERS = 30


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
        # Of records linked since, the oldest decides. That owes nothing to the draw, so it is fair.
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

    def checks(self) -> list[SplitCheck]:
        proposal = self._execution.proposal
        is_intact = compute_digest(proposal, self._records) == proposal.digest
        planned = f"{proposal.recipients:,} recipients and {proposal.held_out:,} held out"
        served = Receipt.objects.filter(execution=self._execution)
        leaked = self._held_out_among(served.values_list(lead_id("customer__"), flat=True))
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
                not leaked,
                f"Held-out customers who got it through a linked record: {leaked:,}."
                if leaked
                else "Nobody in the holdout got it.",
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
        if not self.has_both_arms:
            return
        others = [other for other in campaigns_during(self._window) if other != execution]
        offers = Receipt.objects.filter(execution__in=others, status=Receipt.Status.COMMITTED)
        if reached := self._held_out_among(offers.values_list(lead_id("customer__"), flat=True)):
            yield f"{reached:,} of the holdout got another campaign whose window overlaps this one."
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

    def _held_out_among(self, people: Iterable[int]) -> int:
        return len(set(self.holdout.people).intersection(people))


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
