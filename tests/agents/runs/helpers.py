import json

from agents.runs.services import ask
from orders.segments.rules import lapsed
from tenants.accounts.actors import COMMAND_LINE
from tests.support.model_server import call

TASK = "Who stopped buying this summer, and what would a 5.00 coupon cost?"
ANSWER = "2 customers have lapsed. A $5 coupon would cost at most $10.00, once someone approves."
SEGMENT = {"store": "A", "rules": lapsed(), "as_of": "2026-09-01"}


def propose(request):
    """Reads the snapshot's id from the results so far, as a model has to."""
    results = [json.loads(m["content"]) for m in request["messages"] if m["role"] == "tool"]
    snapshot = next(result["snapshot"] for result in results if "snapshot" in result)
    action = {"kind": "issue_coupon", "amount_minor": 500}
    return call("propose_campaign", snapshot=snapshot, action=action)


def campaign(answer=ANSWER):
    return [call("build_segment", **SEGMENT), propose, answer]


def asked(shop, task=TASK, actor=COMMAND_LINE, **more):
    return ask(actor=actor, store=shop.store(), task=task, **more)
