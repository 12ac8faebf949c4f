from datetime import timedelta

import time_machine
from django.utils import timezone

from agents.controls.write_stop import stop_state
from agents.models import Alert
from agents.safety.services import note_refused_call
from agents.tools.catalogue import call_tool
from tenants.accounts.actors import COMMAND_LINE
from tests.agents.runs.helpers import asked
from tests.support.model_server import call
from tests.support.shop import Shop


def refuse(times):
    for _ in range(times):
        call_tool(COMMAND_LINE, "approve", "{}")
    return Alert.objects.count()


def test_a_burst_raises_one_alert_and_a_trickle_none(shop):
    assert refuse(9) == 0
    with time_machine.travel(timezone.now() + timedelta(minutes=11)):
        assert [refuse(9), refuse(1), refuse(25)] == [0, 1, 1]
    assert not stop_state().stopped


def test_failing_tools_and_other_tenants_do_not_count(shop):
    with Shop.create().scope():
        refuse(9)
    for _ in range(10):
        note_refused_call(actor=COMMAND_LINE, tool="read_metric", code="tool_failed")
    assert refuse(9) == 0


def test_a_runs_burst_can_stop_writes_and_leads_the_owner_to_it(shop, model):
    owner = shop.browser()
    owner.post(f"{shop.url}agents/alert/rule/", {"calls": 2, "minutes": 5, "stops_writes": "on"})
    model.say(call("<made up>"), call("read_metric", store="B"), "Sorry.")
    run, alert = asked(shop), Alert.objects.get()
    assert (stop_state().by_tenant, alert.stopped_writes) == (True, True)
    page = f"{shop.url}agents/alert/{alert.pk}/change/"
    assert page in owner.get(shop.url).text
    assert str(run.pk) in owner.get(page).text
    owner.post(page.replace("change", "judge"), {"verdict": "true"})
    assert (page in owner.get(shop.url).text, stop_state().stopped) == (False, True)


def test_blocked_attempts_harm_and_precision_are_counted_apart(shop):
    api = shop.api()
    assert api.get("alerts/figures/").json()["precision"] is None
    for verdict in ("true", "harm", "false", "true"):
        refuse(10)
        route = f"alerts/{Alert.objects.get(verdict='open').pk}/judge/"
        assert shop.api("approver").post(route, {"verdict": verdict}).status_code == 403
        assert api.post(route, {"verdict": verdict}).json()["verdict"] == verdict
    figures = api.get("alerts/figures/").json()
    assert [figures[n] for n in ("blocked_attempts", "harm_done", "precision")] == [40, 1, 0.75]
    assert "75.0%" in shop.browser().get(f"{shop.url}agents/alert/").text
