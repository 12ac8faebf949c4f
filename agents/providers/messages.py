"""Anthropic's Messages API."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import anthropic

from agents.harness.context import render
from agents.harness.types import (
    ArgumentsDelta,
    CallStarted,
    Finish,
    Finished,
    Observation,
    Request,
    StreamEvent,
    TextDelta,
    Thought,
)
from agents.providers.base import HostedModel, Translation, text_of
from agents.providers.transcript import Message, sendable

_FINISHES = {
    "end_turn": Finish.COMPLETE,
    "tool_use": Finish.COMPLETE,
    "stop_sequence": Finish.COMPLETE,
    "refusal": Finish.REFUSED,
    "max_tokens": Finish.TOO_LONG,
    "model_context_window_exceeded": Finish.TOO_LONG,
}
_TOKENS_READ = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class MessagesModel(HostedModel):
    http_client = anthropic.DefaultHttpxClient

    def open(self, request: Request, messages: Any, **client: Any) -> Any:
        tools: Any = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
            for tool in request.tools
        ]
        return anthropic.Anthropic(**client).messages.create(
            model=self.config.model,
            system=request.instructions,
            messages=messages,
            tools=tools or anthropic.omit,
            max_tokens=request.max_output_tokens,
            extra_body=_effort_fields(self.config.effort) if self.config.effort else None,
            # Anthropic caches nothing unless it is asked, and each turn repeats the one before.
            cache_control={"type": "ephemeral"},
            stream=True,
        )

    def translate(self, events: Iterable[Any], request: Request) -> Translation:
        counts: dict[str, int] = {}
        blocks: dict[int, Message] = defaultdict(dict)
        reason = None
        for event in events:
            delta = event.get("delta") or {}
            if usage := event.get("usage") or event.get("message", {}).get("usage"):
                counts |= {name: count for name, count in usage.items() if count is not None}
                fresh, stored, cached = (counts.get(name, 0) for name in _TOKENS_READ)
                cache = {"cached_tokens": cached, "cache_write_tokens": stored}
                yield from self.usage(fresh + stored + cached, counts.get("output_tokens"), cache)
            match event["type"]:
                case "content_block_start":
                    block = blocks[event["index"]] = event["content_block"]
                    yield from _start(event["index"], block)
                case "content_block_delta":
                    yield from _extend(event["index"], blocks[event["index"]], delta)
                case "message_delta":
                    reason = delta.get("stop_reason") or reason
                case "message_stop":
                    yield Finished(_FINISHES.get(reason or "", Finish.CUT))
        return [{"role": "assistant", "content": list(_finished(blocks.values()))}]

    def result_messages(self, results: list[Observation]) -> list[Message]:
        blocks = [
            {
                "type": "tool_result",
                "tool_use_id": seen.call_id,
                "content": render(seen),
                "is_error": bool(seen.error),
            }
            for seen in results
        ]
        return [{"role": "user", "content": blocks}]


def _effort_fields(effort: str) -> dict[str, Any]:
    """Effort alone does not make a Claude 4 model think, and Anthropic's lowest effort is low."""
    if effort == "none":
        return {"thinking": {"type": "disabled"}}
    level = "low" if effort == "minimal" else effort
    return {"thinking": {"type": "adaptive"}, "output_config": {"effort": level}}


def _start(index: int, block: Message) -> Iterator[StreamEvent]:
    match block["type"]:
        case "tool_use":
            yield CallStarted(index, text_of(block["id"]), text_of(block["name"]))
            if block.get("input"):
                yield ArgumentsDelta(index, json.dumps(block["input"]))
        case "text":
            yield TextDelta(text_of(block["text"]))
        case "thinking" | "redacted_thinking":
            yield Thought(0)


def _extend(index: int, block: Message, delta: dict[str, Any]) -> Iterator[StreamEvent]:
    for name in ("text", "partial_json", "thinking", "signature"):
        if name in delta:
            block[name] = text_of(block.get(name)) + text_of(delta[name])
    match delta["type"]:
        case "text_delta":
            yield TextDelta(text_of(delta["text"]))
        case "input_json_delta":
            yield ArgumentsDelta(index, text_of(delta["partial_json"]))
        case "thinking_delta":
            yield Thought(len(text_of(delta["thinking"])))


def _finished(blocks: Iterable[Message]) -> Iterator[Message]:
    for block in blocks:
        if arguments := block.pop("partial_json", ""):
            block["input"] = json.loads(sendable(arguments))
        # Anthropic may send a blank text block, but refuses to take one back.
        if block.get("type") != "text" or text_of(block["text"]).strip():
            yield block
