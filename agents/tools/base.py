"""Turns a function with typed arguments into a tool that the harness can admit and run."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from django.db import transaction
from pydantic import ValidationError

from agents.harness.admission import Precondition, Tool, ToolRefusal
from agents.harness.types import Conclusion, Effect, ToolSpec
from tenants.base.refusals import Refusal, invalid_fields
from tenants.base.schemas import StrictSchema

A = TypeVar("A", bound=StrictSchema)

# These cost tokens and tell a model little. Arguments are still checked against them.
_UNSAID = {"$defs", "title", "pattern", "discriminator", "minLength", "maxLength"}


def make_tool(
    function: Callable[[A], dict[str, Any] | Conclusion],
    arguments: type[A],
    effect: Effect,
    *preconditions: Precondition,
) -> Tool:
    """The function's name and docstring are what a model is shown."""

    def parse(raw: str) -> A:
        try:
            return arguments.model_validate_json(raw)
        except ValidationError as error:
            raise ToolRefusal("invalid_arguments", invalid_fields(error).detail) from None

    def run(parsed: A) -> dict[str, Any] | Conclusion:
        try:
            with transaction.atomic():
                return function(parsed)
        except Refusal as refusal:
            raise ToolRefusal(refusal.code, refusal.detail) from None

    description = " ".join((inspect.getdoc(function) or "").split())
    spec = ToolSpec(function.__name__, description, _schema_of(arguments), effect)
    return Tool(spec, parse, run, preconditions)


@cache
def _schema_of(arguments: type[StrictSchema]) -> dict[str, Any]:
    """Inlines references in the JSON Schema, since not every provider follows them."""
    whole = arguments.model_json_schema()

    def plain(node: Any) -> Any:
        if isinstance(node, list):
            return [plain(item) for item in node]
        if not isinstance(node, dict):
            return node
        if reference := node.get("$ref"):
            return plain(whole["$defs"][reference.rpartition("/")[2]])
        kept = {key: plain(value) for key, value in node.items() if key not in _UNSAID}
        if "properties" in node:
            kept["properties"] = {name: plain(field) for name, field in node["properties"].items()}
        if "oneOf" in kept:
            kept["anyOf"] = kept.pop("oneOf")
        return kept

    schema: dict[str, Any] = plain(whole)
    return schema
