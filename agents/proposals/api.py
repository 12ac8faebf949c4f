from dataclasses import asdict
from datetime import timedelta
from functools import cached_property
from typing import Annotated, Any
from uuid import UUID

from django.db.models import QuerySet
from drf_spectacular.utils import (
    OpenApiParameter,
    PolymorphicProxySerializer,
    extend_schema,
    extend_schema_field,
)
from pydantic import ConfigDict, Field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from agents.actions.registry import AnyCampaignAction, AnyOrderAction
from agents.actions.terms import Terms
from agents.execution.api import ExecutionSerializer
from agents.execution.approval import approve_proposal
from agents.ledger.models import LOAD_INTO_SHOP
from agents.proposals.estimates import estimate_notes
from agents.proposals.lookup import find_customer, order_of
from agents.proposals.models import LEFT_OUT, Proposal
from agents.proposals.queries import STATUSES, with_status
from agents.proposals.returns import enter_amount, propose_return
from agents.proposals.schema import ProposalArm, ProposedAction
from agents.proposals.services import HoldoutPercent, propose_campaign, reject_proposal
from agents.proposals.staleness import CAUSES, Cause, causes_of_each
from orders.connectors.models import ConnectionRole
from orders.connectors.queries import live_connections
from orders.experiments.planning import LiftPlan
from orders.returns.requests import Reference
from orders.segments.models import Snapshot
from tenants.accounts.actors import Role
from tenants.accounts.queries import store_by_code
from tenants.base.money import MAX_MINOR
from tenants.base.schemas import Name, Sentence, StrictSchema
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi
from tenants.web.typed_json import TypedJson


class _Expiring(StrictSchema):
    expires_in_seconds: Annotated[int, Field(ge=1, le=10**9)] | None = None

    @property
    def expires_in(self) -> timedelta | None:
        return timedelta(seconds=self.expires_in_seconds) if self.expires_in_seconds else None


class NewPlainProposal(_Expiring):
    snapshot: Name
    action: AnyCampaignAction
    holdout_percent: HoldoutPercent = 0
    skip_recently_offered: bool = False


class NewReturn(_Expiring):
    store: Name
    customer: Reference
    action: AnyOrderAction
    exception_reason: Sentence = ""


class _AnyProposal(StrictSchema):
    """Tells the two bodies apart, so that an error names the fields of the one that was meant."""

    model_config = ConfigDict(extra="ignore")

    snapshot: Any = None
    store: Any = None
    customer: Any = None


class Approval(StrictSchema):
    digest: Sentence


class EnteredAmount(StrictSchema):
    amount_minor: Annotated[int, Field(ge=1, le=MAX_MINOR)]


class Rejection(StrictSchema):
    reason: Sentence = ""


class ProposalFilter(StoreFilter):
    status: Name | None = None
    campaign: UUID | None = None


class StaleCauseSerializer(serializers.Serializer[Cause]):
    code = serializers.ChoiceField([cause.code for cause in CAUSES])
    detail = serializers.CharField()


class ProposalSerializer(RecordSerializer):
    status = serializers.ChoiceField(STATUSES)
    stale_because = serializers.SerializerMethodField()
    action = TypedJson(ProposedAction)
    terms = TypedJson(Terms | None)
    messages = TypedJson(list[str])
    policy_version = serializers.IntegerField(source="policy.version")
    needs_second_person = serializers.BooleanField()
    data_runs_to = serializers.DateField(source="snapshot.data_runs_to", allow_null=True)
    execution = ExecutionSerializer(allow_null=True)
    note = serializers.SerializerMethodField()
    total_is_estimate = serializers.SerializerMethodField()
    lift_plan = serializers.SerializerMethodField()
    left_out = serializers.SerializerMethodField()
    arms = serializers.SerializerMethodField()
    decided_by = serializers.CharField(source="decided_as")

    class Meta:
        model = Proposal
        fields = (
            *("id", "status", "digest", "store", "snapshot", "action", "recipients"),
            *("holdout_percent", "held_out", "without_consent", "total_minor", "currency"),
            *("policy_version", "needs_second_person", "data_runs_to", "created_at", "expires_at"),
            *("overlapping", "customer", "order_number", "terms", "messages"),
            *("left_out", "skip_recently_offered", "campaign", "send_number", "arms"),
            *("decided_by", "standing_approval", "not_covered_because"),
            *("rejection_reason", "execution", "note", "lift_plan"),
            *("total_is_estimate", "stale_because"),
        )

    @extend_schema_field(StaleCauseSerializer(many=True))
    def get_stale_because(self, proposal: Proposal) -> list[dict[str, str]]:
        causes = self._stale_causes[proposal.pk] if proposal.status == "stale" else []
        return [{"code": cause.code, "detail": cause.detail} for cause in causes]

    @cached_property
    def _stale_causes(self) -> dict[UUID, list[Cause]]:
        """One query serves a whole list."""
        listed: Any = self.parent.instance if self.parent else [self.instance]
        return causes_of_each(Proposal.objects.filter(pk__in=[each.pk for each in listed]))

    @extend_schema_field(TypedJson(LiftPlan | None))
    def get_lift_plan(self, proposal: Proposal) -> dict[str, Any] | None:
        return asdict(plan) if (plan := proposal.lift_plan) else None

    def get_left_out(self, proposal: Proposal) -> dict[str, int]:
        return dict.fromkeys(LEFT_OUT, 0) | dict(proposal.left_out)

    @extend_schema_field(TypedJson(list[ProposalArm]))
    def get_arms(self, proposal: Proposal) -> list[dict[str, Any]]:
        """Empty unless it is a send of a campaign."""
        return [
            arm.to_stored() | {"recipients": n, "total_minor": n * arm.action.cost_each_minor}
            for arm, n in zip(proposal.parsed_arms, proposal.recipients_by_arm, strict=False)
        ]

    def get_note(self, proposal: Proposal) -> str:
        is_local = proposal.is_coupon and proposal.store_id not in self._stores_with_a_shop
        return " ".join([*[LOAD_INTO_SHOP] * is_local, *estimate_notes(proposal)])

    def get_total_is_estimate(self, proposal: Proposal) -> bool:
        """Whether the shop may let the codes cost more than their allowance."""
        return bool(estimate_notes(proposal))

    @cached_property
    def _stores_with_a_shop(self) -> set[int]:
        shops = live_connections().filter(role=ConnectionRole.SHOP)
        return set(shops.values_list("store", flat=True))


class ApprovedSerializer(serializers.Serializer[Any]):
    execution = ExecutionSerializer()
    replayed = serializers.BooleanField()


_BODIES: list[Any] = [NewPlainProposal, NewReturn]


class ProposalApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """Proposals change nothing until they are approved."""

    queryset = Proposal.objects.select_related("store", "policy", "snapshot", "execution__mailing")
    serializer_class = ProposalSerializer
    query_schemas = {"list": ProposalFilter}

    def get_queryset(self) -> QuerySet[Proposal]:
        return with_status(super().get_queryset())

    @extend_schema(request=PolymorphicProxySerializer("NewProposal", _BODIES, None))
    def create(self, request: Request) -> Response:
        self.actor.require(Role.OPERATOR)
        given = self.body(_AnyProposal)
        if given.snapshot is None and (given.store or given.customer):
            return self.respond(self._propose_return(self.body(NewReturn)), 201)
        new = self.body(NewPlainProposal)
        self.subject = snapshot = Snapshot.objects.find(new.snapshot)
        proposal = propose_campaign(
            actor=self.actor,
            snapshot=snapshot,
            action=new.action,
            holdout_percent=new.holdout_percent,
            skip_recently_offered=new.skip_recently_offered,
            expires_in=new.expires_in,
        )
        return self.respond(proposal, 201)

    def _propose_return(self, new: NewReturn) -> Proposal:
        customer = find_customer(store_by_code(new.store), new.customer)
        self.subject = order = order_of(customer, new.action.order)
        return propose_return(
            actor=self.actor,
            order=order,
            request=new.action,
            exception_reason=new.exception_reason,
            expires_in=new.expires_in,
        )

    @extend_schema(
        request=Approval,
        responses={202: ApprovedSerializer},
        parameters=[OpenApiParameter("Idempotency-Key", str, "header", required=True)],
    )
    @action(detail=True, methods=["post"])
    def approve(self, request: Request, pk: str) -> Response:
        """Reserves the budget and queues the work. Safe to repeat with the same key."""
        execution, replayed = approve_proposal(
            actor=self.actor,
            proposal=self.get_object(),
            digest=self.body(Approval).digest,
            idempotency_key=request.headers.get("Idempotency-Key", ""),
        )
        return Response(
            ApprovedSerializer({"execution": execution, "replayed": replayed}).data, 202
        )

    @extend_schema(request=EnteredAmount, responses={201: ProposalSerializer})
    @action(detail=True, methods=["post"])
    def amount(self, request: Request, pk: str) -> Response:
        """Replaces a refund whose amount is an estimate with a new proposal for this amount."""
        proposal = enter_amount(
            actor=self.actor,
            proposal=self.get_object(),
            amount_minor=self.body(EnteredAmount).amount_minor,
        )
        return self.respond(proposal, 201)

    @extend_schema(request=Rejection)
    @action(detail=True, methods=["post"])
    def reject(self, request: Request, pk: str) -> Response:
        proposal = self.get_object()
        reject_proposal(actor=self.actor, proposal=proposal, reason=self.body(Rejection).reason)
        return self.respond(self.get_object())
