from collections.abc import Sequence

from django.db.models import QuerySet

from orders.connectors.instructions import Item
from orders.connectors.models import Connection
from orders.sales.models import Customer
from tenants.accounts.models import Store
from tenants.database.bulk import any_of


def live_connections() -> QuerySet[Connection]:
    return Connection.objects.filter(disconnected_at=None).select_related("store")


def connection_of(store: Store) -> Connection | None:
    return live_connections().filter(store=store).first()


def customers_of(items: Sequence[Item]) -> dict[int, Customer]:
    customers = Customer.objects.filter(any_of("id", [item.customer_id for item in items]))
    return {customer.pk: customer for customer in customers}
