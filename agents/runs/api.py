from typing import Annotated

from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from agents.runs import schedules, services
from agents.runs.models import Run, Schedule
from agents.runs.trace import RunSerializer, TraceSerializer, trace_of
from tenants.accounts.actors import Role
from tenants.accounts.queries import store_by_code
from tenants.base.money import MAX_MINOR
from tenants.base.refusals import invalid
from tenants.base.schemas import Day, Name, StrictSchema
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi

_Amount = Annotated[int, Field(gt=0, le=MAX_MINOR)]


class NewRun(StrictSchema):
    """Give either `playbook` or `task`."""

    store: Name
    playbook: Name | None = None
    as_of: Day | None = None
    amount_minor: _Amount | None = None
    task: Annotated[str, Field(min_length=1, max_length=services.LONGEST_TASK)] | None = None


class NewSchedule(StrictSchema):
    store: Name
    playbook: Name
    every_days: int = 7
    first_on: Day | None = None
    amount_minor: _Amount | None = None


class ScheduleSerializer(RecordSerializer):
    status = serializers.CharField()

    class Meta:
        model = Schedule
        fields = (
            *("id", "status", "store", "playbook", "every_days", "next_on", "amount_minor"),
            *("stop_reason", "created_at"),
        )


class RunApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """Agent runs. A playbook is a fixed script, not a model. A run can only propose."""

    queryset = Run.objects.select_related("store")
    serializer_class = RunSerializer
    query_schemas = {"list": StoreFilter}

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
        """The run, with every stored turn and observation, and no contact details."""
        return Response(trace_of(self.get_object()))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        run = self.get_object()
        services.cancel_run(actor=self.actor, run=run)
        return self.respond(run)


class ScheduleApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """Playbooks that run every so many days. They only propose."""

    queryset = Schedule.objects.select_related("store")
    serializer_class = ScheduleSerializer
    query_schemas = {"list": StoreFilter}

    @extend_schema(request=NewSchedule, responses={201: ScheduleSerializer})
    def create(self, request: Request) -> Response:
        self.actor.require(Role.OPERATOR)
        new = self.body(NewSchedule)
        arguments = {**new.model_dump(), "store": store_by_code(new.store)}
        return self.respond(schedules.schedule_playbook(actor=self.actor, **arguments), 201)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def stop(self, request: Request, pk: str) -> Response:
        schedule = self.get_object()
        schedules.stop_schedule(actor=self.actor, schedule=schedule)
        return self.respond(schedule)
