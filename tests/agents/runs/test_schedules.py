from datetime import date, datetime

import pytest
import time_machine

from agents.models import Execution, Proposal, Run, Schedule
from agents.runs.tasks import start_due_playbooks
from tests.support.scope import no_scope
from tests.support.shop import work

WEEKLY = {"store": "A", "playbook": "reactivation", "first_on": "2026-09-01"}


@pytest.fixture(autouse=True)
def _on_the_first_day():
    with time_machine.travel(datetime.fromisoformat("2026-09-01T12:00Z")):
        yield


def tick(day):
    with time_machine.travel(datetime.fromisoformat(f"{day}T12:00Z")), no_scope():
        start_due_playbooks()
        work()
    return Run.objects.count()


def test_a_weekly_playbook_proposes_once_a_week_and_makes_up_no_missed_week(shop, lapsed):
    assert shop.api("operator").post("schedules/", WEEKLY).status_code == 201
    days = ["2026-08-31", "2026-09-01", "2026-09-01", "2026-09-07", "2026-09-24"]
    assert [tick(day) for day in days] == [0, 1, 1, 1, 2]
    assert Schedule.objects.get().next_on == date(2026, 9, 29)
    assert {p.proposed_by for p in Proposal.objects.all()} == {shop.member("operator").user}
    assert not Execution.objects.exists()


def test_a_schedule_is_made_and_stopped_in_the_admin(shop):
    today = shop.store().today()
    form = {"store": "A", "amount": "2,50", "every_days": 7, "first_on": today}
    page = shop.browser().post(f"{shop.url}agents/schedule/new/", form).url
    assert "2.50 USD" in shop.browser().get(page).text
    shop.browser().post(page.replace("change", "stop"))
    assert tick(today) == 0


@pytest.mark.parametrize(
    ("first_on", "next_on"),
    [("2026-08-31", "2026-08-31"), ("2026-08-25", "2026-09-01"), ("2026-08-07", "2026-09-04")],
)
def test_a_first_day_that_has_passed_only_sets_the_weekday(shop, first_on, next_on):
    made = shop.api("operator").post("schedules/", WEEKLY | {"first_on": first_on})
    assert made.json()["next_on"] == next_on


def test_the_form_refuses_a_first_run_in_the_past(shop):
    form = {"store": "A", "amount": "2.50", "every_days": 7, "first_on": "2016-09-01"}
    page = shop.browser().post(f"{shop.url}agents/schedule/new/", form)
    assert "Choose today or a later day." in page.text
    assert not Schedule.objects.exists()


@pytest.mark.parametrize("access", [{"role": "viewer"}, {"role": "operator", "stores": "B"}])
def test_a_schedule_ends_with_its_makers_access(shop, access):
    shop.api("operator", email="sam@example.test").post("schedules/", WEEKLY)
    shop.member(**access, email="sam@example.test")
    assert (tick("2026-09-01"), Schedule.objects.get().status) == (0, "stopped")


def test_a_viewer_or_a_wrong_interval_schedules_nothing(shop):
    assert shop.api("viewer").post("schedules/", WEEKLY).status_code == 403
    assert shop.api().post("schedules/", WEEKLY | {"every_days": 0}).status_code == 400
    assert not Schedule.objects.exists()
