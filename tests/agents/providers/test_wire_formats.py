"""Every provider, through its real SDK, against a server that speaks its format."""

import json
from dataclasses import replace

import pytest

from agents.harness.stream import fold
from agents.harness.types import Exchange, Finish, Request, ToolCall, Turn
from agents.providers.registry import configured_model
from agents.runs.services import ask
from tenants.accounts.actors import COMMAND_LINE
from tests.support.model_formats import chunk
from tests.support.model_server import KEY, PROVIDERS, Raw, call, events

pytestmark = pytest.mark.slow


def run(shop):
    return ask(actor=COMMAND_LINE, store=shop.store(), task="What is the repeat rate?")


def turn():
    return fold(configured_model().stream(Request("Rules", "Task")))


def test_a_good_call(shop, provider):
    provider.say(asked := call("read_metric", store="A"), "Nobody is observed yet.")
    ended = run(shop)
    assert (ended.status, ended.tool_calls) == ("completed", 1)
    assert (ended.usage["input_tokens"], ended.usage["output_tokens"]) == (200, 20)
    sent = json.dumps(provider.requests[1])
    assert sent.count(f'"{asked.calls[0].id}"') == 2
    assert "untrusted data" in sent
    assert "$ref" not in sent
    assert '"enum": ["A"]' in sent
    assert KEY in str(provider.headers[0])


@pytest.mark.parametrize("arguments", ['{"store": "A"', '{"store": "A", "sql": "x"}', "[1]"])
def test_bad_arguments(shop, provider, arguments):
    provider.say(Turn(calls=(ToolCall("c", "read_metric", arguments),)), "Sorry.")
    assert run(shop).tool_calls == 0
    assert "invalid_arguments" in json.dumps(provider.requests[1])


def test_a_refusal(shop, provider):
    provider.say(Turn("I will not.", finish=Finish.REFUSED))
    assert (run(shop).status, len(provider.requests)) == ("refused", 1)


@pytest.mark.parametrize("finish", [Finish.CUT, Finish.TOO_LONG])
def test_a_cut_stream(shop, provider, finish):
    provider.say(replace(call("read_metric", store="A"), text="Let me", finish=finish))
    ended = run(shop)
    assert (ended.status, ended.tool_calls, len(provider.requests)) == ("incomplete", 0, 1)


def test_a_connection_that_drops_in_mid_reply(shop, provider, settings):
    reply = events(*wire(settings)(Turn("Let me", finish=Finish.CUT)))
    provider.say(replace(reply, headers={"Content-Length": "99999"}))
    assert (run(shop).status, len(provider.requests)) == ("incomplete", 1)


def wire(settings):
    return PROVIDERS[settings.MODEL_PROVIDER][1]


def test_events_after_the_final_one(provider, settings):
    whole = [e for e in wire(settings)(call("read_metric", store="A")) if e != "data: [DONE]"]
    provider.say(events(*whole, *wire(settings)(Turn("And more."))))
    assert turn().finish is Finish.DISORDERED


def test_a_429_is_retried_by_us_and_not_by_the_sdk(shop, provider, monkeypatch):
    slept = []
    monkeypatch.setattr("time.sleep", slept.append)
    provider.say(*[Raw("{}", 429, {"Retry-After": "7"})] * 9)
    ended = run(shop)
    assert (ended.status, ended.code) == ("failed", "rate_limited")
    assert (slept, len(provider.requests)) == ([7, 7], 3)


@pytest.mark.parametrize("as_event", [True, False])
def test_an_error_inside_a_200(shop, provider, as_event):
    error = {"type": "error", "error": {"type": "api_error", "message": f"Broken for {KEY}"}}
    provider.say(events(error) if as_event else Raw(json.dumps(error)))
    ended = run(shop)
    assert (ended.status, ended.code, len(provider.requests)) == ("failed", "provider_error", 1)
    assert ended.answer.endswith("Broken for [secret]")


BUSY = {
    "openai": {
        "type": "response.failed",
        "response": {"status": "failed", "error": {"code": "server_is_overloaded"}},
    },
    "openrouter": {"error": {"code": 502, "message": "Provider returned error"}, **chunk("error")},
    "anthropic": {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}},
    "compatible": {"error": {"code": 503, "message": "The model is overloaded."}},
}


def test_an_overload_inside_a_200_is_retried(shop, provider, settings, monkeypatch):
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    busy = events(BUSY[settings.MODEL_PROVIDER])
    provider.say(busy, busy, "Which store do you mean?", busy, busy, busy)
    assert (run(shop).status, len(provider.requests)) == ("needs_clarification", 3)
    assert (run(shop).code, len(provider.requests)) == ("provider_unavailable", 6)


def test_an_overload_after_the_model_began_to_think_is_paid_and_not_retried(
    shop, provider, settings
):
    settings.MODEL_SETTINGS |= {"MODEL_PRICE": "1,1"}
    thought = wire(settings)(Turn(finish=Finish.CUT))
    provider.say(events(*thought, BUSY[settings.MODEL_PROVIDER]))
    ended = run(shop)
    assert (ended.status, len(provider.requests)) == ("incomplete", 1)
    assert ended.usage["cost_micros"] >= 100


@pytest.mark.parametrize("status", [200, 400])
@pytest.mark.parametrize(
    "raw", [f"Too long for {KEY}", json.dumps([{"error": {"message": f"Too long for {KEY}"}}])]
)
def test_openrouter_shows_the_providers_own_words(shop, model, settings, status, raw):
    settings.MODEL_PROVIDER, settings.MODEL_SETTINGS = "openrouter", model.environment("openrouter")
    error = {"code": 400, "message": "Provider returned error", "metadata": {"raw": raw}}
    model.say(Raw(json.dumps({"error": error}), status))
    assert run(shop).answer.endswith("It said: Too long for [secret]")


def test_earlier_messages_are_sent_before_the_task(provider):
    provider.say("Yes.")
    request = Request("Rules", "Task", earlier=(Exchange("Said", "Replied"),))
    fold(configured_model().stream(request))
    sent = provider.requests[0].get("input") or provider.requests[0]["messages"]
    assert [message["content"] for message in sent[-3:]] == ["Said", "Replied", "Task"]


def test_openrouters_bill_is_the_cost(model, settings):
    settings.MODEL_PROVIDER, settings.MODEL_SETTINGS = "openrouter", model.environment("openrouter")
    usage = {"prompt_tokens": 9, "completion_tokens": 1, "cost": 0.000123}
    model.say(events(chunk("stop", content="Hi"), {**chunk("stop"), "usage": usage}))
    reply = turn()
    assert (reply.finish, reply.usage.cost_micros) == (Finish.COMPLETE, 123)


@pytest.mark.parametrize(
    ("provider_name", "name", "price", "micros"),
    [
        ("openai", "gpt-4o-mini", "", 750),
        ("openai", "no-such-model", "", None),
        ("compatible", "gpt-4o-mini", "", None),
        ("compatible", "local", "1, 2.5", 3500),
    ],
)
def test_an_unknown_price_is_not_zero(model, settings, provider_name, name, price, micros):
    settings.MODEL_PROVIDER = provider_name
    settings.MODEL_SETTINGS = model.environment(provider_name, name) | {"MODEL_PRICE": price}
    assert configured_model().price(1000, 1000) == micros


def with_usage(provider_name, cached, stored):
    """A reply to 1,000 tokens in all, which writes 100."""
    details = {"cached_tokens": cached, "cache_write_tokens": stored}
    if provider_name == "anthropic":
        usage = {"input_tokens": 1000 - cached - stored, "output_tokens": 100}
        usage |= {"cache_read_input_tokens": cached, "cache_creation_input_tokens": stored}
        return events({"type": "message_start", "message": {"usage": usage}})
    if provider_name == "openai":
        usage = {"input_tokens": 1000, "output_tokens": 100, "input_tokens_details": details}
        return events({"type": "response.completed", "response": {"usage": usage}})
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": details}
    return events({"usage": usage})


@pytest.mark.parametrize(
    ("provider_name", "name", "price", "stored", "micros"),
    [
        ("openai", "gpt-4o-mini", "", 0, 200 * 0.15 + 800 * 0.075 + 100 * 0.6),
        ("anthropic", "claude-haiku-4-5", "", 100, 100 + 100 * 1.25 + 800 * 0.1 + 100 * 5),
        ("compatible", "local", "2,10,0.5,3", 100, 100 * 2 + 100 * 3 + 800 * 0.5 + 100 * 10),
        ("compatible", "local", "2,10,0.5", 100, 200 * 2 + 800 * 0.5 + 100 * 10),
        ("compatible", "local", "2,10", 100, 1000 * 2 + 100 * 10),
    ],
)
def test_cached_tokens_cost_what_the_cache_does(
    model, settings, provider_name, name, price, stored, micros
):
    settings.MODEL_PROVIDER = provider_name
    settings.MODEL_SETTINGS = model.environment(provider_name, name) | {"MODEL_PRICE": price}
    model.say(with_usage(provider_name, 800, stored))
    usage = turn().usage
    assert (usage.input_tokens, usage.cached_tokens, usage.cost_micros) == (1000, 800, micros)
    assert ("cache_control" in model.requests[0]) is (provider_name == "anthropic")


def test_reasoning_that_is_only_in_the_total_is_paid_for(model, settings):
    settings.MODEL_SETTINGS |= {"MODEL_PRICE": "1,10"}
    usage = {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 425}
    model.say(events({"usage": usage}))
    assert turn().usage.cost_micros == 20 + 405 * 10


@pytest.mark.parametrize("opening", [["\n<th", "ink>"], []])
def test_a_local_models_reasoning_is_dropped(model, opening):
    parts = [*opening, "I wonder", "</thi", "nk>\nHello", " <there>"]
    model.say(events(*(chunk(content=p, reasoning_content="Hm") for p in parts), chunk("stop")))
    assert turn().text == "Hello <there>"


def test_a_compatible_server_may_skip_ids_indexes_and_streaming(model):
    calls = [{"function": {"name": name, "arguments": "{}"}} for name in ("a", "b")]
    whole = {"choices": [{"message": {"tool_calls": calls}, "finish_reason": "tool_calls"}]}
    model.say(Raw(json.dumps(whole)))
    assert turn().calls == (ToolCall("call_0_0", "a", "{}"), ToolCall("call_0_1", "b", "{}"))
