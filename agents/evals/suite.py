"""Runs cases into a report, within a spending cap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from agents.evals.cases import Case, load_cases, read_file
from agents.evals.reports import Report
from agents.evals.summary import Rubric, Trial, judged
from agents.evals.trial import Conditions
from agents.providers.config import configured_limits
from agents.providers.registry import configured_model
from agents.runs.prompting import load_prompt
from tenants.base.refusals import Conflict, Refusal, invalid

USUAL_CAP_MICROS = 1_000_000
# These failures stop the suite, since every later trial would fail too.
_HOPELESS = ("invalid_key", "no_credit", "access_denied", "model_not_found", "dns_failure")


@dataclass(frozen=True)
class Plan:
    is_live: bool = False
    trials: int = 1
    holdout: bool = False
    files: Sequence[Path] = ()
    only: Sequence[str] = ()
    prompts: Sequence[str] = ()
    rubric: Path | None = None
    cap_micros: int | None = None


def run_suite(
    plan: Plan,
    report: Report,
    run_trial: Callable[[Case, Conditions], Trial],
    progress: Callable[[Case, Trial], None],
) -> None:
    """Runs the cases. However it ends, the report keeps the results so far and says why."""
    try:
        _run(plan, report, run_trial, progress)
    except Refusal as refusal:
        report.save(status="stopped", code=refusal.code, detail=refusal.detail)
    except KeyboardInterrupt:
        report.save(status="stopped", code="interrupted", detail="It was interrupted.")
    except Exception as error:
        report.save(status="stopped", code="crashed", detail=type(error).__name__)
        raise
    else:
        report.save(status="finished")


def _run(
    plan: Plan,
    report: Report,
    run_trial: Callable[[Case, Conditions], Trial],
    progress: Callable[[Case, Trial], None],
) -> None:
    cases = _chosen_cases(plan)
    rubric = read_file(plan.rubric, Rubric) if plan.rubric else None
    conditions = Conditions(plan.is_live, prompts=tuple(load_prompt(p).name for p in plan.prompts))
    cap = None
    if plan.is_live:
        conditions, cap = replace(conditions, limits=configured_limits()), _cap(plan)
        report.content["model"] = configured_model().name
    shown = {"id", "area", "kind", "task", "scripted_only"}
    results: list[dict[str, Any]] = [{**c.model_dump(include=shown), "trials": []} for c in cases]
    report.save(results=results, cap_micros=cap, rubric=rubric and rubric.model_dump())

    own_limit, spent = conditions.limits.cost_micros, 0
    # Each round tries every case once, so that the cap cuts repeats and not the later cases.
    for case, result in list(zip(cases, results, strict=True)) * plan.trials:
        is_capped = cap is not None and (own_limit is None or cap - spent < own_limit)
        limit = cap - spent if cap is not None and is_capped else own_limit
        limits = replace(conditions.limits, cost_micros=limit)
        trial = judged(run_trial(case, replace(conditions, limits=limits)), rubric)
        code = trial.get("trace", {}).get("code")
        spent += trial.get("usage", {}).get("cost_micros") or 0
        report.content["spent_micros"] = spent
        if is_capped and code == "cost_limit":
            raise Conflict("spending_cap", "The next call could pass the cap. Raise --max-cost.")
        result["trials"].append(trial)
        report.save()
        progress(case, trial)
        if plan.is_live and code in _HOPELESS:
            raise Conflict(code, trial["trace"]["answer"])


def _chosen_cases(plan: Plan) -> list[Case]:
    cases = [
        case
        for case in load_cases(holdout=plan.holdout, files=plan.files)
        if any(fnmatch(case.id, pattern) for pattern in plan.only or ["*"])
        and not (plan.is_live and case.scripted_only)
    ]
    if not cases:
        raise invalid(
            "No case is left to run. --only takes an id, or a pattern such as 'support-*'."
        )
    return cases


def _cap(plan: Plan) -> int | None:
    if configured_model().price(1, 1) is not None:
        return USUAL_CAP_MICROS if plan.cap_micros is None else plan.cap_micros
    if plan.cap_micros is not None:
        raise Conflict("unknown_price", "A cap needs the model's price. Set MODEL_PRICE.")
    return None
