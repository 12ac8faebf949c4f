"""Whether a campaign's holdout is still a fair control."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

from django.db.models import QuerySet

from agents.ledger.models import Execution, Receipt
from agents.proposals.models import Proposal
from agents.proposals.queries import compute_digest
from agents.results.trial import Trial
from agents.results.windows import campaigns_during, window_of
from orders.experiments import estimates
from orders.experiments.estimates import Sample
from orders.experiments.outcomes import Group, Window, outcomes_during
from orders.experiments.pooling import HOLDOUT
from orders.sales.people import with_links_and_addresses
from tenants.database.bulk import any_of
from tenants.database.masking import unmasked

_DAYS_BEFORE = 365
# An offer that reaches this share of the holdout after the draw hides too much of the effect.
_SPOILING_SHARE = 0.05
# A coupon from before the draw is in both groups alike, so it takes far more to spoil a test.
_SPOILING_EARLIER_SHARE = 0.5

# Each takes one of this campaign's sends, and another campaign whose window overlaps it.
Relation = Callable[[Execution, Execution], bool]


def _is_later(send: Execution, other: Execution) -> bool:
    return other.created_at >= send.created_at


def _is_earlier_offer(send: Execution, other: Execution) -> bool:
    return not _is_later(send, other) and other.proposal.is_offer


def _is_lasting_offer(send: Execution, other: Execution) -> bool:
    window = window_of(send)
    halfway = window.first_day + timedelta(window.days // 2)
    return _is_earlier_offer(send, other) and window_of(other).last_day >= halfway


@dataclass(frozen=True)
class SplitCheck:
    name: str
    passed: bool
    detail: str
    p_value: float | None = None


class HoldoutChecks:
    """For a trial that has both recipients and a holdout."""

    def __init__(self, trial: Trial) -> None:
        self._trial = trial
        self._holdout = set(trial.groups[HOLDOUT].people)
        self._reached_by: dict[Execution, set[int]] = {}

    def why_spoilt(self) -> str:
        """Says why the holdout is no longer a fair control. It is empty while it is one."""
        if not self._is_intact:
            return "the groups are no longer those that were approved"
        return self._spoiling_offers

    def checks(self) -> list[SplitCheck]:
        trial, is_intact, touched = (
            self._trial,
            self._is_intact,
            self._spoiling_offers or self._leak,
        )
        sends = [send.proposal for send in trial.counted]
        planned = (
            f"{sum(send.recipients for send in sends):,} recipients and "
            f"{sum(send.held_out for send in sends):,} held out"
        )
        if len(sends) > 1:
            planned += f", over {len(sends):,} sends,"
        still = "" if is_intact else "no longer "
        before = outcomes_during(trial.store, Window.ending(trial.span.eve, _DAYS_BEFORE))
        treated, holdout = Group(trial.recipients.people, before), Group(self._holdout, before)
        return [
            SplitCheck(
                "as_approved",
                is_intact,
                f"The groups are {still}the {planned} that were approved.",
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
        if earlier := len(self._reached(_is_earlier_offer) & self._holdout):
            yield (
                f"{earlier:,} of the holdout still had a coupon from an earlier campaign. The draw "
                "came after it, so the effect is what this campaign added."
            )
        if again := len(self._reached(_is_later) - self._holdout):
            yield f"{again:,} of the recipients also got a later campaign. Its effect is mixed in."

    @cached_property
    @unmasked()
    def _is_intact(self) -> bool:
        """Reads the proposals again, since a digest covers text that is hidden from a viewer."""
        draws = {send.proposal_id: self._trial.draws[send] for send in self._trial.counted}
        proposals = Proposal.objects.filter(pk__in=draws).select_related("policy")
        return all(compute_digest(each, draws[each.pk]) == each.digest for each in proposals)

    @cached_property
    def _leaked(self) -> int:
        """How many of the holdout this campaign reached, or a later one within their window."""
        store = self._trial.store
        related = any_of("customer_id", with_links_and_addresses(store, self._holdout))
        own = self._served(Receipt.objects.filter(related, execution__in=self._trial.started))
        return len((own | self._reached(_is_later)) & self._holdout)

    @property
    def _leak(self) -> str:
        got = "got this campaign or a later one, on their own record or another"
        return f"{self._of_the_holdout(self._leaked)} {got}" if self._leaked else ""

    @cached_property
    def _spoiling_offers(self) -> str:
        size = len(self._holdout)
        if self._leaked >= _SPOILING_SHARE * size:
            return self._leak
        count = len(self._reached(_is_lasting_offer) & self._holdout)
        if count >= _SPOILING_EARLIER_SHARE * size:
            return f"{self._of_the_holdout(count)} had another campaign's coupon in these days"
        return ""

    def _of_the_holdout(self, count: int) -> str:
        return f"{count:,} of the {len(self._holdout):,} held out"

    @cached_property
    def _others(self) -> dict[Execution, Window]:
        trial = self._trial
        return {
            other: window_of(other)
            for other in campaigns_during(trial.span)
            if other.store_id == trial.store.pk and other not in trial.draws
        }

    def _reached(self, is_related: Relation) -> set[int]:
        """The people whom another campaign reached around a send that they were in."""
        found: set[int] = set()
        for send in self._trial.counted:
            window = window_of(send)
            others = [
                other
                for other, days in self._others.items()
                if days.overlaps(window) and is_related(send, other)
            ]
            people = {self._trial.person(pk) for pk, _, _ in self._trial.draws[send] if others}
            for other in others:
                if other not in self._reached_by:
                    self._reached_by[other] = self._served(other.receipts.all())
                found |= people & self._reached_by[other]
        return found

    def _served(self, receipts: QuerySet[Any]) -> set[int]:
        """Every record that these receipts reached, by a link or an address too."""
        done = receipts.filter(status=Receipt.Status.COMMITTED)
        served = set(done.values_list("customer_id", flat=True))
        return with_links_and_addresses(self._trial.store, served)


def _balance(what: str, treated: Sample, holdout: Sample) -> SplitCheck:
    name, gap = f"earlier_{what}", estimates.difference_of_spend(treated, holdout)
    if min(treated.n, holdout.n) < 2:
        return SplitCheck(name, False, f"A group of one is too small to compare earlier {what}.")
    # With no spread in either group there is no p-value, and any gap is beyond doubt.
    p_value = float(not gap.difference) if gap.p_value is None else gap.p_value
    passed = p_value >= estimates.SPLIT_ALARM
    verdict = "were alike" if passed else "differed by more than a draw usually gives"
    detail = f"In the year before, the groups {verdict} in {what} per customer."
    return SplitCheck(name, passed, detail, p_value)
