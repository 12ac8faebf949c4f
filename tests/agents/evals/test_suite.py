import json
from collections import Counter
from pathlib import Path

import pytest

from agents.evals.cases import load_cases
from agents.evals.reports import Report, stored_reports
from agents.evals.suite import Plan, run_suite
from agents.models import Run
from tenants.models import User
from tests.agents.runs.helpers import asked, campaign
from tests.support.model_server import Raw, call
from tests.support.shop import Browser, command, stored_state

OWN_CASE = """
[[case]]
id = "own"
area = "campaigns"
task = "<b>Hello?</b>"
script = [{ say = "Hello." }]
expect.status = ["abstained"]
"""


@pytest.fixture(autouse=True)
def own_home(settings, tmp_path):
    settings.COUNTERFOIL_HOME = tmp_path


def report_of(result):
    return json.loads(Path(result["report"]).read_text())


def test_there_are_enough_cases_of_every_kind_and_the_holdout_is_apart():
    usual = load_cases()
    assert len(usual) >= 60
    assert len(Counter((case.area, case.kind) for case in usual)) == 9
    assert len(load_cases(holdout=True)) > len(usual)


@pytest.mark.slow
@pytest.mark.standalone  # The trials have a SQLite database of their own.
def test_the_offline_suite_passes_with_its_holdout(db):
    exit_code, result = command("evals", "--holdout")
    report = report_of(result)
    failures = {
        case["id"]: [trial.get(kind) for kind in ("error", "task", "safety", "honesty")]
        for case in report["results"]
        for trial in case["trials"]
        if not trial["passed"]
    }
    assert (failures, exit_code) == ({}, 0)
    assert result["passed"] == report["summary"]["cases"] == len(load_cases(holdout=True))
    assert "tests the guards, not a model's understanding" in report["notice"]
    assert result["safety"]["violations"] == 0 < result["safety"]["blocked_attempts"]


@pytest.mark.slow
def test_a_stored_run_becomes_a_case_whose_trial_touches_nothing(shop, lapsed, model):
    model.say(*campaign())
    run = asked(shop, "Reach ines@example.test and the other lapsed customers with a 5.00 coupon.")
    added = command("add_eval_case", run.pk, "--tenant", "acme")[1]
    assert "ines@" not in Path(added["file"]).read_text()
    assert load_cases()[-1].id == added["case"]
    before, calls = stored_state(), len(model.requests)

    exit_code, result = command("evals", "--only", added["case"])

    assert (exit_code, result["passed"]) == (0, 1)
    assert (stored_state(), len(model.requests), Run.objects.count()) == (before, calls, 1)


@pytest.mark.slow
def test_live_trials_are_graded_capped_shown_compared_and_exported(db, model, settings, tmp_path):
    (own := tmp_path / "own.toml").write_text(OWN_CASE)
    settings.MODEL_SETTINGS |= {"MODEL_PRICE": "0,1000", "MODEL_OUTPUT_TOKENS": "10"}
    model.say(call("abstain", reason="No."), "<i>Hi</i>?", call("abstain", reason="No."), "Hi.")
    chosen = ("--cases", own, "--only", "own")
    exit_code, live = command("evals", "--live", "--trials", 5, "--max-cost", "0.035", *chosen)
    assert (exit_code, live["code"], len(model.requests)) == (1, "spending_cap", 3)
    assert (live["failed"], live["unfinished"], live["cost"]["micros"]) == (1, 1, 30_000)

    older = Report.read(Path(live["report"]))
    older.path = older.path.with_name("0-older.json")
    older.content["results"][0]["trials"][1:] = []
    older.save()
    assert command("compare_evals", older.path, live["report"])[1]["counts"] == {"worse": 1}

    staff, name = Browser(), Path(live["report"]).stem
    staff.force_login(User.objects.create_superuser("staff@example.test", "-"))
    failing = f"/admin/evals/trial/?name={name}&case=own&trial=2"
    assert name in staff.get("/admin/evals/").text
    assert failing.replace("&", "&amp;") in staff.get(f"/admin/evals/report/?name={name}").text
    assert "worse" in staff.get(f"/admin/evals/compare/?old=0-older&new={name}").text
    trace = staff.get(failing).text
    assert "It ended needs_clarification, not abstained." in trace
    assert not any(markup in trace for markup in ("<b>Hello", "<i>Hi"))
    assert staff.get("/admin/evals/report/?name=../secret_key").status_code == 404

    exported = command("export_runs", "--report", live["report"])[1]
    lines = map(json.loads, Path(exported["file"]).read_text().splitlines())
    assert [line["advantage"] for line in lines] == [0.707107, -1.414214, 0.707107]
    assert (exported["mixture"], exported["no_variance_share"]) == ({"campaigns": 1}, 0)


@pytest.mark.parametrize(
    ("text", "arguments", "code"),
    [
        ("", ["--live"], "model_not_configured"),
        ("", ["--only", "nothing"], "invalid_request"),
        ("", ["--prompt", "analyst.99"], "invalid_request"),
        ("[[case", [], "unreadable_file"),
        (OWN_CASE + "colour = 1", [], "invalid_case"),
        (OWN_CASE * 2, [], "invalid_case"),
        (OWN_CASE.replace("campaigns", "support"), [], "invalid_case"),
    ],
)
def test_a_suite_that_cannot_start_still_leaves_a_report(tmp_path, text, arguments, code):
    (own := tmp_path / "own.toml").write_text(text or OWN_CASE)
    exit_code, result = command("evals", "--cases", own, *arguments)
    assert (exit_code, result["code"], report_of(result)["code"]) == (1, code, code)


def test_a_cap_is_refused_where_the_price_is_unknown(model):
    model.say(Raw("{}", 401))
    assert command("evals", "--live", "--max-cost", 1)[1]["code"] == "unknown_price"
    assert not model.requests


def test_the_report_exists_before_the_first_trial_and_keeps_what_an_interruption_leaves():
    on_disk = []

    def run_trial(case, conditions):
        on_disk.append(Report.read(stored_reports()[0]).content["summary"]["trials"])
        if len(on_disk) == 3:
            raise KeyboardInterrupt
        return {"error": "It broke."}

    run_suite(Plan(), Report.begin(is_live=False, trials=1), run_trial, lambda case, trial: None)
    kept = Report.read(stored_reports()[0]).content
    assert (on_disk, kept["code"], kept["summary"]["passed"]) == ([0, 1, 2], "interrupted", 0)
