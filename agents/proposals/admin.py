import uuid
from collections.abc import Iterator
from functools import partial
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme

from agents.actions.base import CampaignAction
from agents.actions.registry import campaign_kinds, order_kinds
from agents.controls import budgets
from agents.controls.write_stop import stop_state
from agents.execution.approval import approve_proposal
from agents.ledger.models import Execution
from agents.proposals.estimates import cap_notes, estimate_notes
from agents.proposals.forms import CampaignForm
from agents.proposals.models import Proposal, describe_left_out
from agents.proposals.overlap import Overlap, overlap_now, overlap_refusal
from agents.proposals.presenting import shown_arms
from agents.proposals.queries import STATUSES, with_status
from agents.proposals.return_pages import ReturnPages, propose_from_an_order, return_context
from agents.proposals.services import propose_campaign, reject_proposal
from agents.proposals.staleness import causes_of
from orders.connectors.registry import connector_for
from orders.sales.models import Order
from orders.sales.queries import data_age
from orders.segments.models import Snapshot
from orders.segments.queries import require_unarchived
from tenants.accounts.actors import Role
from tenants.web.filters import money, page_url
from tenants.web.pages import OPERATOR, Access, done, form_page, posted
from tenants.web.records import Page, page
from tenants.web.registry import Link, SiteRequest, extend_page_of
from tenants.web.sites import tenant_site


class StatusFilter(admin.SimpleListFilter):
    title = parameter_name = "status"

    def lookups(self, request: Any, model_admin: Any) -> list[tuple[str, str]]:
        return [(status, status.capitalize()) for status in STATUSES]

    def queryset(self, request: Any, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(status=self.value()) if self.value() in STATUSES else queryset


@admin.register(Proposal, site=tenant_site)
class ProposalAdmin(ReturnPages):
    intro = "A proposal changes nothing until a person approves it."
    when_empty = "Build a campaign, propose a coupon or a tag for a segment, or run the playbook."
    template = "agents/proposal.html"
    list_display = ("summary", "status_badge", "cost", "store", "proposed_by", "created_at")
    list_filter = (StatusFilter,)
    list_lookups = ("campaign",)
    list_select_related = ("store", "proposed_by")

    def get_queryset(self, request: Any) -> QuerySet[Proposal]:
        return with_status().order_by("-created_at")

    @admin.display(description="proposal")
    def summary(self, proposal: Proposal) -> str:
        return str(proposal)

    @admin.display(description="from the budget")
    def cost(self, proposal: Proposal) -> str:
        return money(proposal.total_minor, proposal.currency)

    def list_links(self, request: SiteRequest) -> list[Link]:
        build = Link("Build a campaign", reverse("tenant:agents_campaign_new"))
        return [build] * OPERATOR.allows(request)

    def record_context(self, request: SiteRequest, record: Proposal) -> dict[str, Any]:
        return decision_context(request, record)

    @page(Access(Role.APPROVER, post_only=True))
    def approve(self, request: SiteRequest, proposal: Proposal) -> HttpResponseBase:
        execution, _ = approve_proposal(
            actor=request.actor,
            proposal=proposal,
            digest=request.POST.get("digest", ""),
            idempotency_key=request.POST.get("idempotency_key", ""),
        )
        return redirect(_back(request) or page_url(execution))

    @page(Access(Role.OPERATOR, post_only=True))
    def reject(self, request: SiteRequest, proposal: Proposal) -> HttpResponseBase:
        reason = request.POST.get("reason", "").replace("\0", "").strip()[:500]
        reject_proposal(actor=request.actor, proposal=proposal, reason=reason)
        url = _back(request) or page_url(proposal)
        return redirect(done(request, "The proposal is rejected.", url))

    def pages(self) -> Iterator[Page]:
        """Adds a page with a form for each kind of action."""
        yield from super().pages()
        for kind in campaign_kinds().values():
            yield Page(kind.page_name(), partial(_campaign_form_page, kind), OPERATOR, Snapshot)
        for other in order_kinds().values():
            yield Page(
                other.page_name(), partial(propose_from_an_order, other), Access(other.role), Order
            )


def decision_context(request: SiteRequest, record: Proposal) -> dict[str, Any]:
    actor = request.actor
    context = return_context(record) if record.is_return else _campaign_context(record)
    is_own = actor.user_id == record.proposed_by_id
    obstacle = None
    if not actor.has(Role.APPROVER):
        obstacle = "It needs an approver or an owner."
    elif record.needs_second_person and is_own:
        obstacle = "You proposed this, and the policy needs a second person for this amount."
    elif stop_state().stopped:
        obstacle = "It cannot be approved while the emergency stop is on."
    elif objection := context.get("objection"):
        obstacle = objection.detail
    elif record.total_minor and (
        overrun := budgets.overrun_warning(record.kind.budget, record.currency)
    ):
        obstacle = overrun
    elif not context["budget"].covers(record.total_minor):
        obstacle = "It costs more than is left in this month's budget."
    return {
        **context,
        "gets": record.description,
        "is_simulated": connector_for(record.store).simulated,
        "execution": Execution.objects.filter(proposal=record).first(),
        "obstacle": obstacle,
        "may_approve": actor.has(Role.APPROVER),
        "may_reject": actor.has(Role.OPERATOR if is_own else Role.APPROVER),
        # A double click sends the same key twice, and so approves once.
        "idempotency_key": uuid.uuid4(),
    }


def _back(request: SiteRequest) -> str:
    """The page of this site on which the decision was made, if it was not the proposal's own."""
    url = request.POST.get("back", "")
    return url if url.startswith("/") and url_has_allowed_host_and_scheme(url, None) else ""


def _campaign_context(record: Proposal) -> dict[str, Any]:
    snapshot = record.campaign_snapshot
    budget = budgets.standing(record.kind.budget, record.currency)
    left_out = [
        (record.without_consent, "on the list, but without consent to marketing"),
        *describe_left_out(record.left_out),
        (record.held_out, "held out at random, to compare with"),
    ]
    overlap = overlap_now(record) if record.status == "pending" else Overlap(0, 0, 0)
    return {
        "arms": record.campaign_id
        and shown_arms(
            record.parsed_arms, record.currency, record.holdout_percent, record.arm_counts
        ),
        "stale_causes": causes_of(record) if record.status == "stale" else [],
        "overlap": overlap,
        "objection": overlap_refusal(record, overlap.recipients),
        "estimate_notes": estimate_notes(record),
        "cap_notes": cap_notes(record),
        "cost_notes": dict.fromkeys(arm.offer.cost_note for arm in record.parsed_arms if arm.offer),
        "left_out": [*snapshot.left_out, *(entry for entry in left_out if entry[0])],
        "budget": budget,
        "left_after": budget.left_minor and budget.left_minor - record.total_minor,
        "age": data_age(record.store, snapshot.data_runs_to),
    }


def _campaign_form_page(
    kind: type[CampaignAction], request: SiteRequest, snapshot: Snapshot
) -> HttpResponseBase:
    require_unarchived(snapshot.segment)

    def propose(form: CampaignForm) -> str:
        proposal = propose_campaign(
            actor=request.actor,
            snapshot=snapshot,
            action=form.action(),
            holdout_percent=form.cleaned_data["holdout_percent"],
            skip_recently_offered=form.cleaned_data["skip_recently_offered"],
        )
        return page_url(proposal)

    currency = snapshot.store.currency
    left = money(budgets.standing(kind.budget, currency).left_minor, currency)
    cost = f"Left in this month's budget: {left}." if kind.is_offer else kind.cost_note
    return form_page(
        request,
        CampaignForm(kind, currency, **posted(request)),
        propose,
        title=f"Propose {kind.noun}",
        about=f"Customers on the list: {snapshot.count:,}. {cost}",
        submit="Propose",
        record=snapshot,
        crumbs=[Link(str(snapshot), page_url(snapshot))],
    )


@extend_page_of(Snapshot)
def propose_links(request: SiteRequest, snapshot: Snapshot) -> Iterator[Link]:
    if snapshot.count and OPERATOR.allows(request) and not snapshot.segment.archived_at:
        for kind in campaign_kinds().values():
            url = reverse(f"tenant:agents_proposal_{kind.page_name()}", args=[snapshot.pk])
            yield Link(f"Propose {kind.noun}", url)
