"""A run as the API and the commands show it, and its trace, which holds no contact details."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from agents.harness.limits import Limits
from agents.harness.redaction import throughout, without_contacts
from agents.runs.models import Run, RunStep
from tenants.web.api import RecordSerializer
from tenants.web.typed_json import TypedJson

_FREE_TEXT = ("task", "answer", "citations", "sources")


class UsageSerializer(serializers.Serializer[Any]):
    input_tokens = serializers.IntegerField()
    output_tokens = serializers.IntegerField()
    cached_tokens = serializers.IntegerField(
        default=0, help_text="The input tokens that came from the provider's cache."
    )
    cost_micros = serializers.IntegerField(
        allow_null=True, help_text="Millionths of a US dollar. Null where the price is unknown."
    )
    cost_minor = serializers.IntegerField(allow_null=True, help_text="US cents, rounded up.")
    estimated = serializers.BooleanField(help_text="The provider gave no count of tokens.")


class SourceSerializer(serializers.Serializer[Any]):
    figure = serializers.CharField(help_text="As it is written in the answer.")
    origin = serializers.CharField(
        help_text="`step`, `facts` or `note`. If unconfirmed, `task` or a call's `argument`."
    )
    run = serializers.CharField(required=False)
    step = serializers.IntegerField(required=False, help_text="The event's number in that trace.")
    tool = serializers.CharField(required=False)


class RunSerializer(RecordSerializer):
    driver = serializers.CharField()
    proposals = serializers.ListField(child=serializers.CharField())
    citations = serializers.ListField(child=serializers.DictField(child=serializers.CharField()))
    sources = SourceSerializer(many=True)
    usage = UsageSerializer()

    class Meta:
        model = Run
        fields = (
            *("id", "status", "code", "store", "task", "playbook", "driver", "model"),
            *("prompt_version", "answer", "citations", "steps", "tool_calls", "proposals"),
            *("follows", "sources", "usage", "created_at", "finished_at"),
        )


class StepSerializer(serializers.ModelSerializer[RunStep]):
    content = TypedJson()

    class Meta:
        model = RunStep
        fields = ("number", "kind", "content", "at")

    def to_representation(self, step: RunStep) -> dict[str, Any]:
        content = throughout(step.content, without_contacts)
        return {**super().to_representation(step), "content": content}


class TraceSerializer(RunSerializer):
    limits = TypedJson(Limits)
    latency_seconds = serializers.FloatField(allow_null=True)
    events = serializers.SerializerMethodField()

    class Meta(RunSerializer.Meta):
        fields = (*RunSerializer.Meta.fields, "limits", "latency_seconds", "events")  # type: ignore[assignment]

    def to_representation(self, run: Run) -> dict[str, Any]:
        shown = super().to_representation(run)
        return shown | {name: throughout(shown[name], without_contacts) for name in _FREE_TEXT}

    @extend_schema_field(StepSerializer(many=True))
    def get_events(self, run: Run) -> Any:
        return StepSerializer(RunStep.objects.filter(run=run), many=True).data


def trace_of(run: Run) -> dict[str, Any]:
    return dict(TraceSerializer(run).data)
