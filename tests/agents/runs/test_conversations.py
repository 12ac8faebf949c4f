"""A follow-up goes on from an earlier run."""

import json
from datetime import timedelta

import pytest

from agents.harness.limits import Limits
from agents.knowledge.services import add_document, withdraw_document
from agents.models import Run, RunStep
from agents.runs.services import start_playbook, start_task
from orders.models import Customer
from tenants.accounts.actors import COMMAND_LINE
from tests.agents.runs.helpers import asked
from tests.support.model_server import call
from tests.support.shop import command, work

COUNT = call("count_customers", store="A", rules="days_since_last_order between 0 and 900")
ABSTAIN = call("abstain", reason="I cannot tell.")


def counted(request):
    results = [json.loads(m["content"]) for m in request["messages"] if m["role"] == "tool"]
    return f"There are {results[-1]['matching']['customers']} customers."


def test_a_follow_up_may_use_what_was_observed_for_a_day(shop, lapsed, model):
    api = shop.api("operator")
    model.say(COUNT, counted)
    first = api.post("runs/", {"store": "A", "task": "How many bought?"}).json()
    work()
    answer = Run.objects.get().answer

    def follow():
        model.say(answer)
        run = api.post("runs/", {"store": "A", "task": "Again?", "follows": first["id"]}).json()
        work()
        return api.get(f"runs/{run['id']}/").json()

    second = follow()
    assert (second["status"], second["follows"], second["steps"]) == ("completed", first["id"], 1)
    source = {"origin": "step", "run": first["id"], "step": 2, "tool": "count_customers"}
    assert second["sources"] == [{"figure": answer.split()[2], **source}]
    _, said, replied, task = (message["content"] for message in model.requests[-1]["messages"])
    assert (said.split("\n")[0], replied, task[-6:]) == ("How many bought?", answer, "Again?")
    earlier = Run.objects.filter(pk=first["id"])
    earlier.update(created_at=earlier.get().created_at - timedelta(hours=25))
    assert follow()["code"] == "unsupported_figure"


def test_only_the_same_person_goes_on_and_only_in_the_same_store(shop, model):
    me, other = shop.member("operator").actor, shop.member("owner").actor
    model.say(ABSTAIN, ABSTAIN)
    mine, theirs = asked(shop, actor=me), asked(shop, actor=other)
    playbook = start_playbook(actor=me, store=shop.store(), playbook="reactivation")
    queued = start_task(actor=me, store=shop.store(), task="Wait.")
    api = shop.api("operator")
    for follows, change, code in [
        (theirs.pk, {}, "invalid"),
        (mine.pk, {"store": "B"}, "invalid"),
        (mine.pk, {"task": None, "playbook": "reactivation"}, "invalid"),
        (playbook.pk, {}, "invalid"),
        (queued.pk, {}, "run_unfinished"),
        ("nothing", {}, "not_found"),
    ]:
        body = {"store": "A", "task": "And?", "follows": str(follows), **change}
        assert api.post("runs/", body).json()["code"].startswith(code)
    body = {"store": "A", "task": "And?", "follows": str(mine.pk)}
    assert (shop.api("viewer").post("runs/", body).status_code, Run.objects.count()) == (403, 4)


def test_a_follow_up_gains_no_higher_limits(shop, model, settings):
    model.say(ABSTAIN, ABSTAIN)
    first = asked(shop, limits=Limits(tool_calls=2))
    settings.MODEL_SETTINGS |= {"MODEL_RUN_SECONDS": "60"}
    run = command("ask", "And?", "--tenant", "acme", "--store", "A", "--follows", first.pk)[1]
    assert (run["limits"]["tool_calls"], run["limits"]["seconds"]) == (2, 60)


def test_neither_a_rejected_figure_nor_a_withdrawn_document_carries_over(shop, model):
    rule = "Gift cards never expire."
    add = {"title": "Cards", "file_name": "a.md", "content": rule.encode(), "store": None}
    document = add_document(actor=COMMAND_LINE, **add)
    model.say(call("search_knowledge", query="gift cards"), *["They last 77 years."] * 3)
    first = asked(shop, "Do gift cards expire?")
    model.say(rule)
    assert asked(shop, "Try again.", follows=first).citations[0]["quote"] == rule
    assert "77 years" not in json.dumps(model.requests[-1])
    withdraw_document(actor=COMMAND_LINE, document=document)
    model.say(rule)
    assert asked(shop, "Try again.", follows=first).code == "no_evidence"


@pytest.mark.slow
def test_a_conversation_is_exported_whole_and_reached_by_erasure(shop, lapsed, model, tmp_path):
    customer = Customer.objects.get(external_id="p01")
    model.say(call("ask_clarification", question=f"Do you mean {customer.email}?"), COUNT, counted)
    first = asked(shop, f"How many are like {customer.email}?")
    assert asked(shop, "Yes.", follows=first).status == "completed"

    command("export_runs", path := tmp_path / "runs.jsonl")
    _, example = map(json.loads, path.read_text().splitlines())
    sent = json.dumps(model.requests[1]["messages"]).replace(customer.email, "[e-mail]")
    assert example["messages"][:4] == json.loads(sent)
    assert example["loss_mask"] == [0, 0, 0, 0, 1, 0, 1]

    shop.api().post(f"customers/{customer.pk}/erase/", {"confirm": "erase"})
    stored = repr([*Run.objects.values(), *RunStep.objects.values()])
    assert customer.email not in stored
