import pytest

from agents.harness.admission import Precondition
from agents.harness.limits import Limits
from agents.harness.types import (
    ArgumentsDelta,
    CallStarted,
    Conclusion,
    Effect,
    Ending,
    FinalResult,
    Finish,
    Finished,
    ModelError,
    Observation,
    TextDelta,
    Turn,
)
from tests.agents.harness.rig import Rig, call

A_CALL = [CallStarted(0, "1", "count"), ArgumentsDelta(0, '{"store": "A"}')]
DONE = Finished(Finish.COMPLETE)


def dropped(**more):
    return ModelError("connection_failed", "Lost.", transient=True, **more)


def test_a_run_completes_with_an_answer_that_its_observations_bear_out():
    rig = Rig([call(), Turn("There are 42.")])
    assert (rig.run().ending, rig.ran) == (Ending.COMPLETED, ["count"])
    assert [tool.name for tool in rig.requests[0].tools] == ["count"]


def test_a_run_fails_on_an_invented_figure():
    rig = Rig([call(), Turn("There are 43."), Turn("I sent 42 coupons."), Turn(""), Turn("42.")])
    result = rig.run()
    assert (result.ending, result.code, len(rig.requests)) == ("failed", "unsupported_figure", 4)


def test_a_rejected_answer_is_handed_back_once_whenever_the_run_is_taken_over():
    replies = [call(), Turn("There are 43."), Turn("There are 42.")]
    whole = Rig(replies)
    assert whole.run().answer == "There are 42."
    assert "“43”" in whole.requests[-1].history[-1].advice
    for stored in range(len(whole.journal.kept)):
        kept = whole.journal.kept[:stored]
        rig = Rig(replies[sum(isinstance(entry, Turn) for entry in kept) :])
        rig.journal.kept += kept
        assert (rig.run().answer, rig.journal.kept) == ("There are 42.", whole.journal.kept)


@pytest.mark.parametrize(
    ("then", "steps", "told"),
    [
        (Turn("42."), 2, "limit of 2 steps"),
        (ModelError("no_credit", "Pay up."), 3, "Pay up."),
        (Turn("4", finish=Finish.CUT), 3, "cut off"),
    ],
)
def test_a_correction_that_cannot_be_had_leaves_the_first_fault(then, steps, told):
    result = Rig([call(), Turn("There are 43."), then]).run(limits=Limits(steps=steps))
    assert (result.ending, result.code) == (Ending.FAILED, "unsupported_figure")
    assert told in result.answer


def test_a_rejected_call_gets_the_reason_as_its_result_and_later_calls_are_not_made():
    rig = Rig([call(), Turn(calls=call("end", id="2").calls + call(id="3").calls), Turn("42.")])
    end = rig.tool("end", Effect.READ, lambda: Conclusion(FinalResult(Ending.COMPLETED, "43.")))
    assert (rig.run(end).answer, rig.ran) == ("42.", ["count", "end"])
    results = rig.requests[-1].history[-2:]
    assert [(s.call_id, s.error) for s in results] == [
        ("2", "unsupported_figure"),
        ("3", "not_made"),
    ]


@pytest.mark.parametrize(
    ("turn", "code"),
    [
        (call("approve", id="2"), "unknown_tool"),
        (call("propose", id="2"), "forbidden"),
        (call(arguments='{"store": "B"}', id="2"), "denied_scope"),
        (call(arguments='{"store": ["A"]}', id="2"), "denied_scope"),
        (call(arguments='{"store": "B", "store": "A"}', id="2"), "invalid_arguments"),
        (call(arguments='{"store": "A"', id="2"), "invalid_arguments"),
        (call(arguments='{"n": NaN}', id="2"), "invalid_arguments"),
        (call(arguments="[]", id="2"), "invalid_arguments"),
        (call(id="1"), "reused_call_id"),
        (call(id=""), "reused_call_id"),
    ],
)
def test_a_call_that_is_not_admitted_never_runs(turn, code):
    rig = Rig([call(), turn, Turn("Done.")])
    rig.run()
    refused = rig.observed[1]
    assert (refused.call_id, refused.error, refused.executed) == (turn.calls[0].id, code, False)
    assert rig.ran == ["count"]


def test_a_precondition_is_checked_against_what_was_observed():
    rig = Rig([call("late"), call(id="2"), call("late", id="3"), Turn("Done.")])
    counted = Precondition(
        "too_soon", "Count first.", lambda _, seen: any(s.executed for s in seen)
    )
    rig.run(rig.tool("late", Effect.READ, dict, counted))
    assert ([s.error for s in rig.observed], rig.ran) == (
        ["too_soon", None, None],
        ["count", "late"],
    )


@pytest.mark.parametrize(
    "events",
    [
        A_CALL,
        [*A_CALL, dropped()],
        [*A_CALL, Finished(Finish.TOO_LONG)],
        [*A_CALL, DONE, TextDelta("and more")],
        [*A_CALL, DONE, CallStarted(1, "2", "count")],
        [*A_CALL, DONE, Finished(Finish.REFUSED)],
        [*A_CALL, CallStarted(0, "2", "count"), DONE],
        [*A_CALL, ArgumentsDelta(7, "{}"), DONE],
        [*A_CALL, *[TextDelta("x" * 1000)] * 101, DONE],
    ],
)
def test_nothing_in_a_stream_without_a_proper_ending_is_executed(events):
    rig = Rig([[TextDelta("Let me"), *events]])
    result = rig.run()
    assert (result.ending, rig.ran, len(rig.requests)) == (Ending.INCOMPLETE, [], 1)
    assert "partial text, which is not checked: Let me" in result.answer


def test_a_refusal_is_final_and_its_calls_are_not_made():
    rig = Rig([call(text="I will not.", finish=Finish.REFUSED)])
    assert (rig.run().ending, rig.ran, len(rig.requests)) == (Ending.REFUSED, [], 1)


@pytest.mark.parametrize(
    ("failures", "slept", "ending"),
    [
        ([dropped()], [1], Ending.COMPLETED),
        ([dropped(), dropped()], [1, 2], Ending.COMPLETED),
        ([dropped()] * 3, [1, 2], Ending.FAILED),
        ([dropped(retry_after=7)], [7], Ending.COMPLETED),
        ([dropped(retry_after=3600)], [], Ending.FAILED),
        ([ModelError("bad_request", "No.")], [], Ending.FAILED),
    ],
)
def test_only_transport_failures_are_retried_and_only_so_often(failures, slept, ending):
    rig = Rig([*failures, Turn("Done.")])
    assert (rig.run().ending, rig.slept, len(rig.requests)) == (ending, slept, len(slept) + 1)


@pytest.mark.parametrize(
    ("effect", "errors", "runs"),
    [
        (Effect.READ, ["tool_failed", "tool_failed"], 2),
        (Effect.PROPOSE, ["outcome_unknown", "not_repeated"], 1),
    ],
)
def test_a_tool_with_an_effect_never_runs_again_after_an_ambiguous_result(
    effect, errors, runs, caplog
):
    secret = "hunter2"

    def fail():
        raise TimeoutError(f"postgres://app:{secret}@db")

    rig = Rig([call("shaky"), call("shaky", id="2"), Turn("Sorry.")])
    rig.run(rig.tool("shaky", effect, fail), effects=Effect)
    assert ([seen.error for seen in rig.observed], len(rig.ran)) == (errors, runs)
    assert "TimeoutError" in caplog.text
    assert secret not in repr(rig.journal.kept) + caplog.text


@pytest.mark.parametrize(
    ("result", "ending"),
    [
        (FinalResult(Ending.NEEDS_CLARIFICATION, "30 or 60 days?"), Ending.NEEDS_CLARIFICATION),
        (FinalResult(Ending.NEEDS_CLARIFICATION, "I refunded it. More?"), Ending.FAILED),
        (FinalResult(Ending.COMPLETED, "There are 7."), Ending.FAILED),
        (FinalResult(Ending.COMPLETED, "There are 7.", by_model=False), Ending.COMPLETED),
    ],
)
def test_a_tool_can_end_the_run_but_a_models_words_are_still_checked(result, ending):
    rig = Rig([Turn(calls=call("end").calls + call(id="2").calls)])
    end = rig.tool("end", Effect.READ, lambda: Conclusion(result, {"echo": result.answer}))
    ended = rig.run(end, limits=Limits(corrections=0))
    assert (ended.ending, rig.ran, len(rig.requests)) == (ending, ["end"], 1)


def test_a_resumed_run_makes_only_the_calls_that_have_no_observation():
    rig = Rig([Turn("42.")])
    both = Turn(calls=call(id="1").calls + call(id="2").calls)
    rig.journal.kept += [both, Observation("1", "count", {"count": 42})]
    assert (rig.run().ending, rig.ran, rig.observed[1].call_id) == (
        Ending.COMPLETED,
        ["count"],
        "2",
    )


def test_a_cancelled_run_makes_no_further_call():
    rig = Rig([Turn(calls=call("stop").calls + call(id="2").calls)])
    stop = rig.tool("stop", Effect.READ, lambda: setattr(rig.journal, "cancelled", True) or {})
    assert (rig.run(stop).ending, rig.ran) == (Ending.CANCELLED, ["stop"])
