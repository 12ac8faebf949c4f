"""Chat Completions: OpenRouter, and any compatible server."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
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
    Thought,
)
from agents.providers import failures
from agents.providers.base import HostedModel, Translation, text_of
from agents.providers.transcript import Message, sendable

_FINISHES = {
    "stop": Finish.COMPLETE,
    "tool_calls": Finish.COMPLETE,
    "length": Finish.TOO_LONG,
    "content_filter": Finish.REFUSED,
}


class ChatModel(HostedModel):
    http_client = openai.DefaultHttpxClient

    def effort_fields(self) -> dict[str, Any]:
        return {"reasoning_effort": self.config.effort}

    def open(self, request: Request, messages: Any, **client: Any) -> Any:
        tools: Any = [
            {
                "type": "function",
                "function": {"name": t.name, "description": t.description, "parameters": t.schema},
            }
            for t in request.tools
        ]
        return openai.OpenAI(**client).chat.completions.create(
            model=self.config.model,
            messages=[{"role": "system", "content": request.instructions}, *messages],
            tools=tools or openai.omit,
            max_tokens=request.max_output_tokens,
            stream=True,
            stream_options={"include_usage": True},
            extra_body=self.effort_fields() if self.config.effort else None,
        )

    def whole_reply(self, body: Any) -> Iterable[Any]:
        return [{**body, "choices": [{**c, "delta": c["message"]} for c in body["choices"]]}]

    def translate(self, events: Iterable[Any], request: Request) -> Translation:
        calls, speech, refused = _Calls(f"call_{len(request.history)}"), _Speech(), False
        reply: Message = {"role": "assistant", "content": ""}
        for chunk in events:
            if "choices" not in chunk and "usage" not in chunk:
                raise failures.malformed()
            if usage := chunk.get("usage"):
                cache = usage.get("prompt_tokens_details")
                yield from self.usage(*_read_and_written(usage), cache, usage.get("cost"))
            for choice in chunk.get("choices") or ():
                delta, reason = choice.get("delta") or {}, choice.get("finish_reason")
                if choice.get("error") or reason == "error":
                    raise failures.reported(choice.get("error"), self.config)
                refused = refused or bool(delta.get("refusal"))
                text = text_of(delta.get("content")) + text_of(delta.get("refusal"))
                reply["content"] += text
                yield from _keep_reasoning(reply, delta)
                yield speech.hear(text)
                for part in delta.get("tool_calls") or ():
                    yield from calls.hear(part)
                if reason:
                    yield Finished(Finish.REFUSED if refused else _FINISHES.get(reason, Finish.CUT))
        return [{**reply, "tool_calls": calls.sendable()} if calls.started else reply]

    def result_messages(self, results: list[Observation]) -> list[Message]:
        return [
            {"role": "tool", "tool_call_id": seen.call_id, "content": render(seen)}
            for seen in results
        ]


class OpenRouterModel(ChatModel):
    def effort_fields(self) -> dict[str, Any]:
        return {"reasoning": {"effort": self.config.effort}}


def _read_and_written(usage: dict[str, Any]) -> tuple[Any, Any]:
    """Some servers bill a model's reasoning as output, but count it only in the total."""
    read, written, total = (usage.get(f"{n}_tokens") for n in ("prompt", "completion", "total"))
    if isinstance(read, int) and isinstance(written, int) and isinstance(total, int):
        written = max(written, total - read)
    return read, written


def _keep_reasoning(reply: Message, delta: dict[str, Any]) -> Iterator[Thought]:
    """Each server has its own fields for reasoning, and gets back those that it sent."""
    for name in ("reasoning", "reasoning_content"):
        if isinstance(text := delta.get(name), str):
            reply[name] = reply.get(name, "") + text
            if text:
                yield Thought(len(text))
    if extra := delta.get("extra_content"):
        reply["extra_content"] = extra
    for part in delta.get("reasoning_details") or ():
        _add_detail(reply.setdefault("reasoning_details", []), part)
        yield Thought(0)


def _add_detail(details: list[Message], part: Message) -> None:
    """OpenRouter streams a block of reasoning in pieces, of which the last has the signature."""
    last = details[-1] if details else {}
    name = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(part["type"])
    is_same = all(last.get(key) == part.get(key) for key in ("type", "index"))
    if name and is_same and not last.get("signature"):
        text = text_of(last.get(name)) + text_of(part.get(name))
        last |= {key: value for key, value in part.items() if value} | {name: text}
    else:
        details.append(part)


@dataclass
class _Calls:
    """Servers may leave out a call's index or id, repeat the id, or send its arguments parsed."""

    id_prefix: str
    started: list[tuple[object, str]] = field(default_factory=list)
    made: list[Message] = field(default_factory=list)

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
            call = CallStarted(same[0], call_id or f"{self.id_prefix}_{same[0]}", text_of(name))
            empty = {"name": call.name, "arguments": ""}
            self.made.append({"id": call.id, "type": "function", "function": empty})
            yield call
        arguments = function.get("arguments")
        text = json.dumps(arguments) if isinstance(arguments, dict) else text_of(arguments)
        self.made[same[-1]]["function"]["arguments"] += text
        if extra := part.get("extra_content"):  # Gemini's signature for the call is in here.
            self.made[same[-1]]["extra_content"] = extra
        yield ArgumentsDelta(same[-1], text)

    def sendable(self) -> list[Message]:
        for call in self.made:
            call["function"]["arguments"] = sendable(call["function"]["arguments"])
        return self.made


@dataclass
class _Speech:
    """Some local models put their private reasoning first, between <think> tags."""

    held: str | None = ""

    def hear(self, text: str) -> TextDelta | Thought:
        if self.held is None:
            return TextDelta(text)
        self.held += text
        start = self.held.lstrip()
        if "<think>".startswith(start[:7]):
            _, closed, start = start.partition("</think>")
            if not closed:
                return Thought(len(text)) if text else TextDelta("")
        self.held = None
        return TextDelta(start.lstrip())
