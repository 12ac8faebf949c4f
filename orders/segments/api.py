from typing import Annotated

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from orders.sales.api import BriefCustomerSerializer, for_listing
from orders.sales.queries import resolve_as_of
from orders.segments.exports import file_name, mailing_list
from orders.segments.models import Segment, Snapshot
from orders.segments.queries import Selection, members_of
from orders.segments.ready_made import ready_made, ready_made_for
from orders.segments.schema import Rule, UncheckedRule
from orders.segments.services import (
    archive_segment,
    create_segment,
    take_snapshot,
    unarchive_segment,
)
from orders.segments.worth import WORTH_DEFINITION, worth_of
from tenants.accounts.actors import Role
from tenants.accounts.queries import store_by_code
from tenants.base.schemas import Day, Name, StrictSchema
from tenants.web.api import ArchiveFilter, RecordSerializer, StoreFilter, TenantApi, csv_download
from tenants.web.typed_json import TypedJson


class SegmentRules(StrictSchema):
    store: Name
    rules: UncheckedRule
    require_consent: bool = True


class NewSegment(SegmentRules):
    name: Name


class SegmentCount(SegmentRules):
    as_of: Day | None = None


class NewSnapshot(StrictSchema):
    as_of: Day | None = None
    limit: Annotated[int, Field(ge=1, le=10**9)] | None = None


class SegmentSerializer(RecordSerializer):
    rules = TypedJson(Rule)
    status = serializers.ChoiceField(("active", "archived"))
    description = serializers.CharField()

    class Meta:
        model = Segment
        fields = (
            *("id", "name", "status", "store", "rules", "description", "require_consent"),
            *("created_at", "archived_at"),
        )


class SnapshotSerializer(RecordSerializer):
    truncated = serializers.BooleanField()
    excluded = serializers.DictField(child=serializers.IntegerField())

    class Meta:
        model = Snapshot
        fields = (
            *("id", "segment", "store", "as_of", "count", "total_eligible", "truncated"),
            *("excluded", "data_runs_to", "created_at"),
        )


class ExclusionSerializer(serializers.Serializer[object]):
    reason = serializers.CharField()
    text = serializers.CharField()
    left_out = serializers.IntegerField()
    remaining = serializers.IntegerField()


class WorthSerializer(serializers.Serializer[object]):
    spent_minor = serializers.IntegerField()
    average_minor = serializers.IntegerField(allow_null=True)
    share_of_spend = serializers.FloatField(allow_null=True)
    expected_spend_minor = serializers.IntegerField(allow_null=True)
    definition = serializers.CharField(default=WORTH_DEFINITION)


class SegmentCountsSerializer(serializers.Serializer[object]):
    as_of = serializers.DateField()
    currency = serializers.CharField()
    customers = serializers.IntegerField(source="counts.customers")
    total_eligible = serializers.IntegerField(source="counts.eligible")
    excluded = serializers.DictField(child=serializers.IntegerField(), source="counts.excluded")
    steps = ExclusionSerializer(many=True, source="counts.steps")
    worth = WorthSerializer()


class ReadyMadeSerializer(serializers.Serializer[object]):
    name = serializers.CharField()
    rules = TypedJson(Rule)


class ReadyMadeListSerializer(serializers.Serializer[object]):
    results = ReadyMadeSerializer(many=True)
    next = serializers.URLField(allow_null=True)


class SegmentApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """Rules that pick a store's customers."""

    queryset = Segment.objects.select_related("store")
    serializer_class = SegmentSerializer
    query_schemas = {"list": ArchiveFilter, "ready_made": StoreFilter}

    @extend_schema(request=NewSegment)
    def create(self, request: Request) -> Response:
        self.actor.require(Role.OPERATOR)
        new = self.body(NewSegment)
        segment = create_segment(
            actor=self.actor,
            store=store_by_code(new.store),
            name=new.name,
            rules=new.rules,
            require_consent=new.require_consent,
        )
        return self.respond(segment, 201)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def archive(self, request: Request, pk: str) -> Response:
        """Nothing new is made from it. It is refused while an active campaign uses it."""
        segment = self.get_object()
        self.body(StrictSchema)
        archive_segment(actor=self.actor, segment=segment)
        return self.respond(segment)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def unarchive(self, request: Request, pk: str) -> Response:
        """Brings an archived segment back."""
        segment = self.get_object()
        self.body(StrictSchema)
        unarchive_segment(actor=self.actor, segment=segment)
        return self.respond(segment)

    @extend_schema(request=SegmentCount, responses=SegmentCountsSerializer)
    @action(detail=False, methods=["post"])
    def counts(self, request: Request) -> Response:
        """Who meets these rules, what they are worth, and who drops out. Nothing is stored."""
        asked = self.body(SegmentCount)
        store = store_by_code(asked.store)
        segment = Segment(store=store, rules=asked.rules, require_consent=asked.require_consent)
        as_of = resolve_as_of(store, asked.as_of)
        selection = Selection(segment, as_of)
        found = {"counts": selection.count(), "worth": worth_of(selection.eligible(), store, as_of)}
        about = {"as_of": as_of, "currency": store.currency}
        return Response(SegmentCountsSerializer(about | found).data)

    @extend_schema(responses=ReadyMadeListSerializer)
    @action(detail=False, url_path="ready-made")
    def ready_made(self, request: Request) -> Response:
        """Names and rules to make a segment from. With a store, the days follow its rhythm."""
        store = self.query.store and store_by_code(self.query.store)
        offered = ready_made_for([store])[store] if store else ready_made()
        return Response(ReadyMadeListSerializer({"results": offered.values(), "next": None}).data)

    @extend_schema(request=NewSnapshot, responses={201: SnapshotSerializer})
    @action(detail=True, methods=["post"])
    def snapshots(self, request: Request, pk: str) -> Response:
        """Freezes the segment's members as they are on a day."""
        segment, new = self.get_object(), self.body(NewSnapshot)
        snapshot = take_snapshot(
            actor=self.actor, segment=segment, as_of=new.as_of, limit=new.limit
        )
        return Response(SnapshotSerializer(snapshot).data, status=201)


class SnapshotApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """Who was in a segment at one moment."""

    queryset = Snapshot.objects.select_related("store")
    serializer_class = SnapshotSerializer
    query_schemas = {"list": StoreFilter}

    @extend_schema(responses={(200, "text/csv"): str})
    @action(detail=True)
    def export(self, request: Request, pk: str) -> HttpResponseBase:
        """The members who may be mailed now, as CSV."""
        snapshot = self.get_object()
        return csv_download(mailing_list(actor=self.actor, snapshot=snapshot), file_name(snapshot))

    @extend_schema(responses=BriefCustomerSerializer(many=True))
    @action(detail=True)
    def members(self, request: Request, pk: str) -> Response:
        return self.respond_with_page(
            for_listing(members_of(self.get_object())), BriefCustomerSerializer
        )
