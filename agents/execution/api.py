from typing import Any

from django.http import FileResponse
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from agents.execution import coupons, removal, voiding
from agents.execution.decisions import Decision, cancel_execution, decide_outcome
from agents.ledger.models import Execution, Receipt
from agents.ledger.queries import execution_for_key, receipts_to_decide, removal_counts
from agents.mail.downloads import mail_list
from agents.mail.serializers import BriefMailSerializer, MailingSerializer
from tenants.accounts.actors import Role
from tenants.base.schemas import Name, Sentence, StrictSchema
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi, csv_download


class ExecutionFilter(StoreFilter):
    status: Name | None = None


class ShopCodesQuery(StrictSchema):
    voided: bool = False


class ReceiptFilter(StoreFilter):
    status: Name | None = None
    needs_a_person: bool | None = None


class OutcomeDecision(StrictSchema):
    decision: Decision
    note: Sentence = ""


class ExecutionSerializer(RecordSerializer):
    counts = serializers.DictField(child=serializers.IntegerField())
    mailing = MailingSerializer(allow_null=True)

    class Meta:
        model = Execution
        fields = (
            *("id", "proposal", "status", "counts", "simulated", "connection"),
            *("held_for", "cancelled_for", "created_at", "finished_at", "mailing"),
        )


class DoubtSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    detail = serializers.CharField()


class UnusedCodesSerializer(serializers.Serializer[Any]):
    count = serializers.IntegerField()
    amount_minor = serializers.IntegerField()
    currency = serializers.CharField()
    doubts = DoubtSerializer(many=True)
    warning = serializers.CharField()


class RemovalsSerializer(serializers.Serializer[Any]):
    waiting = serializers.IntegerField()
    needs_a_person = serializers.IntegerField()
    used = serializers.IntegerField()


class VoidedExecutionSerializer(ExecutionSerializer):
    voided_now = UnusedCodesSerializer()
    removals = RemovalsSerializer(source="removal_counts")

    class Meta:
        model = Execution
        fields = (*ExecutionSerializer.Meta.fields, "voided_now", "removals")


class KeyedRequestSerializer(serializers.Serializer[Any]):
    execution = ExecutionSerializer()


class ReceiptSerializer(RecordSerializer):
    customer_ref = serializers.CharField(source="customer.ref", allow_null=True)
    key = serializers.CharField()
    detail = serializers.SerializerMethodField()
    needs_a_person = serializers.BooleanField()
    price_difference_minor = serializers.SerializerMethodField()
    code = serializers.SerializerMethodField()
    note = serializers.CharField()
    mail = BriefMailSerializer(allow_null=True)

    class Meta:
        model = Receipt
        fields = (
            *("id", "kind", "customer", "customer_ref", "status", "reason", "amount_minor"),
            *("currency", "simulated", "code", "expires_on", "voided_at", "note", "created_at"),
            *("execution", "key", "reference", "detail", "tries", "needs_a_person"),
            *("price_difference_minor", "cost_minor", "mail", "arm"),
        )

    def get_price_difference_minor(self, receipt: Receipt) -> int | None:
        """Of an exchange: the new prices less the old. It is never charged or paid."""
        if receipt.kind != "exchange":
            return None
        return receipt.execution.proposal.parsed_terms.price_difference_minor

    def get_detail(self, receipt: Receipt) -> str | None:
        """Null for a viewer, since the other system's words may quote a code or a contact."""
        return receipt.detail if self.context["actor"].has(Role.OPERATOR) else None

    def get_code(self, receipt: Receipt) -> str | None:
        """Null for a viewer, and wherever no code was issued."""
        may_see = self.context["actor"].has(Role.OPERATOR)
        return receipt.code if may_see and receipt.code else None


_STATUS_ONLY = Execution.objects.select_related("proposal", "mailing").only(
    *(name for name in ExecutionSerializer.Meta.fields if name != "counts"),
    *("committed", "skipped", "failed", "voided", "unresolved", "unknown", "proposal__recipients"),
)


class ExecutionApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """The carrying out of approved proposals."""

    queryset = Execution.objects.select_related("proposal")
    serializer_class = ExecutionSerializer
    query_schemas = {"list": ExecutionFilter, "shop_codes": ShopCodesQuery}

    def get_queryset(self) -> Any:
        # Clients poll these, so they read only what they show.
        is_polled = self.action in ("list", "retrieve")
        return _STATUS_ONLY.all() if is_polled else super().get_queryset()

    @extend_schema(responses=ReceiptSerializer(many=True))
    @action(detail=True)
    def receipts(self, request: Request, pk: str) -> Response:
        receipts = self.get_object().receipts.select_related("customer", "mail")
        return self.respond_with_page(receipts, ReceiptSerializer)

    @extend_schema(responses={(200, "text/csv"): str})
    @action(detail=True, url_path="shop-codes")
    def shop_codes(self, request: Request, pk: str) -> FileResponse:
        """The codes, which work only once they have been loaded into the shop."""
        file = coupons.codes_for_shop(
            actor=self.actor, execution=self.get_object(), voided=self.query.voided
        )
        return csv_download(file, "codes-for-the-shop.csv")

    @extend_schema(responses={(200, "text/csv"): str})
    @action(detail=True, url_path="mail-codes")
    def mail_codes(self, request: Request, pk: str) -> FileResponse:
        """Address, name, code and offer of each customer who still consents."""
        file = mail_list(actor=self.actor, execution=self.get_object())
        return csv_download(file, "codes-for-the-mail-tool.csv")

    @extend_schema(responses=UnusedCodesSerializer)
    @action(detail=True, url_path="unused-codes")
    def unused_codes(self, request: Request, pk: str) -> Response:
        """What voiding would release now, and why some of those codes may have been used."""
        execution = self.get_object()
        coupons.require_codes(execution)
        return Response(UnusedCodesSerializer(voiding.unused_codes(execution)).data)

    @extend_schema(request=None, responses=VoidedExecutionSerializer)
    @action(detail=True, methods=["post"])
    def void(self, request: Request, pk: str) -> Response:
        """Voids the codes that no imported order has used. A connected shop removes them first."""
        execution = self.get_object()
        self.body(StrictSchema)
        execution.voided_now = voiding.void_unused_codes(actor=self.actor, execution=execution)
        execution.removal_counts = removal_counts(execution)
        return Response(VoidedExecutionSerializer(execution).data)

    @extend_schema(responses=RemovalsSerializer)
    @action(detail=True)
    def removals(self, request: Request, pk: str) -> Response:
        """How many codes were to be voided, but are still in the shop and still charged."""
        return Response(removal_counts(self.get_object()))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"], url_path="codes-removed")
    def codes_removed(self, request: Request, pk: str) -> Response:
        """Confirms that the codes which the shop could not remove were removed by hand."""
        execution = self.get_object()
        self.body(StrictSchema)
        removal.confirm_removal(actor=self.actor, execution=execution)
        return self.respond(execution)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: str) -> Response:
        """Drops what has not been sent, mails too, and releases its budget."""
        execution = self.get_object()
        self.body(StrictSchema)
        cancel_execution(actor=self.actor, execution=execution)
        return self.respond(execution)


class ReceiptApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """What became of each item."""

    queryset = Receipt.objects.select_related("customer", "execution", "mail")
    serializer_class = ReceiptSerializer
    query_schemas = {"list": ReceiptFilter}

    def apply_filter(self, queryset: Any, name: str, value: Any) -> Any:
        if name != "needs_a_person":
            return super().apply_filter(queryset, name, value)
        choose = queryset.filter if value else queryset.exclude
        return choose(pk__in=receipts_to_decide().values("pk"))

    @extend_schema(request=OutcomeDecision)
    @action(detail=True, methods=["post"])
    def decide(self, request: Request, pk: str) -> Response:
        """Records what a person found out about an unknown outcome."""
        receipt = self.get_object()
        decide_outcome(actor=self.actor, receipt=receipt, **dict(self.body(OutcomeDecision)))
        return self.respond(receipt)


class KeyedRequestApi(TenantApi):
    """What became of an idempotency key."""

    serializer_class = KeyedRequestSerializer

    def retrieve(self, request: Request, key: str) -> Response:
        return self.respond({"execution": execution_for_key(key)})
