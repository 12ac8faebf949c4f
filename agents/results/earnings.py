"""What each of a store's campaigns earned, in brief, for pages that list many of them."""

from dataclasses import dataclass
from functools import partial

from agents.campaigns.models import Campaign
from agents.ledger.models import Execution
from agents.proposals.models import Proposal
from agents.results.presenting import badge_of
from agents.results.queries import measure
from agents.results.schemas import VERSION, Increment, Results
from agents.results.trial import Trial
from agents.results.windows import is_covered, started_campaigns, window_of
from orders.experiments.contrasts import contrast
from orders.experiments.outcomes import Window
from orders.experiments.pooling import HOLDOUT
from orders.metrics.periods import Period
from tenants.base.digests import digest_of
from tenants.base.scope import current_scope

# A campaign counts as recent for this long after its last window, which is when its result comes.
RECENT_DAYS = 30


@dataclass(frozen=True)
class Earnings:
    """It holds no text of a tenant's, so every role can share it in the cache."""

    verdict: str  # the finding, or the status while there is none
    revenue: Increment | None  # of every arm together, against the holdout

    @property
    def badge(self) -> tuple[str, str]:
        return badge_of(self.verdict)


def earnings_of(trial: Trial, results: Results) -> Earnings:
    revenue = None
    if results.status == "measured" and HOLDOUT in trial.groups and trial.recipients.people:
        lift = contrast(trial.recipients, trial.groups[HOLDOUT], results.comparisons)
        revenue = Increment.of(lift.revenue_per_customer_minor, len(trial.recipients.people))
    return Earnings(results.finding or results.status, revenue)


def all_sends() -> list[Execution]:
    """Those of every store in scope, newest first."""
    sends = started_campaigns().select_related("proposal__campaign")
    return list(sends.order_by("-started_on", "-created_at"))


def running_during(days: Window, sends: list[Execution]) -> list[Campaign | Proposal]:
    """The campaigns and plain proposals that had a window open on any of these days."""
    proposals = (send.proposal for send in sends if window_of(send).overlaps(days))
    return list(dict.fromkeys(proposal.campaign or proposal for proposal in proposals))


def recent_earnings(
    period: Period, sends: list[Execution] | None = None
) -> list[tuple[Campaign | Proposal, Earnings]]:
    """Give `all_sends()` to read them once for several stores."""
    store, sends = period.store, all_sends() if sends is None else sends
    own = [send for send in sends if send.store_id == store.pk]
    recent = running_during(Window.ending(store.today(), RECENT_DAYS + 1), own)
    # Besides the orders, a result rests on these. Another store's send can spoil a holdout.
    state = [
        store.margin_percent,
        sorted(current_scope().store_ids or ()),
        [[str(send.pk), send.status, send.committed, send.voided] for send in sends],
        [is_covered(store, window_of(send), period.data_runs_to) for send in own],
    ]
    key = f"earnings/1:{VERSION}:{digest_of(state)}"
    return [(one, period.remembered(f"{key}:{one.pk}", partial(_measured, one))) for one in recent]


def _measured(subject: Campaign | Proposal) -> Earnings:
    trial = Trial(subject)
    return earnings_of(trial, measure(trial))
