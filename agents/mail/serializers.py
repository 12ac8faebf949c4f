from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from agents.mail.models import Mail
from agents.mail.previews import as_written
from tenants.accounts.actors import Role
from tenants.database.masking import HIDDEN
from tenants.web.api import RecordSerializer


class MailingSerializer(serializers.Serializer[Any]):
    status = serializers.CharField()
    held_for = serializers.CharField()
    counts = serializers.DictField(child=serializers.IntegerField())
    unsubscribed = serializers.IntegerField()
    connection = serializers.CharField(source="connection_id", allow_null=True)
    codes_loaded_at = serializers.DateTimeField(allow_null=True)
    finished_at = serializers.DateTimeField(allow_null=True)


class BriefMailSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    status = serializers.CharField()
    reason = serializers.CharField()


class WrittenSerializer(serializers.Serializer[Any]):
    subject = serializers.CharField()
    text = serializers.CharField()
    html = serializers.CharField()


class MailSerializer(RecordSerializer):
    execution = serializers.CharField(source="mailing.execution_id")
    needs_a_person = serializers.BooleanField()

    class Meta:
        model = Mail
        fields: tuple[str, ...] = (
            *("id", "execution", "receipt", "customer", "status", "reason", "detail", "address"),
            *("reference", "needs_a_person", "tried_at", "due_at", "unsubscribed_at"),
        )


class MailWithTextSerializer(MailSerializer):
    content = serializers.SerializerMethodField()

    class Meta:
        model = Mail
        fields = (*MailSerializer.Meta.fields, "content")

    @extend_schema_field(WrittenSerializer)
    def get_content(self, mail: Mail) -> Any:
        """Hidden from a viewer."""
        if self.context["actor"].has(Role.OPERATOR):
            return WrittenSerializer(as_written(mail)).data
        return dict.fromkeys(WrittenSerializer().fields, HIDDEN)
