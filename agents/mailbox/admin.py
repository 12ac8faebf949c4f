"""What the mailbox adds to a thread and to its connection's page, and the list of replies."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args
from uuid import UUID

from django.contrib import admin
from django.http import HttpResponseBase
from django.shortcuts import redirect
from django.utils.html import format_html

from agents.execution.decisions import Decision
from agents.inbox.notes import note_on_messages
from agents.mailbox.attachments import attachment_download
from agents.mailbox.models import Attachment, MailboxCursor, ReplyMail
from agents.mailbox.queries import received_mails
from agents.mailbox.sending import decide_delivery
from agents.support.models import Conversation, SupportMessage
from orders.connectors.mailbox.connector import MailboxConnector
from orders.connectors.models import Connection
from tenants.accounts.actors import Role
from tenants.base.refusals import invalid
from tenants.web.filters import page_url, words
from tenants.web.pages import OPERATOR, Access, done
from tenants.web.records import RecordAdmin, page
from tenants.web.registry import Panel, SiteRequest, extend_page_of
from tenants.web.sites import tenant_site


@admin.register(ReplyMail, site=tenant_site)
class ReplyMailAdmin(RecordAdmin):
    intro = "What became of each reply that goes through a support mailbox."
    when_empty = "No reply has been written to a mail yet."
    list_display = ("conversation", "status_badge", "why", "created_at", "sent_at", "store")
    list_filter = ("status", "store")
    list_select_related = ("store", "message__conversation")
    ordering = ("-created_at",)

    @admin.display(description="conversation")
    def conversation(self, mail: ReplyMail) -> str:
        conversation = mail.message.conversation
        return format_html('<a href="{}">{}</a>', page_url(conversation), conversation)

    @admin.display(description="reason")
    def why(self, mail: ReplyMail) -> str:
        return words(mail.reason)

    @page(Access(Role.OPERATOR, post_only=True))
    def decide(self, request: SiteRequest, mail: ReplyMail) -> HttpResponseBase:
        decision: Any = request.POST.get("decision")
        if decision not in get_args(Decision):
            raise invalid("Use one of the buttons under the reply.")
        decide_delivery(actor=request.actor, mail=mail, decision=decision)
        said = "The reply is sent again." if decision == "send_again" else "That is recorded."
        return redirect(done(request, said, page_url(mail.message.conversation)))

    @page(OPERATOR, of=Attachment)
    def attachment(self, request: SiteRequest, attachment: Attachment) -> HttpResponseBase:
        return attachment_download(actor=request.actor, attachment=attachment)


@note_on_messages
def mails_of_messages(
    request: SiteRequest, messages: Sequence[SupportMessage]
) -> dict[UUID, Panel]:
    if not messages or messages[0].conversation.channel != Conversation.Channel.MAIL:
        return {}
    may_work = OPERATOR.allows(request)
    return {
        mail.message_id: Panel(f"agents/mailbox/{name}.html", {"mail": mail, "may_work": may_work})
        for name, mails in (("received", received_mails()), ("reply", ReplyMail.objects.all()))
        for mail in mails.filter(message__conversation=messages[0].conversation_id)
        if mail.message_id
    }


@extend_page_of(Connection)
def state_of_a_mailbox(request: SiteRequest, connection: Connection) -> Iterator[Panel]:
    if connection.kind == MailboxConnector.kind:
        cursor = MailboxCursor.objects.filter(connection=connection).first()
        yield Panel("agents/mailbox/state.html", {"cursor": cursor})
