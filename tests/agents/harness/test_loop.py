import json
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from agents.harness.admission import Tool
from agents.harness.loop import Loop
from agents.harness.types import (
    Authority,
    Effect,
    Ending,
    Limits,
    Observation,
    ToolCall,
    ToolSpec,
    Turn,
)
from agents.harness.verifier import verify_figures


class Journal:
    def __init__(self):
        self.kept, self.cancelled = [], False

    def entries(self):
        return list(self.kept)

    def add_turn(self, turn):
        self.kept.append(turn)

    def add_observation(self, observe):
        self.kept.append(observe())

    def is_cancelled(self):
        return self.cancelled


class Script:
    def __init__(self, turns):
        self.turns, self.requests = iter(turns), []

    def respond(self, request):
        self.requests.append(request)
        return next(self.turns)


def call(name="count", arguments='{"store": "A"}', id="1"):
    return Turn(calls=(ToolCall(id, name, arguments),))


def make_loop(turns, ran, **settings):
    def tool(name, effect):
        return Tool(
            ToolSpec(name, "", {}, effect), json.loads, lambda a: ran.append(name) or {"count": 42}
        )

    return Loop(
        model=Script(turns),
        tools=[tool("count", Effect.READ), tool("propose", Effect.PROPOSE)],
        authority=Authority(frozenset("A"), frozenset([Effect.READ])),
        verify=verify_figures,
        **{"journal": Journal(), **settings},
    )


def test_a_run_completes_with_an_answer_that_its_observations_bear_out():
    loop = make_loop([call(), Turn("There are 42.")], ran := [])
    assert (loop.run("How many?").ending, ran) == (Ending.COMPLETED, ["count"])
    assert [tool.name for tool in loop.model.requests[0].tools] == ["count"]


def test_a_run_fails_on_an_invented_figure():
    result = make_loop([call(), Turn("There are 43.")], []).run("How many?")
    assert (result.ending, "43" in result.answer) == (Ending.FAILED, True)


@pytest.mark.parametrize(
    ("turn", "code"),
    [
        (call("approve", id="2"), "unknown_tool"),
        (call("propose", id="2"), "forbidden"),
        (call(arguments='{"store": "B"}', id="2"), "denied_scope"),
        (call(arguments='{"store": ["A"]}', id="2"), "denied_scope"),
        (call(arguments='{"store": "B", "store": "A"}', id="2"), "invalid_arguments"),
        (call(arguments='{"store": "A"', id="2"), "invalid_arguments"),
        (call(arguments="[]", id="2"), "invalid_arguments"),
        (call(id="1"), "reused_call_id"),
    ],
)
def test_a_call_that_is_not_admitted_never_runs(turn, code):
    loop = make_loop([call(), turn, Turn("Done.")], ran := [])
    loop.run("Task")
    refused = loop.journal.kept[3]
    assert (refused.call_id, refused.error, refused.executed) == (turn.calls[0].id, code, False)
    assert ran == ["count"]


@pytest.mark.parametrize(
    ("settings", "calls", "turns"),
    [
        ({"limits": Limits(tool_calls=3)}, 3, 4),
        ({"limits": Limits(steps=2)}, 2, 2),
        ({"limits": Limits(seconds=3.5), "clock": count().__next__}, 1, 2),
    ],
)
def test_no_call_is_made_once_a_limit_is_reached(settings, calls, turns):
    loop = make_loop((call(id=str(n)) for n in count()), ran := [], **settings)
    assert loop.run("Task").ending == Ending.BUDGET_EXHAUSTED
    assert (len(ran), len(loop.model.requests)) == (calls, turns)


def test_a_resumed_run_makes_only_the_calls_that_have_no_observation():
    journal = Journal()
    both = Turn(calls=call(id="1").calls + call(id="2").calls)
    journal.kept += [both, Observation("1", "count", {"count": 42})]
    result = make_loop([Turn("42.")], ran := [], journal=journal).run("Task")
    assert (result.ending, ran, journal.kept[2].call_id) == (Ending.COMPLETED, ["count"], "2")


@pytest.mark.parametrize(
    ("answer", "is_accepted"),
    [
        ("1,234 customers, of whom 25.5% came back, in 30 days.", True),
        ("About 25%, or 0.25.", True),
        ("About 26%.", False),
        ("1,235 customers.", False),
        ("See 00000000-0000-4000-8000-000000000000.", False),
        (" ", False),
    ],
)
def test_the_verifier_allows_for_rounding_and_formats_only(answer, is_accepted):
    seen = [Observation("1", "count", {"customers": 1234, "rate": 0.25459})]
    assert (verify_figures("Within 30 days?", answer, seen) is None) is is_accepted


def test_the_harness_imports_with_the_standard_library_alone():
    code = "import agents.harness.loop, agents.harness.verifier"
    root = Path(__file__).parents[3]
    assert subprocess.run([sys.executable, "-S", "-c", code], cwd=root).returncode == 0
