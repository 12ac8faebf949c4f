from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from agents.events.models import Event
from agents.events.services import discard_event, retry_event
from tenants.base.schemas import StrictSchema
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi
from tenants.web.typed_json import TypedJson


class EventSerializer(RecordSerializer):
    webhook_id = serializers.CharField()
    data: Any = TypedJson()
    status = serializers.ChoiceField(("waiting", "failed"))

    class Meta:
        model = Event
        fields = (
            *("id", "webhook_id", "store", "type", "data", "status", "tries"),
            *("reason", "created_at", "due_at"),
        )


class EventApi(ListModelMixin, TenantApi):
    """The signed events that their receiver has not accepted yet."""

    queryset = Event.objects.select_related("store")
    serializer_class = EventSerializer
    query_schemas = {"list": StoreFilter}

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: str) -> Response:
        event = self.get_object()
        self.body(StrictSchema)
        retry_event(actor=self.actor, event=event)
        return self.respond(event)

    @extend_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def discard(self, request: Request, pk: str) -> Response:
        event = self.get_object()
        self.body(StrictSchema)
        discard_event(actor=self.actor, event=event)
        return Response(status=204)
