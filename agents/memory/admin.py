from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpResponseBase

from agents.memory.models import Note
from agents.memory.queries import notes_with_status
from agents.memory.services import DEFAULT_LIFETIME, add_note, delete_note
from tenants.web.forms import DayField, StoreField
from tenants.web.pages import OPERATOR, done, form_page, posted
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import tenant_site


class NoteForm(forms.Form):
    text = forms.CharField(
        label="Note",
        max_length=500,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="It is sent to your model, so leave out customers' details.",
    )
    store = StoreField(required=False, empty_label="Every store")
    valid_until = DayField(
        label="Last day",
        required=False,
        help_text=f"{DEFAULT_LIFETIME.days} days from today, if left blank.",
    )
    personal = forms.BooleanField(label="Only for me and my own runs", required=False)


@admin.register(Note, site=tenant_site)
class NoteAdmin(RecordAdmin):
    intro = "What the agent should bear in mind. Only people write notes, and each one expires."
    when_empty = "Write a note, such as: Offer no coupons during the summer sale."
    template = "agents/note.html"
    list_display = ("text", "status_badge", "applies_to", "valid_until")
    list_select_related = ("store",)
    ordering = ("-created_at",)

    def get_queryset(self, request: Any) -> QuerySet[Note]:
        return notes_with_status(request.actor.user_id).order_by(*self.ordering)

    def applies_to(self, note: Note) -> str:
        return f"{note.store or 'Every store'}{', only for me' if note.personal else ''}"

    def list_links(self, request: SiteRequest) -> list[Link]:
        return [Link("Write a note", self.url("new"), True)] if OPERATOR.allows(request) else []

    def record_context(self, request: SiteRequest, record: Note) -> dict[str, Any]:
        may_delete = OPERATOR.allows(request) and (record.personal or record.is_in_reach)
        return {
            "title": "Note",
            "applies_to": self.applies_to(record),
            "links": [Link("Delete", self.url("remove", record))] if may_delete else [],
        }

    @page(OPERATOR, of=False)
    def new(self, request: SiteRequest) -> HttpResponseBase:
        def write(form: NoteForm) -> str:
            add_note(actor=request.actor, **form.cleaned_data)
            return done(request, "The note is saved.", self.url())

        return form_page(
            request,
            NoteForm(**posted(request)),
            write,
            title="Write a note",
            submit="Save the note",
            crumbs=self.crumbs(),
        )

    @page(OPERATOR)
    def remove(self, request: SiteRequest, note: Note) -> HttpResponseBase:
        def delete(form: forms.Form) -> str:
            delete_note(actor=request.actor, note=note)
            return done(request, "The note is deleted.", self.url())

        return form_page(
            request,
            forms.Form(**posted(request)),
            delete,
            title="Delete this note",
            submit="Delete",
            about=note.text,
            dangerous=True,
            record=note,
            crumbs=self.crumbs(),
        )
