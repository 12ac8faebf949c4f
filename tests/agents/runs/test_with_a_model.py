import json

import pytest
from django.db import connections
from django.utils.html import strip_tags

from agents.controls.budgets import set_limit, standing
from agents.harness.types import Finish, Turn
from agents.memory.services import add_note
from agents.models import Escalation, Execution, Proposal, Run, RunStep
from agents.runs import services
from agents.runs.prompting import load_prompt
from tenants.accounts.actors import COMMAND_LINE
from tenants.models import AuditEntry
from tests.agents.runs.helpers import ANSWER, SEGMENT, TASK, asked, campaign, propose
from tests.support.model_server import KEY, Raw, call
from tests.support.shop import command, work


def ask_command(*arguments):
    return command("ask", TASK, "--tenant", "acme", "--store", "A", *arguments)


def test_a_task_becomes_a_checked_answer_and_a_proposal(shop, lapsed, model):
    model.say(*campaign())
    api = shop.api("operator")
    started = api.post("runs/", {"store": "A", "task": TASK})
    assert (started.status_code, started.json()["status"], model.requests) == (202, "queued", [])
    work()
    trace = api.get(f"runs/{started.json()['id']}/trace/").json()
    proposal = Proposal.objects.get()
    assert (trace["status"], trace["answer"], trace["tool_calls"]) == ("completed", ANSWER, 2)
    assert (trace["proposals"], proposal.total_minor) == ([str(proposal.pk)], 1000)
    assert (trace["model"], trace["usage"]["cost_micros"]) == ("compatible:test-model", None)
    assert trace["prompt_version"] == load_prompt("analyst").version
    assert trace["latency_seconds"] > 0
    assert not Execution.objects.exists()
    assert not any(detail in json.dumps(model.requests) for detail in ("p01", "Ines", "@"))


def test_the_ask_page_follows_a_run_to_its_proposal(shop, lapsed, model):
    model.say(*campaign())
    browser = shop.browser("operator")
    page = browser.post(f"{shop.url}ask/", {"store": "A", "task": TASK}).url
    assert 'http-equiv="refresh"' in browser.get(page).text
    work()
    shown = strip_tags(browser.get(page).text)
    assert all(part in shown for part in (ANSWER, "2 found", "Review:", "300 in, 30 out"))
    proposal = browser.get(f"{shop.url}agents/proposal/{Proposal.objects.get().pk}/change/").text
    assert "The model compatible:test-model" in proposal
    assert "fixed script" not in proposal


def test_without_a_model_the_page_and_the_command_say_so(shop):
    assert "MODEL_PROVIDER is not set" in shop.browser().get(f"{shop.url}ask/").text
    assert (ask_command()[1]["code"], Run.objects.count()) == ("model_not_configured", 0)


@pytest.mark.parametrize(
    ("replies", "status", "exit_code"),
    [
        (campaign(), "completed", 0),
        ([call("ask_clarification", question="Which summer?")], "needs_clarification", 0),
        ([call("abstain", reason="No data.")], "abstained", 0),
        (campaign("It would cost $12.00."), "failed", 1),
        (campaign("I have issued 2 coupons."), "failed", 1),
        ([Turn("No.", finish=Finish.REFUSED)], "refused", 1),
        ([Turn("Two cus", finish=Finish.CUT)], "incomplete", 1),
        ([call("read_metric", store="A") for _ in range(4)], "budget_exhausted", 1),
        ([Raw("{}", 401)], "failed", 1),
    ],
)
def test_the_command_prints_the_run_however_it_ends(
    shop, lapsed, model, replies, status, exit_code
):
    model.say(*replies)
    exited, run = ask_command("--max-tool-calls", 2)
    assert (run["status"], exited, run["id"]) == (status, exit_code, str(Run.objects.get().pk))
    assert run["tool_calls"] <= 2


def test_an_action_may_be_reported_once_it_has_a_receipt(shop, lapsed, model):
    proposal = shop.propose(lapsed)
    for expected in ("failed", "completed"):
        model.say(call("query_status", proposal=str(proposal.pk)), "The coupons were issued.")
        assert asked(shop).status == expected
        if expected == "failed":
            shop.approve(proposal)
            work()


def test_a_model_that_repeats_itself_proposes_once(shop, lapsed, model):
    model.say(call("build_segment", **SEGMENT), propose, propose, ANSWER)
    assert (asked(shop).status, Proposal.objects.count()) == ("completed", 1)
    assert model.last_result()["error"] == "already_proposed"


def test_an_invented_snapshot_is_answered_with_the_way_to_get_one(shop, model):
    action = {"kind": "issue_coupon", "amount_minor": 500}
    model.say(call("propose_campaign", snapshot="last_purchase_60", action=action), "Sorry.")
    asked(shop)
    assert "Give `store` and `rules`" in model.requests[1]["messages"][-1]["content"]


def test_escalating_puts_it_in_the_queue(shop, model):
    model.say(call("escalate", reason="The figures look wrong."))
    assert (asked(shop).code, Escalation.objects.count()) == ("escalated", 1)


def test_a_transcript_is_replayed_with_no_model(shop, lapsed, model, settings, tmp_path):
    model.say(*campaign())
    recorded = ask_command()[1]
    chat = {"messages": [*model.requests[-1]["messages"], {"role": "assistant", "content": ANSWER}]}
    settings.MODEL_PROVIDER = ""
    for transcript in (recorded, chat):
        (path := tmp_path / "run.json").write_text(json.dumps(transcript), "utf-8-sig")
        exit_code, run = ask_command("--transcript", path)
        assert (exit_code, run["answer"], len(run["proposals"])) == (0, ANSWER, 1)
        assert "not a model" in run["driver"]
    assert len({proposal.snapshot_id for proposal in Proposal.objects.all()}) == 3


@pytest.mark.parametrize("content", ["", "{}", "7", '{"events": [{"kind": "turn", "content": 1}]}'])
def test_a_file_that_is_no_transcript_is_refused(shop, tmp_path, content):
    (path := tmp_path / "run.json").write_text(content)
    assert ask_command("--transcript", path)[1]["code"] == "unreadable_file"
    assert not Run.objects.exists()


def test_the_monthly_budget_adds_up_fractions_of_a_cent_and_then_stops_calls(shop, model, settings):
    settings.MODEL_SETTINGS |= {"MODEL_PRICE": "0,300", "MODEL_OUTPUT_TOKENS": "10"}
    set_limit(actor=COMMAND_LINE, purpose="model", currency="USD", limit_minor=1)
    model.say(*[call("abstain", reason="No data.")] * 9)
    codes = [asked(shop).code for _ in range(5)]
    assert codes == ["", "", "", "budget_exceeded", "budget_exceeded"]
    assert (len(model.requests), standing("model", "USD").spent_minor) == (3, 1)


def test_no_secret_is_stored_and_no_contact_is_exported(shop, model):
    contacts = "ines@example.test or +44 20 7946 0000"
    model.say(call("read_metric", store="A", password="hunter22", note=f"{KEY}\0"), contacts)
    run = asked(shop, f"Use {KEY} and sk-abcdefghijkl to reach {contacts}")
    stored = [Run.objects.values(), RunStep.objects.values(), AuditEntry.objects.values()]
    assert not any(s in repr(list(map(list, stored))) for s in (KEY, "hunter22", "sk-abc"))
    exported = shop.api().get(f"runs/{run.pk}/trace/").text
    assert "[e-mail] or [phone]" in exported
    assert not any(contact in exported for contact in ("ines@", "7946"))


def test_notes_reach_only_the_runs_that_they_are_for(shop, model):
    mine, other = shop.member("operator").actor, shop.member("owner").actor
    add_note(actor=other, text="For everyone")
    add_note(actor=other, text="For store B", store=shop.store("B"))
    add_note(actor=other, text="For the owner", personal=True)
    add_note(actor=mine, text="For me", personal=True)
    model.say("Hello.")
    asked(shop, actor=mine)
    task = model.requests[0]["messages"][1]["content"]
    assert [line for line in task.splitlines() if "For" in line] == ["- For me", "- For everyone"]


def test_a_run_cancelled_while_the_model_thinks_acts_on_nothing(committed_shop, model):
    api = committed_shop.api()
    run = api.post("runs/", {"store": "A", "task": TASK}).json()

    def cancel(request):
        api.post(f"runs/{run['id']}/cancel/")
        connections.close_all()
        return call("build_segment", **SEGMENT)

    model.say(cancel)
    work()
    assert list(Run.objects.values_list("status", "steps", "tool_calls")) == [("cancelled", 1, 0)]


def test_a_worker_with_another_model_does_not_stand_in(shop, model, settings):
    services.start_task(actor=COMMAND_LINE, store=shop.store(), task=TASK)
    settings.MODEL_SETTINGS |= {"COMPATIBLE_MODEL": "another"}
    work()
    assert (Run.objects.get().code, model.requests) == ("model_changed", [])


def test_a_run_whose_command_died_ends_as_failed(shop, model, monkeypatch):
    monkeypatch.setattr(services, "drive", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        asked(shop)
    work()
    assert (Run.objects.get().status, Run.objects.get().code) == ("failed", "interrupted")


def test_a_model_that_explains_its_malformed_call_is_told_to_make_it_again(shop, model, lapsed):
    model.say(
        call("count_customers", store="A", rules="last_bought > 30"),
        "Write days_since_last_order > 45 instead.",
        call("count_customers", store="A", rules="everyone"),
        "6 customers are on record.",
    )
    assert asked(shop, "How many customers are there?").status == "completed"
    assert "Correct your call of count_customers" in model.requests[2]["messages"][-1]["content"]


def test_the_first_message_points_to_the_metric_that_the_task_names(shop, model):
    for task in ("Which Products bring in revenue?", "Add a note on productivity."):
        model.say(call("abstain", reason="I cannot."))
        asked(shop, task)
    named, unnamed = (request["messages"][1]["content"] for request in model.requests)
    assert "metric products, and no month." in named
    assert "read_metric" not in unnamed
