import json

import pytest

from agents.models import Proposal
from agents.proposals.services import reject_proposal
from agents.runs.services import start_playbook
from tenants.accounts.actors import COMMAND_LINE
from tests.agents.runs.helpers import TASK, asked, campaign
from tests.support.model_server import Raw, call
from tests.support.shop import command

pytestmark = pytest.mark.slow


def test_rewards_follow_the_verifier_and_the_approver(shop, lapsed, model, tmp_path):
    model.say(*campaign(), call("approve"), *campaign(), *campaign("It costs $99."))
    model.say("$98.", "$97.", call("read_metric", store="A"), "There are 96.")
    model.say("Nobody is observed, ines@example.test.", Raw("{}", 401))
    runs = [
        asked(shop, task) for task in (TASK, TASK, TASK, "Hello from ines@example.test?", "Anyone?")
    ]
    start_playbook(actor=COMMAND_LINE, store=shop.store(), playbook="reactivation", in_worker=False)
    approved, rejected = (Proposal.objects.get(pk=run.proposals[0]) for run in runs[:2])
    shop.approve(approved)
    reject_proposal(actor=COMMAND_LINE, proposal=rejected, reason="No.")

    summary = command("export_runs", path := tmp_path / "runs.jsonl")[1]
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    assert [line["reward_to_go"] for line in lines] == [
        [2, 2, 1],
        [-0.1, 0, 0, 1],
        [-1.5, -1.5, -1.5, -1.25, -1],
        [0.75, 0.75, 1],
    ]
    assert [round(line["advantage"], 2) for line in lines] == [1.3, -0.16, -1.14, 0]
    assert lines[3]["loss_mask"] == [0, 0, 1, 0, 1, 0, 1]
    assert lines[3]["messages"][5]["content"] in model.requests[-2]["messages"][-1]["content"]
    assert lines[0]["loss_mask"] == [0, 0, 1, 0, 1, 0, 1]
    sent = model.requests[1]["messages"]
    del sent[2]["reasoning_content"], sent[2]["tool_calls"][0]["extra_content"]
    assert lines[0]["messages"][:4] == sent
    assert lines[0]["tools"] == model.requests[0]["tools"]
    assert "ines@" not in path.read_text()
    assert (summary["trained_tokens"], summary["mixture"]) == (150, {"analyst": 1})
    assert (summary["groups"], summary["no_variance_share"]) == (2, 0.5)
    assert command("export_runs", path)[1]["code"] == "unwritable_file"
