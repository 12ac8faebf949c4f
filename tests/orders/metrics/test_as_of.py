"""Left out, `as_of` is the day that the data runs to. The data here ends long before today."""

from datetime import date

import pytest
from django.utils import timezone

from agents.models import Run
from agents.runs.tasks import start_due_playbooks
from agents.tools.audiences import AudienceTools, SegmentArguments
from agents.tools.figures import FigureTools, MetricArguments
from orders.metrics.queries import repeat_rate
from orders.models import Segment, Snapshot
from orders.sales.summaries import note_synced
from orders.segments.rules import lapsed
from tenants.accounts.actors import COMMAND_LINE
from tests.support.scope import no_scope
from tests.support.shop import Shop, command, work

ORDERS = """order_id,customer_id,placed_at,total,consent
1,twice,2026-01-05,5.00,yes
2,twice,2026-01-15,5.00,yes
3,once,2026-01-10,5.00,yes
4,new,2026-03-01,5.00,yes
"""
END, TOMORROW = "2026-03-01", "2026-09-02"


@pytest.fixture(autouse=True)
def _orders(shop, time_machine):
    time_machine.move_to("2026-09-01 20:00 +0000")
    shop.load(ORDERS)


def test_the_repeat_rate_counts_nobody_as_observed_beyond_the_data(shop):
    for rate in (
        shop.api().get("metrics/repeat-rate/", store="A").json(),
        command("repeat_rate", "--tenant=acme", "--store=A")[1],
        FigureTools().read_metric(MetricArguments(store="A")),
    ):
        counts = rate["numerator"], rate["denominator"], rate["not_yet_observed"]
        assert (rate["as_of"], counts) == (END, (1, 2, 1))
    assert shop.api().get("metrics/cohorts/", store="A").json()["as_of"] == END


@pytest.mark.parametrize("path", ["", "figures/", "repeat-rate/"])
def test_pages_stop_there_too_and_still_say_that_the_data_is_old(shop, path):
    text = shop.browser().get(shop.url + path).text
    assert ">2 customers</a> purchased again" in text
    assert "184 days" in text


def test_segments_playbooks_and_schedules_find_who_had_lapsed_by_then(shop):
    api, asked = shop.api(), {"store": "A", "rules": lapsed()}
    assert api.post("segments/counts/", asked).json()["total_eligible"] == 2
    segment = api.post("segments/", {**asked, "name": "Lapsed"}).json()
    api.post(f"segments/{segment['id']}/snapshots/")
    AudienceTools(COMMAND_LINE).build_segment(SegmentArguments(**asked))
    for route in ("runs/", "schedules/"):
        api.post(route, {"store": "A", "playbook": "reactivation"})
    with no_scope():
        start_due_playbooks()
    work()
    assert list(Snapshot.objects.values_list("as_of", "count")) == [(date(2026, 3, 1), 2)] * 4


def test_a_complete_sync_counts_and_a_store_without_data_is_as_of_today(shop):
    assert repeat_rate(shop.store("B")).as_of == date(2026, 9, 1)
    note_synced(shop.store(), timezone.now().replace(month=8))
    assert repeat_rate(shop.store()).as_of == date(2026, 8, 1)


def test_a_day_after_today_is_refused(shop):
    api, asked = shop.api(), {"store": "A", "as_of": TOMORROW}
    segment = api.post("segments/", {"store": "A", "rules": lapsed(), "name": "Lapsed"}).json()
    for refused in (
        api.get("metrics/repeat-rate/", **asked),
        api.get("metrics/net-revenue/", **asked),
        api.post("segments/counts/", {**asked, "rules": lapsed()}),
        api.post(f"segments/{segment['id']}/snapshots/", {"as_of": TOMORROW}),
        api.post("runs/", {**asked, "playbook": "reactivation"}),
    ):
        assert (refused.status_code, refused.json()["code"]) == (400, "invalid_request")
    browser = shop.browser()
    for page in (
        browser.get(f"{shop.url}figures/", asked),
        browser.get(f"{shop.url}repeat-rate/", asked),
        browser.post(f"{shop.url}orders/segment/new/", {**asked, "name": "Later"}),
    ):
        assert "is after today" in page.context["form"].errors["as_of"][0]
    assert (Segment.objects.count(), Snapshot.objects.count(), Run.objects.count()) == (1, 0, 0)


def test_today_is_the_stores_own():
    api = Shop.create(timezone="Asia/Tokyo").api()
    assert api.get("metrics/repeat-rate/", store="A", as_of=TOMORROW).status_code == 200
