"""What each of a store's campaigns earned, in brief, for pages that list many of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache, cached_property, partial

from django.db.models import Count, Exists, OuterRef, QuerySet, Sum

from agents.campaigns.models import Campaign
from agents.ledger.models import Execution
from agents.proposals.models import Proposal
from agents.results.presenting import badge_of
from agents.results.queries import measure
from agents.results.schemas import VERSION, Increment, Results
from agents.results.trial import Trial
from agents.results.windows import started_campaigns, window_of
from orders.experiments.contrasts import contrast
from orders.experiments.outcomes import Window
from orders.experiments.pooling import HOLDOUT
from orders.metrics.periods import Period
from tenants.base.digests import digest_of

# A campaign counts as recent for this long after its last window, which is when its result comes.
RECENT_DAYS = 30
_FINDINGS_OF_ONE_ARM = ("paid", "more_revenue", "lost", "more_buyers", "fewer_buyers")


@dataclass(frozen=True)
class Earnings:
    """It holds no text of a tenant's, so every role can share it in the cache."""

    verdict: str  # the finding, or the status while there is none
    revenue: Increment | None  # of every arm together, against the holdout
    arms: int

    @property
    def badge(self) -> tuple[str, str]:
        """A finding about the best or the worst arm need not be true of them all together."""
        words, tone = badge_of(self.verdict)
        is_of_one = self.arms > 1 and self.verdict in _FINDINGS_OF_ONE_ARM
        return f"one variation: {words}" if is_of_one else words, tone


def earnings_of(trial: Trial, results: Results) -> Earnings:
    revenue = None
    if results.status == "measured" and HOLDOUT in trial.groups and trial.recipients.people:
        lift = contrast(trial.recipients, trial.groups[HOLDOUT], results.comparisons)
        revenue = Increment.of(lift.revenue_per_customer_minor, len(trial.recipients.people))
    return Earnings(results.finding or results.status, revenue, len(trial.arms))


def running_during(days: Window, sends: Iterable[Execution]) -> list[Campaign | Proposal]:
    """The campaigns and plain proposals that had a window open on any of these days."""
    proposals = (send.proposal for send in sends if window_of(send).overlaps(days))
    return list(dict.fromkeys(proposal.campaign or proposal for proposal in proposals))


def newest_sends() -> QuerySet[Execution]:
    sends = started_campaigns().select_related("proposal__campaign")
    return sends.order_by("-started_on", "-created_at")


@cache
def _last_sends() -> QuerySet[Execution]:
    """A campaign's windows are all as long, so its last send says whether it is recent."""
    later = started_campaigns().filter(
        proposal__campaign=OuterRef("proposal__campaign"), started_on__gt=OuterRef("started_on")
    )
    return newest_sends().filter(~Exists(later))


class RecentEarnings:
    """It reads the sends in scope once, for any number of stores."""

    def __init__(self) -> None:
        self._sends = list(_last_sends().all())

    def of(self, period: Period) -> list[tuple[Campaign | Proposal, Earnings]]:
        store, today = period.store, period.store.today()
        own = [send for send in self._sends if send.store_id == store.pk]
        if not (recent := running_during(Window.ending(today, RECENT_DAYS + 1), own)):
            return []
        # Midnight, or a sync that finds no order, can complete a window within one revision.
        covered = period.data_runs_to and min(period.data_runs_to, today - timedelta(1))
        state = [store.margin_percent, str(covered), self._progress[store.pk]]
        key = f"earnings/1:{VERSION}:{digest_of(state)}"
        return [(s, period.remembered(f"{key}:{s.pk}", partial(_measured, s))) for s in recent]

    @cached_property
    def _progress(self) -> dict[int, list[int]]:
        """By store. It changes as any of its sends goes on, since one can spoil another's test."""
        sends = Execution.objects.filter(proposal__snapshot__isnull=False).values_list("store")
        totals = sends.annotate(
            Count("started_on"), Count("finished_at"), Sum("committed"), Sum("voided")
        )
        return {store_id: counts for store_id, *counts in totals}


def prepare_earnings(period: Period) -> None:
    RecentEarnings().of(period)


def _measured(subject: Campaign | Proposal) -> Earnings:
    trial = Trial(subject)
    return earnings_of(trial, measure(trial))
