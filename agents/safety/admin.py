from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpResponseBase
from django.shortcuts import redirect

from agents.safety import services
from agents.safety.models import Alert
from agents.safety.queries import calls_behind, safety_figures
from tenants.accounts.actors import Role
from tenants.web import registry
from tenants.web.filters import page_url
from tenants.web.pages import OWNER, Access, done, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Banner, Link, SiteRequest
from tenants.web.sites import tenant_site


class RuleForm(forms.Form):
    calls = forms.IntegerField(label="Refused attempts", min_value=1)
    minutes = forms.IntegerField(label="Within minutes", min_value=1)
    stops_writes = forms.BooleanField(
        label="Also put the emergency stop on",
        required=False,
        help_text="Anyone who can write to the support desk could then stop all your sending.",
    )


@admin.register(Alert, site=tenant_site)
class AlertAdmin(RecordAdmin):
    access = OWNER
    when_empty = "There has been no burst of refused attempts."
    template = "agents/alert.html"
    list_before_template = "agents/alerts_intro.html"
    list_display = ("__str__", "status_badge", "stopped_writes", "created_at")
    ordering = ("-created_at",)

    def list_links(self, request: SiteRequest) -> list[Link]:
        return [Link("Change the rule", self.url("rule"))]

    def changelist_view(self, request: Any, extra_context: Any = None) -> Any:
        response = super().changelist_view(request)
        if context := getattr(response, "context_data", None):
            context |= {"figures": safety_figures(), "rule": services.alert_rule()}
        return response

    def record_context(self, request: SiteRequest, record: Alert) -> dict[str, Any]:
        return {"calls": calls_behind(record), "verdicts": Alert.Verdict.choices[1:]}

    @page(Access(Role.OWNER, post_only=True))
    def judge(self, request: SiteRequest, alert: Alert) -> HttpResponseBase:
        verdict = request.POST.get("verdict", "")
        services.judge_alert(actor=request.actor, alert=alert, verdict=verdict)
        return redirect(self.url())

    @page(OWNER, of=False)
    def rule(self, request: SiteRequest) -> HttpResponseBase:
        def save(form: RuleForm) -> str:
            services.set_alert_rule(actor=request.actor, **form.cleaned_data)
            return done(request, "The rule is saved.", self.url())

        form = RuleForm(**posted(request), initial=vars(services.alert_rule()))
        return form_page(
            request, form, save, title="When to raise an alert", submit="Save", crumbs=self.crumbs()
        )


def open_alert_banner(request: SiteRequest) -> Banner | None:
    if not (request.member and OWNER.allows(request)):
        return None
    alert = Alert.objects.filter(verdict=Alert.Verdict.OPEN).first()
    text = "An agent made a burst of calls that were refused."
    return Banner(text, "warn", Link("Look at it", page_url(alert))) if alert else None


registry.banners.append(open_alert_banner)
