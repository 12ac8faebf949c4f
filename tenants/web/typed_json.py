"""Puts pydantic's types into the OpenAPI schema: as whole bodies, and as fields of a serializer."""

from typing import Any

from drf_spectacular.extensions import OpenApiSerializerExtension, OpenApiSerializerFieldExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ComponentIdentity, ResolvedComponent
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema
from rest_framework import serializers

Json = dict[str, Any]


class TypedJson(serializers.JSONField):
    """JSON that is answered as it is stored. `shape` is the type that describes it."""

    def __init__(self, shape: Any = Json, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shape = shape


class _ForClients(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Json:
        """A field that may be left out need not accept null."""
        found = super().default_schema(schema)
        return {key: value for key, value in found.items() if (key, value) != ("default", None)}

    def dict_schema(self, schema: Any) -> Json:
        """Generators ignore `patternProperties`, which would leave the values without a type."""
        found = super().dict_schema(schema)
        for pattern, values in found.pop("patternProperties", {}).items():
            found["additionalProperties"] = values
            found.setdefault("propertyNames", {})["pattern"] = pattern
        return found


def _described(shape: Any, auto_schema: AutoSchema) -> Json:
    """Registers the types inside it. Two that differ under one name raise a warning."""
    schema = TypeAdapter(shape).json_schema(
        ref_template="#/components/schemas/{model}", schema_generator=_ForClients
    )
    inner = schema.pop("$defs", {})
    # A generator would name a class after its title, and titles are not unique.
    for each in (schema, *inner.values()):
        each.pop("title", None)
    for name, each in inner.items():
        component = ResolvedComponent(name, ResolvedComponent.SCHEMA, each, ComponentIdentity(each))
        auto_schema.registry.register_on_missing(component)
    return schema


class PydanticBody(OpenApiSerializerExtension):
    """Replaces drf-spectacular's own, which silently merges models that share a name."""

    target_class = "pydantic.BaseModel"
    match_subclasses = True
    priority = 1

    def get_name(self, auto_schema: AutoSchema, direction: Any) -> str:
        return str(self.target.__name__)

    def map_serializer(self, auto_schema: AutoSchema, direction: Any) -> Json:
        return _described(self.target, auto_schema)


class TypedJsonField(OpenApiSerializerFieldExtension):
    target_class = TypedJson

    def map_serializer_field(self, auto_schema: AutoSchema, direction: Any) -> Json:
        return _described(self.target.shape, auto_schema)
