"""The campaign tools. They return counts and references, never people."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from pydantic import Field

from agents.actions.registry import AnyCampaignAction
from agents.campaigns.models import Campaign
from agents.campaigns.sending import propose_send
from agents.harness.admission import Precondition
from agents.harness.claims import APPROVAL
from agents.harness.types import Effect, Observation
from agents.harness.verifier import RECEIPTS
from agents.ledger.models import Execution
from agents.proposals.estimates import estimate_notes
from agents.proposals.models import Proposal
from agents.proposals.queries import with_status
from agents.proposals.services import HoldoutPercent, propose_campaign
from agents.tools.base import tool
from orders.imports.queries import import_is_running
from orders.metrics.queries import DEFAULT_WINDOW_DAYS, repeat_rate
from orders.segments.models import Snapshot
from orders.segments.rules import rule_language
from orders.segments.services import create_segment, take_snapshot
from tenants.accounts.actors import Actor
from tenants.accounts.queries import store_by_code
from tenants.base.money import format_money
from tenants.base.refusals import NotFound
from tenants.base.schemas import Day, Name, StrictSchema

AsOf = Annotated[Day | None, Field(description="Leave it out for the day that the data runs to.")]


class MetricArguments(StrictSchema):
    store: Name
    as_of: AsOf = None
    window_days: int = DEFAULT_WINDOW_DAYS


class SegmentArguments(StrictSchema):
    store: Name
    rules: Annotated[dict[str, Any], Field(description=rule_language())]
    as_of: AsOf = None
    limit: Annotated[int, Field(ge=1, le=10**9)] | None = None


class CampaignArguments(StrictSchema):
    snapshot: Annotated[Name, Field(description="The id that build_segment returned.")]
    action: AnyCampaignAction
    holdout_percent: HoldoutPercent = 0
    skip_recently_offered: bool = False


class SendArguments(StrictSchema):
    campaign: Name


class StatusArguments(StrictSchema):
    proposal: Name


def _is_new(arguments: CampaignArguments, earlier: Sequence[Observation]) -> bool:
    return not any(
        seen.data.get("for") == [arguments.snapshot, arguments.action.kind] for seen in earlier
    )


_ONCE_A_SNAPSHOT = Precondition(
    "already_proposed", "This run has already proposed that. Give your answer.", _is_new
)


_PROPOSED = "Proposed {action}, for {recipients:,}, {total} in all."


@dataclass(frozen=True)
class CampaignTools:
    actor: Actor

    @tool(Effect.READ, summary="{numerator:,} of {denominator:,} customers purchased again.")
    def read_metric(self, arguments: MetricArguments) -> dict[str, Any]:
        """A store's repeat rate, with its definition and denominator."""
        store = store_by_code(arguments.store)
        rate = repeat_rate(store, arguments.as_of, arguments.window_days)
        return {
            **asdict(rate),
            "as_of": str(rate.as_of),
            "data_runs_to": rate.data_runs_to and str(rate.data_runs_to),
            "import_running": import_is_running(store),
        }

    @tool(Effect.SNAPSHOT, summary="{count:,} found, for whom {rules}.")
    def build_segment(self, arguments: SegmentArguments) -> dict[str, Any]:
        """Freezes the consenting customers who meet some rules, and counts who is left out."""
        store = store_by_code(arguments.store)
        segment = create_segment(
            actor=self.actor, store=store, name="Built by an agent run", rules=arguments.rules
        )
        snapshot = take_snapshot(
            actor=self.actor, segment=segment, as_of=arguments.as_of, limit=arguments.limit
        )
        return {
            "snapshot": str(snapshot.pk),
            "rules": segment.description,
            "as_of": str(snapshot.as_of),
            "count": snapshot.count,
            "total_eligible": snapshot.total_eligible,
            "truncated": snapshot.truncated,
            "excluded": snapshot.excluded,
        }

    @tool(Effect.PROPOSE, _ONCE_A_SNAPSHOT, summary=_PROPOSED)
    def propose_campaign(self, arguments: CampaignArguments) -> dict[str, Any]:
        """Proposes an offer or a tag for a snapshot. Nothing happens until a person approves."""
        try:
            snapshot = Snapshot.objects.find(arguments.snapshot)
        except NotFound as refusal:
            # If it is told only to check the id, a small model sends the same invented one again.
            advice = (
                "There is no such snapshot. Call build_segment, and use the id that it returns."
            )
            raise NotFound(refusal.code, advice) from None
        proposal = propose_campaign(
            actor=self.actor,
            snapshot=snapshot,
            action=arguments.action,
            holdout_percent=arguments.holdout_percent,
            skip_recently_offered=arguments.skip_recently_offered,
        )
        return {**_summary(proposal), "for": [str(proposal.snapshot_id), arguments.action.kind]}

    @tool(Effect.READ, summary="The proposal is {status}.")
    def query_status(self, arguments: StatusArguments) -> dict[str, Any]:
        """What has become of a proposal."""
        found = Proposal.objects.find(arguments.proposal)
        execution = Execution.objects.filter(proposal=found).first()
        # The verifier knows every kind of discount code by the coupon's name.
        kind = "issue_coupon" if found.is_coupon else found.action["kind"]
        receipts = [kind] if execution and execution.committed else []
        return {
            **_summary(with_status().get(pk=found.pk)),
            RECEIPTS: [APPROVAL, *receipts] if execution else [],
            "execution": execution and {"status": execution.status, "counts": execution.counts},
        }


@dataclass(frozen=True)
class ScheduleTools:
    """No model is given these."""

    actor: Actor

    @tool(Effect.PROPOSE, summary=_PROPOSED)
    def propose_send(self, arguments: SendArguments) -> dict[str, Any]:
        """Proposes a campaign's next send."""
        campaign = Campaign.objects.find(arguments.campaign)
        return _summary(propose_send(actor=self.actor, campaign=campaign))


def _summary(proposal: Proposal) -> dict[str, Any]:
    lift = plan.smallest_detectable_lift if (plan := proposal.lift_plan) else None
    return {
        "proposal": str(proposal.pk),
        "status": proposal.status,
        "action": proposal.description,
        "recipients": proposal.recipients,
        "held_out": proposal.held_out,
        "left_out": {reason: count for reason, count in proposal.left_out.items() if count},
        "smallest_detectable_lift_points": round(lift * 100, 1) if lift else None,
        "recently_offered": proposal.overlapping,
        "total_minor": proposal.total_minor,
        "currency": proposal.currency,
        "total": format_money(proposal.total_minor, proposal.currency),
        **({"note": " ".join(notes)} if (notes := estimate_notes(proposal)) else {}),
    }
