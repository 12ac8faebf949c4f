"""A Shopify sync that 0.1.0 left part-way goes on, and corrects the orders that it had stored."""

import json
from datetime import datetime, timedelta

import pytest
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from agents.models import Receipt
from orders.connectors.queries import connection_of
from orders.models import Claim, Import, Order, QuarantinedRow, Sync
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


def store_as_released(apps, values, synced_at, edited):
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
    at, name = datetime.fromisoformat(edited["createdAt"]), "Shopify orders 2026-06-01 10.00.00.csv"
    of_orders = {"kind": "orders", "status": "completed", "options": {"decimal_mark": "."}}
    for number, source in {
        "#1": {"file_name": name},
        "deleted": {"file_name": name},
        "from a file": {"file_name": "orders.csv"},
        "from the earlier shop": {"file_name": name, "created_at": days_ago(40)},
    }.items():
        order = create(
            "Order",
            **{"number": number, "placed_at": at, "placed_on": at.date(), "currency": "USD"},
            **{"status": "partially_refunded", "total_minor": 8500, "refunded_minor": 200},
            is_purchase=True,
            updated_at=edited["updatedAt"],
            import_id=create("Import", default_store=store, **of_orders, **source).pk,
        )
        for line, sku in enumerate(("LS-M", "LS-S"), 1):
            create("OrderLine", order=order, number=line, sku=sku, quantity=1, gross_minor=4000)
    store_a_refund(apps, tenant=tenant, store=store)
    apps.get_model("tenants.Job").objects.create(
        tenant=tenant, task="orders.sync_shop", queue="imports", target=sync.pk
    )


def store_a_refund(apps, **own):
    def create(model, **fields):
        return apps.get_model(model).objects.create(**own, **fields)

    policy = apps.get_model("agents.Policy").objects.create(
        tenant=own["tenant"],
        version=1,
        allowed_tags=[],
        largest_coupon_minor={},
        snapshot_lifetime=timedelta(1),
        proposal_lifetime=timedelta(1),
    )
    made = {"policy": policy, "action": {}, "recipients": 1, "expires_at": timezone.now()}
    proposal = create("agents.Proposal", **made, total_minor=200, currency="USD")
    sent = {"simulated": False, "status": "committed", "created_at": timezone.now()}
    execution = create("agents.Execution", **sent, proposal=proposal, reserved_minor=200)
    refund = {"kind": "refund", "amount_minor": 200, "currency": "USD"}
    create("agents.Receipt", **sent, **refund, execution=execution, reference="Refund/1")
    create("orders.Claim", **refund, id=proposal.pk, status="done", unexplained_before_minor=0)


@pytest.mark.slow
def test_positions_hints_jobs_and_webhook_addresses_still_work(transactional_db, fake, mira):  # noqa: F811
    synced_at = days_ago(5)
    edited = fake.add_order("#1", mira, [SHIRT], at=days_ago(9))
    fake.refund(fake.edit(edited, remove=[0], add=[("LS-S", "S", 1, "38.00")]), "2.00")
    edited["updatedAt"] = stamp(days_ago(9))
    fake.add_order("#2", mira, [SHIRT])
    with all_tenants(), connection.constraint_checks_disabled(), transaction.atomic():
        database.drop_own_tables()
        apps = MigrationExecutor(connection).migrate(RELEASE).apps
        store_as_released(apps, dict(fake.form_values), synced_at, edited)

    call_command("migrate", verbosity=0)

    shop = Shop(Tenant.objects.get())
    with shop.scope():
        shopify = connection_of(shop.store(), "shop")
        syncs = Sync.objects.filter(connection=shopify)
        assert syncs.get().synced_at == synced_at
        claim = Claim.objects.get()
        assert (claim.reference, claim.key) == ("Refund/1", Receipt.objects.get().key)
        of_customers = Import.objects.filter(kind="customers")
        assert sorted(of_customers.values_list("synced_from", flat=True)) == ["", "Shopify"]
        assert (send(shopify.pk, webhook_id="before the upgrade"), syncs.get().hinted_at) == (
            200,
            None,
        )
        assert (send(shopify.pk, webhook_id="new"), bool(syncs.get().hinted_at)) == (200, True)

        work()

        assert ("ReadCustomers" in fake.calls, QuarantinedRow.objects.count()) == (False, 0)
        counted = Order.objects.filter(is_purchase=True)
        assert set(counted.values_list("number", "total_minor", "refunded_minor")) == {
            ("#1", 4300, 0),
            ("#2", 4500, 0),
            ("from a file", 8500, 200),
            ("from the earlier shop", 8500, 200),
        }
        lines = counted.get(number="#1").lines.values_list("number", "sku", "quantity")
        assert sorted(lines) == [(1, "LS-M", 0), (2, "LS-S", 1)]
        assert syncs.get().synced_at > synced_at + timedelta(days=4)
