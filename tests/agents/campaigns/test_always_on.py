"""Scheduled sends, the standing approval, and runs that come to nothing."""

import pytest

from agents.campaigns.services import archive_campaign, change_campaign
from agents.controls.budgets import set_limit
from agents.controls.policy import publish_policy
from agents.controls.write_stop import set_write_stop
from agents.models import Execution, Policy, Proposal, Receipt, Run, Schedule
from agents.proposals.queries import digest_as_stored
from agents.runs import services as runs
from orders.connectors.services import disconnect_store, update_connection
from orders.segments.models import Segment
from tenants.accounts.actors import COMMAND_LINE
from tenants.audit.models import AuditEntry
from tenants.lifecycle.services import delete_tenant
from tests.support.campaigns import MESSAGE, add_shoppers, arm, audience, campaign, propose
from tests.support.connections import connect
from tests.support.offers import percent
from tests.support.scope import no_scope
from tests.support.shop import command, coupon, run_scheduled, stored_state, work

pytestmark = pytest.mark.slow

LIMITS = {"max_recipients": 4, "monthly_minor": 3000, "until": "2026-12-31"}


@pytest.fixture
def weekly(shop):
    """Four shoppers would get 5.00 each, and an operator has scheduled it."""
    made = campaign(shop, audience(shop, 4), [arm("Five", coupon(), MESSAGE)], holdout_percent=0)
    answer = shop.api("operator").post("schedules/", {"campaign": str(made.pk), "every_days": 7})
    assert answer.status_code == 201
    return made


def approve_in_advance(shop, campaign, role="owner", **limits):
    return shop.api(role).put(f"campaigns/{campaign.pk}/standing-approval/", LIMITS | limits)


def tick():
    """The scheduler, and then the run, the standing approval and the execution."""
    run_scheduled("playbooks")
    for _ in range(3):
        work()
    return Proposal.objects.order_by("created_at").last()


def home(shop):
    return shop.browser().get(shop.url).text


def test_a_scheduled_send_is_proposed_by_a_run_and_waits_three_days(shop, weekly):
    proposal, run = tick(), Run.objects.get()
    assert (run.status, run.proposals, run.tool_calls) == ("completed", [str(proposal.pk)], 1)
    assert (proposal.decision, proposal.proposed_by) == ("", shop.member("operator").user)
    assert round((proposal.expires_at - proposal.created_at).total_seconds()) == 3 * 86400
    assert not Execution.objects.exists()


def test_a_standing_approval_is_named_as_the_approver(shop, weekly):
    given = approve_in_advance(shop, weekly).json()
    proposal = tick()
    assert (proposal.execution.status, proposal.execution.committed) == ("committed", 4)
    shown = shop.api("viewer").get(f"proposals/{proposal.pk}/").json()
    assert (shown["decided_by"], shown["standing_approval"]) == ("standing_approval", given["id"])
    page = shop.browser().get(f"{shop.url}agents/proposal/{proposal.pk}/change/").text
    assert "Approved by the standing approval of owner@acme.test" in page
    entry = AuditEntry.objects.get(action="proposal.approved")
    assert (entry.actor, entry.via) == ("standing_approval", f"standing:{given['id']}")
    read = shop.api("viewer").get(f"campaigns/{weekly.pk}/standing-approval/").json()
    assert (read["used_this_month_minor"], read["lapsed_because"]) == (2000, None)


def reword(shop, campaign, wait):
    message = MESSAGE.model_copy(update={"subject": "Other words"})
    change_campaign(actor=COMMAND_LINE, campaign=campaign, arms=[arm("Five", coupon(), message)])


def widen_the_rules(shop, campaign, wait):
    Segment.objects.update(rules={"field": "order_count", "op": "gte", "value": 0})


def demote(shop, campaign, wait):
    shop.member("owner", email="second@acme.test")
    shop.member("approver", email="owner@acme.test")


def forbid_a_lone_approver(shop, campaign, wait):
    publish_policy(actor=COMMAND_LINE, second_person_above_minor={"USD": 1999})
    approve_in_advance(shop, campaign)


@pytest.mark.parametrize(
    ("limits", "happens", "reason"),
    [
        ({"max_recipients": 3}, None, "has 4 recipients"),
        ({"monthly_minor": 1999}, None, "19.99 USD left this month"),
        ({"until": "2026-09-01"}, lambda shop, campaign, wait: wait(1), "ended on 2026-09-01"),
        ({}, lambda shop, campaign, wait: wait(7), "8 days old"),
        ({}, reword, "campaign has changed"),
        ({}, widen_the_rules, "campaign has changed"),
        ({}, lambda *_: publish_policy(actor=COMMAND_LINE, recent_offer_days=9), "policy has"),
        ({}, demote, "no longer an owner"),
        ({}, forbid_a_lone_approver, "second person"),
        ({}, lambda *_: set_write_stop(actor=COMMAND_LINE, stopped=True), "emergency stop"),
    ],
)
def test_anything_else_waits_for_a_person(shop, weekly, wait, limits, happens, reason):
    assert approve_in_advance(shop, weekly, **limits).status_code == 200
    if happens:
        happens(shop, weekly, wait)
    proposal = tick()
    assert (proposal.decision, Execution.objects.count()) == ("", 0)
    assert reason in proposal.not_covered_because


def test_the_monthly_amount_spans_sends_and_approvals_and_starts_again(shop, weekly, wait):
    approve_in_advance(shop, weekly)
    decisions = [tick().decision]
    for days, newcomers in ((7, [4, 5]), (7, [6]), (21, [7])):
        wait(days)
        add_shoppers(shop, newcomers)
        approve_in_advance(shop, weekly)
        decisions.append(tick().decision)
    assert decisions == ["approved", "approved", "", "approved"]


@pytest.mark.parametrize("change", ["connected", "edited", "disconnected"])
def test_a_send_waits_for_a_person_once_a_connection_has_changed(shop, weekly, receiver, change):
    connection = None if change == "connected" else connect(shop, receiver)
    approve_in_advance(shop, weekly)
    if change == "connected":
        connect(shop, receiver)
    elif change == "edited":
        values = {"actions": ["issue_coupon"]}
        update_connection(actor=COMMAND_LINE, connection=connection, values=values)
    else:
        disconnect_store(actor=COMMAND_LINE, connection=connection)
    proposal = tick()
    assert (proposal.decision, "connection" in proposal.not_covered_because) == ("", True)


@pytest.mark.parametrize(
    ("discount", "days", "reason"),
    [(26, 7, "1.00 USD left this month"), (28, 30, "September 2026 have cost 31.00 USD")],
)
def test_the_monthly_amount_counts_what_codes_really_cost(shop, wait, discount, days, reason):
    made = campaign(shop, audience(shop, 4), [arm("Tenth", percent(10, 100))], holdout_percent=0)
    shop.api().post("schedules/", {"campaign": str(made.pk), "every_days": 7})
    form = shop.browser().get(f"{shop.url}agents/campaign/{made.pk}/standing-approval/").text
    assert "An allowance is an estimate" in form
    approve_in_advance(shop, made)
    assert tick().decision == "approved"
    assert "is estimated at 4.00 USD" in Run.objects.get().answer
    wait(days)
    used = f"big,C0,2026-09-02,{9 * discount},{Receipt.objects.first().code},{discount}\n"
    shop.load("order_id,customer_id,order_date,total,discount_code,discount\n" + used)
    add_shoppers(shop, [4, 5])
    proposal = tick()
    assert proposal.decision == ""
    assert reason in proposal.not_covered_because

    wait(7)
    add_shoppers(shop, [6])
    approve_in_advance(shop, made)
    assert tick().decision == ("approved" if days == 30 else "")


def test_it_covers_no_send_proposed_by_hand_and_nothing_once_revoked(shop, weekly):
    approve_in_advance(shop, weekly)
    propose(shop, weekly)
    work()
    route = f"campaigns/{weekly.pk}/standing-approval/"
    assert shop.api("approver").post(route, method="delete").status_code == 403
    assert shop.api().post(route, method="delete").status_code == 204
    tick()
    assert (Proposal.objects.count(), Execution.objects.count()) == (2, 0)
    assert shop.api().get(route).status_code == 404


def test_only_an_owner_gives_it_and_only_for_what_they_read(shop, weekly):
    assert approve_in_advance(shop, weekly, "approver").status_code == 403
    for wrong in ({"until": "2026-08-31"}, {"max_recipients": 0}, {"monthly_minor": -1}):
        assert approve_in_advance(shop, weekly, **wrong).status_code == 400
    owner, url = shop.browser(), f"{shop.url}agents/campaign/{weekly.pk}/standing-approval/"
    assert "Use {{code}}." in owner.get(url).text
    form = {"version": 1, "max_recipients": 4, "monthly_minor": "30.00", "until": "2026-12-31"}
    change_campaign(actor=COMMAND_LINE, campaign=weekly, reentry_days=60)
    assert "has just changed" in owner.post(url, form).text
    assert "0.00 USD of 30.00 USD" in owner.post(url, form | {"version": 2}, follow=True).text


def test_a_schedule_that_the_policy_would_refuse_is_refused(shop, weekly):
    body, api = {"campaign": str(weekly.pk)}, shop.api()
    assert api.post("schedules/", body).json()["code"] == "already_scheduled"
    assert api.post("schedules/", body | {"playbook": "reactivation"}).status_code == 400
    api.post(f"schedules/{Schedule.objects.get().pk}/stop/")
    publish_policy(actor=COMMAND_LINE, largest_coupon_minor={"USD": 400})
    playbook = {"store": "A", "playbook": "reactivation", "amount_minor": 401}
    for refused in (body, playbook):
        assert api.post("schedules/", refused).json()["code"] == "amount_over_limit"
    for page in (f"campaign/{weekly.pk}/schedule", "schedule/new"):
        form = {"store": "A", "amount": "4.01", "every_days": 7}
        assert "up to 4.00 USD" in shop.browser().post(f"{shop.url}agents/{page}/", form).text
    assert Schedule.objects.count() == 1


def test_a_run_that_proposes_nothing_is_shown_and_mailed_once(shop, weekly, wait, mail):
    for role, stores in (("viewer", []), ("approver", ["A"]), ("approver", ["B"])):
        shop.member(role, stores)
    shop.member("operator", email="other@acme.test")
    shop.approve(tick())
    wait(7)
    tick()
    for _ in range(2):
        run_scheduled("notices")
        work()
    why = "4 who entered this campaign too recently"
    assert mail.recipients() == ["approver-a@acme.test", "operator@acme.test"]
    assert mail.messages[0]["Subject"] == "A schedule proposed nothing in acme"
    assert why in mail.last_text()
    assert why in home(shop)
    assert why in shop.browser("viewer").get(f"{shop.url}agents/campaign/{weekly.pk}/change/").text
    assert shop.api().get("schedules/").json()["results"][0]["problem"]["code"] == "no_recipients"
    wait(7)
    add_shoppers(shop, [4])
    tick()
    assert "proposed nothing" not in home(shop)


def test_a_refused_mail_is_tried_again_and_no_other_is_repeated(shop, weekly, wait, mail):
    set_limit(actor=COMMAND_LINE, purpose="offers", currency="USD", limit_minor=100)
    shop.member("owner")
    mail.refusing = {"operator@acme.test": "451 Try later"}
    tick()
    run_scheduled("notices")
    work()
    mail.refusing.clear()
    wait(minutes=6)
    work()
    assert mail.recipients() == ["operator@acme.test", "owner@acme.test"]
    assert mail.messages[0]["Subject"] == "A schedule failed in acme"
    assert "budget has 1.00 USD left" in mail.last_text()


def test_a_playbook_that_finds_nobody_or_cannot_start_is_shown(shop, wait):
    shop.api().post("schedules/", {"store": "A", "playbook": "reactivation"})
    tick()
    assert "Nobody who agreed to marketing" in home(shop)
    shop.browser().post(f"{shop.url}agents/schedule/{Schedule.objects.get().pk}/dismiss/")
    assert "proposed nothing" not in home(shop)
    wait(7)
    Policy.objects.all().delete()
    tick()
    assert "is no policy" in home(shop)


def test_an_interrupted_run_and_a_lost_maker_are_shown(shop, weekly, wait):
    run_scheduled("playbooks")
    runs.RUN_JOB.give_up(Run.objects.get().pk)
    assert "The run was interrupted" in home(shop)
    shop.member("viewer", email="operator@acme.test")
    wait(7)
    tick()
    assert "may no longer propose" in home(shop)


def test_archiving_stops_the_schedule(shop, weekly):
    archive_campaign(actor=COMMAND_LINE, campaign=weekly)
    assert (tick(), Run.objects.count(), Schedule.objects.get().status) == (None, 0, "stopped")


def test_stopping_the_schedule_during_its_run_leaves_the_send_to_a_person(shop, weekly):
    approve_in_advance(shop, weekly)
    run_scheduled("playbooks")
    shop.api().post(f"schedules/{Schedule.objects.get().pk}/stop/")
    assert tick().decision == ""


def test_a_start_that_crashes_is_mailed_once_and_tried_again(shop, weekly, mail, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(runs, "enqueue", lambda *_: 1 / 0)
        for name in ("playbooks", "notices") * 2:
            run_scheduled(name)
            work()
    assert mail.recipients() == ["operator@acme.test"]
    assert tick().recipients == 4
    assert Schedule.objects.get().problem == ""


def test_a_restore_keeps_the_campaign_and_revokes_its_standing_approval(
    committed_shop, settings, tmp_path
):
    shop, settings.MEDIA_ROOT = committed_shop, tmp_path / "uploads"
    made = campaign(shop, audience(shop, 4), [arm("Five", coupon())], holdout_percent=0)
    shop.api().post("schedules/", {"campaign": str(made.pk)})
    approve_in_advance(shop, made, until="2199-01-01")
    assert tick().decision == "approved"
    assert command("backup", tmp_path / "backup.zip")[0] == 0
    code, result = command("restore", tmp_path / "backup.zip", "--overwrite")
    assert (code, result.get("audit_faults")) == (0, []), result
    assert digest_as_stored(Proposal.objects.get()) == Proposal.objects.get().digest
    assert shop.api().get(f"campaigns/{made.pk}/standing-approval/").status_code == 404
    with no_scope():
        delete_tenant(actor=COMMAND_LINE, tenant=shop.tenant)
    assert not any(stored_state()[name] for name in ("Campaign", "StandingApproval", "Schedule"))
