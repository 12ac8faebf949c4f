from dataclasses import asdict
from typing import Annotated, Any
from uuid import UUID

from django.http import FileResponse
from drf_spectacular.utils import extend_schema, inline_serializer
from pydantic import BaseModel, Field, StringConstraints
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from orders.imports import quarantine, revert, services
from orders.imports.exports import quarantined_rows_csv
from orders.imports.models import Import, Kind, QuarantinedRow
from orders.imports.reading.conventions import options_from
from tenants.accounts.actors import Role
from tenants.accounts.queries import store_by_code
from tenants.base.refusals import invalid
from tenants.base.schemas import Name, Sentence, StrictSchema
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi, csv_download
from tenants.web.typed_json import TypedJson

Cell = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]


class UploadSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(allow_empty_file=True)
    kind = serializers.ChoiceField(Kind.values, default=Kind.ORDERS.value)
    store = serializers.CharField(required=False)
    map = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="FIELD=COLUMN, or a JSON object"
    )
    status = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="VALUE=MEANING, or a JSON object"
    )
    charge = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="FIELD=order, or FIELD=line"
    )
    date_order = serializers.ChoiceField(["dmy", "mdy", "ymd"], required=False)
    decimal_mark = serializers.ChoiceField([".", ","], required=False)
    overlap = serializers.ChoiceField(["same", "new"], required=False)
    sheet = serializers.CharField(required=False)
    encoding = serializers.CharField(required=False, help_text="a code page, such as cp1251")


class Correction(StrictSchema):
    values: dict[str, Cell] = {}


class Replacement(StrictSchema):
    column: Sentence
    old: Cell
    new: Cell


class ByReason(StrictSchema):
    reason: Name | None = None


class QuarantineFilter(StoreFilter):
    source: Annotated[UUID | None, Field(alias="import")] = None
    status: Name | None = None
    reason: Name | None = None


class Detected(BaseModel, extra="allow"):
    """How the file was read. It is empty until then, and some formats add more."""

    format: str = ""
    encoding: str = ""
    preset: str | None = None
    rows_are: str = ""
    columns: dict[str, str] = Field(default_factory=dict)
    unused_columns: list[str] = Field(default_factory=list)
    date_orders: dict[str, str] = Field(default_factory=dict)
    decimal_marks: dict[str, str] = Field(default_factory=dict)
    notes: list[str] = Field(default_factory=list)


class ImportSerializer(RecordSerializer):
    file = serializers.CharField(source="file_name")
    rows = serializers.IntegerField()
    quarantined = serializers.IntegerField()
    skipped = serializers.DictField(child=serializers.IntegerField())
    detected = TypedJson(Detected)
    reasons = serializers.DictField(child=serializers.IntegerField())
    totals_minor = serializers.DictField(child=serializers.IntegerField())
    yeses_not_applied = serializers.DictField(child=serializers.IntegerField())
    carried_over = serializers.DictField(child=serializers.IntegerField())

    class Meta:
        model = Import
        fields = (
            *("id", "status", "kind", "file", "store", "rows", "accepted", "updated", "duplicates"),
            *("quarantined", "reasons", "orders_created", "customers_created", "totals_minor"),
            *("rows_in_file", "skipped", "detected", "code", "detail", "created_at", "finished_at"),
            *("yeses_not_applied", "carried_over"),
        )


class QuarantinedRowSerializer(RecordSerializer):
    line = serializers.IntegerField(source="line_number")
    raw = serializers.SerializerMethodField()
    corrected = serializers.SerializerMethodField()

    class Meta:
        model = QuarantinedRow
        fields = ("id", "store", "line", "status", "reason", "detail", "raw", "corrected")

    def get_fields(self) -> dict[str, Any]:
        return {**super().get_fields(), "import": serializers.CharField(source="source_id")}

    def get_raw(self, row: QuarantinedRow) -> dict[str, str]:
        return self._by_column(row, row.cells)

    def get_corrected(self, row: QuarantinedRow) -> dict[str, str] | None:
        return self._by_column(row, row.corrected) if row.corrected else None

    def _by_column(self, row: QuarantinedRow, cells: list[str]) -> dict[str, str]:
        return dict(zip(row.header, cells, strict=True))


RevertPreviewSerializer = inline_serializer(
    "RevertPreview",
    {
        name: serializers.ListField(child=serializers.CharField())
        if name in ("given_again_by", "import_again")
        else serializers.IntegerField()
        for name in revert.RevertPreview.__dataclass_fields__
    },
)


class ImportApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """Imports and their reports."""

    queryset = Import.objects.select_related("store")
    serializer_class = ImportSerializer
    query_schemas = {"list": StoreFilter}

    def get_parsers(self) -> list[Any]:
        is_upload = getattr(self, "action_map", {}).get("post") == "create"
        return [MultiPartParser()] if is_upload else super().get_parsers()

    @extend_schema(request=UploadSerializer, responses={202: ImportSerializer})
    def create(self, request: Request) -> Response:
        """Uploads a file, which a worker then imports."""
        self.actor.require(Role.OPERATOR)
        form = UploadSerializer(data=request.data)
        if unknown := sorted(set(request.data) - form.fields.keys()):
            raise invalid(f"{unknown[0]}: there is no such field. Use {', '.join(form.fields)}.")
        if not form.is_valid():
            raise invalid(" ".join(f"{name}: {_first(why)}" for name, why in form.errors.items()))
        given = form.validated_data
        source = services.upload(
            actor=self.actor,
            kind=given["kind"],
            file=given["file"],
            name=given["file"].name,
            store=store_by_code(given["store"]) if "store" in given else None,
            options=options_from(given),
        )
        services.start_import(actor=self.actor, source=source)
        return self.respond(source, 202)

    @extend_schema(request=None, responses={202: ImportSerializer})
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, pk: str) -> Response:
        """Has a worker go on with a failed import from where it stopped."""
        source = self.get_object()
        self.body(StrictSchema)
        services.start_import(actor=self.actor, source=source)
        return self.respond(source, 202)

    @extend_schema(methods=["GET"], responses=RevertPreviewSerializer)
    @extend_schema(methods=["POST"], request=None, responses={202: ImportSerializer})
    @action(detail=True, methods=["get", "post"])
    def revert(self, request: Request, pk: str) -> Response:
        """GET previews what reverting would do. POST has a worker do it."""
        source = self.get_object()
        if request.method != "POST":
            return Response(asdict(revert.preview_revert(source)))
        self.body(StrictSchema)
        revert.revert_import(actor=self.actor, source=source)
        return self.respond(source, 202)

    @extend_schema(responses={(200, "text/csv"): str})
    @action(detail=True)
    def quarantined(self, request: Request, pk: str) -> FileResponse:
        """The rows that are still in quarantine, with their reasons."""
        file = quarantined_rows_csv(actor=self.actor, source=self.get_object())
        return csv_download(file, "quarantined-rows.csv")

    @extend_schema(request=Replacement)
    @action(detail=True, methods=["post"])
    def replace(self, request: Request, pk: str) -> Response:
        """Replaces one value of a column in every quarantined row, and replays those rows."""
        source, change = self.get_object(), self.body(Replacement)
        rows = quarantine.replace_value(actor=self.actor, source=source, **change.model_dump())
        quarantine.replay_rows(actor=self.actor, rows=rows)
        return self.respond(self.get_object())

    @extend_schema(request=ByReason)
    @action(detail=True, methods=["post"])
    def replay(self, request: Request, pk: str) -> Response:
        """Replays the quarantined rows: all of them, or those with one reason."""
        quarantine.replay_rows(actor=self.actor, rows=self._chosen_rows())
        return self.respond(self.get_object())

    @extend_schema(request=ByReason)
    @action(detail=True, methods=["post"])
    def dismiss(self, request: Request, pk: str) -> Response:
        """Dismisses the quarantined rows: all of them, or those with one reason."""
        quarantine.dismiss_rows(actor=self.actor, rows=self._chosen_rows())
        return self.respond(self.get_object())

    def _chosen_rows(self) -> quarantine.Rows:
        rows = QuarantinedRow.objects.filter(source=self.get_object())
        return rows.filter(**self.body(ByReason).model_dump(exclude_none=True))


class QuarantineApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """Rows that could not be imported, each as it came."""

    queryset = QuarantinedRow.objects.select_related("store", "source")
    serializer_class = QuarantinedRowSerializer
    query_schemas = {"list": QuarantineFilter}

    @extend_schema(request=Correction)
    @action(detail=True, methods=["post"])
    def fix(self, request: Request, pk: str) -> Response:
        """Saves corrected cells, by column name, without replaying the row."""
        row = self.get_object()
        quarantine.correct_row(actor=self.actor, row=row, values=self.body(Correction).values)
        return self.respond(row)

    @extend_schema(request=Correction)
    @action(detail=True, methods=["post"])
    def replay(self, request: Request, pk: str) -> Response:
        """Tries the row again, with any corrections. If it is still bad, it stays `open`."""
        row = self.get_object()
        if values := self.body(Correction).values:
            quarantine.correct_row(actor=self.actor, row=row, values=values)
        quarantine.replay_rows(actor=self.actor, rows=quarantine.require_open(row))
        return self.respond(self.get_object())

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def choose(self, request: Request, pk: str) -> Response:
        """Makes a conflicting duplicate or a stale update the right version."""
        quarantine.choose_rows(actor=self.actor, rows=quarantine.require_open(self.get_object()))
        return self.respond(self.get_object())

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def restore(self, request: Request, pk: str) -> Response:
        """Undoes a dismissal, so that the row is `open` again."""
        rows = quarantine.require_dismissed(self.get_object())
        quarantine.restore_rows(actor=self.actor, rows=rows)
        return self.respond(self.get_object())

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def dismiss(self, request: Request, pk: str) -> Response:
        quarantine.dismiss_rows(actor=self.actor, rows=quarantine.require_open(self.get_object()))
        return self.respond(self.get_object())


def _first(errors: Any) -> str:
    return _first(next(iter(errors.values()))) if isinstance(errors, dict) else str(errors[0])
