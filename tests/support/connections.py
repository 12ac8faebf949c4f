"""Short ways to drive work that goes to an outside system."""

import pytest
from django.utils import timezone

from agents.models import Execution, Receipt
from orders.connectors.services import connect_store
from tenants.accounts.actors import COMMAND_LINE
from tenants.base import outbound
from tenants.base.scope import all_tenants
from tests.support.receiver import Receiver
from tests.support.shop import work


@pytest.fixture
def receiver(settings):
    with Receiver() as receiver:
        settings.OUTBOUND_ALLOWED_HOSTS = [receiver.host]
        yield receiver


def connect(shop, receiver, store="A", role=None, **settings):
    with shop.scope():
        connection, secrets = connect_store(
            actor=COMMAND_LINE,
            store=shop.store(store),
            kind="webhook",
            role=role,
            values={"url": receiver.url, **settings},
        )
    receiver.secret = secrets["signing_secret"]
    return connection


def after_request(monkeypatch, count, act, containing=b""):
    """Calls `act` once that many requests with these bytes in their body have been answered."""
    request, answered = outbound.request, []

    def watched(*arguments, body, **options):
        reply = request(*arguments, body=body, **options)
        if containing in body:
            answered.append(reply)
            if len(answered) == count:
                act()
        return reply

    monkeypatch.setattr(outbound, "request", watched)


def skip_waits():
    """Makes every retry and look-up due now. Returns how many things were waiting."""
    with all_tenants():
        paused = Execution.objects.exclude(not_before=None).update(not_before=None)
        return paused + Receipt.objects.exclude(due_at=None).update(due_at=timezone.now())


def drain(rounds=25):
    """Runs jobs until only a person, or the end of a hold, could move anything on."""
    for _ in range(rounds):
        work()
        with all_tenants():
            going = Execution.objects.filter(status__in=("queued", "running")).exists()
        if not (skip_waits() or going):
            return
