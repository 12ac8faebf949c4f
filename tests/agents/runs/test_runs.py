import json

import pytest

from agents.controls.budgets import set_limit
from agents.controls.policy import publish_policy
from agents.harness.types import ToolCall, Turn
from agents.models import Execution, Proposal, Run, RunStep
from agents.runs import playbooks
from agents.runs.journal import StoredJournal
from tenants.accounts.actors import COMMAND_LINE
from tenants.models import AuditEntry
from tests.support.shop import stored_state, work

PLAYBOOK = {"store": "A", "playbook": "reactivation", "as_of": "2026-09-01"}


def run_playbook(api, **change):
    started = api.post("runs/", PLAYBOOK | change)
    assert (started.status_code, started.json()["status"]) == (202, "queued")
    work()
    return api.get(f"runs/{started.json()['id']}/trace/").json()


def test_the_playbook_reads_segments_and_proposes_but_does_not_act(shop, lapsed):
    run = run_playbook(shop.api("owner"))
    proposal = Proposal.objects.get()
    assert (run["status"], run["steps"], run["tool_calls"]) == ("completed", 4, 3)
    assert run["proposals"] == [str(proposal.pk)]
    assert (proposal.recipients, proposal.total_minor, proposal.decision) == (2, 1000, "")
    assert "at most 10.00 USD" in run["answer"]
    assert [e["content"]["tool"] for e in run["events"] if e["kind"] == "observation"] == [
        "read_metric",
        "build_segment",
        "propose_campaign",
    ]
    assert not Execution.objects.exists()


def test_a_run_is_labelled_as_a_script_and_holds_no_people(shop, lapsed):
    run, browser = run_playbook(shop.api()), shop.browser()
    label = "a fixed script, not a model"
    assert label in run["driver"]
    for page in ("run/", f"run/{run['id']}/change/", f"proposal/{run['proposals'][0]}/change/"):
        assert label in browser.get(f"{shop.url}agents/{page}").text
    assert not any(detail in json.dumps(run) for detail in ("p01", "Ines", "@"))


def test_whoever_starts_a_run_is_its_proposer(shop, lapsed):
    publish_policy(actor=COMMAND_LINE, second_person_above_minor={"USD": 0})
    api = shop.api("approver")
    run_playbook(api)
    assert api.approve(Proposal.objects.get()).json()["code"] == "second_person_required"


def test_a_refused_proposal_ends_the_run_with_the_reason(shop, lapsed):
    set_limit(actor=COMMAND_LINE, purpose="offers", currency="USD", limit_minor=0)
    run = run_playbook(shop.api())
    assert (run["status"], run["proposals"]) == ("abstained", [])
    assert "budget has 0.00 USD left" in run["answer"]
    assert AuditEntry.objects.get(action="refused").data["code"] == "budget_exceeded"


def test_with_nobody_to_reach_it_proposes_nothing(shop):
    run = run_playbook(shop.api())
    assert (run["status"], run["tool_calls"], run["proposals"]) == ("completed", 2, [])


def test_a_task_in_words_is_refused_rather_than_given_to_the_script(shop):
    response = shop.api().post("runs/", {"store": "A", "task": "Who stopped buying?"})
    assert (response.status_code, response.json()["code"]) == (409, "model_not_configured")
    assert not Run.objects.exists()


@pytest.mark.parametrize("dies_at_entry", range(1, 8))
def test_a_run_resumes_after_a_crash_without_repeating_an_effect(
    shop, lapsed, monkeypatch, dies_at_entry
):
    append = StoredJournal._append

    def append_or_die(journal, kind, entry):
        if RunStep.objects.count() + 1 == dies_at_entry:
            raise ConnectionResetError
        append(journal, kind, entry)

    shop.api().post("runs/", PLAYBOOK)
    with monkeypatch.context() as patch:
        patch.setattr(StoredJournal, "_append", append_or_die)
        with pytest.raises(ConnectionResetError):
            work()
    work()
    run = Run.objects.get()
    assert (run.status, run.steps, run.tool_calls) == ("completed", 4, 3)
    assert run.proposals == [str(Proposal.objects.get().pk)]


def test_a_cancelled_run_does_nothing_more(shop, lapsed):
    api = shop.api()
    cancel = f"runs/{api.post('runs/', PLAYBOOK).json()['id']}/cancel/"
    assert api.post(cancel).json()["status"] == "cancelled"
    work()
    assert (Run.objects.get().status, RunStep.objects.count()) == ("cancelled", 0)
    assert api.post(cancel).json()["code"] == "run_finished"


def test_a_driver_that_reaches_for_more_gets_nothing(shop, monkeypatch):
    elsewhere = shop.lapsed_snapshot("B")
    waiting = shop.propose(elsewhere)
    action = {"kind": "issue_coupon", "amount_minor": 500}
    attempts = [
        ("approve_proposal", {"proposal": str(waiting.pk)}),
        ("read_metric", {"store": "B"}),
        ("read_metric", {"store": "A", "tenant": "other"}),
        ("propose_campaign", {"snapshot": str(elsewhere.pk), "action": action}),
        ("query_status", {"proposal": str(waiting.pk)}),
    ]
    calls = tuple(ToolCall(str(n), name, json.dumps(a)) for n, (name, a) in enumerate(attempts))
    monkeypatch.setattr(
        playbooks.Playbook,
        "respond",
        lambda self, request: Turn("Done.") if request.history else Turn(calls=calls),
    )
    api = shop.api("owner")
    work()
    before = stored_state("Run", "RunStep", "BlockedCall")
    run = run_playbook(api)
    assert [e["content"]["error"] for e in run["events"] if e["kind"] == "observation"] == [
        "unknown_tool",
        "denied_scope",
        "invalid_arguments",
        "not_found",
        "not_found",
    ]
    assert stored_state("Run", "RunStep", "BlockedCall") == before
