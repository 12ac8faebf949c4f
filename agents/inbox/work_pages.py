"""The pages of a thread's messages, escalations and things to do. Each leads to the inbox."""

from django import forms
from django.contrib import messages
from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse

from agents.escalations.models import Escalation
from agents.escalations.services import resolve_escalation
from agents.inbox.queries import thread_about
from agents.runs.services import LONGEST_TASK
from agents.support.models import Conversation, SupportMessage
from agents.support.services import answer_message
from orders.returns.claims import mark_done
from orders.returns.models import Claim
from tenants.web.filters import page_url
from tenants.web.forms import StoreField
from tenants.web.pages import OPERATOR, done, form_page, posted
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import tenant_site


class MessageForm(forms.Form):
    store = StoreField()
    customer = forms.CharField(max_length=255, help_text="Their id in the shop, or e-mail address.")
    message = forms.CharField(max_length=LONGEST_TASK, widget=forms.Textarea({"rows": 4}))


class ResolutionForm(forms.Form):
    note = forms.CharField(label="What was done", max_length=500, required=False)


def _url(thread: Conversation | None = None) -> str:
    return page_url(thread) if thread else reverse("tenant:agents_conversation_changelist")


def _crumbs(thread: Conversation | None = None) -> list[Link]:
    return [Link("Inbox", _url()), *([Link(str(thread), _url(thread))] if thread else [])]


@tenant_site.page("agents/supportmessage/", "support_messages")
def message_list(request: SiteRequest) -> HttpResponseBase:
    return redirect(f"{_url()}?status=all")


@tenant_site.page("agents/escalation/", "escalations")
def escalation_list(request: SiteRequest) -> HttpResponseBase:
    return redirect(f"{_url()}?needs=escalation")


@tenant_site.page("orders/claim/", "shop_tasks")
def shop_task_list(request: SiteRequest) -> HttpResponseBase:
    return redirect(f"{_url()}?needs=shop")


@tenant_site.page(
    "agents/supportmessage/<object_id>/change/", "agents_supportmessage_change", of=SupportMessage
)
@tenant_site.page(
    "agents/escalation/<object_id>/change/", "agents_escalation_change", of=Escalation
)
def in_its_thread(request: SiteRequest, record: SupportMessage | Escalation) -> HttpResponseBase:
    return redirect(_url(record.conversation))


@tenant_site.page("agents/supportmessage/new/", "new_message", OPERATOR)
def new_message(request: SiteRequest) -> HttpResponseBase:
    def answer(form: MessageForm) -> str:
        answered = answer_message(actor=request.actor, **form.cleaned_data)
        if not SupportMessage.objects.filter(pk=answered.message.pk).exclude(answer=None).exists():
            messages.warning(request, f"This answer could not be stored: {answered.reply}")
        return _url(answered.message.conversation)

    initial = {name: request.GET.get(name) for name in ("store", "customer")}
    return form_page(
        request,
        MessageForm(initial=initial, **posted(request)),
        answer,
        title="Enter a message",
        about="Enter a customer's message as they wrote it. You must know that it is from them.",
        submit="Add it to the inbox",
        crumbs=_crumbs(),
    )


@tenant_site.page(
    "agents/escalation/<object_id>/resolve/", "agents_escalation_resolve", OPERATOR, of=Escalation
)
def resolve(request: SiteRequest, escalation: Escalation) -> HttpResponseBase:
    def resolve(form: ResolutionForm) -> str:
        resolve_escalation(actor=request.actor, escalation=escalation, **form.cleaned_data)
        return done(request, "It is resolved.", _url(escalation.conversation))

    return form_page(
        request,
        ResolutionForm(**posted(request)),
        resolve,
        title="Resolve",
        about="This changes no order, moves no money and tells the customer nothing.",
        submit="Resolve",
        record=escalation,
        crumbs=_crumbs(escalation.conversation),
    )


@tenant_site.page("orders/claim/<object_id>/done/", "orders_claim_done", OPERATOR, of=Claim)
def shop_task_done(request: SiteRequest, claim: Claim) -> HttpResponseBase:
    def tick(form: forms.Form) -> str:
        mark_done(actor=request.actor, claim=claim)
        return done(request, "It is marked as done.", _url(thread))

    thread = thread_about(claim.pk)
    return form_page(
        request,
        forms.Form(**posted(request)),
        tick,
        title="Mark as done",
        about=f"Order {claim.order_number} of {claim.store}: {claim.task}",
        submit="It has been done in the shop",
        record=claim,
        crumbs=_crumbs(thread),
    )
