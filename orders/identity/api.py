from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated, Any, Literal

from drf_spectacular.utils import extend_schema
from pydantic import Field, StringConstraints
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from orders.identity import decisions
from orders.identity.finding import request_matching
from orders.identity.models import Candidate
from orders.identity.pair_files import import_pairs
from orders.identity.queries import SAME, Selection, about, to_review, with_records
from orders.sales.api import BriefCustomerSerializer
from orders.sales.models import Customer
from tenants.accounts.actors import Role
from tenants.accounts.queries import store_by_code
from tenants.base.refusals import invalid
from tenants.base.schemas import Name, StrictSchema
from tenants.web.api import Pages, RecordSerializer, StoreFilter, TenantApi

Score = Annotated[float, Field(ge=0, le=1)]
_ONE_OF_SAME = f"({'|'.join(SAME)})"
SameList = Annotated[str, StringConstraints(pattern=f"^{_ONE_OF_SAME}(,{_ONE_OF_SAME})*$")]


class CandidateFilter(StoreFilter):
    status: Literal["pending", "confirmed", "rejected"] | None = None
    same: SameList | None = None
    min_score: Score | None = None
    household: bool | None = None
    source: Literal["matcher", "file"] | None = None
    customer: Name | None = None


class BulkConfirmation(StrictSchema):
    same: list[Literal["email", "phone", "name", "address"]] = []
    min_score: Score | None = None
    store: Name | None = None
    source: Literal["matcher", "file"] | None = None
    household: bool = False
    dry_run: bool = False


class EvidenceSerializer(serializers.Serializer[Any]):
    field = serializers.CharField()
    agreement = serializers.CharField()
    weight = serializers.FloatField(help_text="In bits. Below zero, it speaks against the pair.")
    text = serializers.CharField()


class CandidateSerializer(RecordSerializer):
    left = BriefCustomerSerializer()
    right = BriefCustomerSerializer()
    evidence = EvidenceSerializer(many=True)
    linked = serializers.BooleanField(help_text="Whether the two are one person now.")
    # Plain text, so that the schema need not tell these choices from other records'.
    status = serializers.CharField(help_text="pending, confirmed or rejected")
    source = serializers.CharField(help_text="matcher or file")  # type: ignore[assignment]

    class Meta:
        model = Candidate
        fields = (
            *("id", "left", "right", "score", "evidence", "status", "household", "linked"),
            *("source", "imported_score", "created_at", "decided_at"),
        )


class ConfirmedSerializer(serializers.Serializer[Any]):
    confirmed = serializers.IntegerField()
    blocked = serializers.IntegerField()
    remaining = serializers.IntegerField()


class PairFileSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(allow_empty_file=True)
    store = serializers.CharField(required=False)
    encoding = serializers.CharField(required=False)


class PairFaultSerializer(serializers.Serializer[Any]):
    line = serializers.IntegerField()
    code = serializers.CharField()
    detail = serializers.CharField()


class PairReportSerializer(serializers.Serializer[Any]):
    rows = serializers.IntegerField()
    accepted = serializers.IntegerField()
    duplicates = serializers.IntegerField()
    refused = serializers.IntegerField()
    reasons = serializers.DictField(child=serializers.IntegerField())
    faults = PairFaultSerializer(many=True)


class BestFirst(Pages):
    def get_ordering(self, request: Request, queryset: Any, view: Any) -> tuple[str, ...]:
        return ("rank",)


class CandidateApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """Pairs of records that may be one person, best first. A key needs both of their stores."""

    queryset = with_records(Candidate.objects.all()).prefetch_related("left__tags", "right__tags")
    serializer_class = CandidateSerializer
    pagination_class = BestFirst
    query_schemas = {"list": CandidateFilter}

    def get_parsers(self) -> list[Any]:
        is_upload = getattr(self, "action_map", {}).get("post") == "import_file"
        return [MultiPartParser()] if is_upload else super().get_parsers()

    def apply_filter(self, queryset: Any, name: str, value: Any) -> Any:
        if name == "status":
            return queryset.filter(status=value)
        if name == "customer":
            return queryset.filter(pk__in=about(Customer.objects.find(value)).values("pk"))
        read: Any = {"store": store_by_code, "same": lambda names: names.split(",")}.get(name)
        return Selection(**{name: read(value) if read else value}).of(queryset)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def confirm(self, request: Request, pk: str) -> Response:
        """Links the two records. Neither is changed."""
        return self._decide(decisions.confirm)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def reject(self, request: Request, pk: str) -> Response:
        """Says that they are two people. The pair is never suggested again."""
        return self._decide(decisions.reject)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def undo(self, request: Request, pk: str) -> Response:
        """Takes back a confirmation or a rejection."""
        return self._decide(decisions.undo)

    @extend_schema(request=BulkConfirmation, responses=ConfirmedSerializer)
    @action(detail=False, methods=["post"], url_path="confirm-all")
    def confirm_all(self, request: Request) -> Response:
        """Confirms the waiting pairs that meet every condition. A dry run only counts them."""
        self.actor.require(Role.OPERATOR)
        body = self.body(BulkConfirmation)
        if not (body.same or body.min_score is not None or body.source):
            raise invalid("Say which pairs to confirm, with `same`, `min_score` or `source`.")
        store = store_by_code(body.store) if body.store else None
        selection = Selection(body.same, body.min_score, store, body.household, body.source)
        chosen = selection.of(to_review())
        if body.dry_run:
            return Response(asdict(decisions.Confirmed(0, 0, remaining=chosen.count())))
        return Response(asdict(decisions.confirm_all(actor=self.actor, candidates=chosen)))

    @extend_schema(request=PairFileSerializer, responses=PairReportSerializer)
    @action(detail=False, methods=["post"], url_path="import")
    def import_file(self, request: Request) -> Response:
        """Adds the pairs in a file to the review."""
        self.actor.require(Role.OPERATOR)
        form = PairFileSerializer(data=request.data)
        if not form.is_valid() or set(request.data) - form.fields.keys():
            raise invalid("Send a multipart form with `file`, and `store` if the file names none.")
        given = form.validated_data
        store = store_by_code(given.pop("store")) if "store" in given else None
        return Response(asdict(import_pairs(actor=self.actor, store=store, **given)))

    @extend_schema(request=None, responses={202: None})
    @action(detail=False, methods=["post"])
    def find(self, request: Request) -> Response:
        """Has a worker match the customers again, as it does after each import."""
        self.body(StrictSchema)
        request_matching(actor=self.actor)
        return Response(status=202)

    def _decide(self, decide: Callable[..., None]) -> Response:
        candidate = self.get_object()
        self.body(StrictSchema)
        decide(actor=self.actor, candidate=candidate)
        return self.respond(self.get_object())
