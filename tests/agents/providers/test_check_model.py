import json
import socket
import time

import pytest

from agents.harness.types import Finish, Turn
from tests.support.installation import free_port
from tests.support.model_server import KEY, Raw, call, events
from tests.support.shop import command


def failure():
    exit_code, printed = command("check_model")
    assert exit_code == 1
    assert KEY[:12] not in json.dumps(printed)
    return printed["code"]


def change(settings, name, value):
    settings.MODEL_SETTINGS |= {name.replace("*", settings.MODEL_PROVIDER.upper()): value}


def test_it_says_that_a_model_works(provider):
    provider.say(call("ping"), "Pong.")
    exit_code, printed = command("check_model")
    assert (exit_code, printed["model"], printed["called_tool"]) == (0, "test-model", True)
    assert "pong" in json.dumps(provider.requests[1])


def test_a_model_that_fails_only_at_the_tools_result_does_not_pass(provider):
    provider.say(call("ping"), Raw("{}", 400), call("ping"), Turn(finish=Finish.TOO_LONG))
    assert failure() == "bad_request"
    assert "16,000 tokens" in command("check_model")[1]["detail"]


def test_it_tells_each_reply_apart_and_never_retries(provider):
    echo = json.dumps({"error": {"message": f"Wrong key {KEY}"}})
    replies = {
        "bad_request": Raw(echo, 400),
        "invalid_key": Raw(echo.replace(KEY, KEY[:12] + "***"), 401),
        "no_credit": Raw('{"error": {"code": "insufficient_quota"}}', 429),
        "access_denied": Raw(echo, 403),
        "model_not_found": Raw("<html>", 404, kind="text/html"),
        "rate_limited": Raw(echo, 429, {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}),
        "provider_unavailable": Raw(echo, 529),
        "redirected": Raw("", 307, {"Location": "/v1/messages"}),
        "malformed_reply": Raw("<html>Sign in</html>", kind="text/html"),
        "incomplete_reply": Turn("Hel", finish=Finish.CUT),
    }
    provider.say(*replies.values(), events("event: message_start\ndata: {oops"))
    assert [failure() for _ in range(len(replies) + 1)] == [*replies, "malformed_reply"]


def test_it_tells_dns_tls_a_closed_port_and_a_timeout_apart(provider, settings, monkeypatch):
    def not_found(*arguments, **options):
        raise socket.gaierror(socket.EAI_NONAME, "not found")

    change(settings, "MODEL_TIMEOUT", "0.2")
    provider.say(lambda request: time.sleep(0.6) or "Late.")
    assert failure() == "timeout"
    change(settings, "MODEL_TIMEOUT", "30")
    with monkeypatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", not_found)
        assert failure() == "dns_failure"
    change(settings, "*_BASE_URL", f"http://me:{KEY}@127.0.0.1:{free_port()}/{KEY}")
    assert failure() == "connection_failed"
    change(settings, "*_BASE_URL", f"https://127.0.0.1:{provider.server_port}")
    provider.finish_request = lambda client, _: client.sendall(client.recv(9999) and b"Plain text")
    assert failure() == "tls_failure"


@pytest.mark.parametrize(
    ("name", "value", "code"),
    [
        ("OPENAI_API_KEY", "", "missing_key"),
        ("OPENAI_API_KEY", f"{KEY}…", "model_not_configured"),
        ("OPENAI_MODEL", "", "model_not_configured"),
        ("OPENAI_BASE_URL", "localhost:8080", "model_not_configured"),
        ("MODEL_PRICE", "cheap", "model_not_configured"),
        ("MODEL_PRICE", "0,15,0,60", "model_not_configured"),
        ("MODEL_PRICE", "1,25,10", "model_not_configured"),
        ("MODEL_EFFORT", "hard", "model_not_configured"),
        ("MODEL_TIMEOUT", "NaN", "model_not_configured"),
    ],
)
def test_a_wrong_setting_is_named_and_nothing_is_called(model, settings, name, value, code):
    settings.MODEL_PROVIDER = "openai"
    settings.MODEL_SETTINGS = model.environment("openai") | {name: value}
    assert (failure(), model.requests) == (code, [])
    assert name in command("check_model")[1]["detail"]


def test_a_key_alone_calls_no_model(model, settings):
    settings.MODEL_PROVIDER = ""
    assert (failure(), model.requests) == ("model_not_configured", [])


def test_another_providers_key_is_never_sent(model, settings, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    change(settings, "*_API_KEY", "")
    model.say("Hello.")
    assert command("check_model")[0] == 0
    assert KEY not in str(model.headers[0])
