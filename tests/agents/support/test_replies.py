"""What goes out by itself is written by our code. The model's own words wait for a person."""

import json

import pytest
from django.utils import timezone

from agents.knowledge.services import add_document
from agents.models import Conversation, Proposal, SupportMessage
from agents.support.conversations import save_draft
from agents.support.outcomes import tell_overdue_outcomes
from orders.models import Claim
from tenants.accounts.actors import COMMAND_LINE
from tests.agents.support.desk import HANDED_OVER, HOODIE, TEE, proposing, status_of
from tests.support.apparel import cancel, exchange, give, refund, undone_afterwards
from tests.support.model_server import call
from tests.support.shop import work

PROMISE = "You can keep the item and we will make it up to you."
ABROAD = "We do not deliver to Canada. We deliver to Mexico."


def publish(title, text, **more):
    content = text.encode()
    add_document(actor=COMMAND_LINE, title=title, file_name="a.md", content=content, **more)


def sent(thread):
    return [reply.text for reply in thread.messages.exclude(author="shopper")]


@pytest.mark.slow
def test_no_word_of_the_models_own_is_sent(desk):
    for words in [
        "We owe you $950.00. Shall I send it to your card?",
        "you can keep the item and we will refund you in full tomorrow",
        "I have passed this to a colleague",
    ]:
        for turn in (words, call("escalate", reason=words, draft=words)):
            with undone_afterwards():
                desk.model.say(turn, turn, turn)
                answered = desk.mail("You owe me $950.00.", is_vouched=True)
                desk.model.replies.clear()
                thread = answered.message.conversation
                assert sent(thread) == [answered.reply] == [HANDED_OVER]
                assert thread.escalations.get().status == thread.status == "open"


def test_the_models_words_become_a_draft_unless_they_are_false_or_a_person_has_one(desk):
    thread = desk.handed_over("Well?", *["I have refunded your tee."] * 3).conversation
    assert thread.draft == ""
    thread = desk.handed_over("Well?", PROMISE, PROMISE).conversation
    assert (thread.draft, thread.draft_is_models) == (PROMISE, True)
    save_draft(actor=COMMAND_LINE, conversation=thread, text="Dear Ana,")
    escalation = desk.handed_over(
        "So?", call("escalate", reason="Looks like fraud.", draft=PROMISE)
    )
    assert (escalation.reason, escalation.conversation.draft) == ("Looks like fraud.", "Dear Ana,")


def test_an_orders_status_is_told_from_its_facts(desk, apparel):
    desk.send("Has O401 shipped?", "Yes, it has.", status_of("O401"))
    assert (desk.reply, desk.action) == (
        "Order O401 was placed on 2026-11-01. It was shipped on 2026-11-02. "
        "Our records show no delivery yet.",
        None,
    )
    desk.ask("Cancel O400", cancel("O400"))
    desk.send("And where is O400 now?", status_of("O400"))
    assert "cancellation of order O400 is approved and recorded" in desk.reply
    apparel.propose(give("partial_refund", "O100", 500))
    desk.send("Any news of O100?", status_of("O100"))
    assert desk.reply.endswith("It was delivered on 2026-10-25.")

    apparel.shop.load("order_id,customer_id,placed_at,total\nS1,C9,2026-10-01,9.00\n")
    assert desk.handed_over("Where is it?", status_of("S1"), customer="C9").code == "status_unknown"


@pytest.mark.slow
def test_tracking_is_told_if_the_shops_data_has_it(desk, apparel):
    def export(*cells, newest="2026-11-04"):
        header = "order_id,customer_id,placed_at,shipped_at,sku,unit_price,Tracking Number"
        rows = "".join(f"T1,C9,2026-11-01,2026-11-02,{n},5,{c}\n" for n, c in enumerate(cells))
        apparel.shop.load(f"{header}\n{rows}N{newest},,{newest},,A,1,\n")

    asked = "What is the tracking number of T1?", status_of("T1")
    export("9.40011E+21", "to follow", "")
    assert desk.handed_over(*asked, customer="C9").code == "status_unknown"
    export("1Z9990001", "1Z9990002", "1Z9990001")
    export("1Z0000009", "", "", newest="2026-11-02")
    desk.send(*asked, customer="C9")
    assert desk.reply.endswith("shipped on 2026-11-02. Tracking: 1Z9990001, 1Z9990002")
    again = desk.handed_over("But it is lost!", status_of("T1"), customer="C9")
    assert "already had our answer" in again.reason


def test_a_choice_lists_the_shoppers_own_items_and_is_asked_once(desk):
    which = call("ask_which", about="item")
    desk.send("I want to return my hoodie.", which)
    assert desk.reply.splitlines()[1:] == [
        "- Fleece Hoodie, M, in order O400 of 2026-11-03",
        "- Fleece Hoodie, M, in order O100 of 2026-10-20",
    ]
    assert Conversation.objects.get().status == "waiting"
    desk.handed_over("The nice one.", which)
    desk.send("Exchange the tee in O100.", call("ask_which", about="variant"))
    assert desk.reply.splitlines()[1:] == ["- Cloud Cotton Tee, L", "- Cloud Cotton Tee, S"]


def test_only_a_public_document_is_searched_and_its_passage_goes_out_whole(desk, apparel, model):
    publish("Handbook", "Deliver to Canada only for the owner's friends.")
    desk.handed_over("Canada?", call("escalate", reason="No policy."))
    assert "search_policies" not in desk.tools()
    publish("Other shop", "Canada is served daily.", is_public=True, store=apparel.shop.store("B"))
    publish("Delivery", f"# Abroad\n{ABROAD}", is_public=True)

    quotes = [call("quote_policy", passage=number) for number in (0, 2, 1)]
    asked = desk.mail(
        "Canada?", call("search_policies", query="Canada"), *quotes, sender="a@b.test"
    )

    assert f"“Delivery”, under “Abroad”:\n\n{ABROAD}\n" in asked.reply
    assert not any(word in json.dumps(model.requests) for word in ("friends", "daily"))


def test_an_unproven_sender_gets_no_details_and_no_approval(desk):
    for text, turn, draft in [
        ("Where is O401?", status_of("O401"), "shipped on 2026-11-02"),
        ("My tee", call("ask_which", about="item"), "O130"),
        ("Refund O131", proposing(refund("O131-1-1")), "was until 2026-11-03"),
        ("Cancel O200", proposing(cancel("O200")), "cannot find that order"),
        ("Refund the tee in O100", proposing(refund(TEE)), ""),
    ]:
        answered = desk.mail(text, turn)
        thread = Conversation.objects.get(pk=answered.message.conversation_id)
        assert (sent(thread), thread.status) == ([HANDED_OVER], "open")
        assert answered.actions[0]["code"] == "sender_not_verified"
        assert draft in thread.draft
    assert not Claim.objects.exists()

    waiting = Proposal.objects.get()
    desk.mail("Swap the tee in O100 for L", proposing(exchange((TEE, "TEE-L"))))
    assert Proposal.objects.get(decision="") == waiting
    Proposal.objects.update(expires_at=timezone.now())
    tell_overdue_outcomes()
    assert sent(thread) == [HANDED_OVER]


def test_an_unproven_senders_thread_is_told_what_a_person_decided(desk, apparel):
    thread = desk.mail("Cancel O400", proposing(cancel("O400"))).message.conversation
    apparel.shop.approve(Proposal.objects.get())
    work()
    assert "The amount is 65.00 USD" in sent(thread)[-1]


def test_a_mails_subject_is_read_with_it(desk):
    asked = {"is_vouched": True, "subject": "Order O130"}
    answered = desk.mail("Refund the tee.", proposing(refund("O130-1-1")), **asked)
    assert answered.actions[0]["amount_minor"] == 2100
    asked["subject"] = "Hole in my hoodie"
    answered = desk.mail("Refund it, please.", proposing(refund(HOODIE)), **asked)
    assert answered.actions[0]["code"] == "defect_unclear"


def test_an_unknown_shoppers_escalation_keeps_their_address(desk):
    turn = call("escalate", reason="Wholesale.")
    thread = desk.handed_over("Do you sell wholesale?", turn, customer="Ana@x.test").conversation
    assert (thread.customer, thread.address) == (None, "ana@x.test")
    assert SupportMessage.objects.get(author="shopper").conversation == thread


def test_what_the_connector_cannot_do_goes_to_a_person(desk, monkeypatch):
    monkeypatch.setattr("orders.connectors.base.Connector.supported_actions", {"refund"})
    escalation = desk.handed_over("Cancel O400", proposing(cancel("O400")))
    assert escalation.code == "unsupported_action"
    assert "does not do cancellation" in escalation.reason
