"""The product's objects, links and actions, read from its models, routes and tools."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from django.db import models
from django.urls import resolve
from drf_spectacular.generators import SchemaGenerator
from rest_framework.serializers import ModelSerializer

from agents.tools.catalogue import all_tools
from tenants.accounts.actors import WORKER

Json = dict[str, Any]


@cache
def describe() -> Json:
    """It holds no tenant's data, so one copy serves every key."""
    api = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    schemas = api["components"]["schemas"]
    model_of = {
        _name_of(serializer): serializer.Meta.model
        for serializer in _subclasses(ModelSerializer)
        if _name_of(serializer) in schemas
    }
    routes, actions = {}, []
    for route, operations in api["paths"].items():
        view = resolve(re.sub(r"{\w+}", "x", route)).func.cls  # type: ignore[attr-defined]
        owner = _name_of(getattr(view, "serializer_class", None))
        for method, operation in operations.items():
            if method != "get":
                actions.append(_action(method, route, operation, owner, schemas))
            elif (name := _returned(operation)) in schemas:
                routes.setdefault(name, []).append((route, operation.get("description", "")))
    names = sorted(model_of.keys() | {action["object"] for action in actions} & schemas.keys())
    return {
        "objects": [_object(name, routes.get(name, []), schemas) for name in names],
        "links": list(_links(model_of)),
        "actions": actions,
        "proposable": [
            {"kind": kind, "input": _inlined(schema, schemas)}
            for schema in schemas.values()
            if (kind := schema.get("properties", {}).get("kind", {}).get("const"))
        ],
        "tools": [
            {"name": s.name, "description": s.description, "effect": s.effect, "input": s.schema}
            for s in (tool.spec for tool in all_tools(WORKER))
        ],
    }


def _object(name: str, routes: list[tuple[str, str]], schemas: Json) -> Json:
    routes = sorted(routes, key=lambda each: len(each[0]))
    return {
        "name": name,
        "description": routes[0][1] if routes else "",
        "routes": [route for route, _ in routes],
        "properties": _inlined(schemas[name], schemas)["properties"],
    }


def _links(model_of: dict[str, type[models.Model]]) -> Iterator[Json]:
    # Where a model has several serializers, the plainest name stands for it.
    name_of = {model_of[name]: name for name in sorted(model_of, key=len, reverse=True)}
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


def _returned(operation: Json) -> str:
    """The name of the schema that a route answers with, alone or in a list."""
    content = operation["responses"].get("200", {}).get("content", {})
    name = content.get("application/json", {}).get("schema", {}).get("$ref", "").rpartition("/")[2]
    return re.sub(r"^Paginated(\w+)List$", r"\1", name)


def _inlined(node: Any, schemas: Json, within: tuple[str, ...] = ()) -> Any:
    if isinstance(node, list):
        return [_inlined(item, schemas, within) for item in node]
    if not isinstance(node, dict):
        return node
    if name := node.get("$ref", "").rpartition("/")[2]:
        return (
            {"title": name} if name in within else _inlined(schemas[name], schemas, (*within, name))
        )
    return {k: _inlined(v, schemas, within) for k, v in node.items() if k != "discriminator"}


def _name_of(serializer: type | None) -> str | None:
    return serializer.__name__.removesuffix("Serializer") if serializer else None


def _subclasses(base: type) -> Iterator[Any]:
    for subclass in base.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
