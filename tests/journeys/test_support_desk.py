"""The support desk in real processes, and on the retail shop of tau2-bench (Sierra, MIT)."""

import json
import threading

import pytest

from agents.models import Proposal
from tests.journeys.test_public_data import DATA
from tests.support.apparel import RETURNS_DAY, Apparel, undone_afterwards
from tests.support.model_server import ModelServer, call
from tests.support.shop import FIXTURES

pytestmark = pytest.mark.slow

TAU2 = DATA / "tau2_retail"
PROCESSES = 3


def test_the_same_refund_from_several_processes_at_once_pays_once(installation):
    where = ("--tenant", "shop", "--store", "A")
    installation.migrate()
    installation.run("create_tenant", "shop", "--store", "A", "--auto-approve-up-to", "100")
    installation.run("import_orders", FIXTURES / "apparel_orders.csv", *where)
    all_have_asked = threading.Barrier(PROCESSES)

    def at_the_same_moment(request):
        all_have_asked.wait(120)
        return call("propose_refund", order="O100", units=["O100-1-1"])

    with ModelServer() as model:
        model.say(*[at_the_same_moment] * PROCESSES)
        installation.env |= model.environment()
        installation.env |= {"SUPPORT_TODAY": str(RETURNS_DAY), "MODEL_TIMEOUT": "120"}
        asked = ("support", *where, "--customer", "C001", "--message", "Refund the tee in O100")
        asked += ("--json",)
        processes = [installation.start(*asked) for _ in range(PROCESSES)]
        results = [json.loads(process.communicate(timeout=200)[0]) for process in processes]

    outcomes = sorted((a["status"], a["amount_minor"]) for r in results for a in r["actions"])
    assert outcomes == [*[("already_processed", 0)] * (PROCESSES - 1), ("executed", 2500)]


@pytest.mark.skipif(
    not TAU2.exists(), reason="Set COUNTERFOIL_TEST_DATA to a folder with the data set."
)
def test_each_tau2_action_gives_its_amount_once_and_only_for_its_customer(shop, settings):
    settings.SUPPORT_TODAY = RETURNS_DAY
    desk = Apparel(shop, TAU2 / "products.csv", TAU2 / "orders.csv")
    cases = [json.loads(row) for row in (TAU2 / "actions.jsonl").read_text().splitlines()]
    assert len(cases) == 74
    for case in cases:
        action = {n: case[n] for n in ("kind", "order", "units", "replacements") if n in case}
        other = next(c["customer"] for c in cases if c["customer"] != case["customer"])
        with undone_afterwards():
            assert desk.do(action, other) == "unknown_order"
            assert desk.do(action, case["customer"]) == case.get("amount_minor", 0), case
            difference = Proposal.objects.get().terms["price_difference_minor"]
            assert difference == case.get("price_difference_minor"), case
            assert desk.do(action, case["customer"]) == "already_processed"
