from typing import Annotated, Any

from drf_spectacular.utils import extend_schema
from pydantic import StringConstraints
from rest_framework import serializers
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from agents.proposals.models import Proposal
from agents.support.actions import Status, action_of
from agents.support.models import SupportMessage
from agents.support.services import answer_message
from orders.returns.requests import Reference
from tenants.accounts.actors import Role
from tenants.accounts.queries import store_by_code
from tenants.base.refusals import Conflict
from tenants.base.schemas import Name, StrictSchema
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi


class NewMessage(StrictSchema):
    store: Name
    customer: Reference
    message: str
    ticket: Annotated[Reference, StringConstraints(max_length=255)] | None = None


class SupportActionSerializer(serializers.Serializer[Any]):
    kind = serializers.CharField()
    status = serializers.ChoiceField([status.value for status in Status])
    code = serializers.CharField(allow_null=True)
    amount_minor = serializers.IntegerField()
    amount_is_estimate = serializers.BooleanField(default=False)
    currency = serializers.CharField(allow_null=True)
    price_difference_minor = serializers.IntegerField(allow_null=True)
    proposal = serializers.CharField(allow_null=True)
    receipt = serializers.CharField(allow_null=True)
    escalation = serializers.CharField(allow_null=True)
    simulated = serializers.BooleanField()


class SupportReplySerializer(serializers.Serializer[Any]):
    reply = serializers.CharField()
    actions = SupportActionSerializer(many=True)


class SupportAnswerSerializer(SupportReplySerializer):
    conversation = serializers.CharField(source="message.conversation_id")


class SupportMessageSerializer(RecordSerializer):
    message = serializers.CharField(source="text")
    customer = serializers.CharField(source="conversation.customer_id", allow_null=True)
    reply = serializers.CharField()
    actions = SupportActionSerializer(many=True, source="answered_with")

    class Meta:
        model = SupportMessage
        fields = (
            *("id", "store", "customer", "message", "reply", "actions", "run", "created_at"),
            "conversation",
        )


class SupportApi(ListModelMixin, TenantApi):
    """Support conversations. The caller vouches for who the customer is."""

    queryset = SupportMessage.objects.filter(author="shopper").select_related(
        "store", "conversation", "answer"
    )
    serializer_class = SupportMessageSerializer
    query_schemas = {"list": StoreFilter}

    @extend_schema(request=NewMessage, responses={200: SupportAnswerSerializer})
    def create(self, request: Request) -> Response:
        """Answers one message. Sent again, it pays nothing twice."""
        self.actor.require(Role.OPERATOR)
        new = self.body(NewMessage)
        answered = answer_message(
            actor=self.actor,
            store=store_by_code(new.store),
            customer=new.customer,
            message=new.message,
            ticket=new.ticket or "",
        )
        return Response(SupportAnswerSerializer(answered).data)


class ReplyApi(TenantApi):
    """What to tell the customer about a refund, exchange or cancellation, as it stands now."""

    queryset = Proposal.objects.all()
    serializer_class = SupportReplySerializer

    def retrieve(self, request: Request, pk: str) -> Response:
        proposal = self.get_object()
        if not proposal.is_return:
            raise Conflict("no_reply", "A campaign has no reply. Give another proposal's id.")
        action = action_of(proposal)
        return self.respond({"reply": action.reply, "actions": [action.as_json()]})
