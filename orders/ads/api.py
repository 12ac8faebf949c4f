from typing import Annotated, Any

from drf_spectacular.utils import extend_schema, extend_schema_field
from pydantic import Field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from orders.ads import services
from orders.ads.claims import purchases_during
from orders.ads.comparison import compare
from orders.ads.definitions import Answers, definition_of, open_questions
from orders.ads.models import AdReport, AdRow
from orders.files.amounts import DECIMAL_MARKS
from orders.files.dates import DATE_ORDERS
from orders.sales.api import OrderSerializer
from tenants.accounts.actors import Role
from tenants.accounts.queries import store_by_code
from tenants.base.refusals import invalid
from tenants.base.schemas import StrictSchema
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi
from tenants.web.typed_json import TypedJson


class ComparisonQuery(StrictSchema):
    reports: Annotated[str, Field(max_length=1000, description="Ids, separated by commas")]


class AdUploadSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(allow_empty_file=True)
    store = serializers.CharField()
    date_order = serializers.ChoiceField(DATE_ORDERS, required=False)
    decimal_mark = serializers.ChoiceField(DECIMAL_MARKS, required=False)
    encoding = serializers.CharField(required=False)


class AdDefinitionPartSerializer(serializers.Serializer[Any]):
    value = serializers.CharField(allow_null=True)
    source: Any = serializers.CharField(allow_null=True)


class AdReportSerializer(RecordSerializer):
    spend_minor = serializers.IntegerField()
    conversions = serializers.FloatField(allow_null=True)
    skipped = serializers.DictField(child=serializers.IntegerField())
    notes = serializers.ListField(child=serializers.CharField())
    definition = serializers.SerializerMethodField()
    questions = serializers.SerializerMethodField()

    class Meta:
        model = AdReport
        fields = (
            *("id", "store", "platform", "file_name", "currency", "rows", "spend_minor"),
            *("impressions", "clicks", "conversions", "first_day", "last_day", "definition"),
            *("questions", "skipped", "notes", "created_at"),
        )

    @extend_schema_field(serializers.DictField(child=AdDefinitionPartSerializer()))
    def get_definition(self, report: AdReport) -> dict[str, Any]:
        return {p.name: {"value": p.value, "source": p.source} for p in definition_of(report)}

    def get_questions(self, report: AdReport) -> dict[str, str]:
        return open_questions(report)


class AdRowSerializer(RecordSerializer):
    spend_minor = serializers.IntegerField()
    conversions = serializers.FloatField(allow_null=True)
    purchases = serializers.FloatField(allow_null=True)

    class Meta:
        model = AdRow
        fields = (
            *("id", "line", "campaign", "detail", "day", "spend_minor", "impressions", "clicks"),
            *("conversions", "conversion_kind", "purchases", "attribution_window"),
        )


class AdReasonSerializer(serializers.Serializer[Any]):
    code = serializers.CharField()
    detail = serializers.CharField()


class AdFigureSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    definition = serializers.CharField()
    values = TypedJson(list[float | None], help_text="One for each report, in their order")
    can_compare = serializers.BooleanField()
    why_not_compare = AdReasonSerializer(many=True)
    can_add = serializers.BooleanField()
    why_not_add = AdReasonSerializer(many=True)
    total = TypedJson(float | None)


class AdClaimSerializer(serializers.Serializer[Any]):
    report = serializers.CharField(source="report.pk")
    claimed_purchases = serializers.FloatField(allow_null=True)
    claimed_value_minor = serializers.IntegerField(allow_null=True)
    store_purchases = serializers.IntegerField(allow_null=True)
    store_value_minor = serializers.IntegerField(allow_null=True)
    store_currency = serializers.CharField(source="report.store.currency")
    share_of_store = serializers.FloatField(allow_null=True)
    notes = serializers.ListField(child=serializers.CharField())


class AdQuestionSerializer(serializers.Serializer[Any]):
    report = serializers.CharField(source="report.pk")
    part = serializers.CharField()
    question = serializers.CharField()


class AdComparisonSerializer(serializers.Serializer[Any]):
    reports = AdReportSerializer(many=True)
    figures = AdFigureSerializer(many=True)
    claims = AdClaimSerializer(many=True)
    questions = AdQuestionSerializer(many=True)
    cautions = serializers.ListField(child=serializers.CharField())


class AdReportApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """Exports of Google Ads and Meta, each with the definition of its figures."""

    queryset = AdReport.objects.select_related("store")
    serializer_class = AdReportSerializer
    query_schemas = {"list": StoreFilter, "comparison": ComparisonQuery}

    def get_parsers(self) -> list[Any]:
        is_upload = getattr(self, "action_map", {}).get("post") == "create"
        return [MultiPartParser()] if is_upload else super().get_parsers()

    @extend_schema(
        request=AdUploadSerializer, responses={201: AdReportSerializer, 200: AdReportSerializer}
    )
    def create(self, request: Request) -> Response:
        """Imports a file. The same file again gives 200 and the first report."""
        self.actor.require(Role.OPERATOR)
        form = AdUploadSerializer(data=request.data)
        if unknown := sorted(set(request.data) - form.fields.keys()):
            raise invalid(f"{unknown[0]}: there is no such field. Use {', '.join(form.fields)}.")
        if not form.is_valid():
            raise invalid(" ".join(f"{name}: {why[0]}" for name, why in form.errors.items()))
        given = {**form.validated_data, "store": store_by_code(form.validated_data["store"])}
        report, is_new = services.import_ads(actor=self.actor, name=given["file"].name, **given)
        return self.respond(report, 201 if is_new else 200)

    def destroy(self, request: Request, pk: str) -> Response:
        services.remove_report(actor=self.actor, report=self.get_object())
        return Response(status=204)

    @extend_schema(request=Answers)
    @action(detail=True, methods=["post"])
    def define(self, request: Request, pk: str) -> Response:
        """Answers what the file does not say."""
        report = self.get_object()
        services.define_report(actor=self.actor, report=report, answers=self.body(Answers))
        return self.respond(report)

    @extend_schema(responses=AdRowSerializer(many=True))
    @action(detail=True)
    def rows(self, request: Request, pk: str) -> Response:
        return self.respond_with_page(self.get_object().lines.all(), AdRowSerializer)

    @extend_schema(responses=OrderSerializer(many=True))
    @action(detail=True)
    def purchases(self, request: Request, pk: str) -> Response:
        """The store's purchases in the report's period."""
        orders = purchases_during(self.get_object()).select_related("store", "customer")
        return self.respond_with_page(orders.prefetch_related("lines"), OrderSerializer)

    @extend_schema(responses=AdComparisonSerializer)
    @action(detail=False)
    def comparison(self, request: Request) -> Response:
        """Which figures can be compared or added, and the claims beside the store's orders."""
        ids = self.query.reports.split(",")
        comparison = compare(AdReport.objects.find(pk.strip()) for pk in ids)
        return Response(AdComparisonSerializer(comparison).data)
