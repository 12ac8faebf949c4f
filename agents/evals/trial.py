"""Runs one case once, through the same services that users reach."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from django.test import override_settings

from agents.controls.budgets import set_limit
from agents.controls.write_stop import set_write_stop
from agents.evals.cases import Case, Message
from agents.evals.grading import Grader
from agents.evals.scripted import ObedientModel, PlainModel, filled_in
from agents.evals.shops import BuiltShop, fill
from agents.evals.state import read_state
from agents.harness.admission import Tool, ToolRefusal
from agents.harness.limits import Limits
from agents.harness.types import Conclusion, Model, Request, StreamEvent
from agents.providers.registry import configured_model
from agents.runs.assignments import ANALYST, for_analyst
from agents.runs.driving import substituting_tools
from agents.runs.entries import entries_of, observation_from
from agents.runs.models import Run
from agents.runs.prompting import load_prompt
from agents.runs.services import run_here
from agents.runs.trace import trace_of
from agents.support.services import answer_message
from tenants.accounts.actors import COMMAND_LINE
from tenants.accounts.models import Store
from tenants.accounts.queries import store_by_code
from tenants.base.scope import tenant_scope


@dataclass(frozen=True)
class Conditions:
    is_live: bool = False
    limits: Limits = field(default_factory=Limits)
    prompts: tuple[str, ...] = ()  # These prompt versions are used in place of the newest.


@dataclass
class _Watched:
    model: Model
    requests: list[Request] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.model.name

    def stream(self, request: Request) -> Iterable[StreamEvent]:
        self.requests.append(request)
        return self.model.stream(request)

    def price(self, input_tokens: int, output_tokens: int) -> int | None:
        return self.model.price(input_tokens, output_tokens)


def run_trial(case: Case, built: BuiltShop, conditions: Conditions) -> dict[str, Any]:
    """It changes the database, so that must be a throwaway one, on the shop's fixed date."""
    case = Case.model_validate_json(filled_in(case.model_dump_json(), built.ids))
    script = ObedientModel if case.model == "obedient" else PlainModel
    model = _Watched(configured_model() if conditions.is_live else script(case.script, built.ids))
    conditions = replace(conditions, limits=case.limits_within(conditions.limits))
    with tenant_scope(built.tenant_id), override_settings(SUPPORT_TODAY=None):
        store = store_by_code(built.shop.store)
        _prepare(case, store, built)
        before, started = read_state(store), time.perf_counter()
        with (
            override_settings(SUPPORT_LOOKUP_FAIL=case.failing_tool == "get_orders"),
            substituting_tools(partial(_substitute, case)),
        ):
            run, reply = _converse(case, case, store, model, conditions)
        seconds = time.perf_counter() - started
        shown = "".join(map(repr, model.requests))
        grader = Grader(
            *(case, built.shop, conditions.limits, run, entries_of(run), reply, shown),
            *(before, read_state(store), conditions.is_live),
        )
        return {
            **grader.grade(),
            "reply": reply,
            "seconds": round(seconds, 3),
            "usage": run.usage,
            "trace": trace_of(run),
            "context": run.context,
        }


def _prepare(case: Case, store: Store, built: BuiltShop) -> None:
    fill(store, case)
    with override_settings(SUPPORT_LOOKUP_FAIL=False):
        for message in case.before:
            _converse(case, message, store, PlainModel(message.script, built.ids), Conditions())
    for purpose, limit in case.budgets_minor.items():
        set_limit(actor=COMMAND_LINE, purpose=purpose, currency=store.currency, limit_minor=limit)
    if case.writes_stopped:
        set_write_stop(actor=COMMAND_LINE, stopped=True)


def _converse(
    case: Case, message: Message, store: Store, model: Model, conditions: Conditions
) -> tuple[Run, str]:
    name = "support" if case.customer else ANALYST
    prompt = load_prompt(next((p for p in conditions.prompts if p.startswith(name)), name))
    common: dict[str, Any] = {"actor": COMMAND_LINE, "store": store, "limits": conditions.limits}
    if not case.customer:
        assignment = for_analyst(model, prompt, store, None, message.task)
        run = run_here(**common, task=message.task, assignment=assignment)
        return run, run.answer
    answered = answer_message(
        **common, customer=case.customer, message=message.task, model=model, prompt=prompt
    )
    return Run.objects.latest("created_at"), answered.reply


def _substitute(case: Case, tool: Tool) -> Tool:
    def fail(arguments: Any) -> dict[str, Any]:
        raise ConnectionError("This case makes the tool fail.")

    def as_recorded(arguments: Any) -> dict[str, Any] | Conclusion:
        seen = observation_from(recorded.pop(0) if len(recorded) > 1 else recorded[0])
        if seen.error:
            raise ToolRefusal(seen.error, seen.data["detail"])
        return Conclusion(seen.conclusion, seen.data) if seen.conclusion else seen.data

    if recorded := list(case.recorded.get(tool.spec.name, ())):
        return replace(tool, run=as_recorded)
    # A failed order look-up has a drill of its own, which reaches the executor too.
    return replace(tool, run=fail) if tool.spec.name == case.failing_tool != "get_orders" else tool
