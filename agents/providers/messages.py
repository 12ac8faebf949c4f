"""Anthropic's Messages API."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import anthropic

from agents.harness.context import render
from agents.harness.types import (
    ArgumentsDelta,
    CallStarted,
    Entry,
    Finish,
    Finished,
    Observation,
    Request,
    StreamEvent,
    TextDelta,
)
from agents.providers.base import HostedModel, sendable_arguments, text_of, usage_of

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

    def open(self, request: Request, **client: Any) -> Any:
        tools: Any = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
            for tool in request.tools
        ]
        messages: Any = list(_messages(request))
        return anthropic.Anthropic(**client).messages.create(
            model=self.config.model,
            system=request.instructions,
            messages=messages,
            tools=tools or anthropic.omit,
            max_tokens=request.max_output_tokens,
            stream=True,
        )

    def translate(self, events: Iterable[Any], request: Request) -> Iterator[StreamEvent]:
        counts: dict[str, int] = {}
        reason = None
        for event in events:
            block, delta = event.get("content_block") or {}, event.get("delta") or {}
            if usage := event.get("usage") or event.get("message", {}).get("usage"):
                counts |= {name: count for name, count in usage.items() if count is not None}
                read = sum(counts.get(name, 0) for name in _TOKENS_READ)
                yield from usage_of(read, counts.get("output_tokens"))
            match event["type"], block.get("type") or delta.get("type"):
                case "content_block_start", "tool_use":
                    yield CallStarted(event["index"], text_of(block["id"]), text_of(block["name"]))
                    if block.get("input"):
                        yield ArgumentsDelta(event["index"], json.dumps(block["input"]))
                case "content_block_start" | "content_block_delta", "text" | "text_delta":
                    yield TextDelta(text_of((block or delta)["text"]))
                case "content_block_delta", "input_json_delta":
                    yield ArgumentsDelta(event["index"], text_of(delta["partial_json"]))
                case "message_delta", _:
                    reason = delta.get("stop_reason") or reason
                case "message_stop", _:
                    yield Finished(_FINISHES.get(reason or "", Finish.CUT))


def _messages(request: Request) -> Iterator[dict[str, Any]]:
    for past in request.earlier:
        yield {"role": "user", "content": past.said}
        yield {"role": "assistant", "content": past.replied}
    yield {"role": "user", "content": request.task}
    # The results of one turn's calls must come back in one message.
    for are_results, entries in groupby(request.history, lambda e: isinstance(e, Observation)):
        blocks = [block for entry in entries for block in _blocks(entry)]
        yield {"role": "user" if are_results else "assistant", "content": blocks}


def _blocks(entry: Entry) -> Iterator[dict[str, Any]]:
    if isinstance(entry, Observation):
        yield {
            "type": "tool_result",
            "tool_use_id": entry.call_id,
            "content": render(entry),
            "is_error": bool(entry.error),
        }
        return
    if entry.text.strip():
        yield {"type": "text", "text": entry.text}
    for call in entry.calls:
        arguments = sendable_arguments(call)
        yield {"type": "tool_use", "id": call.id, "name": call.name, "input": arguments}
