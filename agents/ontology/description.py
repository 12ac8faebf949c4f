"""The product's objects, links and actions, read from its models, routes and tools."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import Any

from django.db import models
from django.urls import resolve
from django.utils.text import capfirst
from drf_spectacular.generators import SchemaGenerator
from rest_framework.serializers import ModelSerializer

from agents.actions.base import REGISTERED
from agents.tools.catalogue import all_tools
from tenants.accounts.actors import WORKER

Json = dict[str, Any]


@cache
def describe() -> Json:
    """It holds no tenant's data, so one copy serves every key."""
    api = SchemaGenerator().get_schema(public=True)
    schemas = api["components"]["schemas"]
    serializers = [each for each in _subclasses(ModelSerializer) if _name_of(each) in schemas]
    # Where a model has several serializers, the one nearest to its own name stands for it.
    serializers.sort(key=lambda s: (_name_of(s) in s.Meta.model.__name__, -len(s.__name__)))
    name_of = {serializer.Meta.model: _name_of(serializer) for serializer in serializers}
    descriptions = {
        name: f"{capfirst(m._meta.verbose_name_plural)}." for m, name in name_of.items()
    }
    routes: defaultdict[str, list[str]] = defaultdict(list)
    actions = []
    for route, operations in api["paths"].items():
        view = resolve(re.sub(r"{\w+}", "x", route)).func.cls  # type: ignore[attr-defined]
        owner = view.serializer_class and _name_of(view.serializer_class)
        for method, operation in operations.items():
            if method == "get":
                routes[_returned(operation, schemas)].append(route)
            else:
                actions.append(_action(method, route, operation, owner, schemas))
        if owner in schemas and view.__doc__:
            descriptions[owner] = " ".join(view.__doc__.split())
    return {
        "objects": [
            {
                "name": name,
                "description": description,
                "routes": sorted(routes[name], key=len),
                "properties": _inlined(schemas[name], schemas)["properties"],
            }
            for name, description in sorted(descriptions.items())
        ],
        "links": list(_links(name_of)),
        "actions": actions,
        "proposable": [
            {"kind": kind, "input": _inlined(schema, schemas)}
            for schema in schemas.values()
            if (kind := schema.get("properties", {}).get("kind", {}).get("const")) in REGISTERED
        ],
        "tools": [
            {"name": s.name, "description": s.description, "effect": s.effect, "input": s.schema}
            for s in (tool.spec for tool in all_tools(WORKER))
        ],
    }


def _links(name_of: dict[type[models.Model], str]) -> Iterator[Json]:
    for model, name in sorted(name_of.items(), key=lambda each: each[1]):
        for field in model._meta.fields:
            if field.related_model in name_of:
                yield {
                    "name": field.name,
                    "from": name,
                    "to": name_of[field.related_model],
                    "cardinality": "one_to_one" if field.one_to_one else "many_to_one",
                    "optional": field.null,
                }


def _action(method: str, route: str, operation: Json, owner: str | None, schemas: Json) -> Json:
    bodies = operation.get("requestBody", {}).get("content", {}).values()
    return {
        "name": operation["operationId"],
        "object": owner,
        "description": operation.get("description", ""),
        "method": method.upper(),
        "route": route,
        "input": next((_inlined(body["schema"], schemas) for body in bodies), None),
    }


def _returned(operation: Json, schemas: Json) -> str:
    """The name of the schema that a route answers with, alone or in a list."""
    content = operation["responses"].get("200", {}).get("content", {})
    name = _referred_to(content.get("application/json", {}).get("schema", {}))
    results = schemas.get(name, {}).get("properties", {}).get("results", {})
    return _referred_to(results.get("items", {})) or name


def _referred_to(node: Json) -> str:
    return str(node.get("$ref", "")).rpartition("/")[2]


def _inlined(node: Any, schemas: Json, within: tuple[str, ...] = ()) -> Any:
    if isinstance(node, list):
        return [_inlined(item, schemas, within) for item in node]
    if not isinstance(node, dict):
        return node
    if name := _referred_to(node):
        return (
            {"title": name} if name in within else _inlined(schemas[name], schemas, (*within, name))
        )
    return {k: _inlined(v, schemas, within) for k, v in node.items() if k != "discriminator"}


def _name_of(serializer: type) -> str:
    return serializer.__name__.removesuffix("Serializer")


def _subclasses(base: Any) -> Iterator[Any]:
    for subclass in base.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
