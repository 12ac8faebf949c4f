from dataclasses import asdict
from typing import Annotated, Any

from django import forms
from django.db.models import QuerySet
from django.http import FileResponse
from drf_spectacular.utils import extend_schema
from pydantic import Field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from agents.knowledge.downloads import file_download
from agents.knowledge.forms import DocumentForm
from agents.knowledge.models import KnowledgeDocument, Standing
from agents.knowledge.queries import documents_on
from agents.knowledge.search import search
from agents.knowledge.services import set_public, withdraw_document
from tenants.accounts.actors import Role
from tenants.accounts.queries import current_tenant, store_by_code
from tenants.base.refusals import invalid
from tenants.base.schemas import Day, Name, Sentence, StrictSchema
from tenants.web.api import RecordSerializer, StoreFilter, TenantApi
from tenants.web.forms import DayField


class Upload(DocumentForm):
    """A store is a code, and dates are ISO 8601, whatever the admin's locale accepts."""

    store = forms.CharField(required=False)  # type: ignore[assignment]
    valid_from = DayField(required=False, input_formats=["%Y-%m-%d"])
    valid_until = DayField(required=False, input_formats=["%Y-%m-%d"])
    # A check box would read "no" and "0" as true.
    is_public = forms.TypedChoiceField(  # type: ignore[assignment]
        choices=[("true", "true"), ("false", "false")],
        coerce="true".__eq__,
        empty_value=False,  # type: ignore[arg-type]
        required=False,
    )


class Publicity(StrictSchema):
    is_public: bool


class DocumentUploadSerializer(serializers.Serializer[Any]):
    file = serializers.FileField()
    title = serializers.CharField(required=False)
    store = serializers.CharField(required=False)
    valid_from = serializers.DateField(required=False)
    valid_until = serializers.DateField(required=False)
    is_public = serializers.BooleanField(required=False)
    encoding = serializers.CharField(required=False)


class DocumentFilter(StoreFilter):
    status: Standing | None = None


class Question(StrictSchema):
    query: Sentence
    store: Name | None = None
    on: Day | None = None
    limit: Annotated[int, Field(ge=1, le=20)] = 3


class PassageSerializer(serializers.Serializer[Any]):
    document = serializers.CharField()
    document_id = serializers.CharField()
    version = serializers.IntegerField()
    heading = serializers.CharField()
    text = serializers.CharField()


class FindingsSerializer(serializers.Serializer[Any]):
    passages = PassageSerializer(many=True)


class DocumentSerializer(RecordSerializer):
    status = serializers.ChoiceField(Standing.values)
    file = serializers.CharField(source="file_name")
    pages_without_text = serializers.ListField(child=serializers.IntegerField())

    class Meta:
        model = KnowledgeDocument
        fields = (
            *("id", "title", "version", "store", "status", "valid_from", "valid_until", "file"),
            *("sha256", "pages_without_text", "is_public", "created_at", "withdrawn_at"),
        )


class DocumentApi(ListModelMixin, RetrieveModelMixin, TenantApi):
    """Versions of the manuals and policies that the agent may quote."""

    queryset = KnowledgeDocument.objects.all()
    serializer_class = DocumentSerializer
    query_schemas = {"list": DocumentFilter, "search": Question}

    def get_queryset(self) -> QuerySet[KnowledgeDocument]:
        return documents_on(current_tenant().today()).select_related("store")

    def get_parsers(self) -> list[Any]:
        is_upload = getattr(self, "action_map", {}).get("post") == "create"
        return [MultiPartParser()] if is_upload else super().get_parsers()

    @extend_schema(request=DocumentUploadSerializer, responses={201: DocumentSerializer})
    def create(self, request: Request) -> Response:
        """Uploads Markdown, text or a PDF. A title that is in use gets a new version."""
        self.actor.require(Role.OPERATOR)
        form = Upload(request.POST, request.FILES)
        if unknown := sorted(set(request.data) - form.fields.keys()):
            raise invalid(f"{unknown[0]}: there is no such field. Use {', '.join(form.fields)}.")
        if len(request.FILES.getlist("file")) > 1:
            raise invalid("file: send one at a time.")
        if not form.is_valid():
            raise invalid(" ".join(f"{name}: {why[0]}" for name, why in form.errors.items()))
        code = form.cleaned_data["store"]
        document = form.add(self.actor, store_by_code(code) if code else None)
        return self.respond(self.get_queryset().get(pk=document.pk), 201)

    @extend_schema(responses=FindingsSerializer)
    @action(detail=False)
    def search(self, request: Request) -> Response:
        """The passages that the agent would be given, best first. None, if nothing is relevant."""
        asked = self.query
        store = store_by_code(asked.store) if asked.store else None
        on = asked.on or (store or current_tenant()).today()
        found = search(query=asked.query, store=store, on=on, limit=asked.limit)
        return Response({"passages": [asdict(passage) for passage in found]})

    @extend_schema(responses={(200, "application/octet-stream"): bytes})
    @action(detail=True)
    def file(self, request: Request, pk: str) -> FileResponse:
        """The file as it was uploaded. Nothing in it can be masked, so a viewer is refused."""
        document = self.get_object()
        self.actor.require(Role.OPERATOR)
        return file_download(document)

    @extend_schema(request=Publicity)
    @action(detail=True, methods=["post"])
    def public(self, request: Request, pk: str) -> Response:
        """Says whether the support desk may send this version's passages to shoppers."""
        document = self.get_object()
        self.actor.require(Role.OPERATOR)
        set_public(actor=self.actor, document=document, is_public=self.body(Publicity).is_public)
        return self.respond(document)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def withdraw(self, request: Request, pk: str) -> Response:
        """Takes this version out of every search, so that the one before it applies again."""
        document = self.get_object()
        self.body(StrictSchema)
        withdraw_document(actor=self.actor, document=document)
        return self.respond(self.get_object())
