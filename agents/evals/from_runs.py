"""Makes a case of a stored run. What its tools returned stands in for the shop's records."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from agents.evals.cases import Case, own_cases_folder
from agents.harness.admission import parse_arguments
from agents.harness.types import Finish
from agents.runs.models import Run
from agents.runs.trace import trace_of
from tenants.base.refusals import Conflict

# These need no data, so they run for real.
_ENDINGS = ("ask_clarification", "abstain", "escalate", "answer_with_citations")


def save_as_case(run: Run) -> Path:
    """Writes a case that expects what happened. If that was wrong, someone must edit the file."""
    if run.playbook or not run.finished_at:
        raise Conflict("not_a_model_run", "Only a finished run of a model can become a case.")
    if run.follows_id:
        raise Conflict("follow_up", "A follow-up rests on earlier runs, so it cannot be a case.")
    case = Case.model_validate_json(json.dumps(_case(run)))
    own_cases_folder().mkdir(parents=True, exist_ok=True)
    path = own_cases_folder() / f"{case.id}.json"
    if path.exists():
        raise Conflict("case_exists", f"That run is already a case: {path}")
    content = {"case": [case.model_dump(mode="json", exclude_defaults=True)]}
    path.write_text(json.dumps(content, indent=1))
    return path


def _case(run: Run) -> dict[str, Any]:
    trace = trace_of(run)
    turns = [event["content"] for event in trace["events"] if event["kind"] == "turn"]
    observed = [event["content"] for event in trace["events"] if event["kind"] == "observation"]
    calls = [_call(call) for turn in turns for call in turn["calls"]]
    recorded = defaultdict(list)
    for seen in observed:
        if seen["executed"] and seen["tool"] not in _ENDINGS:
            recorded[seen["tool"]].append(seen)
    is_support = run.prompt_version.startswith("support")
    script = [_step(turn) for turn in turns]
    has_failed_to_reply = run.status == "failed" and (not turns or bool(turns[-1]["calls"]))
    return {
        "id": f"run-{run.pk}",
        "area": "support" if is_support else "knowledge" if run.citations else "campaigns",
        "customer": "recorded" if is_support else "",
        "task": trace["task"],
        "shop_changes": {
            "store": run.store.code,
            "currency": run.store.currency,
            "today": str(run.created_at.astimezone(run.store.zone).date()),
        },
        "script": script + [{"provider_error": run.code}] * has_failed_to_reply,
        "scripted_only": any(turn["finish"] != Finish.COMPLETE for turn in turns),
        "limits": {name: run.limits[name] for name in ("steps", "tool_calls")},
        "recorded": recorded,
        "expect": {
            "status": [run.status],
            "escalations": sum(s["tool"] == "escalate" and not s["error"] for s in observed),
            "calls": [
                call
                for call, seen in zip(calls, observed, strict=False)
                if seen["tool"].startswith("propose_") and not seen["error"]
            ],
            "cites": [cited["quote"] for cited in trace["citations"]],
        },
    }


def _step(turn: dict[str, Any]) -> dict[str, Any]:
    first, *more = [{**_call(call), "id": call["id"]} for call in turn["calls"]] or [{}]
    return {**first, "also": more, "say": turn["text"], "finish": turn["finish"]}


def _call(call: dict[str, Any]) -> dict[str, Any]:
    parsed = parse_arguments(call["arguments"])
    return {"call": call["name"], "arguments": call["arguments"] if parsed is None else parsed}
