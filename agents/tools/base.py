"""Turns a function with typed arguments into a tool that the harness can admit and run."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from django.db import transaction
from pydantic import ValidationError

from agents.harness.admission import Tool, ToolRefusal
from agents.harness.types import Effect, Ending, ToolSpec
from tenants.base.refusals import Refusal, invalid_shape
from tenants.base.shapes import Shape

A = TypeVar("A", bound=Shape)


def make_tool(
    function: Callable[[A], dict[str, Any]],
    arguments: type[A],
    effect: Effect,
    ends_as: Ending | None = None,
) -> Tool:
    """The function's name and docstring are what a model is shown."""

    def parse(raw: str) -> A:
        try:
            return arguments.model_validate_json(raw)
        except ValidationError as error:
            raise ToolRefusal("invalid_arguments", invalid_shape(error).detail) from None

    def run(parsed: A) -> dict[str, Any]:
        try:
            with transaction.atomic():
                return function(parsed)
        except Refusal as refusal:
            raise ToolRefusal(refusal.code, refusal.detail) from None

    description = inspect.getdoc(function) or ""
    spec = ToolSpec(function.__name__, description, arguments.model_json_schema(), effect)
    return Tool(spec, parse, run, ends_as)
