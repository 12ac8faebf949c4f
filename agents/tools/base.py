"""Turns a method with typed arguments into a tool that the harness can admit and run.

The `tool` decorator is a tool's whole definition. What a model is shown, the sentence in a run's
timeline and the tools that an evaluation allows all follow from it.
"""

import inspect
from collections.abc import Callable, Collection, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, get_type_hints

from django.db import transaction
from pydantic import ValidationError

from agents.harness.admission import Precondition, Tool, ToolRefusal
from agents.harness.types import Conclusion, Effect, ToolSpec
from tenants.base.refusals import Refusal, invalid_fields
from tenants.base.schemas import StrictSchema

Result = dict[str, Any]
# A format string over a result's fields, or a function of the result.
Summary = str | Callable[[Result], str]
# The values that are valid now, by the name of the argument that takes them.
Choices = Mapping[str, Collection[str]]
Method = Callable[..., Result | Conclusion]
M = TypeVar("M", bound=Method)

# These cost tokens and tell a model little. Arguments are still checked against them.
_UNSAID = {"$defs", "title", "pattern", "discriminator", "minLength", "maxLength", "maximum"}
_NULL = {"type": "null"}


@dataclass(frozen=True)
class _Definition:
    effect: Effect
    preconditions: tuple[Precondition, ...]


_DEFINITIONS: dict[Method, _Definition] = {}
_SUMMARIES: dict[str, Summary] = {}


def tool(effect: Effect, *preconditions: Precondition, summary: Summary = "") -> Callable[[M], M]:
    """A model is shown the method's name, its docstring and the schema of its `arguments`."""

    def define(method: M) -> M:
        _DEFINITIONS[method] = _Definition(effect, preconditions)
        if summary:
            _SUMMARIES[method.__name__] = summary
        return method

    return define


def tool_names(*kits: type) -> list[str]:
    """The tools that some classes define, in the order in which they are written."""
    members = (item for kit in kits for item in vars(kit).items())
    return [name for name, each in members if inspect.isfunction(each) and each in _DEFINITIONS]


def tools_of(kit: object, choices: Choices | None = None) -> list[Tool]:
    return [make_tool(getattr(kit, name), choices) for name in tool_names(type(kit))]


def make_tool(method: Any, choices: Choices | None = None) -> Tool:
    """Takes a bound method. Choices only guide a model, so the tool must still check its input."""
    definition = _DEFINITIONS[method.__func__]
    arguments: type[StrictSchema] = get_type_hints(method)["arguments"]

    def parse(raw: str) -> StrictSchema:
        try:
            return arguments.model_validate_json(raw)
        except ValidationError as error:
            advice = f"{invalid_fields(error).detail} Correct the call, and make it again."
            raise ToolRefusal("invalid_arguments", advice) from None

    def run(parsed: StrictSchema) -> Result | Conclusion:
        try:
            # A read may be slow, and on SQLite a transaction would hold up every writer.
            with nullcontext() if definition.effect is Effect.READ else transaction.atomic():
                result: Result | Conclusion = method(parsed)
                return result
        except Refusal as refusal:
            raise ToolRefusal(refusal.code, refusal.detail) from None

    description = " ".join((inspect.getdoc(method) or "").split())
    schema = _with_choices(_schema_of(arguments), choices or {})
    spec = ToolSpec(method.__name__, description, schema, definition.effect)
    return Tool(spec, parse, run, definition.preconditions)


def summary_of(name: str, result: Result) -> str:
    """What a call found or did, in a sentence for a person."""
    summary = _SUMMARIES.get(name, "")
    try:
        return summary.format(**result) if isinstance(summary, str) else summary(result)
    except (KeyError, TypeError, ValueError):
        return ""  # An evaluation case may play back any result.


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
        # An optional argument is shown as its type alone, which is shorter and easier to follow.
        if kept.get("default", "") is None:
            del kept["default"]
            first, *others = (each for each in kept.pop("anyOf", [{}]) if each != _NULL)
            kept |= {"anyOf": [first, *others]} if others else first
        return kept

    schema: dict[str, Any] = plain(whole)
    return schema


def _with_choices(node: dict[str, Any], choices: Choices, name: str = "") -> dict[str, Any]:
    if "properties" in node:
        fields = {
            key: _with_choices(each, choices, key) for key, each in node["properties"].items()
        }
        return {**node, "properties": fields}
    if "items" in node:
        return {**node, "items": _with_choices(node["items"], choices, name)}
    return {**node, "enum": list(choices[name])} if choices.get(name) else node
