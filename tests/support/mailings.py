"""Short ways to drive a campaign's mails."""

from urllib.parse import urlsplit

from django.utils import timezone

from agents.mail.decisions import confirm_codes_loaded
from agents.models import Mail, Mailing
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.scope import all_tenants
from tests.support import campaigns
from tests.support.shop import coupon, work


def issue(shop, size=3, arms=None):
    """Approves a send to the shoppers C0, C1 and so on, and runs it up to its mail step."""
    arms = arms or [campaigns.arm("Five off", coupon(), campaigns.MESSAGE)]
    campaign = campaigns.campaign(shop, campaigns.audience(shop, size), arms, holdout_percent=0)
    return campaigns.send(shop, campaign)


def ready_to_mail(shop, size=3, arms=None):
    execution = issue(shop, size, arms)
    confirm_codes_loaded(actor=COMMAND_LINE, execution=execution)
    return execution


def drain_mails(rounds=20):
    """Runs jobs, and skips their waits, until only a person could move a mail on."""
    for _ in range(rounds):
        work()
        with all_tenants():
            Mailing.objects.update(not_before=None)
            due = Mail.objects.exclude(due_at=None)
            due.update(due_at=timezone.now())
            if not due.exclude(status="waiting", mailing__held_for__gt="").exists():
                return


def mail_states():
    """By the shop's id of the customer, as "sent" or "skipped no_consent"."""
    rows = Mail.objects.values_list("customer__external_id", "status", "reason")
    return {ref: f"{status} {reason}".strip() for ref, status, reason in rows}


def unsubscribe_path(message):
    return urlsplit(message["List-Unsubscribe"].strip("<>")).path
