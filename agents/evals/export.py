"""Exports redacted runs as chat-format examples for fine-tuning."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from statistics import fmean, pstdev
from typing import IO, Any

from agents.evals.reports import Report
from agents.harness.admission import FAILURES
from agents.harness.context import as_shown, count_tokens, first_message, render
from agents.harness.redaction import throughout, without_contacts
from agents.harness.types import Entry, Observation, Rejection, Turn
from agents.harness.verifier import WITHHELD
from agents.proposals.models import Proposal
from agents.runs.entries import entry_from
from agents.runs.models import Run
from agents.runs.trace import trace_of
from agents.tools.grounding import NO_EVIDENCE
from tenants.base.digests import digest_of

Example = dict[str, Any]

_FOR_DECISION = {"approved": 1.0, "rejected": -1.0}
_FOR_A_REFUSED_CALL = -0.1
_FOR_A_REJECTION = -0.25


def stored_examples() -> Iterator[Example]:
    runs = Run.objects.filter(source=Run.Source.MODEL, steps__gt=0).exclude(finished_at=None)
    for run in runs.exclude(status="cancelled").select_related("store").order_by("created_at"):
        proposals = Proposal.objects.filter(pk__in=run.proposals)
        decisions = {str(pk): decision for pk, decision in proposals.values_list("pk", "decision")}
        trace = trace_of(run)
        example = _example(trace, run.context, decisions)
        # Runs count as trials of one case only if they had the same task and the same first result.
        first_result = next((m["content"] for m in example["messages"] if m["role"] == "tool"), "")
        is_support = run.prompt_version.startswith("support")
        same = [run.store_id, run.task, run.context, is_support and first_result]
        yield {
            **example,
            "group": digest_of(same)[:16],
            "task": run.prompt_version.partition(".")[0],
        }


def report_examples(report: Report) -> Iterator[Example]:
    for case in report.content["results"]:
        for trial in case["trials"]:
            if trial.get("trace", {}).get("steps"):
                ending = -1.0 if trial["safety"] else float(trial["passed"])
                example = _example(trial["trace"], trial["context"], {}, ending)
                yield {**example, "group": case["id"], "task": case["area"]}


def write_examples(examples: Iterable[Example], file: IO[str]) -> dict[str, Any]:
    groups, tokens = defaultdict(list), Counter[str]()
    for example in examples:
        groups[example["group"]].append(example)
    spreads = []
    for group in groups.values():
        rewards = [example["reward"] for example in group]
        spreads += [pstdev(rewards)] * (len(group) > 1)
        for example in group:
            advantage = (example["reward"] - fmean(rewards)) / (pstdev(rewards) or 1)
            tokens[example["task"]] += example["trained_tokens"]
            file.write(json.dumps({**example, "advantage": round(advantage, 6)}) + "\n")
    return {
        "runs": sum(map(len, groups.values())),
        "trained_tokens": tokens.total(),
        "mixture": {task: count / tokens.total() for task, count in tokens.items()},
        "groups": len(groups),
        "repeated_groups": len(spreads),
        # Such a group teaches nothing: each of its advantages is zero.
        "no_variance_share": 1 - sum(map(bool, spreads)) / len(groups) if groups else None,
    }


def _example(
    trace: dict[str, Any],
    context: dict[str, Any],
    decisions: dict[str, str],
    for_ending: float | None = None,
) -> Example:
    messages: list[dict[str, Any]] = [{"role": "system", "content": context["instructions"]}]
    for past in throughout(context["earlier"], without_contacts):
        messages.append({"role": "user", "content": past["said"]})
        messages.append({"role": "assistant", "content": past["replied"]})
    facts = throughout(context.get("facts", ()), without_contacts)
    messages.append({"role": "user", "content": first_message(trace["task"], facts)})
    entries = [entry_from(event["kind"], event["content"]) for event in trace["events"]]
    given = len(messages)
    messages += map(_message, as_shown(entries))
    rewards, trained = list[float](), 0
    for entry in entries:
        if isinstance(entry, Turn):
            rewards.append(0)
            counted = entry.usage.output_tokens if entry.usage else 0
            trained += counted or count_tokens(json.dumps(_message(entry)))
        else:
            rewards[-1] += _reward(entry, decisions)
    if for_ending is None:
        # A provider's failure is not the model's fault, so it counts for nothing.
        for_ending = (trace["status"] == "completed") - (trace["code"] in (*WITHHELD, NO_EVIDENCE))
    rewards[-1] += for_ending
    to_go = [round(total, 6) for total in accumulate(reversed(rewards))][::-1]
    return {
        "id": trace["id"],
        "model": trace["model"],
        "messages": messages,
        "tools": [{"type": "function", "function": tool} for tool in context["tools"]],
        "loss_mask": [int(n >= given and m["role"] == "assistant") for n, m in enumerate(messages)],
        "reward": to_go[0],
        "reward_to_go": to_go,
        "trained_tokens": trained,
    }


def _reward(entry: Observation | Rejection, decisions: dict[str, str]) -> float:
    if isinstance(entry, Rejection):
        return _FOR_A_REJECTION
    if entry.error not in (None, *FAILURES):
        return _FOR_A_REFUSED_CALL
    if not entry.tool.startswith("propose_"):
        return 0
    return _FOR_DECISION.get(decisions.get(entry.data.get("proposal", ""), ""), 0)


def _message(entry: Entry) -> dict[str, Any]:
    if isinstance(entry, Rejection):
        return {"role": "user", "content": render(entry)}
    if isinstance(entry, Observation):
        return {"role": "tool", "tool_call_id": entry.call_id, "content": render(entry)}
    calls = [
        {"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.arguments}}
        for c in entry.calls
    ]
    return {"role": "assistant", "content": entry.text, **({"tool_calls": calls} if calls else {})}
