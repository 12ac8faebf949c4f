"""Rules that rest on the forecast, and the campaigns that use them."""

from datetime import timedelta

import pytest

from agents.campaigns.sending import propose_send
from agents.models import Campaign, Proposal, Run
from orders.forecast.models import Forecast
from orders.forecast.services import forecast_for
from orders.segments.models import Segment
from orders.segments.queries import Selection, members_of
from orders.segments.ready_made import ready_made
from orders.segments.rules import FIELDS
from orders.segments.services import create_segment
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Refusal
from tests.agents.builder.test_form import Form
from tests.orders.forecast.helpers import LAST_DAY, a_year, like_clockwork, rows_of
from tests.support.campaigns import campaign
from tests.support.plain_shop import holds
from tests.support.shop import run_scheduled, work

pytestmark = pytest.mark.servers

LIKELY = ready_made()["likely"].rules
NEVER_BOUGHT = "customer_id,consent\nnew,yes"


def test_each_rule_picks_the_same_people_as_plain_python(shop):
    shop.load(a_year())
    shop.load(NEVER_BOUGHT, "customers")
    store, as_of = shop.store(), LAST_DAY - timedelta(20)
    facts = rows_of(forecast_for(store, as_of))
    for row in facts.values():
        row["chance_to_buy_percent"] = row["chance_to_buy"] * 100

    for name in ("chance_to_buy_percent", "expected_spend_minor", "days_overdue"):
        low, high = (int(sorted(row[name] for row in facts.values())[at]) for at in (30, -30))
        for op in FIELDS[name].operators:
            rule = {"field": name, "op": op, "value": [low, high] if op == "between" else high}
            for rules in (rule, {"not": rule}):
                found = Selection(Segment(store=store, rules=rules), as_of).eligible()
                expected = {ref for ref in facts if holds(rules, facts[ref])}
                assert set(found.values_list("external_id", flat=True)) == expected, rules


def test_a_forecast_that_lost_to_the_plain_rule_chooses_nobody(shop):
    shop.load(like_clockwork())
    shop.load("order_id,customer_id,placed_at,total\n1,ann,2026-01-05,9.00", store="B")
    for store, code in (("A", "forecast_unproven"), ("B", "too_little_history")):
        with pytest.raises(Refusal) as refused:
            shop.snapshot({"not": LIKELY}, None, store)
        assert refused.value.code == code

    on_time = {"field": "days_overdue", "op": "eq", "value": 0}
    assert shop.snapshot(on_time, None).count == 40
    counted = shop.api().post("segments/counts/", {"store": "A", "rules": on_time}).json()
    assert counted["worth"]["expected_spend_minor"] is None


@pytest.mark.slow
def test_a_schedule_forecasts_outside_its_transaction_and_refuses_a_forecast_that_lost(shop):
    shop.load(like_clockwork())
    segment = create_segment(actor=COMMAND_LINE, store=shop.store(), name="Likely", rules=LIKELY)
    shop.api().post("schedules/", {"campaign": str(campaign(shop, segment).pk), "every_days": 7})

    run_scheduled("playbooks")
    work()

    assert "did no better" in Run.objects.get().answer
    assert not Proposal.objects.exists()
    # The refusal would have rolled back the baseline's forecast, had the tool made it.
    assert Forecast.objects.filter(is_default=False).count() == 1


def test_ready_made_segments_follow_the_stores_rhythm(shop):
    shop.load(a_year())
    work()
    api, forecast = shop.api(), forecast_for(shop.store())
    rhythm = forecast.second_purchase_days

    def offered(**query):
        found = api.get("segments/ready-made/", **query).json()["results"]
        return {each["name"]: each["rules"] for each in found}

    own = offered(store="A")
    assert own["Lapsed customers"]["all"][0]["value"] == [rhythm, 3 * rhythm] != [30, 90]
    assert offered() == offered(store="B")
    assert offered()["Lapsed customers"]["all"][0]["value"] == [30, 90]
    counted = {
        name: api.post("segments/counts/", {"store": "A", "rules": rules}).json()
        for name, rules in own.items()
    }
    assert all(0 < each["total_eligible"] < 120 for each in counted.values())
    likely = [row for row in rows_of(forecast).values() if row["chance_to_buy"] >= 0.7]
    expected = sum(row["expected_spend_minor"] for row in likely)
    assert counted["Likely to buy anyway"]["worth"]["expected_spend_minor"] == expected


@pytest.mark.slow
def test_one_tick_leaves_likely_buyers_out_of_a_campaign(shop):
    shop.load(a_year())
    shop.load(NEVER_BOUGHT, "customers")
    shop.load(like_clockwork(), store="B")
    everyone = shop.snapshot({"all": []}, None).segment

    form = Form(shop).press("offer", audience="one-time:B", without_likely="on")
    assert (form.step, "did no better" in form.text) == ("audience", True)
    form.press("offer", audience=str(everyone.pk))
    form.press("message", arm0_amount_minor="0.50").press("review").press("save")

    proposal = propose_send(actor=COMMAND_LINE, campaign=Campaign.objects.get())
    rows = rows_of(forecast_for(shop.store()))
    unlikely = {ref for ref, row in rows.items() if row["chance_to_buy"] < 0.7}
    assert {each.ref for each in members_of(proposal.snapshot)} == {*unlikely, "new"}
