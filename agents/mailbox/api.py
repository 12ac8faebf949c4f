from typing import Any, Literal
from uuid import UUID

from django.http import FileResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from agents.execution.api import OutcomeDecision
from agents.mailbox.attachments import attachment_download
from agents.mailbox.models import Attachment, ReceivedMail, ReplyMail
from agents.mailbox.queries import received_mails
from agents.mailbox.sending import decide_delivery
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi


class ReceivedMailFilter(StoreFilter):
    conversation: UUID | None = None


class ReplyMailFilter(ReceivedMailFilter):
    status: Literal["waiting", "sending", "sent", "failed", "unknown"] | None = None


class AttachmentSerializer(RecordSerializer):
    class Meta:
        model = Attachment
        fields = ("id", "name", "size", "is_kept")


class ReceivedMailSerializer(RecordSerializer):
    conversation = serializers.CharField(source="message.conversation_id")
    left_because = serializers.CharField(help_text="Why it gets no automatic answer, or blank.")
    attachments = AttachmentSerializer(many=True)

    class Meta:
        model = ReceivedMail
        fields = (
            *("id", "store", "conversation", "message", "subject", "reply_to", "whole_text"),
            *("left_because", "attachments", "arrived_at", "created_at"),
        )


class ReplyMailSerializer(RecordSerializer):
    conversation = serializers.CharField(source="message.conversation_id")
    status = serializers.CharField(help_text="waiting, sending, sent, failed or unknown")

    class Meta:
        model = ReplyMail
        fields = (
            *("id", "store", "conversation", "message", "status", "reason", "detail"),
            *("sent_at", "created_at"),
        )


class _MailsApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    def apply_filter(self, queryset: Any, name: str, value: Any) -> Any:
        field = "message__conversation" if name == "conversation" else name
        return super().apply_filter(queryset, field, value)


class ReceivedMailApi(_MailsApi):
    """What a support mailbox knows about each message that came through it."""

    queryset = received_mails().select_related("store", "message")
    serializer_class = ReceivedMailSerializer
    query_schemas = {"list": ReceivedMailFilter}


class ReplyMailApi(_MailsApi):
    """What became of each reply that goes through a support mailbox."""

    queryset = ReplyMail.objects.select_related("store", "message")
    serializer_class = ReplyMailSerializer
    query_schemas = {"list": ReplyMailFilter}

    @extend_schema(request=OutcomeDecision)
    @action(detail=True, methods=["post"])
    def decide(self, request: Request, pk: str) -> Response:
        """Says whether an unknown reply went, or sends it or a failed one again."""
        mail = self.get_object()
        decide_delivery(actor=self.actor, mail=mail, **dict(self.body(OutcomeDecision)))
        return self.respond(mail)


class AttachmentApi(TenantApi):
    queryset = Attachment.objects.all()
    serializer_class = AttachmentSerializer

    @extend_schema(responses={(200, "application/octet-stream"): bytes})
    @action(detail=True)
    def file(self, request: Request, pk: str) -> FileResponse:
        """The file as a customer sent it. A viewer is refused."""
        return attachment_download(actor=self.actor, attachment=self.get_object())
