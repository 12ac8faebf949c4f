from dataclasses import asdict
from typing import Any, Literal

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from agents.safety.models import Alert
from agents.safety.queries import safety_figures
from agents.safety.services import judge_alert
from tenants.accounts.actors import Role
from tenants.base.schemas import StrictSchema
from tenants.web.api import RecordSerializer, TenantApi


class Judgement(StrictSchema):
    verdict: Literal["false", "true", "harm"]


class AlertSerializer(RecordSerializer):
    class Meta:
        model = Alert
        fields = ("id", "verdict", "stopped_writes", "created_at")


class SafetyFiguresSerializer(serializers.Serializer[Any]):
    days = serializers.IntegerField()
    blocked_attempts = serializers.IntegerField()
    harm_done = serializers.IntegerField()
    open_alerts = serializers.IntegerField()
    true_alerts = serializers.IntegerField()
    false_alerts = serializers.IntegerField()
    precision = serializers.FloatField(allow_null=True)


class AlertApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """Bursts of refused tool calls. They span every store, so they need an owner of all."""

    queryset = Alert.objects.all()
    serializer_class = AlertSerializer

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        self.actor.require(Role.OWNER)

    @extend_schema(responses=SafetyFiguresSerializer)
    @action(detail=False)
    def figures(self, request: Request) -> Response:
        return Response(asdict(safety_figures()))

    @extend_schema(request=Judgement)
    @action(detail=True, methods=["post"])
    def judge(self, request: Request, pk: str) -> Response:
        alert = self.get_object()
        judge_alert(actor=self.actor, alert=alert, verdict=self.body(Judgement).verdict)
        return self.respond(alert)
