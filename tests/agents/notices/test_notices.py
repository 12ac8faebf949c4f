from datetime import timedelta

import pytest
from django.utils import timezone

from agents.controls.policy import publish_policy
from agents.notices.tasks import queue_notices, send_notices
from tenants.accounts.actors import COMMAND_LINE
from tenants.models import Job
from tests.support.scope import no_scope
from tests.support.shop import Shop, work


@pytest.fixture
def after(time_machine):
    """Lets minutes pass, and then the scheduler and a worker take their turns."""
    time_machine.move_to(timezone.now())

    def after(minutes):
        time_machine.shift(timedelta(minutes=minutes))
        with no_scope():
            queue_notices.run()
        work()

    return after


def test_only_those_who_can_approve_are_told_and_of_no_customer(shop, lapsed, mail, after):
    for role, stores in (("operator", []), ("approver", ["A"]), ("approver", ["B"]), ("owner", [])):
        shop.member(role, stores)
    Shop.create("other").member("owner")
    shop.browser("approver", email="quiet@acme.test").post("/account/", {})
    shop.propose(lapsed, actor=shop.member("approver", email="proposer@acme.test").actor)
    after(3)
    assert mail.recipients() == ["approver-a@acme.test", "owner@acme.test"]
    assert mail.messages[0]["Subject"] == "1 proposal waits for approval in acme"
    assert "p01" not in mail.last_text()
    link = mail.last_text().partition("http://127.0.0.1:8000")[2].split()[0]
    assert "for 2 customers" in shop.browser().get(link).text


def test_another_tenants_newer_policy_silences_nothing(shop, lapsed, mail, after):
    with Shop.create("other").scope():
        for percent in (10, 20, 30):
            publish_policy(actor=COMMAND_LINE, largest_percent=percent)
    shop.member("approver")
    shop.propose(lapsed)
    after(3)
    assert mail.recipients() == ["approver@acme.test"]


def test_many_proposals_make_one_message_and_then_a_quiet_spell(shop, lapsed, mail, after):
    shop.member("approver")
    for _ in range(3):
        shop.propose(lapsed)
    after(3)
    shop.propose(lapsed)
    after(20)
    assert [message["Subject"][:11] for message in mail.messages] == ["3 proposals"]
    after(11)
    after(60)
    assert [message["Subject"][:11] for message in mail.messages] == ["3 proposals", "4 proposals"]


def test_what_is_decided_at_once_is_not_announced(shop, lapsed, mail, after):
    shop.member("approver")
    proposal = shop.propose(lapsed)
    after(1)
    shop.approve(proposal)
    after(3)
    assert mail.messages == []


def test_a_refused_message_holds_up_no_other_and_is_tried_again(shop, lapsed, mail, after):
    for name in ("busy", "gone", "here"):
        shop.member("approver", email=f"{name}@acme.test")
    mail.refusing = {"busy@acme.test": "451 Try later", "gone@acme.test": "550 No such user"}
    shop.propose(lapsed)
    after(3)
    assert mail.recipients() == ["here@acme.test"]
    mail.refusing.clear()
    after(6)
    assert mail.recipients() == ["busy@acme.test", "here@acme.test"]
    assert not Job.objects.filter(task=send_notices.name).exists()


def test_without_mail_nothing_is_queued(shop, lapsed, time_machine):
    shop.member("approver")
    shop.propose(lapsed)
    time_machine.move_to(timezone.now() + timedelta(minutes=3))
    queue_notices.run()
    assert not Job.objects.filter(task=send_notices.name).exists()
