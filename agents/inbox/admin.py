"""The inbox, and what a person does from one of its threads."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode

from django.contrib import admin, messages
from django.db.models import Count, QuerySet
from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.html import format_html_join
from django.utils.timesince import timesince

from agents.actions.registry import order_kinds
from agents.inbox import services
from agents.inbox.filters import AssigneeFilter, NeedsFilter, StatusFilter, status_shown
from agents.inbox.queries import NEEDS, needs_of, thread_about, with_needs
from agents.inbox.thread import thread_context
from agents.proposals.models import Proposal
from agents.proposals.return_pages import return_form_page
from agents.support import conversations
from agents.support.models import Conversation
from orders.sales.models import Customer, Order
from tenants.accounts.actors import Role
from tenants.base.refusals import Conflict
from tenants.web.filters import page_url
from tenants.web.pages import OPERATOR, Access, done, note_refusal
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Link, SiteRequest, extend_page_of
from tenants.web.sites import tenant_site

Status = Conversation.Status
_ACT = Access(Role.OPERATOR, post_only=True)


@admin.register(Conversation, site=tenant_site)
class InboxAdmin(RecordAdmin):
    when_empty = "Nothing needs a person. Customers' messages and work for the shop appear here."
    template = "agents/inbox/thread.html"
    list_before_template = "agents/inbox/tabs.html"
    list_display = ("about", "sender", "state", "assigned_to", "age", "store")
    list_filter = (StatusFilter, NeedsFilter, AssigneeFilter, "store")
    list_lookups = ("customer",)
    search_fields = ("subject", "address", "=ticket", "customer__name")

    def get_queryset(self, request: Any) -> QuerySet[Conversation]:
        return with_needs(Conversation.objects.select_related("store", "customer", "assignee"))

    def get_ordering(self, request: Any) -> list[str]:
        """Whoever has waited longest comes first."""
        is_queue = status_shown(request) in (Status.OPEN, Status.WAITING)
        return ["status_since" if is_queue else "-status_since"]

    @admin.display(description="subject")
    def about(self, conversation: Conversation) -> str:
        return str(conversation)

    @admin.display(description="customer")
    def sender(self, conversation: Conversation) -> str:
        return str(conversation.customer or conversation.address)

    @admin.display(description="needs")
    def state(self, conversation: Conversation) -> str:
        needs = [(NEEDS[need],) for need in needs_of(conversation)]
        badges = format_html_join(" ", '<span class="cf-badge cf-warn">{}</span>', needs)
        return badges or self.status_badge(conversation)

    @admin.display(description="assignee")
    def assigned_to(self, conversation: Conversation) -> str:
        return conversation.assignee.get_full_name() if conversation.assignee else "Nobody"

    @admin.display(description="age")
    def age(self, conversation: Conversation) -> str:
        return timesince(conversation.status_since, depth=1)

    def list_links(self, request: SiteRequest) -> list[Link]:
        new = Link("Enter a message", reverse("tenant:new_message"), primary=True)
        return [new] * OPERATOR.allows(request)

    def list_context(self, request: SiteRequest) -> dict[str, Any]:
        unfinished = Conversation.objects.filter(status__in=(Status.OPEN, Status.WAITING))
        counts = dict(unfinished.values_list("status").annotate(Count("pk")))
        status = status_shown(request)
        is_mine = status == Status.OPEN and request.GET.get("assignee") == "me"
        tabs = [
            (label, f"?status={value}", counts.get(value), value == status and not is_mine)
            for value, label in Status.choices
        ]
        tabs.insert(1, ("Mine", "?assignee=me", None, is_mine))
        return {"tabs": tabs}

    def record_context(self, request: SiteRequest, record: Conversation) -> dict[str, Any]:
        return thread_context(request, record)

    @page(_ACT)
    def reply(self, request: SiteRequest, conversation: Conversation) -> HttpResponseBase:
        """If the reply is refused, what was typed is kept as the draft."""
        on_it: dict[str, Any] = {"actor": request.actor, "conversation": conversation}
        text, then = request.POST.get("text", "").replace("\r\n", "\n"), request.POST.get("then")
        url = page_url(conversation)
        if then == "save":
            conversations.save_draft(**on_it, text=text)
            return redirect(done(request, "The draft is saved. Nothing was sent.", url))
        try:
            sent = services.reply(**on_it, text=text, after=request.POST.get("after", ""))
        except Conflict as refusal:
            note_refusal(request, refusal, conversation)
            conversations.save_draft(**on_it, text=text)
            messages.error(request, f"Not sent, and kept as the draft. {refusal.detail}")
            return redirect(url)
        if then != "close":
            return redirect(done(request, "Your reply is in the conversation.", url))
        try:
            services.close(**on_it, note="", after=str(sent.pk))
        except Conflict as refusal:
            messages.warning(request, f"You have replied, but it stays open. {refusal.detail}")
            return redirect(url)
        return redirect(done(request, "You have replied, and it is closed.", self.url()))

    @page(_ACT)
    def assign(self, request: SiteRequest, conversation: Conversation) -> HttpResponseBase:
        email = request.POST.get("assignee", "")
        services.assign(actor=request.actor, conversation=conversation, email=email)
        return redirect(done(request, f"Assigned to {email or 'nobody'}.", page_url(conversation)))

    @page(_ACT)
    def close(self, request: SiteRequest, conversation: Conversation) -> HttpResponseBase:
        note = request.POST.get("note", "").replace("\0", "").strip()[:500]
        after = request.POST.get("after", "")
        services.close(actor=request.actor, conversation=conversation, note=note, after=after)
        return redirect(done(request, "The conversation is closed.", self.url()))

    @page(_ACT)
    def reopen(self, request: SiteRequest, conversation: Conversation) -> HttpResponseBase:
        conversations.reopen(actor=request.actor, conversation=conversation)
        return redirect(page_url(conversation))

    @page(OPERATOR)
    def propose(self, request: SiteRequest, conversation: Conversation) -> HttpResponseBase:
        def propose(**asked: Any) -> str:
            services.propose(actor=request.actor, conversation=conversation, **asked)
            return page_url(conversation)

        kind = order_kinds().get(request.GET.get("kind", ""))
        if kind is None or conversation.customer_id is None:
            return redirect(page_url(conversation))
        request.actor.require(kind.role)
        theirs = Order.objects.filter(customer=conversation.customer_id)
        order = theirs.find(request.GET.get("order", ""))  # type: ignore[attr-defined]
        return return_form_page(kind, request, order, propose, self.crumbs(conversation))


@extend_page_of(Customer)
def conversations_of_a_customer(request: SiteRequest, customer: Customer) -> Iterator[Link]:
    inbox = reverse("tenant:agents_conversation_changelist")
    yield Link("Conversations", f"{inbox}?status=all&customer={customer.pk}")
    if OPERATOR.allows(request):
        query = urlencode({"store": customer.store.code, "customer": customer.ref})
        yield Link("Enter a message", f"{reverse('tenant:new_message')}?{query}")


@extend_page_of(Proposal)
def conversation_of_a_proposal(request: SiteRequest, proposal: Proposal) -> Iterator[Link]:
    if proposal.is_return and (conversation := thread_about(proposal.pk)):
        yield Link("See the conversation", page_url(conversation))
