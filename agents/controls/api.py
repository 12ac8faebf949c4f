from dataclasses import asdict
from datetime import timedelta
from typing import Annotated, Any, Literal

from drf_spectacular.utils import extend_schema, inline_serializer
from pydantic import Field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from agents.controls import budgets, overruns, policy, write_stop
from agents.controls.models import Policy
from tenants.base.money import MAX_MINOR, check_currency
from tenants.base.schemas import Name, Sentence, StrictSchema
from tenants.web.api import TenantApi

Minor = Annotated[int, Field(ge=0, le=MAX_MINOR)]
Seconds = Annotated[int, Field(ge=1, le=int(policy.LONGEST_LIFETIME.total_seconds()))]


class StopChange(StrictSchema):
    stopped: bool
    reason: Sentence = ""


class BudgetChange(StrictSchema):
    purpose: Literal["offers", "refunds", "model"]
    currency: Name
    limit_minor: Minor | None


class PolicyChange(StrictSchema):
    allowed_tags: Annotated[list[Name], Field(max_length=200)] | None = None
    largest_coupon_minor: dict[Name, Minor] | None = None
    largest_percent: int | None = None
    second_person_above_minor: dict[Name, Minor] | None = None
    snapshot_lifetime_seconds: Seconds | None = None
    proposal_lifetime_seconds: Seconds | None = None
    campaign_proposal_lifetime_seconds: Seconds | None = None
    recent_offer_days: int | None = None
    allow_overlapping_offers: bool | None = None


class StopSerializer(serializers.Serializer[Any]):
    stopped = serializers.BooleanField()
    reason = serializers.CharField()
    by_tenant = serializers.BooleanField()
    by_platform = serializers.BooleanField()


class BudgetSerializer(serializers.Serializer[Any]):
    purpose = serializers.CharField()
    currency = serializers.CharField()
    month = serializers.DateField()
    limit_minor = serializers.IntegerField(allow_null=True)
    reserved_minor = serializers.IntegerField()
    spent_minor = serializers.IntegerField()


class OverrunSerializer(serializers.Serializer[Any]):
    purpose = serializers.CharField()
    currency = serializers.CharField()
    month = serializers.DateField()
    amount_minor = serializers.IntegerField()
    detail = serializers.CharField()


class OverrunsSerializer(serializers.Serializer[Any]):
    overruns = OverrunSerializer(many=True)


class SecondsField(serializers.IntegerField):
    def to_representation(self, value: Any) -> int:
        return int(value.total_seconds())


class PolicySerializer(serializers.Serializer[Policy]):
    version = serializers.IntegerField()
    allowed_tags = serializers.ListField(child=serializers.CharField())
    largest_coupon_minor = serializers.DictField(child=serializers.IntegerField())
    largest_percent = serializers.IntegerField()
    second_person_above_minor = serializers.DictField(child=serializers.IntegerField())
    snapshot_lifetime_seconds = SecondsField(source="snapshot_lifetime")
    proposal_lifetime_seconds = SecondsField(source="proposal_lifetime")
    campaign_proposal_lifetime_seconds = SecondsField(source="campaign_proposal_lifetime")
    recent_offer_days = serializers.IntegerField()
    allow_overlapping_offers = serializers.BooleanField()


class WriteStopApi(TenantApi):
    """`stopped` is also true under the platform's stop, which only its staff can lift."""

    serializer_class = StopSerializer

    def retrieve(self, request: Request) -> Response:
        return self.respond(write_stop.stop_state())

    @extend_schema(request=StopChange)
    def update(self, request: Request) -> Response:
        change = self.body(StopChange)
        return self.respond(write_stop.set_write_stop(actor=self.actor, **change.model_dump()))


class BudgetApi(TenantApi):
    """This month's budgets. A null limit is unlimited."""

    serializer_class = BudgetSerializer

    @extend_schema(
        operation_id="budgets_list",
        responses=inline_serializer(
            "Budgets",
            {"results": BudgetSerializer(many=True), "next": serializers.URLField(allow_null=True)},
        ),
    )
    def retrieve(self, request: Request) -> Response:
        return Response({"results": list(map(asdict, budgets.standings())), "next": None})

    @extend_schema(request=BudgetChange)
    def update(self, request: Request) -> Response:
        change = self.body(BudgetChange)
        currency = check_currency(change.currency)
        budgets.set_limit(
            actor=self.actor,
            purpose=change.purpose,
            currency=currency,
            limit_minor=change.limit_minor,
        )
        return self.respond(budgets.standing(change.purpose, currency))


class OverrunApi(TenantApi):
    """The months that the real cost of codes took past their budget. They block approvals."""

    serializer_class = OverrunsSerializer

    def retrieve(self, request: Request) -> Response:
        return self.respond({"overruns": overruns.overruns()})

    @extend_schema(request=None)
    def accept(self, request: Request) -> Response:
        """Lets approvals go on after the overruns of months that have ended."""
        self.body(StrictSchema)
        overruns.accept_overruns(actor=self.actor)
        return self.retrieve(request)


class PolicyApi(TenantApi):
    """The current policy. A change makes a new version, which ends every waiting proposal."""

    serializer_class = PolicySerializer

    def retrieve(self, request: Request) -> Response:
        return self.respond(policy.current_policy())

    @extend_schema(request=PolicyChange)
    def update(self, request: Request) -> Response:
        changes = {}
        for name, value in self.body(PolicyChange).model_dump(exclude_none=True).items():
            if name.endswith("_seconds"):
                value = timedelta(seconds=value)
            elif name.endswith("_minor"):
                value = {check_currency(currency): minor for currency, minor in value.items()}
            changes[name.removesuffix("_seconds")] = value
        return self.respond(policy.publish_policy(actor=self.actor, **changes))
