"""Base classes for the API. A key's scope is entered here, so that no view has to remember it."""

from contextlib import ExitStack
from typing import IO, Any, ClassVar, TypeVar

from django.core.exceptions import ValidationError as DjangoValidationError
from django.db import models
from django.http import FileResponse, HttpRequest, HttpResponseBase
from pydantic import ValidationError
from rest_framework import serializers, viewsets
from rest_framework.exceptions import NotFound, UnsupportedMediaType
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import CursorPagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from tenants.access.models import ApiKey
from tenants.accounts.actors import Actor, Role
from tenants.accounts.queries import store_by_code
from tenants.base.log_ids import note_ids
from tenants.base.refusals import invalid, invalid_fields
from tenants.base.schemas import Name, StrictSchema
from tenants.base.scope import tenant_scope
from tenants.database.masking import masked
from tenants.web.keys import KeyAuthentication, KeyThrottle

S = TypeVar("S", bound=StrictSchema)


class Pages(CursorPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000

    def get_page_size(self, request: Request) -> int | None:
        asked = request.query_params.get("page_size") or "1"
        if not (asked.isascii() and asked.isdigit() and asked.strip("0") and len(asked) < 10):
            raise invalid(f"page_size: give a number from 1 to {self.max_page_size}.")
        return super().get_page_size(request)

    def get_ordering(self, request: Request, queryset: Any, view: Any) -> tuple[str, ...]:
        is_document = isinstance(queryset.model._meta.pk, models.UUIDField)
        return ("-created_at", "pk") if is_document else ("pk",)

    def paginate_queryset(self, *args: Any, **kwargs: Any) -> list[Any] | None:
        try:
            return super().paginate_queryset(*args, **kwargs)
        except (NotFound, ValueError, DjangoValidationError):
            raise invalid("cursor: use the `next` address of the page before.") from None

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"results": data, "next": self.get_next_link()})

    def get_paginated_response_schema(self, schema: Any) -> dict[str, Any]:
        return {
            "type": "object",
            "required": ["results", "next"],
            "properties": {
                "results": schema,
                "next": {"type": ["string", "null"], "format": "uri"},
            },
        }


class AlwaysJson(DefaultContentNegotiation):
    """A client that asks for `text/csv` on a download must not get a 406."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


class StoreFilter(StrictSchema):
    store: Name | None = None


class ArchiveFilter(StoreFilter):
    archived: bool | None = None


class RecordSerializer(serializers.ModelSerializer[Any]):
    """Ids are opaque strings, and a store is its code."""

    id = serializers.CharField()

    _unbound: ClassVar[dict[type, dict[str, Any]]] = {}

    def get_fields(self) -> dict[str, Any]:
        """Builds the fields once for each class. DRF would build them for each response."""
        if type(self) not in self._unbound:
            self._unbound[type(self)] = super().get_fields()
        return {name: _copy_of(field) for name, field in self._unbound[type(self)].items()}

    def build_relational_field(self, field_name: str, relation_info: Any) -> Any:
        source = "store.code" if field_name == "store" else f"{field_name}_id"
        return serializers.CharField, {
            "source": source,
            "allow_null": relation_info.model_field.null,
        }


def _copy_of(field: Any) -> Any:
    """Copies a field that has never been used. DRF's own copy would construct it again."""
    copy = object.__new__(type(field))
    copy.__dict__.update(field.__dict__)
    if hasattr(field, "child"):
        copy.child = _copy_of(field.child)
        copy.child.parent = copy
    return copy


class TenantApi(viewsets.GenericViewSet[Any]):
    authentication_classes = (KeyAuthentication,)
    throttle_classes = (KeyThrottle,)
    content_negotiation_class = AlwaysJson
    metadata_class = None  # The schema describes the routes, so OPTIONS does not.
    pagination_class: Any = Pages
    lookup_value_regex = "[^/]+"
    # The query parameters that each action takes. Those of `list` filter on the fields they name.
    query_schemas: ClassVar[dict[str, type[StrictSchema]]] = {}

    actor: Actor
    query: Any
    subject: models.Model | None = None  # what a refusal is recorded against

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        with ExitStack() as self._scope:
            return super().dispatch(request, *args, **kwargs)

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        key = request.auth
        assert isinstance(key, ApiKey)
        self._scope.enter_context(tenant_scope(key.tenant_id, key.store_ids))
        self.actor = key.actor
        self._scope.enter_context(masked(not self.actor.has(Role.OPERATOR)))
        note_ids(tenant_id=key.tenant_id)
        given = {
            n: v for n, v in request.query_params.items() if v and n not in ("cursor", "page_size")
        }
        try:
            self.query = (self.query_schema() or StrictSchema).model_validate_strings(given)
        except ValidationError as error:
            raise invalid_fields(error) from None

    def query_schema(self) -> type[StrictSchema] | None:
        return self.query_schemas.get(self.action)

    def body(self, schema: type[S]) -> S:
        media_type = self.request.content_type.partition(";")[0].strip()
        if self.request.body and media_type != "application/json":
            raise UnsupportedMediaType(
                media_type, "Send JSON, with `Content-Type: application/json`."
            )
        try:
            return schema.model_validate_json(self.request.body or b"{}")
        except ValidationError as error:
            raise invalid_fields(error) from None

    def get_object(self) -> Any:
        self.subject = self.get_queryset().find(self.kwargs["pk"])  # type: ignore[attr-defined]
        return self.subject

    def filter_queryset(self, queryset: Any) -> Any:
        for name, value in self.query:
            if value is not None:
                queryset = self.apply_filter(queryset, name, value)
        return queryset

    def apply_filter(self, queryset: Any, name: str, value: Any) -> Any:
        if name == "archived":
            return queryset.filter(archived_at__isnull=not value)
        return queryset.filter(**{name: store_by_code(value) if name == "store" else value})

    def get_serializer_context(self) -> dict[str, Any]:
        # There is no actor while the schema is being generated.
        return {**super().get_serializer_context(), "actor": getattr(self, "actor", None)}

    def respond(self, record: Any, status: int = 200) -> Response:
        return Response(self.get_serializer(record).data, status=status)

    def respond_with_page(
        self, rows: Any, serializer: type[serializers.Serializer[Any]]
    ) -> Response:
        page = serializer(
            self.paginate_queryset(rows), many=True, context=self.get_serializer_context()
        )
        return self.get_paginated_response(page.data)

    def page_asked(self) -> tuple[str, int]:
        """The cursor and the page size, for a list that finds its own page."""
        size = Pages().get_page_size(self.request) or Pages.page_size
        return self.request.query_params.get("cursor", ""), size

    def respond_with_rows(
        self, rows: Any, serializer: type[serializers.Serializer[Any]], cursor: str | None
    ) -> Response:
        page = serializer(rows, many=True, context=self.get_serializer_context())
        here = self.request.build_absolute_uri()
        following = cursor and replace_query_param(here, "cursor", cursor)
        return Response({"results": page.data, "next": following})


def csv_download(file: IO[bytes], name: str) -> FileResponse:
    return FileResponse(
        file, as_attachment=True, filename=name, content_type="text/csv; charset=utf-8"
    )
