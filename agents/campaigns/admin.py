from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, Exists, F, OuterRef, QuerySet, Subquery
from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.utils.formats import date_format

from agents.campaigns import standing
from agents.campaigns.entry import days_between_entries
from agents.campaigns.forms import StandingApprovalForm
from agents.campaigns.models import Campaign
from agents.campaigns.queries import sends_of
from agents.campaigns.sending import propose_send
from agents.campaigns.services import archive_campaign, require_active
from agents.controls.policy import current_policy
from agents.mail.queries import mailings_that_need_a_person
from agents.proposals.presenting import shown_arms
from agents.proposals.queries import waiting_proposals, with_status
from agents.results.presenting import results_context
from agents.runs.forms import IntervalForm
from agents.runs.models import Run, Schedule
from agents.runs.problems import schedules_with_a_problem
from agents.runs.schedules import schedule_campaign, schedule_of
from tenants.accounts.actors import Role
from tenants.web.filters import page_url
from tenants.web.pages import OPERATOR, OWNER, Access, done, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import tenant_site

_SENDS_SHOWN, _RUNS_SHOWN = 12, 5


class AlwaysOnPages(RecordAdmin):
    """A campaign's schedule and its standing approval."""

    @page(OPERATOR)
    def schedule(self, request: SiteRequest, campaign: Campaign) -> HttpResponseBase:
        require_active(campaign)

        def create(form: IntervalForm) -> str:
            schedule_campaign(actor=request.actor, campaign=campaign, **form.cleaned_data)
            return done(request, "The campaign is scheduled.", self.url("change", campaign))

        return form_page(
            request,
            IntervalForm(**posted(request)),
            create,
            title="Schedule this campaign",
            about="Each run proposes a send for whoever may enter the campaign that day. It waits "
            "for a person, unless a standing approval covers it.",
            submit="Schedule it",
            record=campaign,
            crumbs=self.crumbs(campaign),
        )

    @page(OWNER)
    def standing_approval(self, request: SiteRequest, campaign: Campaign) -> HttpResponseBase:
        require_active(campaign)

        def give(form: StandingApprovalForm) -> str:
            standing.give_standing_approval(
                actor=request.actor, campaign=campaign, **form.cleaned_data
            )
            return done(request, "The standing approval is given.", self.url("change", campaign))

        return form_page(
            request,
            StandingApprovalForm(campaign, **posted(request)),
            give,
            title="Give a standing approval",
            about="Scheduled sends within these limits go out with nobody looking. A larger send, "
            "old data, or any change to the campaign or the policy waits for a person.",
            submit="Approve them in advance",
            template="agents/standing_approval.html",
            record=campaign,
            arms=_arms_of(campaign),
            wait_days=days_between_entries(campaign, current_policy()),
            crumbs=self.crumbs(campaign),
        )

    @page(Access(Role.OWNER, post_only=True))
    def revoke(self, request: SiteRequest, campaign: Campaign) -> HttpResponseBase:
        standing.revoke_standing_approval(actor=request.actor, campaign=campaign)
        back = self.url("change", campaign)
        return redirect(done(request, "The standing approval is revoked.", back))

    def always_on(self, request: SiteRequest, campaign: Campaign) -> dict[str, Any]:
        """What `agents/always_on.html` shows."""
        approval = standing.standing_approval_of(campaign)
        runs = Run.objects.filter(schedule__campaign=campaign).order_by("-created_at")
        return {
            "schedule": schedule_of(campaign),
            "runs": runs[:_RUNS_SHOWN],
            "approval": approval,
            "lapsed": approval and standing.why_lapsed(approval),
            "used_minor": approval and standing.used_this_month(campaign),
            "may_schedule": OPERATOR.allows(request),
            "may_approve": OWNER.allows(request),
        }


@admin.register(Campaign, site=tenant_site)
class CampaignAdmin(AlwaysOnPages):
    intro = "A campaign sends an audience an offer, a mail or both, and measures what that earned."
    when_empty = "Build a campaign: choose who it is for, what they get, and what the mail says."
    template = "agents/campaign.html"
    list_display = ("name", "status_badge", "arm_names", "sends", "next_step", "store")
    list_select_related = ("store",)

    def get_queryset(self, request: Any) -> QuerySet[Campaign]:
        schedules = Schedule.objects.filter(campaign=OuterRef("pk"))
        return Campaign.objects.annotate(
            send_count=Count("proposals__execution"),
            is_waiting=Exists(waiting_proposals().filter(campaign=OuterRef("pk"))),
            has_problem=Exists(schedules_with_a_problem().filter(campaign=OuterRef("pk"))),
            next_on=Subquery(schedules.filter(stopped_at=None).values("next_on")),
        ).order_by(F("archived_at").desc(nulls_first=True), "-created_at")

    @admin.display(description="variations")
    def arm_names(self, campaign: Campaign) -> str:
        return " · ".join(arm["name"] for arm in campaign.arms)

    def sends(self, campaign: Any) -> int:
        return int(campaign.send_count)

    @admin.display(description="next")
    def next_step(self, campaign: Any) -> str | None:
        if campaign.is_waiting:
            return "A send waits for approval"
        if campaign.has_problem:
            return "Its last run proposed nothing"
        return campaign.next_on and f"Runs on {date_format(campaign.next_on)}"

    def list_links(self, request: SiteRequest) -> list[Link]:
        return [Link("Build a campaign", self.url("new"), True)] * OPERATOR.allows(request)

    def record_context(self, request: SiteRequest, record: Campaign) -> dict[str, Any]:
        proposals = with_status(record.proposals.select_related("execution__mailing"))
        newest = list(proposals.order_by("-created_at")[: _SENDS_SHOWN + 1])
        mailings = mailings_that_need_a_person().filter(execution__proposal__campaign=record)
        return {
            "arms": _arms_of(record),
            "wait_days": days_between_entries(record, current_policy()),
            "always_on": self.always_on(request, record),
            "proposals": newest[:_SENDS_SHOWN],
            "has_more": len(newest) > _SENDS_SHOWN,
            "waiting": next((one for one in newest if one.status == "pending"), None),
            "mailings": mailings[:_SENDS_SHOWN],
            "shown": sends_of(record).exists() and results_context(request, record),
            "may_change": OPERATOR.allows(request) and not record.archived_at,
            "may_approve": request.actor.has(Role.APPROVER),
        }

    @page(Access(Role.OPERATOR, post_only=True))
    def propose(self, request: SiteRequest, campaign: Campaign) -> HttpResponseBase:
        return redirect(page_url(propose_send(actor=request.actor, campaign=campaign)))

    @page(OPERATOR)
    def archive(self, request: SiteRequest, campaign: Campaign) -> HttpResponseBase:
        require_active(campaign)

        def archive(form: forms.Form) -> str:
            archive_campaign(actor=request.actor, campaign=campaign)
            return done(request, "The campaign is archived.", self.url("change", campaign))

        return form_page(
            request,
            forms.Form(**posted(request)),
            archive,
            title="Archive this campaign",
            about="This ends its schedule and its waiting proposals, and cannot be undone. What "
            "was approved still goes out, its codes stay valid, and its results stay.",
            submit="Archive it",
            dangerous=True,
            record=campaign,
            crumbs=self.crumbs(campaign),
        )


def _arms_of(campaign: Campaign) -> object:
    return shown_arms(campaign.parsed_arms, campaign.store.currency, campaign.holdout_percent)
