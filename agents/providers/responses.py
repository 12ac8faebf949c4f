"""OpenAI's Responses API."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import openai

from agents.harness.admission import parse_arguments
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
from agents.providers import failures
from agents.providers.base import HostedModel, Translation, text_of
from agents.providers.transcript import Message, sendable

_SMALLEST_OUTPUT_LIMIT = 16


class ResponsesModel(HostedModel):
    http_client = openai.DefaultHttpxClient

    def open(self, request: Request, messages: Any, **client: Any) -> Any:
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
        effort: Any = self.config.effort and {"effort": self.config.effort}
        return openai.OpenAI(**client).responses.create(
            model=self.config.model,
            instructions=request.instructions,
            input=messages,
            tools=tools or openai.omit,
            max_output_tokens=max(request.max_output_tokens, _SMALLEST_OUTPUT_LIMIT),
            reasoning=effort or openai.omit,
            store=False,
            stream=True,
        )

    def whole_reply(self, body: Any) -> Iterable[Any]:
        if body["status"] not in ("completed", "incomplete", "failed"):
            raise failures.malformed()
        return [{"type": f"response.{body['status']}", "response": body}]

    def translate(self, events: Iterable[Any], request: Request) -> Translation:
        output = _Output()
        for event in events:
            item, index = event.get("item") or {}, event.get("output_index")
            match event["type"]:
                case "response.output_text.delta" | "response.refusal.delta":
                    output.refused |= "refusal" in event["type"]
                    output.has_streamed_text |= bool(event["delta"])
                    yield TextDelta(text_of(event["delta"]))
                case "response.output_item.added" if item.get("type") == "function_call":
                    yield output.start_call(index, item)
                case "response.output_item.added" if item.get("type") == "reasoning":
                    yield Thought(0)
                case "response.function_call_arguments.delta":
                    yield output.add_arguments(index, text_of(event["delta"]))
                case "response.function_call_arguments.done":
                    yield output.end_arguments(index, text_of(event.get("arguments")))
                case "response.output_item.done":
                    yield from output.end_item(index, item)
                case "response.completed" | "response.incomplete":
                    response = event["response"]
                    if response.get("error"):
                        raise failures.reported(response["error"], self.config)
                    for position, item in enumerate(response.get("output") or ()):
                        yield from output.end_item(position, item)
                    usage = response.get("usage") or {}
                    counts = usage.get("input_tokens"), usage.get("output_tokens")
                    yield from self.usage(*counts, usage.get("input_tokens_details"))
                    yield Finished(output.finish(event))
                case "response.failed":
                    raise failures.reported(event["response"].get("error"), self.config)
                case "error":
                    raise failures.reported(event, self.config)
        return list(output.sendable_items())

    def result_messages(self, results: list[Observation]) -> list[Message]:
        return [
            {"type": "function_call_output", "call_id": seen.call_id, "output": render(seen)}
            for seen in results
        ]


@dataclass
class _Output:
    """Each item comes up to three times: in deltas, when it is done, and in the last event.

    A server may skip the earlier ones. Where they disagree, part of the stream was lost.
    """

    refused: bool = False
    has_streamed_text: bool = False
    is_damaged: bool = False
    indexes: dict[str, int] = field(default_factory=dict)  # by call id
    arguments: dict[int, str] = field(default_factory=dict)
    messages: list[str] = field(default_factory=list)
    items: dict[str, Message] = field(default_factory=dict)

    def start_call(self, index: int, item: dict[str, Any]) -> CallStarted:
        self.indexes[item["call_id"]] = index
        self.arguments[index] = ""
        self.items[item["call_id"]] = item
        return CallStarted(index, text_of(item["call_id"]), text_of(item["name"]))

    def add_arguments(self, index: int, text: str) -> ArgumentsDelta:
        self.arguments[index] = self.arguments.get(index, "") + text
        return ArgumentsDelta(index, text)

    def end_arguments(self, index: int, whole: str) -> ArgumentsDelta:
        streamed = self.arguments.get(index)
        if streamed and whole and parse_arguments(streamed) != parse_arguments(whole):
            self.is_damaged = True
        return self.add_arguments(index, "" if streamed else whole)

    def end_item(self, index: int, item: dict[str, Any]) -> Iterator[StreamEvent]:
        self.is_damaged |= item.get("status") == "incomplete"
        if item.get("type") == "function_call":
            if item["call_id"] not in self.indexes:
                yield self.start_call(index, item)
            # Two calls that share an id are told apart by position, and admission refuses one.
            index = index if self._shares_an_id(index) else self.indexes[item["call_id"]]
            yield self.end_arguments(index, text_of(item.get("arguments")))
            self.items[item["call_id"]] = item
            return
        self.items.setdefault(item.get("id") or item["type"], item)
        if item["type"] == "message":
            parts = item.get("content") or ()
            self.refused |= any(part["type"] == "refusal" for part in parts)
            text = "".join(text_of(part.get("text") or part.get("refusal")) for part in parts)
            if not self.has_streamed_text and text not in self.messages:
                self.messages.append(text)
                yield TextDelta(text)

    def sendable_items(self) -> Iterator[Message]:
        for key, item in self.items.items():
            if key in self.indexes:
                item["arguments"] = sendable(self.arguments[self.indexes[key]])
            yield item

    def _shares_an_id(self, index: int) -> bool:
        return index in self.arguments and index not in self.indexes.values()

    def finish(self, event: dict[str, Any]) -> Finish:
        response = event["response"]
        status = response.get("status") or "completed"
        reason = (response.get("incomplete_details") or {}).get("reason")
        if self.refused or reason == "content_filter":
            return Finish.REFUSED
        if event["type"] == "response.incomplete" or status == "incomplete":
            return Finish.TOO_LONG
        return Finish.COMPLETE if status == "completed" and not self.is_damaged else Finish.CUT
