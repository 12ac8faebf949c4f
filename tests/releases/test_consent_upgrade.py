"""Consent as 0.1.0 stored it comes out as today's rules would have it."""

from datetime import datetime, timedelta
from uuid import uuid4

import pytest
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from orders.models import ConsentEvent, Customer
from portal.backups import database
from tenants.base.scope import all_tenants
from tenants.models import Tenant
from tests.orders.imports.helpers import consents, table
from tests.support.shop import Shop

RELEASE = [(app, "0001_initial") for app in ("tenants", "orders", "agents")]
FILE = "customer file"
# Each record's address, and its events. The last one is what stood.
STORED = {
    "said-no": ("shared@example.test", [("no", "03-01 10:00", FILE)]),
    "same-address": ("shared@example.test", [("yes", "01-01 10:00", FILE)]),
    "came-back": ("shared@example.test", [("yes", "04-01 10:00", FILE)]),
    "same-day": ("", [("no", "03-01 00:00", "Shopify customers"), ("yes", "03-01 09:00", "order")]),
    "next-day": ("", [("no", "03-01 00:00", "Shopify customers"), ("yes", "03-02 09:00", "order")]),
    "ticked": ("", [("no", "03-01 10:00", "Mailchimp cleaned"), ("yes", "04-01 10:00", "order")]),
    "future": ("", [("no", "03-01 10:00", "Shopify customers"), ("yes", "09-01 10:00", "order")]),
    "only-future": ("", [("yes", "09-01 10:00", "order")]),
    "moved": ("new@example.test", [("no", "03-01 10:00", FILE)]),
    "at-old-address": ("old@example.test", [("yes", "01-01 10:00", FILE)]),
    "at-new-address": ("new@example.test", [("yes", "01-01 10:00", FILE)]),
}


def moment(text):
    return datetime.fromisoformat(f"2026-{text}+09:00")


def store_as_released(apps):
    tenant = apps.get_model("tenants.Tenant").objects.create(slug="acme", name="Acme")
    store = apps.get_model("tenants.Store").objects.create(
        tenant=tenant, code="A", name="A", currency="JPY", timezone="Asia/Tokyo"
    )

    def create(model, **fields):
        return apps.get_model("orders", model).objects.create(tenant=tenant, store=store, **fields)

    first, second = (
        create("Import", id=uuid4(), started_at=moment("06-01 10:00") + timedelta(days=n)).pk
        for n in range(2)
    )
    for ref, (email, events) in STORED.items():
        value, at, source = events[-1]
        standing = {"consent": value, "consent_at": moment(at), "consent_source": source}
        customer = create("Customer", external_id=ref, email=email, **standing)
        for value, at, source in events:
            said = {"value": value, "at": moment(at), "source": source}
            create("ConsentEvent", customer=customer, import_id=first, **said)
        if ref == "moved":
            change = {"before": {"email": "old@example.test"}, "after": {"email": email}}
            create("CustomerChange", customer=customer, import_id=second, **change)
    create("OptOut", email="alone@example.test", at=moment("03-01 10:00"), source=FILE)


@pytest.mark.slow
def test_stored_noes_cover_their_addresses_and_outrank_what_they_should(transactional_db):
    with all_tenants(), connection.constraint_checks_disabled(), transaction.atomic():
        database.drop_own_tables()
        store_as_released(MigrationExecutor(connection).migrate(RELEASE).apps)

    call_command("migrate", verbosity=0)

    shop = Shop(Tenant.objects.get())
    with shop.scope():
        willing = {"came-back", "next-day", "only-future"}
        refs = [*STORED, "alone@example.test"]
        assert consents() == {ref: "yes" if ref in willing else "no" for ref in refs}
        assert Customer.objects.get(external_id="only-future").consent_at is None
        assert not ConsentEvent.objects.filter(at=moment("09-01 10:00")).exists()
        rows = "only-future,,no,2026-05-01", "c9,alone@example.test,yes,"
        shop.load(table("customer_id,email,consent,consent_at", *rows), "customers")
        assert (consents()["only-future"], consents()["c9"]) == ("no", "no")
