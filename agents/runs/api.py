from typing import Annotated, Any

from drf_spectacular.utils import extend_schema, extend_schema_field
from pydantic import Field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from agents.runs import services
from agents.runs.models import Run, RunStep
from tenants.accounts.actors import Role
from tenants.accounts.queries import store_by_code
from tenants.base.money import MAX_MINOR
from tenants.base.refusals import invalid
from tenants.base.shapes import Day, Name, Shape
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi


class NewRun(Shape):
    """Give either `playbook` or `task`."""

    store: Name
    playbook: Name | None = None
    as_of: Day | None = None
    amount_minor: Annotated[int, Field(gt=0, le=MAX_MINOR)] | None = None
    task: Annotated[str, Field(min_length=1, max_length=4000)] | None = None


class RunSerializer(RecordSerializer):
    driver = serializers.CharField()
    proposals = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Run
        fields = (
            *("id", "status", "store", "task", "playbook", "driver", "answer", "steps"),
            *("tool_calls", "proposals", "usage", "created_at", "finished_at"),
        )


class StepSerializer(serializers.ModelSerializer[RunStep]):
    class Meta:
        model = RunStep
        fields = ("number", "kind", "content", "at")


class TraceSerializer(RunSerializer):
    events = serializers.SerializerMethodField()

    class Meta(RunSerializer.Meta):
        fields = (*RunSerializer.Meta.fields, "events")  # type: ignore[assignment]

    @extend_schema_field(StepSerializer(many=True))
    def get_events(self, run: Run) -> Any:
        return StepSerializer(RunStep.objects.filter(run=run), many=True).data


class RunApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """Agent runs. A playbook is a fixed script, not a model. A run can only propose."""

    queryset = Run.objects.select_related("store")
    serializer_class = RunSerializer
    query_shapes = {"list": StoreFilter}

    @extend_schema(request=NewRun, responses={202: RunSerializer})
    def create(self, request: Request) -> Response:
        self.actor.require(Role.OPERATOR)
        new = self.body(NewRun)
        store = store_by_code(new.store)
        if new.playbook and not new.task:
            run = services.start_playbook(
                actor=self.actor,
                store=store,
                playbook=new.playbook,
                as_of=new.as_of,
                amount_minor=new.amount_minor,
            )
        elif new.task and not new.playbook:
            run = services.start_task(actor=self.actor, store=store, task=new.task)
        else:
            raise invalid("Give either `playbook` or `task`.")
        return self.respond(run, 202)

    @extend_schema(responses=TraceSerializer)
    @action(detail=True)
    def trace(self, request: Request, pk: str) -> Response:
        """The run, with every stored turn and observation."""
        return Response(TraceSerializer(self.get_object()).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        run = self.get_object()
        services.cancel_run(actor=self.actor, run=run)
        return self.respond(run)
