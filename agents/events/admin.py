from collections.abc import Iterator
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpResponseBase
from django.urls import reverse
from django.utils.html import format_html

from agents.events.models import Event
from agents.events.services import discard_event, retry_event
from orders.connectors.models import Connection, ConnectionRole
from tenants.web.filters import words
from tenants.web.pages import OPERATOR, done, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest, extend_page_of
from tenants.web.sites import tenant_site


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(
        label="What should happen",
        choices=(("retry", "Send it again"), ("discard", "Discard it")),
        initial="retry",
        widget=forms.RadioSelect,
    )


@admin.register(Event, site=tenant_site)
class EventAdmin(RecordAdmin):
    intro = "Events that a help desk or another system of yours has not accepted yet."
    when_empty = "Every event has been delivered."
    list_display = ("type", "store", "status_badge", "answer", "tries", "created_at")
    list_select_related = ("store",)
    ordering = ("created_at",)

    def get_list_display(self, request: Any) -> Any:
        return (*self.list_display, *["next_step"] * OPERATOR.allows(request))

    @admin.display(description="last answer")
    def answer(self, event: Event) -> str:
        return words(event.reason.removeprefix("http_"))

    @admin.display(description="next try")
    def next_step(self, event: Event) -> object:
        link = format_html('<a href="{}">Send again or discard</a>', self.url("decide", event))
        return event.due_at or link

    @page(OPERATOR)
    def decide(self, request: SiteRequest, event: Event) -> HttpResponseBase:
        def decide(form: DecisionForm) -> str:
            if form.cleaned_data["decision"] == "retry":
                retry_event(actor=request.actor, event=event)
                return done(request, "It is being sent again.", self.url())
            discard_event(actor=request.actor, event=event)
            return done(request, "It is discarded.", self.url())

        return form_page(
            request,
            DecisionForm(**posted(request)),
            decide,
            title="An event was not delivered",
            about=f"{event} was last answered with: {self.answer(event) or 'nothing'}.",
            submit="Confirm",
            record=event,
            crumbs=self.crumbs(),
        )


@extend_page_of(Connection)
def undelivered_events(request: SiteRequest, connection: Connection) -> Iterator[Link]:
    if connection.role == ConnectionRole.EVENTS:
        yield Link("Undelivered events", reverse("tenant:agents_event_changelist"))
