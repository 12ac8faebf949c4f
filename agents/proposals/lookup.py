"""Reads the customer and the order that a refund, exchange or cancellation is about."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime
from uuid import UUID

from django.conf import settings
from django.db import DatabaseError, transaction

from orders.imports.models import Import
from orders.returns.facts import Facts
from orders.returns.queries import facts_of, find_order
from orders.sales.models import Customer, Order
from orders.sales.queries import with_ref
from tenants.accounts.models import Store
from tenants.base.refusals import Conflict


class LookupFailed(Exception):
    code = "lookup_failed"
    detail = "The order could not be looked up, so nothing was done."


@contextmanager
def looking_up() -> Iterator[None]:
    """Reads inside a savepoint, so that after an error the caller can still save an escalation."""
    if settings.SUPPORT_LOOKUP_FAIL:
        raise LookupFailed
    try:
        with transaction.atomic():
            yield
    except DatabaseError as error:
        raise LookupFailed from error


def find_customer(store: Store, reference: str) -> Customer | None:
    """Finds one record, by the shop's id or else by e-mail address. Links are not followed."""
    customers = Customer.objects.filter(store=store)
    found = list(with_ref(customers, reference).order_by("pk"))
    if found:
        return max(found, key=lambda customer: customer.external_id == reference)
    found = list(customers.filter(email=reference.lower())[:2]) if reference else []
    if len(found) > 1:
        raise Conflict("ambiguous_customer", "Several customers have this address. Give the id.")
    return found[0] if found else None


def order_of(customer: Customer | None, number: str) -> Order:
    """Another customer's order is refused exactly like one that does not exist."""
    if customer:
        orders = Order.objects.filter(store=customer.store_id, customer=customer)
        if order := find_order(orders, number):
            return order
    raise Conflict("unknown_order", "No such order was found for this customer. Check its id.")


def read_facts(order: Order, skus: Collection[str] = (), without: UUID | None = None) -> Facts:
    """A column counts as known if the file of any version of the order had it."""
    sources = [order.import_id, *order.versions.values_list("import_id", flat=True)]
    readings = Import.objects.filter(pk__in=sources).values_list("reading", flat=True)
    columns = {name for reading in readings if reading for name in reading["columns"]}
    return facts_of(order, columns, skus=skus, without=without)


def imported_at(order: Order) -> datetime | None:
    return Import.objects.filter(pk=order.import_id).values_list("created_at", flat=True).first()
