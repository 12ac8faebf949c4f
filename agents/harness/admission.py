"""Decides whether a proposed call may run. Anything unexpected fails closed."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

from agents.harness.types import Authority, Ending, ToolCall, ToolSpec


class ToolRefusal(Exception):
    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    # Both raise ToolRefusal. `parse` takes the raw JSON and has no effect.
    parse: Callable[[str], Any]
    run: Callable[[Any], dict[str, Any]]
    # A tool such as `abstain` ends the run, with its result's `text` as the answer.
    ends_as: Ending | None = None


def admit(
    call: ToolCall, tools: Mapping[str, Tool], authority: Authority, used_ids: Collection[str]
) -> tuple[Tool, Any]:
    if not call.id or call.id in used_ids:
        raise ToolRefusal("reused_call_id", "Give each call an id of its own.")
    tool = tools.get(call.name)
    if tool is None:
        raise ToolRefusal("unknown_tool", f"Use one of these tools: {', '.join(tools)}.")
    if tool.spec.effect not in authority.effects:
        raise ToolRefusal("forbidden", f"This run may not {tool.spec.effect}.")
    try:
        raw = json.loads(call.arguments, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        raw = None
    if not isinstance(raw, dict):
        raise ToolRefusal("invalid_arguments", "The arguments must be one JSON object.")
    arguments = tool.parse(call.arguments)
    if "store" in raw and not any(raw["store"] == code for code in authority.stores):
        stores = ", ".join(sorted(authority.stores))
        raise ToolRefusal("denied_scope", f"This run may only use the store {stores}.")
    return tool, arguments


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """With a repeated key, the store that is checked might not be the one that is used."""
    if len(dict(pairs)) != len(pairs):
        raise ValueError("A key is repeated.")
    return dict(pairs)
