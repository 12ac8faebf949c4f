from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from agents.actions.message import Message
from agents.actions.registry import AnyCampaignAction
from agents.campaigns import standing
from agents.campaigns.models import (
    DEFAULT_HOLDOUT_PERCENT,
    DEFAULT_REENTRY_DAYS,
    Campaign,
    StandingApproval,
)
from agents.campaigns.sending import propose_send
from agents.campaigns.services import archive_campaign, change_campaign, create_campaign
from agents.proposals.api import ProposalSerializer
from agents.proposals.arms import Arm
from agents.proposals.schema import CampaignArm
from orders.segments.models import Segment
from tenants.accounts.actors import Role
from tenants.base.refusals import NotFound
from tenants.base.schemas import Day, Name, StrictSchema
from tenants.web.api import ArchiveFilter, RecordSerializer, TenantApi
from tenants.web.typed_json import TypedJson


class NewArm(StrictSchema):
    name: Name
    offer: AnyCampaignAction | None = None
    message: Message | None = None
    weight: int = 1


class NewCampaign(StrictSchema):
    name: Name
    segment: Name
    arms: list[NewArm]
    holdout_percent: int = DEFAULT_HOLDOUT_PERCENT
    reentry_days: int = DEFAULT_REENTRY_DAYS


class CampaignChange(StrictSchema):
    name: Name | None = None
    segment: Name | None = None
    arms: list[NewArm] | None = None
    holdout_percent: int | None = None
    reentry_days: int | None = None


class NewSend(StrictSchema):
    as_of: Day | None = None


class NewStandingApproval(StrictSchema):
    max_recipients: int
    monthly_minor: int
    until: Day
    version: int | None = None


class CampaignSerializer(RecordSerializer):
    status = serializers.ChoiceField(("active", "archived"))
    arms = TypedJson(list[CampaignArm])

    class Meta:
        model = Campaign
        fields = (
            *("id", "name", "status", "store", "segment", "arms", "holdout_percent"),
            *("reentry_days", "version", "created_at", "archived_at"),
        )


class StandingApprovalSerializer(RecordSerializer):
    given_by = serializers.CharField(source="given_as")
    lapsed_because = serializers.SerializerMethodField()
    used_this_month_minor = serializers.SerializerMethodField()

    class Meta:
        model = StandingApproval
        fields = (
            *("id", "campaign", "max_recipients", "monthly_minor", "until", "given_by"),
            *("lapsed_because", "used_this_month_minor", "created_at"),
        )

    def get_lapsed_because(self, approval: StandingApproval) -> str | None:
        return standing.why_lapsed(approval) or None

    def get_used_this_month_minor(self, approval: StandingApproval) -> int:
        return standing.used_this_month(approval.campaign)


class CampaignApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """A campaign sends nothing by itself. Each send is a proposal."""

    queryset = Campaign.objects.select_related("store")
    serializer_class = CampaignSerializer
    query_schemas = {"list": ArchiveFilter}

    @extend_schema(request=NewCampaign)
    def create(self, request: Request) -> Response:
        self.actor.require(Role.OPERATOR)
        campaign = create_campaign(actor=self.actor, **_arguments(self.body(NewCampaign)))
        return self.respond(campaign, 201)

    @extend_schema(request=CampaignChange)
    def partial_update(self, request: Request, pk: str) -> Response:
        """A change ends the campaign's waiting proposals and its standing approval."""
        campaign = self.get_object()
        self.actor.require(Role.OPERATOR)
        changes = _arguments(self.body(CampaignChange))
        return self.respond(change_campaign(actor=self.actor, campaign=campaign, **changes))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def archive(self, request: Request, pk: str) -> Response:
        """Nothing more is proposed. What was approved goes on, and the results stay."""
        campaign = self.get_object()
        self.body(StrictSchema)
        archive_campaign(actor=self.actor, campaign=campaign)
        return self.respond(campaign)

    @extend_schema(request=NewSend, responses={201: ProposalSerializer})
    @action(detail=True, methods=["post"])
    def propose(self, request: Request, pk: str) -> Response:
        """Proposes the next send. It is approved as any other proposal."""
        campaign = self.get_object()
        proposal = propose_send(actor=self.actor, campaign=campaign, as_of=self.body(NewSend).as_of)
        return Response(ProposalSerializer(proposal).data, 201)

    @extend_schema(responses=StandingApprovalSerializer)
    @action(detail=True, url_path="standing-approval")
    def standing_approval(self, request: Request, pk: str) -> Response:
        if not (approval := standing.standing_approval_of(self.get_object())):
            raise NotFound("not_found", "This campaign has no standing approval.")
        return Response(StandingApprovalSerializer(approval).data)

    @extend_schema(request=NewStandingApproval, responses=StandingApprovalSerializer)
    @standing_approval.mapping.put
    def give_standing_approval(self, request: Request, pk: str) -> Response:
        """Approves scheduled sends in advance, for the campaign and the policy as they are now."""
        campaign = self.get_object()
        self.actor.require(Role.OWNER)
        limits = dict(self.body(NewStandingApproval))
        approval = standing.give_standing_approval(actor=self.actor, campaign=campaign, **limits)
        return Response(StandingApprovalSerializer(approval).data)

    @extend_schema(request=None, responses={204: None})
    @standing_approval.mapping.delete
    def revoke_standing_approval(self, request: Request, pk: str) -> Response:
        standing.revoke_standing_approval(actor=self.actor, campaign=self.get_object())
        return Response(status=204)


def _arguments(body: NewCampaign | CampaignChange) -> dict[str, Any]:
    return {
        **dict(body),
        "segment": body.segment and Segment.objects.find(body.segment),
        "arms": body.arms and [Arm(**dict(arm)) for arm in body.arms],
    }
