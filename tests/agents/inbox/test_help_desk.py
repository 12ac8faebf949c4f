"""Signed events, sent to a receiver that checks each signature."""

import json

import pytest
from django.utils import timezone

from agents.execution.outcomes import RETRY_WAITS
from agents.models import Conversation, Event
from orders.connectors.services import disconnect_store
from portal.privacy.erasure import erase_shopper
from portal.privacy.export import export_shopper
from portal.privacy.shoppers import Shopper
from tenants.accounts.actors import COMMAND_LINE
from tenants.models import Job
from tests.support.apparel import refund
from tests.support.connections import connect, receiver
from tests.support.receiver import APPLY_AND_HANG_UP
from tests.support.shop import work

__all__ = ["receiver"]


@pytest.fixture
def help_desk(apparel, receiver):
    return connect(apparel.shop, receiver, role="events", events=["support.replied"])


@pytest.fixture
def reply(apparel, write):
    pk = write(ticket="ZD-1")
    return lambda text: apparel.api.post(f"conversations/{pk}/reply/", {"text": text})


def later():
    Event.objects.exclude(due_at=None).update(due_at=timezone.now())
    Job.objects.update(due_at=timezone.now())
    work()


def replies(receiver):
    return [event["data"]["reply"] for event in receiver.events]


def test_a_ticket_is_one_thread_and_hears_its_outcome(apparel, write, receiver):
    types = ["support.replied", "support.status_changed"]
    connect(apparel.shop, receiver, role="events", events=types)
    pk = write(ticket="ZD-1")
    assert write(ticket="ZD-1") == pk != write(ticket="ZD-2")
    assert write(ticket="ZD-1", customer="C002") != pk
    asked = apparel.api.post(f"conversations/{pk}/proposals/", {"action": refund("O100-1-1")})
    receipt = apparel.receipt(apparel.approve(asked.json()))
    apparel.api.post(f"shop-tasks/{asked.json()['id']}/done/")
    apparel.api.post(f"conversations/{pk}/close/")
    later()

    recorded, carried_out, closed = (event["data"] for event in receiver.events)
    for told in (recorded, carried_out):
        assert (told["ticket"], told["customer"], told["conversation"]) == ("ZD-1", "C001", pk)
        assert told["actions"][0]["receipt"] == receipt["id"]
    assert (closed["ticket"], closed["status"]) == ("ZD-1", "done")
    assert not Event.objects.exists()


def test_events_wait_for_the_write_stop_keep_their_order_and_repeat_unchanged(
    apparel, help_desk, receiver, reply
):
    apparel.api.put("write-stop/", {"stopped": True, "reason": "A drill."})
    reply("One")
    reply("Two")
    later()
    assert receiver.events == []

    apparel.api.put("write-stop/", {"stopped": False})
    receiver.script(APPLY_AND_HANG_UP, 503)
    for _ in range(3):
        later()
    assert replies(receiver) == ["One", "One", "One", "Two"]
    assert len({(headers["webhook-id"], body) for headers, body in receiver.requests}) == 2


def test_an_event_that_never_arrives_waits_for_a_person(apparel, help_desk, receiver, reply):
    receiver.behave = lambda event: 503
    pk, browser = reply("One").json()["id"], apparel.shop.browser("operator")
    for _ in range(len(RETRY_WAITS) + 2):
        later()
    assert len(receiver.events) == len(RETRY_WAITS) + 1
    assert "1 undelivered event" in browser.get(apparel.shop.url).text
    assert "did not reach" in browser.get(f"/t/acme/agents/conversation/{pk}/change/").text
    (event,) = apparel.api.get("events/").json()["results"]

    disconnect_store(actor=COMMAND_LINE, connection=help_desk)
    apparel.api.post(f"events/{event['id']}/retry/")
    later()
    assert Event.objects.get().reason == "disconnected"
    connect(apparel.shop, receiver, role="events")
    receiver.script()
    browser.post(f"/t/acme/agents/event/{event['id']}/decide/", {"decision": "retry"})
    assert apparel.api.post(f"events/{event['id']}/discard/").status_code == 409
    later()
    assert (list(receiver.applied), Event.objects.count()) == ([event["webhook_id"]], 0)


def test_a_shops_webhook_is_sent_no_news(apparel, receiver, reply):
    connect(apparel.shop, receiver)
    assert reply("One").status_code == 200
    later()
    assert receiver.events == []


def test_export_and_erasure_reach_an_event_that_waits(apparel, help_desk, receiver, reply):
    reply("Your wig is on its way.")
    shopper = Shopper([Conversation.objects.get().customer_id])
    exported = json.loads(export_shopper(actor=COMMAND_LINE, shopper=shopper))
    assert exported["event"][0]["data"]["reply"] == "Your wig is on its way."
    erase_shopper(actor=COMMAND_LINE, shopper=shopper)
    later()
    assert (receiver.events, Event.objects.count()) == ([], 0)
