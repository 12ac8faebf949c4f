from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from orders.connectors.klaviyo import source
from orders.sales.models import Customer
from orders.sync.services import sync_now
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Refusal
from tests.support.shop import run_scheduled, work

LAST_WEEK = timedelta(days=7)


@pytest.fixture
def sync(shop, connection):
    return lambda: sync_now(actor=COMMAND_LINE, store=shop.store(), role="mail")


def add_customers(shop, *names, consent="", at=""):
    rows = "".join(f"id-{name},{name}@example.com,{consent},{at}\n" for name in names)
    shop.load(f"customer_id,email,consent,consent_at\n{rows}", "customers")


def consents():
    return dict(Customer.objects.values_list("external_id", "consent"))


def later(**time):
    return time_machine.travel(timezone.now() + timedelta(**time))


def test_customers_answers_are_read_and_no_profile_becomes_a_customer(shop, klaviyo, sync):
    add_customers(shop, "yes", "left", "both", "unasked")
    for name in ("Yes", "both", *(f"stranger{n}" for n in range(120))):
        klaviyo.set(f"{name}@example.com", "SUBSCRIBED", ago=LAST_WEEK)
    klaviyo.suppress("both@example.com", ago=2 * LAST_WEEK)
    klaviyo.set("left@example.com", "UNSUBSCRIBED")
    klaviyo.set("unasked@example.com", "NEVER_SUBSCRIBED")
    with later(hours=1):
        sync()
        assert sync() == []
    assert consents() == {
        "id-yes": "yes",
        "id-left": "no",
        "id-both": "no",
        "id-unasked": "unknown",
    }
    assert Customer.objects.get(external_id="id-yes").consent_source == "Klaviyo sync"


def test_an_old_subscription_does_not_undo_a_newer_no(shop, klaviyo, sync):
    add_customers(shop, "ana", consent="unsubscribed", at=timezone.now().date() - timedelta(days=2))
    klaviyo.set("ana@example.com", "SUBSCRIBED", ago=LAST_WEEK)
    sync()
    assert consents() == {"id-ana": "no"}
    klaviyo.set("ana@example.com", "SUBSCRIBED")
    sync()
    assert consents() == {"id-ana": "yes"}


def test_the_schedule_finds_a_suppression_of_an_unchanged_profile(shop, klaviyo, sync):
    add_customers(shop, "ana")
    klaviyo.set("ana@example.com", "SUBSCRIBED", ago=LAST_WEEK)
    with later(hours=1):
        sync()
    with later(hours=2):
        klaviyo.suppress("ana@example.com")
        run_scheduled("shops")
        work()
    assert consents() == {"id-ana": "no"}


def test_someone_who_becomes_a_customer_later_gets_their_answer(shop, klaviyo, sync):
    names = [f"p{n}" for n in range(60)]
    for name in names:
        klaviyo.set(f"{name}@example.com", "SUBSCRIBED", ago=LAST_WEEK)
    klaviyo.set("p59@example.com", "UNSUBSCRIBED", ago=LAST_WEEK)
    sync()
    add_customers(shop, *names)
    sync()
    assert consents() == {f"id-{name}": "yes" for name in names} | {"id-p59": "no"}


def test_it_waits_out_a_rate_limit(shop, klaviyo, sync, monkeypatch):
    waits = []
    monkeypatch.setattr(source, "sleep", waits.append)
    add_customers(shop, "ana")
    klaviyo.suppress("ana@example.com")
    klaviyo.faults["profiles"] = [429]
    sync()
    assert (sum(waits), consents()) == (7, {"id-ana": "no"})


def test_a_revoked_key_pauses_the_connection(klaviyo, connection, sync):
    klaviyo.key = "pk_replaced"
    with pytest.raises(Refusal, match="does not accept this key"):
        sync()
    connection.refresh_from_db()
    assert connection.paused == "key_refused"
