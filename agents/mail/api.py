from typing import Any, Literal

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from agents.actions.message import Message
from agents.actions.registry import AnyCampaignAction
from agents.execution.api import ExecutionSerializer, OutcomeDecision
from agents.ledger.models import Execution
from agents.mail import decisions, previews
from agents.mail.models import Mail
from agents.mail.queries import mails_to_decide
from agents.mail.serializers import MailSerializer, MailWithTextSerializer, WrittenSerializer
from tenants.accounts.actors import Role
from tenants.accounts.queries import store_by_code
from tenants.base.schemas import Name, StrictSchema
from tenants.web.api import StoreFilter, TenantApi

_MAILS = Mail.objects.select_related("mailing")


class MailFilter(StoreFilter):
    status: Name | None = None
    needs_a_person: bool | None = None


class MailDraft(StrictSchema):
    store: Name
    message: Message
    offer: AnyCampaignAction | None = None


class Release(StrictSchema):
    held_for: Literal["no_mail_connection", "restored"]


class TestMailSerializer(serializers.Serializer[Any]):
    sent_to = serializers.CharField()


class MailApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """What became of each receipt's mail."""

    queryset = _MAILS
    query_schemas = {"list": MailFilter}

    def get_serializer_class(self) -> Any:
        return MailWithTextSerializer if self.action == "retrieve" else MailSerializer

    def apply_filter(self, queryset: Any, name: str, value: Any) -> Any:
        if name != "needs_a_person":
            return super().apply_filter(queryset, name, value)
        choose = queryset.filter if value else queryset.exclude
        return choose(pk__in=mails_to_decide().values("pk"))

    @extend_schema(request=OutcomeDecision)
    @action(detail=True, methods=["post"])
    def decide(self, request: Request, pk: str) -> Response:
        """Records what a person found out about a mail whose reply was lost."""
        mail = self.get_object()
        found = dict(self.body(OutcomeDecision))
        decisions.decide_mails(actor=self.actor, mailing=mail.mailing, mail=mail, **found)
        return self.respond(self.get_object())

    @extend_schema(request=MailDraft, responses=WrittenSerializer)
    @action(detail=False, methods=["post"])
    def preview(self, request: Request) -> Response:
        """The mail as a shopper would get it, with a sample name and code. Nothing is stored."""
        self.actor.require(Role.OPERATOR)
        return Response(WrittenSerializer(previews.preview(**self._draft())).data)

    @extend_schema(request=MailDraft, responses=TestMailSerializer)
    @action(detail=False, methods=["post"])
    def test(self, request: Request) -> Response:
        """Sends the preview to the person whose key this is."""
        return Response({"sent_to": previews.send_test_mail(actor=self.actor, **self._draft())})

    def _draft(self) -> dict[str, Any]:
        draft = self.body(MailDraft)
        return {**dict(draft), "store": store_by_code(draft.store)}


class MailStepApi(TenantApi):
    """The mails of one execution."""

    queryset = Execution.objects.select_related("proposal")
    serializer_class = ExecutionSerializer

    @extend_schema(responses=MailSerializer(many=True))
    @action(detail=True)
    def mails(self, request: Request, pk: str) -> Response:
        mails = _MAILS.filter(mailing__execution=self.get_object())
        return self.respond_with_page(mails, MailSerializer)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="codes-loaded")
    def codes_loaded(self, request: Request, pk: str) -> Response:
        """Says that the codes now work in a shop that is not connected, so their mails may go."""
        execution = self.get_object()
        self.body(StrictSchema)
        decisions.confirm_codes_loaded(actor=self.actor, execution=execution)
        return self.respond(execution)

    @extend_schema(request=Release)
    @action(detail=True, methods=["post"], url_path="release-mails")
    def release_mails(self, request: Request, pk: str) -> Response:
        """Says that the waiting mails have not gone out in another way, so they may go."""
        execution = self.get_object()
        held_for = self.body(Release).held_for
        decisions.release_mails(actor=self.actor, execution=execution, held_for=held_for)
        return self.respond(execution)

    @extend_schema(request=OutcomeDecision)
    @action(detail=True, methods=["post"], url_path="decide-mails")
    def decide_mails(self, request: Request, pk: str) -> Response:
        """Gives one decision for all of its mails that need a person."""
        execution = self.get_object()
        found = dict(self.body(OutcomeDecision))
        decisions.decide_mails(actor=self.actor, mailing=decisions.mailing_of(execution), **found)
        return self.respond(execution)
