"""What has become of campaigns and proposals, and whether they paid."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from django.db.models import Count, F, QuerySet

from agents.campaigns.models import Campaign
from agents.harness.claims import APPROVAL
from agents.harness.context import ECHOES
from agents.harness.redaction import throughout, without_contacts
from agents.harness.types import Effect
from agents.harness.verifier import RECEIPTS
from agents.ledger.models import Execution
from agents.proposals.estimates import estimate_notes
from agents.proposals.models import Proposal
from agents.proposals.queries import waiting_proposals, with_status
from agents.results.queries import campaign_results, results_of
from agents.results.schemas import GroupResults, Increment, Results
from agents.tools.audiences import BUILT_BY_A_RUN
from agents.tools.base import Result, tool
from agents.tools.wording import page, page_of, percent, points, series
from orders.segments.models import Segment
from tenants.accounts.models import Store
from tenants.accounts.queries import store_by_code
from tenants.base.money import format_money
from tenants.base.refusals import NotFound, invalid
from tenants.base.schemas import Name, StrictSchema

CAMPAIGNS_LISTED, _OTHERS_LISTED = 12, 5
_DEFINITION = (
    "Each group is followed from its first send. Lift and extra revenue compare an arm with the "
    "holdout, who got nothing. A range that crosses zero could be chance."
)


class CampaignsArguments(StrictSchema):
    store: Name
    campaign: Name | None = None


class StatusArguments(StrictSchema):
    proposal: Name


class ResultTools:
    @tool(Effect.READ, summary="The proposal is {status}.")
    def query_status(self, arguments: StatusArguments) -> Result:
        """What has become of the proposal with this id."""
        found = with_status().get(pk=Proposal.objects.find(arguments.proposal).pk)
        execution = Execution.objects.filter(proposal=found).first()
        is_measured = execution and not found.is_return
        return {
            **about_proposal(found),
            RECEIPTS: _receipts([execution] if execution else []),
            "execution": execution and {"status": execution.status, "counts": execution.counts},
            **({"results": _results(results_of(found))} if is_measured else {}),
        }

    @tool(Effect.READ, summary="{summary}")
    def read_campaigns(self, arguments: CampaignsArguments) -> Result:
        """Lists campaigns, proposals, schedules and saved segments. Given a campaign's name, says
        whether it paid."""
        store = store_by_code(arguments.store)
        if not arguments.campaign:
            return _listing(store)
        campaign = _find(store, arguments.campaign)
        results = campaign_results(campaign)
        groups = [group for group in (*results.arms, results.holdout) if group and group.customers]
        bought = [(group.name, group.conversion * 100) for group in groups]
        return {
            **_results(results),
            "campaign": campaign.name,
            "audience": campaign.segment.description,
            "offers": {arm.name: arm.describe(store.currency) for arm in campaign.parsed_arms},
            RECEIPTS: _receipts(Execution.objects.filter(proposal__campaign=campaign)),
            **page_of(campaign),
            **(series("Share who purchased", "percent", bought) if groups else {}),
        }


def campaigns_of(store: Store) -> QuerySet[Campaign]:
    """Each has its number of `sends`. The active ones come first, and the newest of those."""
    campaigns = Campaign.objects.filter(store=store).annotate(sends=Count("proposals__execution"))
    return campaigns.order_by(F("archived_at").desc(nulls_first=True), "-created_at")


def about_proposal(proposal: Proposal) -> Result:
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
        **page_of(proposal),
    }


def _find(store: Store, name_or_id: str) -> Campaign:
    with suppress(NotFound):
        if (campaign := Campaign.objects.find(name_or_id)).store_id == store.pk:
            return campaign
    campaigns = Campaign.objects.filter(store=store).only("name")
    named = [each.pk for each in campaigns if each.name.casefold() == name_or_id.casefold()]
    if not named:
        raise NotFound("not_found", "No campaign has that name. Leave it out to list them.")
    if named[1:]:
        raise invalid("Several campaigns have that name. Leave it out to list them, and use an id.")
    return Campaign.objects.get(pk=named[0])


def _listing(store: Store) -> Result:
    campaigns, waiting = campaigns_of(store), waiting_proposals().filter(store=store)
    offers = with_status(Proposal.objects.filter(store=store, snapshot__isnull=False))
    return {
        "summary": f"Campaigns: {campaigns.count():,}. Proposals that wait for a person: "
        f"{waiting.count():,}.",
        "newest_campaigns": [
            _listed(each) for each in campaigns.prefetch_related("schedules")[:CAMPAIGNS_LISTED]
        ],
        "newest_proposals": [
            {"what": str(each), "id": str(each.pk), "status": each.status}
            for each in offers.order_by("-created_at")[:_OTHERS_LISTED]
        ],
        **_saved_segments(store),
        "note": "For results, call again with a campaign's name, or query_status with a proposal.",
        **page("Campaigns", "tenant:agents_campaign_changelist"),
    }


def _listed(campaign: Any) -> Result:
    running = [each for each in campaign.schedules.all() if not each.stopped_at]
    schedules = [f"{each.how_often}, next on {each.next_on}" for each in running]
    return {
        "name": campaign.name,
        "id": str(campaign.pk),
        "sends": campaign.sends,
        "archived": bool(campaign.archived_at),
        **({"schedules": schedules} if schedules else {}),
    }


def _saved_segments(store: Store) -> Result:
    """The figures in a segment's rules were chosen and not found, so they are no evidence."""
    segments = Segment.objects.filter(store=store, archived_at=None).exclude(name=BUILT_BY_A_RUN)
    newest = segments.select_related("store").order_by("-created_at")[:_OTHERS_LISTED]
    rows = throughout([{"name": s.name, "rules": s.description} for s in newest], without_contacts)
    return {"newest_segments": rows, ECHOES: [row["rules"] for row in rows]} if rows else {}


def _receipts(executions: Iterable[Execution]) -> list[str]:
    kinds = set()
    for execution in executions:
        kinds.add(APPROVAL)
        if execution.committed:
            # The verifier knows every kind of discount code by the coupon's name.
            proposal = execution.proposal
            kinds.add("issue_coupon" if proposal.is_coupon else proposal.action["kind"])
    return sorted(kinds)


def _results(results: Results) -> Result:
    groups = {group.arm: group for group in (*results.arms, results.holdout) if group}
    shown = [_group(group, results.currency) for group in groups.values() if group.customers]
    window = results.window
    return {
        "summary": results.summary,
        **({"period": f"{window.first_day} to {window.last_day}"} if window else {}),
        **({"groups": shown, "definition": _DEFINITION} if shown else {}),
        **({"cautions": results.cautions} if results.cautions else {}),
    }


def _group(group: GroupResults, currency: str) -> Result:
    def extra(increment: Increment) -> str:
        ends = " to ".join(format_money(end, currency) for end in increment.ci95_minor or ())
        return f"{format_money(increment.amount_minor, currency)} ({ends or 'too few to be sure'})"

    shown: Result = {
        "name": group.name,
        "customers": group.customers,
        "purchased": f"{group.purchasers:,} ({percent(group.conversion)})",
        "revenue": format_money(group.revenue_minor, currency),
    }
    if codes := group.redemptions:
        shown["codes_issued"] = codes.issued
        if codes.orders_name_codes:
            shown["codes_used"] = codes.redeemed
            shown["codes_cost"] = format_money(codes.cost_minor, currency)
    if group.lift:
        lift = group.lift.conversion
        ends = " to ".join(map(points, lift.ci95 or ()))
        shown["lift"] = f"{points(lift.difference)} ({ends or 'too few to be sure'})"
    if group.incremental_revenue:
        shown["extra_revenue"] = extra(group.incremental_revenue)
    if group.incremental_profit:
        shown["extra_profit"] = extra(group.incremental_profit)
    return shown
