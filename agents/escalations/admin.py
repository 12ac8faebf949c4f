from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpResponseBase
from django.urls import reverse
from django.utils.text import Truncator

from agents.escalations.models import Escalation
from agents.escalations.services import resolve_escalation
from orders.sales.models import Order
from tenants.web.pages import OPERATOR, done, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import MenuItem, tenant_site

_SOURCES_WITH_A_PAGE = ("run", "execution")


class ResolutionForm(forms.Form):
    note = forms.CharField(label="What was done", max_length=500, required=False)


@admin.register(Escalation, site=tenant_site)
class EscalationAdmin(RecordAdmin):
    menu = MenuItem("Support", 3, "Escalations", "flag")
    intro = "What an agent or the executor could not resolve, and has handed to a person."
    when_empty = "Nothing has been handed over. A failed order look-up would appear here."
    template = "agents/escalation.html"
    list_display = ("what", "status_badge", "why", "customer", "store", "created_at")
    list_filter = ("status", "store")
    list_select_related = ("store", "customer")
    ordering = ("status", "-created_at")

    @admin.display(description="escalation")
    def what(self, escalation: Escalation) -> str:
        return str(escalation)

    @admin.display(description="reason")
    def why(self, escalation: Escalation) -> str:
        return Truncator(escalation.reason).chars(70)

    def record_context(self, request: SiteRequest, record: Escalation) -> dict[str, Any]:
        links = []
        if record.status == Escalation.Status.OPEN and OPERATOR.allows(request):
            links.append(Link("Resolve", self.url("resolve", record), primary=True))
        kind, _, identifier = record.source.partition(":")
        if kind in _SOURCES_WITH_A_PAGE:
            url = reverse(f"tenant:agents_{kind}_change", args=[identifier])
            links.append(Link(f"See the {kind}", url))
        orders = Order.objects.filter(store=record.store, number=record.order_number)
        return {"links": links, "order": orders.first()}

    @page(OPERATOR)
    def resolve(self, request: SiteRequest, escalation: Escalation) -> HttpResponseBase:
        def resolve(form: ResolutionForm) -> str:
            resolve_escalation(actor=request.actor, escalation=escalation, **form.cleaned_data)
            return done(request, "The escalation is resolved.", self.url())

        return form_page(
            request,
            ResolutionForm(**posted(request)),
            resolve,
            title="Resolve",
            about="This takes it off the queue. It changes no order and moves no money.",
            submit="Resolve",
            record=escalation,
            crumbs=self.crumbs(escalation),
        )
