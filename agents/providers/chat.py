"""Chat Completions: OpenRouter, and any compatible server."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

import openai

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
from agents.providers import failures
from agents.providers.base import HostedModel, sendable_arguments, text_of, usage_of

_FINISHES = {
    "stop": Finish.COMPLETE,
    "tool_calls": Finish.COMPLETE,
    "length": Finish.TOO_LONG,
    "content_filter": Finish.REFUSED,
}


class ChatModel(HostedModel):
    http_client = openai.DefaultHttpxClient
    extra_body: ClassVar[dict[str, Any]] = {}

    def open(self, request: Request, **client: Any) -> Any:
        tools: Any = [
            {
                "type": "function",
                "function": {"name": t.name, "description": t.description, "parameters": t.schema},
            }
            for t in request.tools
        ]
        messages: Any = chat_messages(request)
        return openai.OpenAI(**client).chat.completions.create(
            model=self.config.model,
            messages=messages,
            tools=tools or openai.omit,
            max_tokens=request.max_output_tokens,
            stream=True,
            stream_options={"include_usage": True},
            extra_body=self.extra_body,
        )

    def whole_reply(self, body: Any) -> Iterable[Any]:
        return [{**body, "choices": [{**c, "delta": c["message"]} for c in body["choices"]]}]

    def translate(self, events: Iterable[Any], request: Request) -> Iterator[StreamEvent]:
        calls, speech, refused = _Calls(f"call_{len(request.history)}"), _Speech(), False
        for chunk in events:
            if "choices" not in chunk and "usage" not in chunk:
                raise failures.malformed()
            if usage := chunk.get("usage"):
                counts = usage.get("prompt_tokens"), usage.get("completion_tokens")
                yield from usage_of(*counts, usage.get("cost"))
            for choice in chunk.get("choices") or ():
                delta, reason = choice.get("delta") or {}, choice.get("finish_reason")
                if choice.get("error") or reason == "error":
                    raise failures.reported(choice.get("error"), self.config)
                refused = refused or bool(delta.get("refusal"))
                text = text_of(delta.get("content")) + text_of(delta.get("refusal"))
                yield TextDelta(speech.hear(text))
                for part in delta.get("tool_calls") or ():
                    yield from calls.hear(part)
                if reason:
                    yield Finished(Finish.REFUSED if refused else _FINISHES.get(reason, Finish.CUT))


class OpenRouterModel(ChatModel):
    extra_body = {"reasoning": {"exclude": True}}


def chat_messages(request: Request) -> list[dict[str, Any]]:
    messages = [{"role": "system", "content": request.instructions}]
    for past in request.earlier:
        messages.append({"role": "user", "content": past.said})
        messages.append({"role": "assistant", "content": past.replied})
    return [*messages, {"role": "user", "content": request.task}, *map(_message, request.history)]


def _message(entry: Entry) -> dict[str, Any]:
    if isinstance(entry, Observation):
        return {"role": "tool", "tool_call_id": entry.call_id, "content": render(entry)}
    calls = [
        {
            "id": call.id,
            "type": "function",
            "function": {"name": call.name, "arguments": json.dumps(sendable_arguments(call))},
        }
        for call in entry.calls
    ]
    return {"role": "assistant", "content": entry.text, **({"tool_calls": calls} if calls else {})}


@dataclass
class _Calls:
    """Servers may leave out a call's index or id, repeat the id, or send its arguments parsed."""

    id_prefix: str
    started: list[tuple[object, str]] = field(default_factory=list)

    def hear(self, part: dict[str, Any]) -> Iterator[StreamEvent]:
        function = part.get("function") or {}
        index, call_id, name = part.get("index"), text_of(part.get("id")), function.get("name")
        same = [
            position
            for position, (known_index, known_id) in enumerate(self.started)
            if known_index == index and call_id in ("", known_id)
        ]
        if not same or (index is None and name):
            same = [len(self.started)]
            self.started.append((index, call_id))
            yield CallStarted(same[0], call_id or f"{self.id_prefix}_{same[0]}", text_of(name))
        arguments = function.get("arguments")
        text = json.dumps(arguments) if isinstance(arguments, dict) else text_of(arguments)
        yield ArgumentsDelta(same[-1], text)


@dataclass
class _Speech:
    """Some local models put their private reasoning first, between <think> tags. It is dropped."""

    held: str | None = ""

    def hear(self, text: str) -> str:
        if self.held is None:
            return text
        self.held += text
        start = self.held.lstrip()
        if "<think>".startswith(start[:7]):
            _, closed, start = start.partition("</think>")
            if not closed:
                return ""
        self.held = None
        return start.lstrip()
