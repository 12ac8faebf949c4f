"""OpenAI's Responses API."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import openai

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
)
from agents.providers import failures
from agents.providers.base import HostedModel, sendable_arguments, text_of, usage_of

_SMALLEST_OUTPUT_LIMIT = 16


class ResponsesModel(HostedModel):
    sdk = openai

    def open(self, request: Request, **client: Any) -> Any:
        tools: Any = [
            {
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.schema,
                "strict": False,  # Strict mode allows no optional argument.
            }
            for tool in request.tools
        ]
        items: Any = list(_items(request))
        return openai.OpenAI(**client).responses.create(
            model=self.config.model,
            instructions=request.instructions,
            input=items,
            tools=tools or openai.omit,
            max_output_tokens=max(request.max_output_tokens, _SMALLEST_OUTPUT_LIMIT),
            store=False,
            stream=True,
        )

    def translate(self, events: Iterable[Any], request: Request) -> Iterator[StreamEvent]:
        refused = False
        streamed: set[int] = set()
        for event in events:
            item, index = event.get("item") or {}, event.get("output_index")
            is_call = item.get("type") == "function_call"
            match event["type"]:
                case "response.output_text.delta":
                    yield TextDelta(text_of(event["delta"]))
                case "response.refusal.delta":
                    refused = True
                    yield TextDelta(text_of(event["delta"]))
                case "response.output_item.added" if is_call:
                    yield CallStarted(index, text_of(item["call_id"]), text_of(item["name"]))
                case "response.function_call_arguments.delta":
                    streamed.add(index)
                    yield ArgumentsDelta(index, text_of(event["delta"]))
                case "response.output_item.done" if is_call and index not in streamed:
                    yield ArgumentsDelta(index, text_of(item.get("arguments")))
                case "response.completed" | "response.incomplete":
                    usage = event["response"].get("usage") or {}
                    yield from usage_of(usage.get("input_tokens"), usage.get("output_tokens"))
                    yield Finished(Finish.REFUSED if refused else _finish(event))
                case "response.failed":
                    raise failures.reported(event["response"].get("error"), self.config)
                case "error":
                    raise failures.reported(event, self.config)


def _finish(event: dict[str, Any]) -> Finish:
    response = event["response"]
    if event["type"] == "response.completed" and response.get("status") != "incomplete":
        return Finish.COMPLETE
    reason = (response.get("incomplete_details") or {}).get("reason")
    return Finish.REFUSED if reason == "content_filter" else Finish.TOO_LONG


def _items(request: Request) -> Iterator[dict[str, Any]]:
    for past in request.earlier:
        yield {"role": "user", "content": past.said}
        yield {"role": "assistant", "content": past.replied}
    yield {"role": "user", "content": request.task}
    for entry in request.history:
        if isinstance(entry, Observation):
            yield {
                "type": "function_call_output",
                "call_id": entry.call_id,
                "output": render(entry),
            }
            continue
        if entry.text:
            yield {"role": "assistant", "content": entry.text}
        for call in entry.calls:
            yield {
                "type": "function_call",
                "call_id": call.id,
                "name": call.name,
                "arguments": json.dumps(sendable_arguments(call)),
            }
