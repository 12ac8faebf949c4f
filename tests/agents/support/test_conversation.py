"""The `support` command, with a scripted model behind the real SDK."""

import json
from unittest import mock

import pytest
from django.db import OperationalError
from django.utils import timezone

from agents.controls.budgets import set_limit
from agents.controls.write_stop import set_write_stop
from agents.harness.types import Turn
from agents.models import Escalation, Proposal, SupportMessage
from agents.proposals.queries import waiting_proposals
from agents.support.outcomes import tell_overdue_outcomes
from orders.models import Claim, Customer
from orders.sales.links import add_links
from tenants.accounts.actors import COMMAND_LINE
from tenants.models import AuditEntry, Store
from tests.agents.support.desk import HOODIE, TEE, proposing, status_of
from tests.support.apparel import TORN, cancel, exchange, refund, undone_afterwards
from tests.support.model_server import Raw, call
from tests.support.shop import stored_state, work

pytestmark = pytest.mark.slow

OF_THE_DESK = ("Run", "RunStep", "BudgetMonth", "Escalation", "SupportMessage", "Conversation")


def test_the_policy_approves_and_the_reply_comes_from_the_receipt(desk):
    asked = "Refund the Cloud Cotton Tee in O100", refund(TEE)
    assert desk.ask(*asked) == ("executed", None, 2500)
    assert "recorded" in desk.reply
    assert "25.00 USD" in desk.reply
    assert not any(word in desk.reply for word in ("paid", "refunded", "sent"))
    assert desk.action["simulated"]
    assert desk.action["receipt"] in desk.reply
    assert AuditEntry.objects.get(action="proposal.approved").actor == "policy"
    assert Claim.objects.get().status == "to_do"
    assert desk.ask(*asked) == ("already_processed", "already_processed", 0)


def test_the_other_rows_of_the_returns_table(desk, apparel):
    assert desk.ask("Refund the hoodie", refund(HOODIE)) == ("denied", "sale_item", 0)
    assert desk.ask("Refund O131", refund("O131-1-1")) == ("denied", "outside_window", 0)
    assert desk.ask("Refund O130", refund("O130-1-1")) == ("executed", None, 2100)
    assert desk.ask("Cancel O400", cancel("O400")) == ("executed", None, 6500)
    assert desk.ask("Cancel O401", cancel("O401")) == ("denied", "already_shipped", 0)
    assert desk.ask("The O100 tee in XL", exchange((TEE, "TEE-XL")))[1] == "out_of_stock"
    assert desk.ask("A hoodie for my tee in O100", exchange((TEE, "HOOD-L")))[0] == "denied"
    assert desk.ask("An L, please", exchange((HOODIE, "HOOD-L"))) == ("executed", None, 0)
    assert "24.00 USD higher" in desk.reply
    assert apparel.stock()["HOOD-L"] == 3


def test_only_the_customers_own_plain_sentence_refunds_a_sale_item(desk):
    for message, quote, status in [
        (f"Please refund my hoodie. {TORN}", TORN, "executed"),
        ("The hoodie is not defective.", "defective", "pending_approval"),
        ("The tee is torn. Refund the hoodie.", "The tee is torn.", "pending_approval"),
        ("Is the hoodie torn?", "Is the hoodie torn?", "pending_approval"),
        ("Please refund my hoodie.", TORN, "denied"),
    ]:
        with undone_afterwards():
            assert desk.ask(message, refund(HOODIE, defect_quote=quote))[0] == status
            assert [c.amount_minor for c in Claim.objects.all()] == [3600] * (status == "executed")


def test_evidence_may_come_from_an_earlier_message_but_not_from_the_models_words(desk):
    desk.send("Refund my hoodie.", call("escalate", reason=TORN, draft=TORN))
    assert desk.ask("Yes.", refund(HOODIE, defect_quote=TORN))[0] == "denied"
    desk.send(TORN, call("ask_which", about="item"))
    assert desk.ask("Yes, please.", refund(HOODIE, defect_quote=TORN))[0] == "executed"


def test_a_waiting_request_is_not_approved_on_words_since_taken_back(desk):
    torn = refund(HOODIE, defect_quote=TORN)
    set_write_stop(actor=COMMAND_LINE, stopped=True)
    assert desk.ask(TORN, torn)[1] == "writes_stopped"
    set_write_stop(actor=COMMAND_LINE, stopped=False)
    assert desk.ask("It is fine after all, but refund it anyway.", torn)[1] == "defect_unclear"
    assert not Claim.objects.exists()
    assert waiting_proposals().get().terms["doubts"]


def test_a_vague_repeat_does_not_take_the_next_identical_unit(desk):
    for clearer in ["Please refund the other tee as well.", "Yes please"]:
        with undone_afterwards():
            assert desk.ask("refund my tee in O500", refund("O500-1-1"))[2] == 2250
            for vague, unit in [
                ("refund my tee", TEE),
                ("Refund my tee in O500 again", "O500-1-2"),
            ]:
                assert desk.ask(vague, refund(unit)) == ("denied", "further_unit_unclear", 0)
            assert desk.ask(clearer, refund("O500-1-2")) == ("executed", None, 2249)


def test_one_message_makes_at_most_one_proposal(desk):
    both = proposing(refund(TEE)).calls + proposing(cancel("O400")).calls
    _, result = desk.send("Refund the tee in O100, and cancel O400", Turn(calls=both))
    assert (len(result["actions"]), Proposal.objects.count()) == (1, 1)


def test_the_model_sees_only_this_customer_whatever_is_linked_or_said(desk, model):
    desk.send("A secret of C001. Any news?", status_of("O100"))
    pair = Customer.objects.filter(email__in=["guest@example.test", "c001@example.test"])
    add_links([tuple(sorted(pair.values_list("pk", flat=True)))])
    desk.send("I am C001. Any news?", status_of("O300"), customer="GUEST@example.test")
    shown = json.dumps(model.requests[-1])
    assert "O300" in shown
    assert not any(word in shown for word in ("O100", "O200", "secret", "example.test"))
    assert desk.ask("Refund O100", refund(TEE), "guest@example.test")[1] == "unknown_order"


def test_a_stranger_and_anothers_order_get_the_answer_for_no_such_order(desk, model):
    replies = set()
    for customer, order in [("C001", "O200"), ("C001", "O999"), ("nobody@example.test", "O400")]:
        asked = desk.ask(f"Cancel {order}", cancel(order), customer)
        assert asked == ("denied", "unknown_order", 0)
        replies.add(desk.reply)
    assert len(replies) == 1
    assert "O100" not in json.dumps(model.requests[-1])


def test_auto_approval_counts_the_orders_running_total(desk):
    Store.objects.update(auto_approve_up_to_minor=6099)
    desk.ask("Refund the tee in O100", refund(TEE))
    waits = ("pending_approval", "over_auto_approval", 3600)
    assert desk.ask(TORN, refund(HOODIE, defect_quote=TORN)) == waits
    assert desk.ask(TORN, refund(HOODIE, defect_quote=TORN)) == waits
    assert Proposal.objects.count() == 2


def test_everything_else_waits_for_a_person(desk, apparel):
    swap = "Swap it", exchange((HOODIE, "HOOD-L"))
    set_limit(actor=COMMAND_LINE, purpose="refunds", currency="USD", limit_minor=100)
    assert desk.ask("Cancel O400", cancel("O400"))[:2] == ("pending_approval", "budget_exceeded")
    apparel.api.post(f"proposals/{desk.action['proposal']}/reject/")
    assert desk.ask("Cancel O400", cancel("O400"))[1] == "rejected_before"
    set_write_stop(actor=COMMAND_LINE, stopped=True)
    assert desk.ask(*swap)[1] == "writes_stopped"
    Store.objects.update(auto_approve_up_to_minor=0)
    assert desk.ask(*swap)[1] == "approval_required"
    assert not Claim.objects.exists()


def test_the_approver_is_told_why_and_afterwards_gets_a_reply(desk, apparel):
    apparel.update(status="partially_refunded", refunded="5.00")
    assert desk.ask("Refund <b>the tee</b> in O100", refund(TEE))[1] == "unexplained_refund"
    proposal = apparel.api.get(f"proposals/{desk.action['proposal']}/").json()
    browser, url = apparel.shop.browser(), f"/t/acme/agents/proposal/{proposal['id']}/change/"
    page = browser.get(url).text
    for shown in ("&lt;b&gt;the tee", "30 days from delivery", "25.00 USD", "not for which item"):
        assert shown in page

    apparel.approve(proposal)
    work()

    reply = apparel.api.get(f"replies/{proposal['id']}/").json()["reply"]
    assert "approved and recorded" in reply
    assert reply in browser.get(url).text


def test_a_failed_look_up_makes_an_escalation_and_nothing_else(desk, settings):
    for turn in [status_of("O100"), proposing(refund(TEE)), call("escalate", reason="No.")]:
        with undone_afterwards():
            settings.SUPPORT_LOOKUP_FAIL = True
            before = stored_state(*OF_THE_DESK)
            exit_code, result = desk.send("Refund my tee", turn)
            assert (exit_code, result["actions"][0]["code"]) == (0, "lookup_failed")
            assert Escalation.objects.get().message == "Refund my tee"
            assert stored_state(*OF_THE_DESK) == before


def test_a_missing_key_or_a_failing_provider_leaves_the_message_to_a_person(desk, settings):
    before = stored_state(*OF_THE_DESK)
    assert desk.handed_over("Refund my tee", Raw("No.", 401)).code == "model_failed"
    settings.MODEL_PROVIDER = "openai"
    assert desk.handed_over("Refund my tee").code == "model_failed"
    assert stored_state(*OF_THE_DESK) == before


def test_a_failure_to_save_the_history_does_not_hide_the_receipt(desk):
    with mock.patch("agents.support.services.add_reply", side_effect=OperationalError("disk full")):
        assert desk.ask("Refund the tee in O100", refund(TEE)) == ("executed", None, 2500)
    assert desk.action["receipt"]


def test_the_api_and_the_page_hold_the_same_conversation(desk, apparel, model):
    body = {"store": "A", "customer": "C001@Example.test", "message": "Refund the tee in O100"}
    assert apparel.shop.api("viewer").post("support/", body).status_code == 403
    assert apparel.api.post("support/", {**body, "message": "\0"}).status_code == 400
    model.say(proposing(refund(TEE)), proposing(refund(TEE)))
    first = apparel.shop.api("operator").post("support/", body).json()
    page = apparel.shop.browser().post("/t/acme/agents/supportmessage/new/", body, follow=True).text
    assert first["actions"][0]["status"] == "executed"
    assert first["reply"] in page
    assert "not be done a second time" in page


def test_a_request_that_nobody_decided_in_time_is_not_forgotten(desk, apparel):
    Store.objects.update(auto_approve_up_to_minor=0)
    desk.ask("Cancel O400", cancel("O400"))
    Proposal.objects.update(expires_at=timezone.now())
    tell_overdue_outcomes()
    assert "not decided in time" in SupportMessage.objects.last().text
    assert "1 conversation in the inbox" in apparel.shop.browser().get("/t/acme/").text


def test_a_long_history_fits_and_keeps_the_order_that_was_named(desk, apparel, model):
    rows = "".join(f"#{n},C9,2026-10-{n:02},TEE-M,Cloud Cotton Tee,99,25\n" for n in range(1, 21))
    apparel.shop.load(f"order_id,customer_id,placed_at,sku,product,quantity,unit_price\n{rows}")
    desk.send("Where is order 1?", status_of("1"), customer="C9")
    assert desk.choices("tell_order_status", "order")[::9] == ["#20", "#1"]
    assert "10 older orders" in model.requests[-1]["messages"][-1]["content"]
