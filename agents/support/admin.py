from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib import admin
from django.http import HttpResponseBase
from django.urls import reverse

from agents.ledger.models import Execution
from agents.proposals.models import Proposal
from agents.runs.services import LONGEST_TASK
from agents.support.actions import action_of
from agents.support.models import SupportMessage
from agents.support.queries import recent_messages
from agents.support.services import answer_message
from orders.sales.models import Customer
from tenants.web.filters import badge
from tenants.web.forms import StoreField
from tenants.web.pages import OPERATOR, form_page, posted, render_page
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, Panel, SiteRequest, extend_page_of
from tenants.web.sites import MenuItem, tenant_site

_DESK = "agents/support_desk.html"


class MessageForm(forms.Form):
    store = StoreField()
    customer = forms.CharField(max_length=255, help_text="Their id in the shop, or e-mail address.")
    message = forms.CharField(max_length=LONGEST_TASK, widget=forms.Textarea({"rows": 4}))


@admin.register(SupportMessage, site=tenant_site)
class SupportMessageAdmin(RecordAdmin):
    menu = MenuItem("Support", 1, "Conversations", "forum")
    intro = "What customers wrote, and what they were answered."
    when_empty = "Enter a customer's message. To act without a model, open their order instead."
    template = "agents/support_message.html"
    list_display = ("message", "outcome", "store", "created_at")
    list_select_related = ("store", "answer")
    ordering = ("-created_at",)

    @admin.display(description="message")
    def message(self, record: SupportMessage) -> str:
        return str(record)

    @admin.display(description="outcome at the time")
    def outcome(self, record: SupportMessage) -> str:
        return badge(record.answered_with[0]["status"] if record.answered_with else record.author)

    def list_links(self, request: SiteRequest) -> list[Link]:
        return [Link("Enter a message", self.url("new"), True)] * OPERATOR.allows(request)

    def record_context(self, request: SiteRequest, record: SupportMessage) -> dict[str, Any]:
        customer = record.conversation.customer
        links = list(enter_a_message(request, customer)) if customer else []
        return {"turns": _up_to(record), "links": links}

    @page(OPERATOR, of=False)
    def new(self, request: SiteRequest) -> HttpResponseBase:
        shown: dict[str, Any] = {"title": "Enter a message", "submit": "Answer it"}
        shown["crumbs"] = self.crumbs()

        def answer(form: MessageForm) -> HttpResponseBase:
            # There is no redirect, so that the answer is shown even if it could not be stored.
            answered = answer_message(actor=request.actor, **form.cleaned_data)
            again = MessageForm(initial={**form.cleaned_data, "message": ""})
            return render_page(
                request, _DESK, {**shown, "form": again, "turns": _up_to(answered.message)}
            )

        initial = {name: request.GET.get(name) for name in ("store", "customer")}
        form = MessageForm(initial=initial, **posted(request))
        return form_page(request, form, answer, template=_DESK, **shown)


def _up_to(last: SupportMessage) -> list[SupportMessage]:
    return [*(m for m in recent_messages(last)), last]


@extend_page_of(Customer)
def enter_a_message(request: SiteRequest, customer: Customer) -> Iterator[Link]:
    if OPERATOR.allows(request):
        query = urlencode({"store": customer.store.code, "customer": customer.ref})
        yield Link("Enter a message", f"{reverse('tenant:agents_supportmessage_new')}?{query}")


@extend_page_of(Proposal)
def reply_to_send(request: SiteRequest, proposal: Proposal) -> Iterator[Panel]:
    if proposal.is_return and proposal.decision:
        yield Panel("agents/reply_to_send.html", {"reply": action_of(proposal).reply})


@extend_page_of(Execution)
def reply_after_execution(request: SiteRequest, execution: Execution) -> Iterator[Link | Panel]:
    yield from reply_to_send(request, execution.proposal)
