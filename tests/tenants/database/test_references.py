"""The statement-level key refuses what a deferred foreign key would, and nothing else."""

import threading
from contextlib import contextmanager
from uuid import uuid4

import psycopg
import pytest
from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from orders.models import Customer, Order
from tenants.base.scope import no_scope
from tenants.database.bulk import delete_rows, reserve_ids
from tenants.database.row_security import finish_row_security
from tests.support.shop import Shop

pytestmark = pytest.mark.skipif(connection.vendor != "postgresql", reason="It needs PostgreSQL.")


def new_customer(shop, **fields):
    with shop.scope():
        return Customer.objects.create(store=shop.store(), **fields).pk


def add_orders(shop, *customer_ids):
    now = timezone.now()
    same = {"placed_at": now, "placed_on": now, "total_minor": 1, "is_purchase": True}
    Order.objects.bulk_create(
        Order(store=shop.store(), number=uuid4().hex, import_id=uuid4(), customer_id=pk, **same)
        for pk in customer_ids
    )


def as_at_commit():
    with connection.cursor() as cursor:
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED")


@contextmanager
def refused():
    with pytest.raises(IntegrityError, match="order_customer_same_tenant"), transaction.atomic():  # noqa: PT012
        yield
        as_at_commit()


def test_an_order_cannot_name_a_missing_customer_or_another_tenants(shop):
    ours, theirs = new_customer(shop), new_customer(Shop.create("other"))
    add_orders(shop, ours, None)
    as_at_commit()
    for stranger in (theirs, theirs + 1):
        with refused():
            add_orders(shop, ours, stranger, None)
        with refused():
            Order.objects.update(customer_id=stranger)


def test_a_customer_with_orders_cannot_go_whatever_the_scope_at_commit(shop):
    add_orders(shop, new_customer(shop))
    with refused():
        delete_rows(Customer.objects.all())
    with refused():
        delete_rows(Customer.objects.all())
        with no_scope():
            as_at_commit()


def test_within_a_transaction_the_order_of_statements_is_free(shop):
    (late,) = reserve_ids(Customer, 1)
    add_orders(shop, late)
    new_customer(shop, pk=late)
    with no_scope(), connection.cursor() as cursor:
        as_at_commit()
        cursor.execute("SELECT count(*) FROM orders_order")
        assert cursor.fetchone() == (0,)
    delete_rows(Customer.objects.all())
    assert delete_rows(Order.objects.all()) == 1
    as_at_commit()


def test_a_customer_cannot_go_while_an_order_for_them_is_uncommitted(committed_shop):
    pk = new_customer(committed_shop)
    with transaction.atomic(), psycopg.connect(**connection.get_connection_params()) as other:
        add_orders(committed_shop, pk)
        other.execute("SET counterfoil.tenant = '*'; SET lock_timeout = 50")
        with pytest.raises(psycopg.errors.LockNotAvailable):
            other.execute("SET CONSTRAINTS ALL IMMEDIATE; DELETE FROM orders_customer")


def test_saving_a_customer_does_not_wait_for_an_uncommitted_order(committed_shop):
    pk = new_customer(committed_shop)
    with transaction.atomic(), psycopg.connect(**connection.get_connection_params()) as other:
        add_orders(committed_shop, pk)
        other.execute("SET counterfoil.tenant = '*'; SET lock_timeout = 50")
        other.execute("UPDATE orders_customer SET tenant_id = tenant_id, name = 'Ada'")
        other.commit()
    assert Customer.objects.get().name == "Ada"


def test_a_removal_that_began_before_the_order_fails_at_its_commit(committed_shop):
    pk = new_customer(committed_shop)
    with psycopg.connect(**connection.get_connection_params()) as other:
        other.execute("SET counterfoil.tenant = '*'; DELETE FROM orders_customer")
        add_orders(committed_shop, pk)
        with pytest.raises(psycopg.errors.ForeignKeyViolation):
            other.commit()
    assert Order.objects.get().customer.pk == pk


def test_an_order_waits_for_a_removal_that_has_been_checked_and_then_fails(committed_shop):
    pk = new_customer(committed_shop)
    with psycopg.connect(**connection.get_connection_params()) as other:
        other.execute("SET counterfoil.tenant = '*'; SET CONSTRAINTS ALL IMMEDIATE")
        other.execute("DELETE FROM orders_customer")
        threading.Timer(0.2, other.commit).start()
        with refused():
            add_orders(committed_shop, pk)


def test_migrating_brings_an_installed_check_up_to_date(shop):
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL ROLE NONE")
        cursor.execute(
            "CREATE OR REPLACE FUNCTION orders_order_customer_same_tenant_at_once() "
            "RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$"
        )
    finish_row_security(connection, [Order, Customer])
    with refused():
        add_orders(shop, 404_404)
