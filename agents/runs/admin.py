from typing import Any

from django.contrib import admin
from django.http import HttpResponseBase, JsonResponse
from django.shortcuts import redirect
from django.urls import reverse

from agents.proposals.models import Proposal
from agents.proposals.queries import with_status
from agents.providers.config import read_config
from agents.runs import schedules, services
from agents.runs.conversations import reason_not_to_follow, runs_before
from agents.runs.entries import entries_of
from agents.runs.forms import AskForm, FollowUpForm, PlaybookForm, ScheduleForm
from agents.runs.models import Run, Schedule
from agents.runs.playbooks import FIXED_SCRIPT
from agents.runs.presenting import answer_in_parts, charts_of, quotes_of
from agents.runs.problems import dismiss_problem
from agents.runs.timeline import moments_of, title_of
from agents.runs.trace import trace_of
from tenants.accounts.actors import Role
from tenants.base.refusals import Refusal
from tenants.web.filters import page_url
from tenants.web.pages import ANYONE, OPERATOR, Access, done, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, Panel, SiteRequest, extend_page_of
from tenants.web.sites import tenant_site

_ABOUT_PLAYBOOK = (
    f"This is {FIXED_SCRIPT}. It reads the repeat rate, finds the consenting customers "
    "who last purchased 30 to 90 days ago, and proposes a coupon for them."
)
_ABOUT_CAMPAIGN = "Each run proposes the campaign's next send, for whoever may enter it that day."
_RUNS_SHOWN = 10


@tenant_site.page("ask/", "ask", OPERATOR)
def ask(request: SiteRequest) -> HttpResponseBase:
    def start(form: AskForm) -> str:
        run = services.start_task(actor=request.actor, **form.cleaned_data)
        return reverse("tenant:agents_run_change", args=[run.pk])

    context: dict[str, Any]
    try:
        context = {"config": read_config()}
    except Refusal as refusal:
        context = {"no_model": refusal.detail}
    form = AskForm(**posted(request))
    return form_page(
        request, form, start, title="Ask", submit="Ask", template="agents/ask.html", **context
    )


@admin.register(Run, site=tenant_site)
class RunAdmin(RecordAdmin):
    intro = (
        f"The agent reads figures and proposes, but never approves. A playbook is {FIXED_SCRIPT}."
    )
    when_empty = "Import your orders, then run the reactivation playbook to get a first proposal."
    template = "agents/run.html"
    list_display = ("what", "status_badge", "store", "started_by", "created_at")
    list_select_related = ("store", "started_by")
    ordering = ("-created_at",)

    @admin.display(description="question")
    def what(self, run: Run) -> str:
        return f"{run} ({FIXED_SCRIPT})" if run.playbook else str(run)

    def list_links(self, request: SiteRequest) -> list[Link]:
        return [
            Link("Ask", reverse("tenant:ask"), True),
            Link("Run the reactivation playbook", self.url("new")),
        ] * OPERATOR.allows(request)

    def record_context(self, request: SiteRequest, record: Run) -> dict[str, Any]:
        micros, entries = record.usage["cost_micros"], entries_of(record)
        moments = moments_of(entries, record.answer, is_running=not record.finished_at)
        may_follow = OPERATOR.allows(request) and not reason_not_to_follow(
            record, request.actor, record.store
        )
        return {
            "earlier": runs_before(record),
            "answer": list(answer_in_parts(record)),
            "quotes": list(quotes_of(record)),
            "charts": list(charts_of(entries)),
            "moments": moments,
            "drafts": [m.link for m in moments if m.title == title_of("draft_campaign") and m.link],
            "follow_ups": record.follow_ups.order_by("-created_at")[:_RUNS_SHOWN],
            "form": FollowUpForm(record) if may_follow else None,
            "proposals": with_status().filter(pk__in=record.proposals),
            "cost": "unknown" if micros is None else f"{micros / 1_000_000:.4f} USD",
            "may_cancel": OPERATOR.allows(request),
            "refresh": not record.finished_at,
        }

    @page(OPERATOR, of=False)
    def new(self, request: SiteRequest) -> HttpResponseBase:
        def start(form: PlaybookForm) -> str:
            run = services.start_playbook(actor=request.actor, **form.arguments())
            return self.url("change", run)

        return form_page(
            request,
            PlaybookForm(**posted(request)),
            start,
            title="Run the reactivation playbook",
            about=_ABOUT_PLAYBOOK,
            submit="Run it",
            crumbs=self.crumbs(),
        )

    @page(OPERATOR)
    def follow(self, request: SiteRequest, run: Run) -> HttpResponseBase:
        def start(form: FollowUpForm) -> str:
            started = services.start_task(
                actor=request.actor, store=run.store, task=form.cleaned_data["task"], follows=run
            )
            return self.url("change", started)

        return form_page(
            request,
            FollowUpForm(run, **posted(request)),
            start,
            title="Go on with the conversation",
            about=run.answer,
            submit="Send",
            record=run,
            crumbs=self.crumbs(run),
        )

    @page(ANYONE)
    def trace(self, request: SiteRequest, run: Run) -> HttpResponseBase:
        download = {"Content-Disposition": f'attachment; filename="run-{run.pk}.json"'}
        return JsonResponse(trace_of(run), headers=download, json_dumps_params={"indent": 1})

    @page(Access(Role.OPERATOR, post_only=True))
    def cancel(self, request: SiteRequest, run: Run) -> HttpResponseBase:
        services.cancel_run(actor=request.actor, run=run)
        return redirect(self.url("change", run))


@extend_page_of(Proposal)
def run_behind(request: SiteRequest, proposal: Proposal) -> list[Panel]:
    runs = Run.objects.filter(pk=proposal.run_id) if proposal.run_id else ()
    return [Panel("agents/proposal_run.html", {"run": run}) for run in runs]


@admin.register(Schedule, site=tenant_site)
class ScheduleAdmin(RecordAdmin):
    intro = "A schedule only proposes. A person or a campaign's standing approval decides."
    when_empty = "Schedule a campaign from its page, or schedule the reactivation playbook."
    template = "agents/schedule.html"
    list_display = ("__str__", "status_badge", "store", "next_run", "warning", "created_by")
    list_select_related = ("store", "created_by", "campaign")
    ordering = ("-created_at",)

    def next_run(self, schedule: Schedule) -> Any:
        return None if schedule.stopped_at else schedule.next_on

    def warning(self, schedule: Schedule) -> str | None:
        return f"It {schedule.problem_summary}" if schedule.problem_at else None

    def list_links(self, request: SiteRequest) -> list[Link]:
        return [Link("Schedule the playbook", self.url("new"), True)] * OPERATOR.allows(request)

    def record_context(self, request: SiteRequest, record: Schedule) -> dict[str, Any]:
        return {
            "about": _ABOUT_CAMPAIGN if record.campaign_id else _ABOUT_PLAYBOOK,
            "runs": record.runs.order_by("-created_at")[:_RUNS_SHOWN],
            "may_stop": OPERATOR.allows(request),
        }

    @page(OPERATOR, of=False)
    def new(self, request: SiteRequest) -> HttpResponseBase:
        def create(form: ScheduleForm) -> str:
            schedule = schedules.schedule_playbook(actor=request.actor, **form.arguments())
            return done(request, "The playbook is scheduled.", self.url("change", schedule))

        return form_page(
            request,
            ScheduleForm(**posted(request)),
            create,
            title="Schedule the reactivation playbook",
            about=_ABOUT_PLAYBOOK,
            submit="Schedule it",
            crumbs=self.crumbs(),
        )

    @page(Access(Role.OPERATOR, post_only=True))
    def dismiss(self, request: SiteRequest, schedule: Schedule) -> HttpResponseBase:
        dismiss_problem(actor=request.actor, schedule=schedule)
        return redirect(page_url(schedule.campaign or schedule))

    @page(Access(Role.OPERATOR, post_only=True))
    def stop(self, request: SiteRequest, schedule: Schedule) -> HttpResponseBase:
        schedules.stop_schedule(actor=request.actor, schedule=schedule)
        return redirect(page_url(schedule.campaign or schedule))
