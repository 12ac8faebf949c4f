import json
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpResponseBase
from django.shortcuts import redirect

from agents.proposals.queries import with_status
from agents.runs import services
from agents.runs.models import Run, RunStep
from agents.runs.playbooks import FIXED_SCRIPT
from tenants.accounts.actors import Role
from tenants.base.money import to_minor
from tenants.web.forms import DayField, StoreField
from tenants.web.pages import OPERATOR, Access, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import MenuItem, tenant_site


class PlaybookForm(forms.Form):
    store = StoreField()
    amount = forms.DecimalField(
        label="Coupon amount",
        initial=services.DEFAULT_COUPON,
        min_value=0,
        help_text="In the store's currency.",
    )
    as_of = DayField(label="As of", required=False, help_text="Today, if left blank.")

    def clean_amount(self) -> Any:
        if not self.cleaned_data["amount"]:
            raise forms.ValidationError("A coupon must be worth something.")
        return self.cleaned_data["amount"]


@admin.register(Run, site=tenant_site)
class RunAdmin(RecordAdmin):
    menu = MenuItem("Campaigns", 2, "Agent runs", "route")
    intro = f"A run reads figures and proposes. It can never approve. A playbook is {FIXED_SCRIPT}."
    when_empty = "Import your orders, then run the reactivation playbook to get a first proposal."
    template = "agents/run.html"
    list_display = ("what", "status_badge", "tool_calls", "store", "started_by", "created_at")
    list_select_related = ("store", "started_by")
    ordering = ("-created_at",)

    @admin.display(description="run")
    def what(self, run: Run) -> str:
        return f"{run} ({FIXED_SCRIPT})"

    def list_links(self, request: SiteRequest) -> list[Link]:
        return [Link("Run the reactivation playbook", self.url("new"), True)] * OPERATOR.allows(
            request
        )

    def record_context(self, request: SiteRequest, record: Run) -> dict[str, Any]:
        steps = RunStep.objects.filter(run=record)
        calls = [call for step in steps for call in step.content.get("calls", ())]
        seen = [step.content for step in steps if step.kind == RunStep.Kind.OBSERVATION]
        return {
            "calls": [
                (call, observation, json.dumps(observation["data"], ensure_ascii=False))
                for call, observation in zip(calls, seen, strict=False)
            ],
            "proposals": with_status().filter(pk__in=record.proposals),
            "may_cancel": OPERATOR.allows(request),
            "refresh": not record.finished_at,
        }

    @page(OPERATOR, of=False)
    def new(self, request: SiteRequest) -> HttpResponseBase:
        def start(form: PlaybookForm) -> str:
            store = form.cleaned_data["store"]
            run = services.start_playbook(
                actor=request.actor,
                store=store,
                playbook="reactivation",
                as_of=form.cleaned_data["as_of"],
                amount_minor=to_minor(form.cleaned_data["amount"], store.currency),
            )
            return self.url("change", run)

        return form_page(
            request,
            PlaybookForm(**posted(request)),
            start,
            title="Run the reactivation playbook",
            about=(
                f"This is {FIXED_SCRIPT}. It reads the repeat rate, finds the consenting customers "
                "who last purchased 30 to 90 days ago, and proposes a coupon for them."
            ),
            submit="Run it",
            crumbs=self.crumbs(),
        )

    @page(Access(Role.OPERATOR, post_only=True))
    def cancel(self, request: SiteRequest, run: Run) -> HttpResponseBase:
        services.cancel_run(actor=request.actor, run=run)
        return redirect(self.url("change", run))
