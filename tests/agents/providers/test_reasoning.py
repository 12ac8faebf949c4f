"""Thinking models, against servers that refuse a tool's result without its signed reasoning."""

import json
from dataclasses import replace

import pytest

from agents.harness.stream import fold
from agents.harness.types import (
    Effect,
    Ending,
    ModelError,
    Observation,
    Rejection,
    Request,
    ToolSpec,
    Turn,
)
from agents.providers.registry import configured_model
from agents.runs.models import RunStep
from agents.runs.services import ask
from agents.runs.trace import trace_of
from tenants.accounts.actors import COMMAND_LINE
from tests.support.model_formats import REASONING, SIGNED, chunk
from tests.support.model_server import call, events

FIRST = Request("Rules", "Task", (ToolSpec("count", "Counts.", {"type": "object"}, Effect.READ),))


def after(request, turn, **data):
    results = (Observation(made.id, made.name, data) for made in turn.calls)
    return replace(request, history=(*request.history, turn, *results))


def sent(server):
    request = server.requests[-1]
    return [m for m in request.get("input") or request["messages"] if m.get("role") != "system"]


@pytest.mark.slow
def test_reasoning_is_handed_back_at_every_turn_and_never_stored(shop, provider):
    both = call("read_metric", store="A").calls + call("read_metric", store="A").calls
    provider.say(Turn("Let me look.", both), call("read_metric", store="A"), "Nobody is observed.")
    ended = ask(actor=COMMAND_LINE, store=shop.store(), task="What is the repeat rate?")
    assert (ended.status, ended.tool_calls) == ("completed", 3)
    stored = json.dumps([trace_of(ended), list(RunStep.objects.values_list("content"))])
    for private in (REASONING, SIGNED):
        assert private in json.dumps(sent(provider)[1:3])
        assert private not in stored


def test_the_server_refuses_a_result_whose_reasoning_was_for_other_messages(provider):
    provider.say(call("count"), "Seven.")
    model = configured_model()
    turn = fold(model.stream(FIRST))
    model.transcript.messages[0]["content"] = "Another task"
    with pytest.raises(ModelError, match="bad_request"):
        fold(model.stream(after(FIRST, turn, count=7)))


@pytest.mark.parametrize("cause", ["taken over", "compacted", "note dropped", "tools changed"])
def test_a_run_that_cannot_extend_its_transcript_starts_anew_from_its_results(provider, cause):
    provider.say(call("count", of="shirts"), call("count", of="hats"), call("count"), "Done.")
    model = configured_model()
    second = after(FIRST, fold(model.stream(FIRST)), count=7, detail="long")
    third = after(second, fold(model.stream(second)), count=8)
    if cause == "taken over":
        model = configured_model()
    elif cause == "compacted":
        turn, result, *rest = third.history
        third = replace(third, history=(turn, replace(result, data={"count": 7}), *rest))
    elif cause == "note dropped":
        third = replace(third, task="The task alone")
    else:
        third = replace(third, tools=(replace(FIRST.tools[0], description="Counts again."),))
    turn = fold(model.stream(third))
    [message] = sent(provider)
    _, *steps, task = message["content"].split("\n\n")
    calls, results = zip(*(step.splitlines() for step in steps), strict=True)
    assert (calls, task) == (('count {"of": "shirts"}', 'count {"of": "hats"}'), third.task)
    assert [(r["count"], "_trust" in r) for r in map(json.loads, results)] == [(7, True), (8, True)]
    assert fold(model.stream(after(third, turn, count=9))).text == "Done."
    assert SIGNED in json.dumps(sent(provider))


@pytest.mark.parametrize("answer", ["Eight.", ""])
def test_a_rejected_answer_starts_anew_from_the_results_and_the_reason(provider, answer):
    provider.say(call("count"), answer, call("count"), "Seven.")
    model = configured_model()
    second = after(FIRST, fold(model.stream(FIRST)), count=7)
    rejection = Rejection("wrong", "Count again.", Ending.FAILED, "It was wrong.")
    third = replace(second, history=(*second.history, fold(model.stream(second)), rejection))
    turn = fold(model.stream(third))
    [message] = sent(provider)
    assert message["content"].endswith("Count again.")
    assert ('"count": 7' in message["content"], "Eight" in message["content"]) == (True, False)
    assert fold(model.stream(after(third, turn, count=7))).text == "Seven."


def test_one_runs_reasoning_never_reaches_the_next(provider):
    provider.say(call("count"), "Hello.")
    model = configured_model()
    fold(model.stream(FIRST))
    fold(model.stream(FIRST))
    assert sent(provider) == [{"role": "user", "content": "Task"}]


def test_a_request_that_is_tried_again_is_the_same(provider):
    provider.say(call("count"), events("event: message_start\ndata: {oops"), "Seven.")
    model = configured_model()
    second = after(FIRST, fold(model.stream(FIRST)), count=7)
    with pytest.raises(ModelError):
        fold(model.stream(second))
    assert fold(model.stream(second)).text == "Seven."
    assert provider.requests[1] == provider.requests[2]


def test_openai_gets_the_phase_of_its_message_back(model, settings):
    settings.MODEL_PROVIDER, settings.MODEL_SETTINGS = "openai", model.environment("openai")
    model.say(replace(call("count"), text="Let me count."), "Seven.")
    adapter = configured_model()
    fold(adapter.stream(after(FIRST, fold(adapter.stream(FIRST)), count=7)))
    assert [item.get("phase") for item in sent(model)] == [None, None, "commentary", None, None]


def test_reasoning_between_think_tags_goes_back_but_is_no_part_of_the_turn(model):
    model.refuses = False
    made = {"index": 0, "id": "c", "function": {"name": "count", "arguments": "{}"}}
    thought = "<think>I wonder</think>"
    model.say(events(chunk(content=thought), chunk("tool_calls", tool_calls=[made])), "Seven.")
    adapter = configured_model()
    turn = fold(adapter.stream(FIRST))
    fold(adapter.stream(after(FIRST, turn, count=7)))
    assert (turn.text, sent(model)[1]["content"]) == ("", thought)


@pytest.mark.parametrize("effort", ["none", "minimal"])
def test_every_provider_takes_the_lowest_efforts(provider, settings, effort):
    provider.say("Hello.")
    settings.MODEL_SETTINGS |= {"MODEL_EFFORT": effort}
    assert fold(configured_model().stream(FIRST)).text == "Hello."


def test_the_effort_is_sent_only_if_it_is_set(provider, settings):
    provider.say("Hello.", "Hello.")
    fold(configured_model().stream(FIRST))
    settings.MODEL_SETTINGS |= {"MODEL_EFFORT": "Low"}
    fold(configured_model().stream(FIRST))
    without, with_effort = provider.requests
    added = {
        "openai": {"reasoning": {"effort": "low"}},
        "openrouter": {"reasoning": {"effort": "low"}},
        "anthropic": {"thinking": {"type": "adaptive"}, "output_config": {"effort": "low"}},
        "compatible": {"reasoning_effort": "low"},
    }[settings.MODEL_PROVIDER]
    assert (with_effort, added.keys() & without.keys()) == (without | added, set())
