"""Decides whether a proposed call may run, and runs it. Anything unexpected fails closed."""

import json
import logging
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from agents.harness.types import Authority, Conclusion, Effect, Observation, ToolCall, ToolSpec

logger = logging.getLogger(__name__)

# A tool that broke is no fault of the model, unlike a call that was refused.
FAILURES = TOOL_FAILED, OUTCOME_UNKNOWN = "tool_failed", "outcome_unknown"


class ToolRefusal(Exception):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail


@dataclass(frozen=True)
class Precondition:
    code: str
    rule: str  # A model whose call breaks this rule is told this text.
    holds: Callable[[Any, Sequence[Observation]], bool]


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    # Both raise ToolRefusal. `parse` takes the raw JSON and has no effect.
    parse: Callable[[str], Any]
    run: Callable[[Any], dict[str, Any] | Conclusion]
    preconditions: tuple[Precondition, ...] = ()


def offered_tools(tools: Sequence[Tool], authority: Authority) -> list[ToolSpec]:
    """Adds the allowed stores to each tool's schema, since a model otherwise invents one."""

    def narrowed(spec: ToolSpec) -> ToolSpec:
        fields = spec.schema.get("properties", {})
        if "store" not in fields:
            return spec
        store = {**fields["store"], "enum": sorted(authority.stores)}
        return replace(spec, schema={**spec.schema, "properties": {**fields, "store": store}})

    return [narrowed(tool.spec) for tool in tools if tool.spec.effect in authority.effects]


def observe(
    call: ToolCall, tools: Mapping[str, Tool], authority: Authority, earlier: Sequence[Observation]
) -> Observation:
    try:
        tool, arguments = admit(call, tools, authority, earlier)
    except ToolRefusal as no:
        return Observation(call.id, call.name, {"detail": no.detail}, no.code, executed=False)
    try:
        outcome = tool.run(arguments)
    except ToolRefusal as no:
        return Observation(call.id, call.name, {"detail": no.detail}, no.code)
    except Exception as error:
        # The exception's own text may hold anything, so only its kind is logged and passed on.
        where = "".join(traceback.format_tb(error.__traceback__))
        logger.error("%s raised %s\n%s", tool.spec.name, type(error).__name__, where)
        detail = f"The tool failed ({type(error).__name__})."
        code = TOOL_FAILED if tool.spec.effect is Effect.READ else OUTCOME_UNKNOWN
        return Observation(call.id, call.name, {"detail": detail}, code)
    if isinstance(outcome, Conclusion):
        return Observation(call.id, call.name, outcome.data, conclusion=outcome.result)
    return Observation(call.id, call.name, outcome)


def admit(
    call: ToolCall, tools: Mapping[str, Tool], authority: Authority, earlier: Sequence[Observation]
) -> tuple[Tool, Any]:
    if not call.id or any(seen.call_id == call.id for seen in earlier):
        raise ToolRefusal("reused_call_id", "Give each call an id of its own.")
    tool = tools.get(call.name)
    if tool is None:
        raise ToolRefusal("unknown_tool", f"Use one of these tools: {', '.join(tools)}.")
    if tool.spec.effect not in authority.effects:
        raise ToolRefusal("forbidden", f"This run may not {tool.spec.effect}.")
    if any(seen.tool == call.name and seen.error == OUTCOME_UNKNOWN for seen in earlier):
        raise ToolRefusal("not_repeated", "An earlier call may have taken effect. Tell the person.")
    raw = parse_arguments(call.arguments)
    if raw is None:
        raise ToolRefusal("invalid_arguments", "The arguments must be one JSON object.")
    arguments = tool.parse(call.arguments)
    if "store" in raw and not _is_one_of(raw["store"], authority.stores):
        stores = ", ".join(sorted(authority.stores))
        raise ToolRefusal("denied_scope", f"Only these stores may be used: {stores}.")
    for precondition in tool.preconditions:
        if not precondition.holds(arguments, earlier):
            raise ToolRefusal(precondition.code, precondition.rule)
    return tool, arguments


def parse_arguments(text: str) -> dict[str, Any] | None:
    try:
        raw = json.loads(text, object_pairs_hook=_without_repeats, parse_constant=_not_json)
    except (ValueError, RecursionError):
        return None
    return raw if isinstance(raw, dict) else None


def _is_one_of(store: object, codes: frozenset[str]) -> bool:
    return isinstance(store, str) and store.strip().casefold() in map(str.casefold, codes)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuses a repeated JSON key, with which the checked store might not be the one used."""
    if len(dict(pairs)) != len(pairs):
        raise ValueError("A key is repeated.")
    return dict(pairs)


def _not_json(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON.")
