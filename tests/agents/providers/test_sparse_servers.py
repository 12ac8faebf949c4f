"""Servers that say less than the hosted ones do, or say it too slowly."""

import json
import threading
from http.server import BaseHTTPRequestHandler

import pytest

from agents.harness.stream import fold
from agents.harness.types import Finish, ModelError, Request, ToolCall
from agents.providers.registry import configured_model
from tests.support.model_formats import chunk
from tests.support.model_server import Raw, events

CALL = {"type": "function_call", "call_id": "c", "name": "count", "arguments": '{"qty": 12}'}
ADDED = {"type": "response.output_item.added", "output_index": 0, "item": {**CALL, "arguments": ""}}
SAID = {"type": "message", "content": [{"type": "output_text", "text": "Hello"}]}


def turn(**more):
    return fold(configured_model().stream(Request("Rules", "Task", **more)))


def done(item):
    return {"type": "response.output_item.done", "output_index": 0, "item": item}


def completed(*output, status="completed"):
    return {"type": "response.completed", "response": {"status": status, "output": output}}


def arguments(kind, **text):
    return {"type": f"response.function_call_arguments.{kind}", "output_index": 0, **text}


@pytest.fixture
def responses(model, settings):
    settings.MODEL_PROVIDER, settings.MODEL_SETTINGS = "openai", model.environment("openai")

    def reply(raw):
        model.say(raw)
        return turn()

    return reply


@pytest.mark.parametrize(
    "raw",
    [
        events(completed(CALL, SAID)),
        events(done(CALL), done(SAID), completed()),
        events(done(CALL), done(SAID), completed(SAID, CALL)),
        events(ADDED, arguments("done", arguments=CALL["arguments"]), completed(SAID)),
        events(
            ADDED,
            arguments("delta", delta='{"qty":12}'),
            {"type": "response.output_text.delta", "delta": "Hello"},
            done(CALL),
            completed(CALL, SAID),
        ),
        Raw(json.dumps(completed(CALL, SAID)["response"])),
    ],
)
def test_an_item_is_read_once_wherever_it_comes(responses, raw):
    reply = responses(raw)
    assert (reply.finish, reply.text) == (Finish.COMPLETE, "Hello")
    assert [(c.id, json.loads(c.arguments)) for c in reply.calls] == [("c", {"qty": 12})]


@pytest.mark.parametrize(
    "raw",
    [
        events(ADDED, arguments("delta", delta='{"qty": 1}'), done(CALL), completed()),
        events(ADDED, done({**CALL, "status": "incomplete"}), completed()),
        events(ADDED, done(CALL), completed(status="cancelled")),
    ],
)
def test_a_response_that_contradicts_itself_is_not_complete(responses, raw):
    assert responses(raw).finish is Finish.CUT


def test_a_refusal_that_was_not_streamed(responses):
    refusal = {"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}
    reply = responses(events(completed(refusal)))
    assert (reply.finish, reply.text) == (Finish.REFUSED, "No.")


def test_arguments_that_come_parsed(model):
    call = {"index": 0, "id": "c", "function": {"name": "count", "arguments": {"qty": 12}}}
    model.say(events(chunk("tool_calls", tool_calls=[call])))
    assert turn().calls == (ToolCall("c", "count", '{"qty": 12}'),)


class OnlyComments(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        try:
            for _ in range(1000):
                self.wfile.write(b": still working\n\n")
                threading.Event().wait(0.01)
        except ConnectionError:
            pass

    def log_message(self, *arguments):
        pass


def test_comments_cannot_keep_a_call_open_past_its_time(provider):
    provider.say("The SDK is loaded now.")
    turn()
    provider.RequestHandlerClass = OnlyComments
    with pytest.raises(ModelError) as raised:
        turn(seconds=0.5)
    assert raised.value.code == "timeout"
