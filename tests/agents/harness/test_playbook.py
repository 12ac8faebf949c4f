from graphlib import CycleError

import pytest

from agents.harness.playbook import Playbook, Step
from agents.harness.types import Observation, Request, Turn


def step(name, *needs, **more):
    return {name: Step(name, lambda results: {}, needs, **more)}


def play(steps, **errors):
    """Returns the tools called in each turn, and the conclusion. Each error happens once."""
    book = Playbook(steps, lambda results, failures: Turn(f"{[*results]} {[*failures]}"))
    history, turns = [], []
    while (turn := book.respond(Request("", "", history=tuple(history)))).calls:
        turns.append("".join(call.name for call in turn.calls))
        for call in turn.calls:
            error = errors.get(call.name) and errors[call.name].pop()
            history.append(Observation(call.id, call.name, {}, error or None))
    return turns, turn.text


def test_steps_that_are_ready_run_together():
    assert play(step("a") | step("b") | step("c", "a", "b"))[0] == ["ab", "c"]


def test_a_failed_step_skips_only_what_depends_on_it():
    steps = step("a") | step("b") | step("c", "a") | step("d", "c") | step("e", "b")
    assert play(steps, a=["broken"]) == (["ab", "e"], "['b', 'e'] ['a']")


@pytest.mark.parametrize(("times", "end"), [(1, "['a', 'b'] []"), (9, "['a'] ['b']")])
def test_a_stale_input_is_planned_again_but_not_for_ever(times, end):
    steps = step("a") | step("b", "a", stale_on=("stale",))
    assert play(steps, b=["stale"] * times) == (["a", "b", "a", "b"], end)


def test_a_cycle_or_an_unknown_step_is_refused():
    with pytest.raises(CycleError):
        play(step("a", "b") | step("b", "a"))
    with pytest.raises(ValueError, match="No step is named z"):
        play(step("a", "z"))
