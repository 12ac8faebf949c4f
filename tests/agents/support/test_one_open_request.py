"""A unit has one open request, whoever asks and however often."""

import pytest
from django.utils import timezone

from agents.models import Conversation, Proposal
from agents.proposals.queries import waiting_proposals
from tenants.models import Store
from tests.agents.support.desk import HOODIE, TEE, proposing
from tests.support.apparel import TORN, cancel, exchange, refund
from tests.support.shop import work


def reply_for(apparel, proposal):
    return apparel.api.get(f"replies/{proposal}/").json()


def test_a_follow_up_joins_the_request_and_the_thread_gets_one_final_reply(desk, apparel):
    Store.objects.update(auto_approve_up_to_minor=0)
    desk.ask(TORN, refund(HOODIE, defect_quote=TORN))
    for words, quote in [
        ("Any news of my refund?", {}),
        ("It is ripped!", {"defect_quote": "ripped"}),
    ]:
        assert desk.ask(words, refund(HOODIE, **quote))[0] == "pending_approval"
        assert str(waiting_proposals().get().pk) == desk.action["proposal"]

    apparel.shop.approve(waiting_proposals().get())
    work()

    told = [message.text for message in Conversation.objects.get().messages.all()]
    assert ["36.00 USD" in text for text in told] == [False] * 6 + [True]
    assert not any("could not be accepted" in text for text in told)


def test_a_change_of_mind_takes_the_place_of_the_first_request(desk, apparel):
    Store.objects.update(auto_approve_up_to_minor=100)
    desk.ask("Refund the tee in O100", refund(TEE))
    first = desk.action["proposal"]
    assert desk.ask("No, make it an L", exchange((TEE, "TEE-L")))[0] == "executed"
    assert not waiting_proposals().exists()
    assert reply_for(apparel, first)["reply"] == desk.reply


@pytest.mark.slow
def test_a_new_request_never_drops_part_of_one_or_what_staff_proposed(desk, apparel):
    both = apparel.propose(refund("O500-1-1", "O500-1-2")).json()
    assert apparel.do(refund("O500-1-1")) == "already_requested"
    swap = proposing(exchange(("O500-1-1", "TEE-S"), ("O500-1-2", "TEE-S")))
    assert desk.handed_over("Swap both tees in O500 for S", swap).code == "already_requested"
    asked = desk.ask("Refund both tees in O500", refund("O500-1-2", "O500-1-1"))
    assert (asked[1], desk.action["proposal"]) == ("approval_required", both["id"])

    apparel.propose(cancel("O500"), exception_reason="It was stopped on its way.")
    assert waiting_proposals().get().action["kind"] == "cancellation"
    assert apparel.do(refund("O500-1-1")) == "already_requested"
    apparel.propose(refund(HOODIE), exception_reason="She is a regular.")
    swap = exchange((HOODIE, "HOOD-L"))
    assert apparel.do(swap, api=apparel.shop.api("operator")) == "already_requested"


def test_a_refund_that_was_made_is_never_called_refused(apparel):
    rejected = apparel.propose(refund(TEE)).json()["id"]
    apparel.api.post(f"proposals/{rejected}/reject/")
    lapsed = apparel.propose(refund(TEE)).json()["id"]
    Proposal.objects.update(expires_at=timezone.now())
    assert apparel.do(refund(TEE)) == 2500
    assert reply_for(apparel, lapsed)["actions"][0]["status"] == "executed"
    assert reply_for(apparel, rejected)["actions"][0]["status"] == "already_processed"
