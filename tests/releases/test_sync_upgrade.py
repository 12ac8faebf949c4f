"""A Shopify sync that 0.1.0 left part-way goes on from where it was."""

import json
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from orders.connectors.queries import connection_of
from orders.models import Import, Order, Sync
from portal.backups import database
from tenants.base.scope import all_tenants
from tenants.base.secrets import encrypt
from tenants.models import Tenant
from tests.orders.connectors.shopify.conftest import fake, mira  # noqa: F401
from tests.orders.connectors.shopify.helpers import SHIRT, days_ago
from tests.orders.connectors.shopify.test_hints import send
from tests.support.shop import Shop, work
from tests.support.shopify.state import stamp

RELEASE = [(app, "0001_initial") for app in ("tenants", "orders", "agents")]


def store_as_released(apps, values, synced_at):
    tenant = apps.get_model("tenants.Tenant").objects.create(slug="acme", name="Acme")
    store = apps.get_model("tenants.Store").objects.create(
        tenant=tenant, code="A", name="A", currency="USD", timezone="UTC"
    )

    def create(model, **fields):
        return apps.get_model("orders", model).objects.create(tenant=tenant, store=store, **fields)

    secrets = encrypt(json.dumps({"client_secret": values.pop("client_secret")}))
    ended = create("Connection", kind="shopify", settings=values, disconnected_at=days_ago(30))
    live = create("Connection", kind="shopify", settings=values, encrypted_secrets=secrets)
    create("ShopSync", connection=ended)
    position = {"since": stamp(synced_at), "began": None, "after": None, "seen": {}, "seen_now": {}}
    sync = create(
        "ShopSync",
        connection=live,
        started_at=timezone.now(),
        feeds_left=["orders"],
        positions={"orders": position},
        sees_all_orders=True,
    )
    create("ShopHint", webhook_id="before the upgrade")
    create("Freshness", newest_order_on=synced_at.date(), synced_at=synced_at)
    for name in ("Shopify customers 2026-06-01 10.00.00.csv", "Shopify customers.csv"):
        create(
            "Import",
            kind="customers",
            status="completed",
            file_name=name,
            options={"decimal_mark": "."},
        )
    apps.get_model("tenants.Job").objects.create(
        tenant=tenant, task="orders.sync_shop", queue="imports", target=sync.pk
    )


@pytest.mark.slow
def test_positions_hints_jobs_and_webhook_addresses_still_work(transactional_db, fake, mira):  # noqa: F811
    synced_at = days_ago(5)
    fake.add_order("#1", mira, [SHIRT], at=days_ago(9))["updatedAt"] = stamp(days_ago(9))
    fake.add_order("#2", mira, [SHIRT])
    with all_tenants(), connection.constraint_checks_disabled(), transaction.atomic():
        database.drop_own_tables()
        apps = MigrationExecutor(connection).migrate(RELEASE).apps
        store_as_released(apps, dict(fake.form_values), synced_at)

    call_command("migrate", verbosity=0)

    shop = Shop(Tenant.objects.get())
    with shop.scope():
        shopify = connection_of(shop.store(), "shop")
        syncs = Sync.objects.filter(connection=shopify)
        assert syncs.get().synced_at == synced_at
        assert sorted(Import.objects.values_list("synced_from", flat=True)) == ["", "Shopify"]
        assert (send(shopify.pk, webhook_id="before the upgrade"), syncs.get().hinted_at) == (
            200,
            None,
        )
        assert (send(shopify.pk, webhook_id="new"), bool(syncs.get().hinted_at)) == (200, True)

        work()

        assert (Order.objects.get().number, "ReadCustomers" in fake.calls) == ("#2", False)
        assert syncs.get().synced_at > synced_at + timedelta(days=4)
