from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from agents.escalations.models import Escalation
from agents.escalations.services import resolve_escalation
from tenants.base.schemas import Name, Sentence, StrictSchema
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi


class EscalationFilter(StoreFilter):
    status: Name | None = None


class Resolution(StrictSchema):
    note: Sentence = ""


class EscalationSerializer(RecordSerializer):
    address = serializers.CharField(source="conversation.address", default="")

    class Meta:
        model = Escalation
        fields = (
            *("id", "status", "code", "reason", "store", "customer", "order_number", "message"),
            *("address", "source", "conversation", "resolution", "created_at", "resolved_at"),
        )


class EscalationApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """What an agent or the executor has handed to a person."""

    queryset = Escalation.objects.select_related("store", "conversation")
    serializer_class = EscalationSerializer
    query_schemas = {"list": EscalationFilter}

    @extend_schema(request=Resolution)
    @action(detail=True, methods=["post"])
    def resolve(self, request: Request, pk: str) -> Response:
        escalation = self.get_object()
        resolve_escalation(actor=self.actor, escalation=escalation, note=self.body(Resolution).note)
        return self.respond(escalation)
