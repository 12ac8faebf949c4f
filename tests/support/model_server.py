"""A model on loopback that says what a test tells it to, in each provider's wire format."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from agents.harness.types import ToolCall, Turn
from tests.support import model_formats as formats
from tests.support import model_rules as rules

KEY = "a-key-that-must-never-show"
_ids = count(1)


def call(name, /, **arguments):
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


# By provider: where it listens, how it streams a turn, and what it refuses.
PROVIDERS = {
    "openai": ("/v1/responses", formats.responses_events, rules.responses_faults),
    "openrouter": ("/api/v1/chat/completions", formats.openrouter_events, rules.openrouter_faults),
    "anthropic": ("/v1/messages", formats.messages_events, rules.messages_faults),
    "compatible": ("/v1/chat/completions", formats.compatible_events, rules.compatible_faults),
}


class ModelServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.replies, self.requests, self.headers = [], [], []
        self.refuses = True

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def say(self, *replies):
        """Each is a text, a Turn, a Raw reply, or a function of the request that gives one."""
        self.replies += replies

    def reply_to(self, path, request):
        stream, faults = next(rest for at, *rest in PROVIDERS.values() if at == path)
        if self.refuses and (fault := next(faults(request), None)):
            return Raw(json.dumps({"error": {"message": fault}}), 400)
        reply = self.replies.pop(0) if self.replies else Raw("Nothing to say.", 400)
        reply = reply(request) if callable(reply) else reply
        reply = Turn(reply) if isinstance(reply, str) else reply
        signed = formats.signature(request, request.get("input") or request["messages"])
        return events(*stream(reply, signed)) if isinstance(reply, Turn) else reply

    def last_result(self):
        """What the newest tool result told the model, on Chat Completions."""
        return json.loads(self.requests[-1]["messages"][-1]["content"].rpartition("\n")[2])

    def environment(self, provider="compatible", model="test-model"):
        address = f"http://127.0.0.1:{self.server_port}"
        address += {"anthropic": "", "openrouter": "/api/v1"}.get(provider, "/v1")
        own = {"API_KEY": KEY, "MODEL": model, "BASE_URL": address}
        return {"MODEL_PROVIDER": provider} | {f"{provider.upper()}_{k}": v for k, v in own.items()}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        self.server.headers.append(self.headers)
        reply = self.server.reply_to(self.path, request)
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
