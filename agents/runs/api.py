from typing import Annotated, Any

from drf_spectacular.utils import extend_schema, extend_schema_field
from pydantic import Field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from agents.campaigns.models import Campaign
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
    """Give either `playbook` or `task`. A task `follows` your earlier run, if you give its id."""

    store: Name
    playbook: Name | None = None
    as_of: Day | None = None
    amount_minor: _Amount | None = None
    task: Annotated[str, Field(min_length=1, max_length=services.LONGEST_TASK)] | None = None
    follows: Name | None = None


class NewSchedule(StrictSchema):
    """Give either `campaign`, or `store` and `playbook`."""

    campaign: Name | None = None
    store: Name | None = None
    playbook: Name | None = None
    every_days: int = 7
    first_on: Day | None = None
    amount_minor: _Amount | None = None


class ScheduleProblemSerializer(serializers.Serializer[Any]):
    code = serializers.CharField(source="problem_code")
    detail = serializers.CharField(source="problem")
    at = serializers.DateTimeField(source="problem_at")


class ScheduleSerializer(RecordSerializer):
    status = serializers.CharField()
    problem = serializers.SerializerMethodField()

    class Meta:
        model = Schedule
        fields = (
            *("id", "status", "store", "playbook", "every_days", "next_on", "amount_minor"),
            *("campaign", "stop_reason", "problem", "created_at"),
        )

    @extend_schema_field(ScheduleProblemSerializer(allow_null=True))
    def get_problem(self, schedule: Schedule) -> dict[str, Any] | None:
        """Why its latest run proposed nothing or failed."""
        return ScheduleProblemSerializer(schedule).data if schedule.problem_at else None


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
        if new.playbook and not (new.task or new.follows):
            run = services.start_playbook(
                actor=self.actor,
                store=store,
                playbook=new.playbook,
                as_of=new.as_of,
                amount_minor=new.amount_minor,
            )
        elif new.task and not new.playbook:
            follows = Run.objects.find(new.follows) if new.follows else None
            run = services.start_task(actor=self.actor, store=store, task=new.task, follows=follows)
        else:
            raise invalid("Give either `playbook` or `task`. Only a task takes `follows`.")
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
    """Campaigns and playbooks that run every so many days. They only propose."""

    queryset = Schedule.objects.select_related("store")
    serializer_class = ScheduleSerializer
    query_schemas = {"list": StoreFilter}

    @extend_schema(request=NewSchedule, responses={201: ScheduleSerializer})
    def create(self, request: Request) -> Response:
        self.actor.require(Role.OPERATOR)
        new = self.body(NewSchedule)
        when = new.model_dump(include={"every_days", "first_on"})
        if new.campaign and not (new.store or new.playbook or new.amount_minor):
            self.subject = campaign = Campaign.objects.find(new.campaign)
            schedule = schedules.schedule_campaign(actor=self.actor, campaign=campaign, **when)
        elif new.store and new.playbook and not new.campaign:
            schedule = schedules.schedule_playbook(
                actor=self.actor,
                store=store_by_code(new.store),
                playbook=new.playbook,
                amount_minor=new.amount_minor,
                **when,
            )
        else:
            raise invalid("Give either `campaign`, or `store` and `playbook`.")
        return self.respond(schedule, 201)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def stop(self, request: Request, pk: str) -> Response:
        schedule = self.get_object()
        schedules.stop_schedule(actor=self.actor, schedule=schedule)
        return self.respond(schedule)
