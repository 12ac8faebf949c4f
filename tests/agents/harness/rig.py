"""A loop with two counting tools and a clock that moves only when told to."""

import json
from dataclasses import dataclass, field

from agents.harness.admission import Tool
from agents.harness.grounds import Grounds
from agents.harness.loop import Loop
from agents.harness.retries import Retries
from agents.harness.stream import unfold
from agents.harness.types import (
    Authority,
    Brief,
    Effect,
    Ending,
    FinalResult,
    Observation,
    ToolCall,
    ToolSpec,
    Turn,
)
from agents.harness.verifier import check_answer

BRIEF = Brief("How many?", "Obey.")


def call(name="count", arguments='{"store": "A"}', id="1", **more):
    return Turn(calls=(ToolCall(id, name, arguments),), **more)


def step(data, arguments=None, tool="count", **more):
    return [call(tool, json.dumps(arguments or {})), Observation("1", tool, data, **more)]


def verdict(answer, *steps, checks=(), ending=Ending.COMPLETED, citations=(), digits=2, **brief):
    """How a run ends that took these steps, and then gave this answer."""
    history = [entry for each in steps for entry in each]
    grounds = Grounds(Brief(**{"task": "How are we doing?", **brief}), history, digits)
    result = FinalResult(ending, answer, citations=citations)
    for check in (*checks, check_answer):
        result = check(result, grounds) if result.by_model else result
    return result


@dataclass
class MemoryJournal:
    kept: list = field(default_factory=list)
    cancelled: bool = False

    def entries(self):
        return tuple(self.kept)

    def add_turn(self, turn):
        self.kept.append(turn)

    def add_observation(self, observe):
        self.kept.append(observe())

    def add_rejection(self, rejection):
        self.kept.append(rejection)

    def is_cancelled(self):
        return self.cancelled


@dataclass
class Rig:
    """Each reply is a Turn, an exception, or a list of events that may end in one."""

    replies: object
    micros_a_token: int | None = 0
    seconds_a_turn: float = 0
    name: str = "rig"
    now: float = 0
    ran: list = field(default_factory=list)
    slept: list = field(default_factory=list)
    requests: list = field(default_factory=list)
    journal: MemoryJournal = field(default_factory=MemoryJournal)

    def stream(self, request):
        self.requests.append(request)
        reply = next(self.replies)
        events = unfold(reply) if isinstance(reply, Turn) else reply
        for event in [reply] if isinstance(reply, Exception) else events:
            if isinstance(event, Exception):
                raise event
            yield event
        self.now += self.seconds_a_turn

    def price(self, read, written):
        return None if self.micros_a_token is None else self.micros_a_token * (read + written)

    def sleep(self, seconds):
        self.slept.append(seconds)
        self.now += seconds

    def tool(self, name, effect, run=lambda: {"count": 42}, *preconditions):
        def counted(arguments):
            self.ran.append(name)
            return run()

        return Tool(ToolSpec(name, "", {}, effect), json.loads, counted, preconditions)

    def run(self, *tools, effects=(Effect.READ,), **settings):
        self.replies = iter(self.replies)
        return Loop(
            model=self,
            tools=[self.tool("count", Effect.READ), self.tool("propose", Effect.PROPOSE), *tools],
            authority=Authority(frozenset("A"), frozenset(effects)),
            verify=lambda result, history: check_answer(result, Grounds(BRIEF, history)),
            journal=self.journal,
            retries=Retries(jitter=lambda: 1),
            clock=lambda: self.now,
            sleep=self.sleep,
            **settings,
        ).run(BRIEF)

    @property
    def observed(self):
        return [entry for entry in self.journal.kept if isinstance(entry, Observation)]
