"""The events of a proposal: it waits, its execution finishes, and its result is ready."""

import json

import jsonschema
import lxml.html
import pytest
from django.db import transaction

from agents.events.openapi import WEBHOOKS
from agents.models import Event, Proposal
from orders.connectors.webhook.events import EVENT_TYPES
from orders.models import Import
from tenants.models import Job, Store
from tests.agents.support.desk import HOODIE, TEE, Desk
from tests.support.apparel import RETURNS_DAY, TORN, Apparel, refund
from tests.support.campaigns import add_shoppers, arm, audience, campaign, propose, send
from tests.support.connections import connect, drain
from tests.support.receiver import HANG_UP, Receiver
from tests.support.shop import TAG, coupon, run_scheduled, work

WAITING, FINISHED, READY = "proposal.waiting", "execution.finished", "result.ready"
SUPPORT = ["support.replied", "support.status_changed"]


@pytest.fixture
def win_back(shop):
    arms = [arm("Five off", coupon(valid_days=10))]
    return campaign(shop, audience(shop, 8), arms, holdout_percent=25)


def results(heard):
    run_scheduled("results")
    return heard(READY)


def test_a_send_is_followed_to_its_result_by_the_ids_in_its_events(
    shop, win_back, heard, receiver, wait
):
    api = shop.api()
    api.post(f"campaigns/{win_back.pk}/propose/")
    (waiting,) = heard(WAITING)
    proposal = api.get(f"proposals/{waiting['proposal']}/").json()
    for name in ("campaign", "store", "recipients", "total_minor", "currency", "expires_at"):
        assert waiting[name] == proposal[name]

    api.post(f"proposals/{waiting['proposal']}/approve/", {"digest": proposal["digest"]}, key="k")
    (finished,) = heard(FINISHED)
    execution = api.get(f"executions/{finished['execution']}/").json()
    assert (finished["status"], finished["counts"]) == ("committed", execution["counts"])

    wait(days=12)
    assert results(heard) == []  # The window has closed, but no orders cover it.
    add_shoppers(shop, [100])
    (ready,) = results(heard)
    read = api.get(f"campaigns/{ready['campaign']}/results/").json()
    assert (ready["status"], ready["finding"]) == ("measured", read["finding"])
    assert ready["last_day"] == read["window"]["last_day"]
    assert results(heard) == [ready]

    assert [event["type"] for event in receiver.events] == [WAITING, FINISHED, READY]
    described = {hook.name: hook.decorator["post"]["requestBody"] for hook in WEBHOOKS}
    assert described.keys() == EVENT_TYPES.keys()
    for event in receiver.events:
        schema = described[event["type"]]["content"]["application/json"]["schema"]
        jsonschema.validate(event, schema)


def test_an_event_is_lost_with_its_cause(shop, win_back, heard):
    with transaction.atomic():
        propose(shop, win_back)
        transaction.set_rollback(True)
    assert heard(WAITING) == []


def test_only_the_stores_own_receiver_hears_and_the_write_stop_does_not_hold_it(shop, heard):
    shop.api().put("write-stop/", {"stopped": True, "reason": "A drill."})
    shop.propose(shop.lapsed_snapshot("B"))
    proposal = shop.propose(shop.lapsed_snapshot("A"), TAG)
    assert [(e["proposal"], e["kind"]) for e in heard(WAITING)] == [(str(proposal.pk), "apply_tag")]


def test_a_connection_keeps_its_types_until_someone_chooses_others(shop, win_back, receiver):
    connection, api = connect(shop, receiver, role="events", events=SUPPORT), shop.api()
    route = f"connections/{connection.pk}/"
    assert api.put(route, {"settings": {"url": receiver.url}}).status_code == 200
    send(shop, win_back)
    work()
    assert receiver.events == []

    assert api.put(route, {"settings": {"events": ["result.final"]}}).status_code == 400
    api.put(route, {"settings": {"events": [FINISHED]}})
    add_shoppers(shop, range(10, 14))
    send(shop, win_back)
    work()
    assert [event["type"] for event in receiver.events] == [FINISHED]


def test_the_page_offers_new_types_unticked(shop, receiver):
    connection, owner = connect(shop, receiver, role="events", events=SUPPORT), shop.browser()
    url = f"{shop.url}orders/connection/{connection.pk}/edit/"
    boxes = lxml.html.fromstring(owner.get(url).text).xpath("//input[@name='events']")
    assert [box.value for box in boxes if box.checked] == SUPPORT
    assert [box.get("value") for box in boxes] == list(EVENT_TYPES)
    owner.post(url, {"events": [WAITING, READY]})
    connection.refresh_from_db()
    assert connection.settings["events"] == [WAITING, READY]


@pytest.mark.parametrize(("most", "waits"), [(None, True), (1, True), (100, False)])
def test_a_scheduled_send_waits_unless_a_standing_approval_covers_it(
    shop, win_back, heard, wait, most, waits
):
    shop.api().post("schedules/", {"campaign": str(win_back.pk), "every_days": 7})
    if most:
        limits = {"max_recipients": most, "monthly_minor": 9000, "until": "2026-12-31"}
        shop.api().put(f"campaigns/{win_back.pk}/standing-approval/", limits)
    run_scheduled("playbooks")
    work()
    assert (len(heard(WAITING)), len(heard(FINISHED))) == (waits, not waits)
    wait(minutes=10)
    assert (len(heard(WAITING)), Event.objects.count()) == (waits, 0)


def test_a_scheduled_send_that_nothing_judges_is_told_a_little_later(shop, win_back, heard, wait):
    shop.api().post("schedules/", {"campaign": str(win_back.pk), "every_days": 7})
    run_scheduled("playbooks")
    work()
    Job.objects.filter(task="agents.approve_if_covered").delete()
    assert heard(WAITING) == []
    wait(minutes=6)
    assert [event["proposal"] for event in heard(WAITING)] == [str(Proposal.objects.get().pk)]


def test_a_shoppers_request_waits_only_if_the_policy_leaves_it(shop, heard, model, wait):
    wait(days=(RETURNS_DAY - shop.store().today()).days)
    Apparel(shop)
    Store.objects.update(auto_approve_up_to_minor=3000)
    desk = Desk(model)
    assert desk.ask("Refund the tee in O100", refund(TEE))[0] == "executed"
    assert (heard(WAITING), len(heard(FINISHED))) == ([], 1)

    for _ in range(2):
        desk.ask(TORN, refund(HOODIE, defect_quote=TORN))
    (waiting,) = heard(WAITING)
    assert waiting["proposal"] == str(Proposal.objects.get(decision="").pk)
    sent = json.dumps([waiting, heard(FINISHED)])
    assert not any(detail in sent for detail in ("C001", "O100", "@", TORN))


def test_a_cancelled_execution_finishes_once_and_has_no_result(shop, win_back, heard, wait):
    execution = shop.approve(propose(shop, win_back))
    for _ in range(2):
        shop.api().post(f"executions/{execution.pk}/cancel/")
    assert [event["status"] for event in heard(FINISHED)] == ["cancelled"]
    wait(days=12)
    add_shoppers(shop, [100])
    assert results(heard) == []


def test_an_execution_finishes_when_its_last_unknown_outcome_is_decided(
    shop, win_back, heard, settings
):
    with Receiver() as shops_own:
        settings.OUTBOUND_ALLOWED_HOSTS += [shops_own.host]
        connect(shop, shops_own)
        shops_own.script(HANG_UP)
        shop.approve(propose(shop, win_back))
        drain()
    assert heard(FINISHED) == []
    (receipt,) = shop.api().get("receipts/", needs_a_person="true").json()["results"]
    shop.api().post(f"receipts/{receipt['id']}/decide/", {"decision": "happened"})
    assert [event["status"] for event in heard(FINISHED)] == ["committed"]


def test_a_result_waits_for_a_running_import(shop, heard, wait):
    shop.execute(shop.lapsed_snapshot(), coupon(valid_days=10))
    wait(days=12)
    orders = Import.objects.filter(pk=add_shoppers(shop, [100])[1].pk)
    orders.update(status="running")
    assert results(heard) == []
    orders.update(status="completed")
    assert [(e["campaign"], e["status"]) for e in results(heard)] == [(None, "not_identified")]


def test_a_new_receiver_hears_of_no_old_result(shop, win_back, receiver, wait):
    send(shop, win_back)
    wait(days=12)
    add_shoppers(shop, [100])
    run_scheduled("results")
    work()
    connect(shop, receiver, role="events")
    run_scheduled("results")
    work()
    work()
    assert receiver.events == []
