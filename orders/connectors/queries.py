from collections.abc import Sequence

from django.db.models import QuerySet

from orders.connectors.instructions import Item
from orders.connectors.models import Connection, ConnectionRole
from orders.sales.models import Customer
from tenants.accounts.models import Store
from tenants.database.bulk import any_of


def live_connections() -> QuerySet[Connection]:
    return Connection.objects.filter(disconnected_at=None).select_related("store")


def connection_of(store: Store, role: str = ConnectionRole.SHOP) -> Connection | None:
    return live_connections().filter(store=store, role=role).first()


def customers_of(items: Sequence[Item]) -> dict[int | None, Customer]:
    ids = [item.customer_id for item in items if item.customer_id]
    return {customer.pk: customer for customer in Customer.objects.filter(any_of("id", ids))}
