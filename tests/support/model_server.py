"""A model on loopback that says what a test tells it to, in each provider's wire format."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from agents.harness.types import Finish, ToolCall, Turn

KEY = "a-key-that-must-never-show"
_ids = count(1)


def call(name, **arguments):
    return Turn(calls=(ToolCall(f"call_{next(_ids)}", name, json.dumps(arguments)),))


@dataclass
class Raw:
    """A reply byte for byte."""

    body: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    kind: str = "application/json"


def events(*items):
    lines = (
        item
        if isinstance(item, str)
        else f"event: {item.get('type')}\n" * ("type" in item) + f"data: {json.dumps(item)}"
        for item in items
    )
    return Raw("".join(f"{line}\n\n" for line in lines), kind="text/event-stream")


def halves(text):
    return text[: len(text) // 2], text[len(text) // 2 :]


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def chat_events(turn):
    yield ": a comment, as OpenRouter sends while it waits"
    for part in halves(turn.text):
        yield chunk(**{"refusal" if turn.finish is Finish.REFUSED else "content": part})
    for index, made in enumerate(turn.calls):
        yield chunk(tool_calls=[{"index": index, "id": made.id, "function": {"name": made.name}}])
        for part in halves(made.arguments):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": part}}])
    if turn.finish is not Finish.CUT:
        usual = "tool_calls" if turn.calls else "stop"
        yield chunk("length" if turn.finish is Finish.TOO_LONG else usual)
        yield {"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}
        yield "data: [DONE]"


def responses_events(turn):
    yield {"type": "response.created", "response": {"status": "in_progress"}}
    yield {"type": "response.reasoning_summary_text.delta", "delta": "private reasoning"}
    for part in halves(turn.text):
        kind = "refusal" if turn.finish is Finish.REFUSED else "output_text"
        yield {"type": f"response.{kind}.delta", "output_index": 0, "delta": part}
    for index, made in enumerate(turn.calls, 1):
        item = {"type": "function_call", "call_id": made.id, "name": made.name, "arguments": ""}
        at = {"output_index": index}
        yield {"type": "response.output_item.added", "item": item, **at}
        for part in halves(made.arguments):
            yield {"type": "response.function_call_arguments.delta", "delta": part, **at}
        item = {**item, "arguments": made.arguments}
        yield {"type": "response.output_item.done", "item": item, **at}
    if turn.finish is not Finish.CUT:
        status = "incomplete" if turn.finish is Finish.TOO_LONG else "completed"
        usage = {"input_tokens": 100, "output_tokens": 10}
        yield {"type": f"response.{status}", "response": {"status": status, "usage": usage}}


def messages_events(turn):
    def block(index, start, kind, name, text):
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for part in halves(text):
            yield {
                "type": "content_block_delta",
                "index": index,
                "delta": {"type": kind, name: part},
            }
        yield {"type": "content_block_stop", "index": index}

    yield {"type": "message_start", "message": {"usage": {"input_tokens": 100, "output_tokens": 1}}}
    yield {"type": "ping"}
    yield from block(0, {"type": "thinking"}, "thinking_delta", "thinking", "private reasoning")
    yield from block(1, {"type": "text", "text": ""}, "text_delta", "text", turn.text)
    for index, made in enumerate(turn.calls, 2):
        start = {"type": "tool_use", "id": made.id, "name": made.name, "input": {}}
        yield from block(index, start, "input_json_delta", "partial_json", made.arguments)
    if turn.finish is not Finish.CUT:
        usual = "tool_use" if turn.calls else "end_turn"
        reason = {Finish.REFUSED: "refusal", Finish.TOO_LONG: "max_tokens"}.get(turn.finish, usual)
        usage = {"output_tokens": 10}
        yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
        yield {"type": "message_stop"}


FORMATS = {
    "/v1/chat/completions": chat_events,
    "/v1/responses": responses_events,
    "/v1/messages": messages_events,
}


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.replies, self.requests, self.headers = [], [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def say(self, *replies):
        """Each is a text, a Turn, a Raw reply, or a function of the request that gives one."""
        self.replies += replies

    def last_result(self):
        """What the newest tool result told the model, on Chat Completions."""
        return json.loads(self.requests[-1]["messages"][-1]["content"])

    def environment(self, provider="compatible", model="test-model"):
        address = f"http://127.0.0.1:{self.server_port}" + "/v1" * (provider != "anthropic")
        own = {"API_KEY": KEY, "MODEL": model, "BASE_URL": address}
        return {"MODEL_PROVIDER": provider} | {f"{provider.upper()}_{k}": v for k, v in own.items()}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers.append(self.headers)
        reply = self.server.replies.pop(0) if self.server.replies else Raw("Nothing to say.", 400)
        reply = reply(request) if callable(reply) else reply
        reply = Turn(reply) if isinstance(reply, str) else reply
        reply = events(*FORMATS[self.path](reply)) if isinstance(reply, Turn) else reply
        try:
            self.send_response(reply.status)
            for name, value in {"Content-Type": reply.kind, **reply.headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(reply.body.encode())
        except ConnectionError:
            pass  # The client was killed, or timed out, as the test intended.

    def log_message(self, *arguments):
        pass
