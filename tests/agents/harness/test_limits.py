import random
from dataclasses import replace
from itertools import count

import pytest

from agents.harness.context import size_of
from agents.harness.limits import Limits
from agents.harness.types import Ending, Finish, Finished, TextDelta, ToolCall, Turn, Usage
from tests.agents.harness.rig import Rig, call


def for_ever():
    return (call(id=str(n), usage=Usage(100, 10, None)) for n in count())


@pytest.mark.parametrize(
    ("limits", "code", "calls", "turns"),
    [
        (Limits(tool_calls=3), "tool_call_limit", 3, 4),
        (Limits(tool_calls=0), "tool_call_limit", 0, 1),
        (Limits(steps=2), "step_limit", 2, 2),
        (Limits(seconds=15), "time_limit", 1, 2),
        (Limits(tokens=250), "token_limit", 2, 2),
        (Limits(cost_micros=260, output_tokens=10), "cost_limit", 2, 2),
        (Limits(context_tokens=5), "context_limit", 0, 0),
    ],
)
def test_no_call_is_made_once_a_limit_is_reached(limits, code, calls, turns):
    rig = Rig(for_ever(), micros_a_token=1, seconds_a_turn=10)
    result = rig.run(limits=limits)
    assert (result.ending, result.code) == (Ending.BUDGET_EXHAUSTED, code)
    assert (len(rig.ran), len(rig.requests)) == (calls, turns)


@pytest.mark.parametrize(("left", "room"), [(20_000, 16_000), (5000, 4000), (1500, 1024)])
@pytest.mark.parametrize("is_monthly", [True, False])
def test_a_call_gets_less_room_where_the_money_would_not_pay_for_all(left, room, is_monthly):
    rig = Rig([Turn("Hello.")], micros_a_token=1)
    limit = {"budget_left": lambda: left} if is_monthly else {"limits": Limits(cost_micros=left)}
    assert (rig.run(**limit).ending, rig.requests[0].max_output_tokens) == (Ending.COMPLETED, room)


def test_reasoning_that_will_be_handed_back_counts_against_the_next_call():
    turns = (replace(turn, usage=Usage(100, 3000, 3100)) for turn in for_ever())
    rig = Rig(turns, micros_a_token=1)
    assert (rig.run(limits=Limits(cost_micros=6000)).code, len(rig.requests)) == ("cost_limit", 1)


def test_the_monthly_budget_is_asked_before_each_call():
    rig, left = Rig(for_ever(), micros_a_token=1), iter([10_000, 10_000, 500])
    assert (rig.run(budget_left=left.__next__).code, len(rig.requests)) == ("budget_exceeded", 2)


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({}, ""),
        ({"limits": Limits(cost_micros=10**9)}, "unknown_price"),
        ({"budget_left": lambda: 10**9}, "unknown_price"),
    ],
)
def test_an_unknown_price_blocks_a_model_only_under_a_cost_limit(settings, code):
    assert Rig([Turn("Done.")], micros_a_token=None).run(**settings).code == code


def test_a_server_that_counts_nothing_is_charged_an_estimate():
    rig = Rig([[TextDelta("Done."), Finished(Finish.COMPLETE)]], micros_a_token=2)
    rig.run()
    usage = rig.journal.kept[0].usage
    assert usage.estimated
    assert usage.cost_micros == 2 * (usage.input_tokens + usage.output_tokens) > 0


def test_a_reply_that_trickles_on_is_dropped_at_the_time_limit():
    def trickle():
        while True:
            rig.now += 1
            yield TextDelta(".")

    rig = Rig([trickle()])
    assert (rig.run(limits=Limits(seconds=20)).ending, rig.now) == (Ending.INCOMPLETE, 20)


@pytest.mark.parametrize("seed", range(5))
def test_no_transcript_gets_past_a_limit(seed):
    pick = random.Random(seed)

    def turns():
        while True:
            calls = (
                ToolCall(str(pick.randrange(30)), pick.choice(["count", "count", "x"]), "{}")
                for _ in range(pick.randrange(1, 6))
            )
            yield Turn(calls=tuple(calls), usage=Usage(pick.randrange(400), 5, None))

    for _ in range(40):
        limits = Limits(pick.randrange(9), pick.randrange(20), tokens=pick.randrange(3000))
        rig = Rig(turns())
        assert rig.run(limits=limits).ending == Ending.BUDGET_EXHAUSTED
        assert len(rig.observed) <= limits.tool_calls
        assert len(rig.requests) <= limits.steps
        for request in rig.requests:
            used = sum((e.usage for e in request.history if isinstance(e, Turn)), Usage())
            asked = size_of(request) + request.max_output_tokens
            assert used.input_tokens + used.output_tokens + asked <= limits.tokens


def test_a_call_is_given_only_the_time_that_is_left():
    rig = Rig([call(), Turn("42")], seconds_a_turn=4)
    rig.run(limits=Limits(seconds=10))
    assert [request.seconds for request in rig.requests] == [10, 6]
