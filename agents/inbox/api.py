from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from pydantic import Field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from agents.actions.registry import AnyOrderAction
from agents.escalations.api import EscalationSerializer, Resolution
from agents.inbox import services
from agents.inbox.queries import needing, needs_of, orders_of, proposals_of, with_needs
from agents.proposals.api import ProposalSerializer
from agents.support import conversations
from agents.support.api import SupportActionSerializer
from agents.support.models import Conversation, SupportMessage
from agents.support.queries import shop_tasks
from orders.returns.api import ShopTaskSerializer
from orders.returns.requests import Reference
from tenants.base.schemas import Sentence, StrictSchema
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi


class ConversationFilter(StoreFilter):
    status: Literal["open", "waiting", "done"] | None = None
    needs: Literal["decision", "shop", "escalation", "reply"] | None = None
    assignee: Reference | None = None  # an e-mail address, or "none"
    customer: Annotated[int, Field(ge=1, lt=2**63)] | None = None
    ticket: Reference | None = None


class Draft(StrictSchema):
    text: str


class StaffReply(Draft):
    after: Sentence | None = None


class Closing(Resolution):
    after: Sentence | None = None


class Assignment(StrictSchema):
    assignee: Reference | None


class ConversationProposal(StrictSchema):
    action: AnyOrderAction
    exception_reason: Sentence = ""


class ConversationMessageSerializer(RecordSerializer):
    actions = SupportActionSerializer(many=True)

    class Meta:
        model = SupportMessage
        fields = ("id", "author", "text", "is_vouched", "actions", "run", "created_at")


class ConversationSerializer(RecordSerializer):
    assignee = serializers.CharField(source="assignee.email", allow_null=True)
    needs = serializers.SerializerMethodField()

    class Meta:
        model = Conversation
        fields: tuple[str, ...] = (
            *("id", "store", "status", "status_since", "needs", "assignee", "subject", "channel"),
            *("customer", "address", "ticket", "draft", "draft_is_models", "created_at"),
        )

    def get_needs(self, conversation: Conversation) -> list[str]:
        return needs_of(conversation)


class ThreadSerializer(ConversationSerializer):
    messages = ConversationMessageSerializer(many=True)
    escalations = EscalationSerializer(many=True)
    proposals = serializers.SerializerMethodField()
    shop_tasks = serializers.SerializerMethodField()
    orders = serializers.SerializerMethodField()

    class Meta(ConversationSerializer.Meta):
        fields = (
            *ConversationSerializer.Meta.fields,
            *("messages", "escalations", "proposals", "shop_tasks", "orders"),
        )

    @extend_schema_field(ProposalSerializer(many=True))
    def get_proposals(self, conversation: Conversation) -> Any:
        return ProposalSerializer(proposals_of(conversation), many=True, context=self.context).data

    @extend_schema_field(ShopTaskSerializer(many=True))
    def get_shop_tasks(self, conversation: Conversation) -> Any:
        return ShopTaskSerializer(shop_tasks(conversation), many=True).data

    def get_orders(self, conversation: Conversation) -> list[str]:
        return [order.number for order in orders_of(conversation)]


class ConversationApi(ListModelMixin, TenantApi):
    """The inbox. A conversation's proposals are approved and rejected as any others are."""

    queryset = Conversation.objects.select_related("store", "assignee")
    query_schemas = {"list": ConversationFilter}

    def get_queryset(self) -> QuerySet[Conversation]:
        return with_needs(super().get_queryset())

    def get_serializer_class(self) -> type[ConversationSerializer]:
        return ConversationSerializer if self.action == "list" else ThreadSerializer

    def apply_filter(self, queryset: Any, name: str, value: Any) -> Any:
        if name == "needs":
            return needing(queryset, value)
        if name == "assignee":
            return queryset.filter(assignee__email=None if value == "none" else value.lower())
        return super().apply_filter(queryset, name, value)

    def retrieve(self, request: Request, pk: str) -> Response:
        return self.respond(self.get_object())

    @extend_schema(request=StaffReply)
    @action(detail=True, methods=["post"])
    def reply(self, request: Request, pk: str) -> Response:
        """With `after`, the id of the last message that you have read, it is safe to repeat."""
        services.reply(**self._on_it(), **dict(self.body(StaffReply)))
        return self.retrieve(request, pk)

    @extend_schema(request=Draft)
    @action(detail=True, methods=["put"])
    def draft(self, request: Request, pk: str) -> Response:
        conversations.save_draft(**self._on_it(), text=self.body(Draft).text)
        return self.retrieve(request, pk)

    @extend_schema(request=Assignment)
    @action(detail=True, methods=["post"])
    def assign(self, request: Request, pk: str) -> Response:
        services.assign(**self._on_it(), email=self.body(Assignment).assignee or "")
        return self.retrieve(request, pk)

    @extend_schema(request=Closing)
    @action(detail=True, methods=["post"])
    def close(self, request: Request, pk: str) -> Response:
        services.close(**self._on_it(), **dict(self.body(Closing)))
        return self.retrieve(request, pk)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def reopen(self, request: Request, pk: str) -> Response:
        conversations.reopen(**self._on_it(), **dict(self.body(StrictSchema)))
        return self.retrieve(request, pk)

    @extend_schema(request=ConversationProposal, responses={201: ProposalSerializer})
    @action(detail=True, methods=["post"])
    def proposals(self, request: Request, pk: str) -> Response:
        """Proposes an action on one of the shopper's orders. Its outcome is told in the thread."""
        on_it, new = self._on_it(), self.body(ConversationProposal)
        proposal = services.propose(
            **on_it, request=new.action, exception_reason=new.exception_reason
        )
        context = self.get_serializer_context()
        return Response(ProposalSerializer(proposal, context=context).data, 201)

    def _on_it(self) -> dict[str, Any]:
        return {"actor": self.actor, "conversation": self.get_object()}
