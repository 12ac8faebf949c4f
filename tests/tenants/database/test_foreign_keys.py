"""On PostgreSQL, a row can refer only to a row of its own tenant."""

from contextlib import contextmanager
from uuid import uuid4

import pytest
from django.db import IntegrityError, connection, transaction
from django.utils import timezone

from orders.models import Customer, Order
from tenants.database.bulk import delete_rows
from tests.support.scope import no_scope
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
