import json

from agents.support.services import answer_message
from tenants.accounts.actors import COMMAND_LINE
from tests.agents.runs.helpers import SEGMENT, asked
from tests.support.apparel import RETURNS_DAY, Apparel
from tests.support.model_server import call
from tests.support.shop import Shop

MARK = "pelican"


def test_nothing_that_a_run_writes_reaches_another_customers_or_tenants_run(shop, model, settings):
    settings.SUPPORT_TODAY = RETURNS_DAY
    other = Shop.create()
    Apparel(shop), Apparel(other)

    def talk(place, customer, message, *replies):
        model.say(*replies)
        start = len(model.requests)
        with place.scope():
            if customer:
                own = {"actor": COMMAND_LINE, "store": place.store(), "customer": customer}
                answer_message(**own, message=message)
            else:
                asked(place, message)
        assert not model.replies
        return json.dumps(model.requests[start:])

    said = f"The tee is torn, {MARK}."
    for write in (
        call("propose_refund", order="O100", units=["O100-1-1"], defect_quote=said),
        call("escalate", reason=said, draft=said),
    ):
        talk(shop, "C001", said, write)
    marked = SEGMENT | {"rules": {"field": "tag", "op": "eq", "value": MARK}}
    talk(shop, "", said, call("build_segment", **marked), call("escalate", reason=said))
    talk(shop, "nobody@example.test", said, said, said)

    def orders():
        return "Hello.", call("escalate", reason="A greeting.")

    def figures():
        reads = call("search_knowledge", query="tee torn"), call("read_metric", store="A")
        return *reads, call("build_segment", **SEGMENT), call("abstain", reason="No.")

    assert MARK in talk(shop, "C001", "Hello?", *orders())
    for place, customer in [(shop, "C002"), (shop, "stranger@example.test"), (other, "C001")]:
        assert MARK not in talk(place, customer, "Hello?", *orders())
    for place in (shop, other):
        assert MARK not in talk(place, "", "Hello?", *figures())
