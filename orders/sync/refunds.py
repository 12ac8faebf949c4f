"""Stores the refunds that come with a source's orders."""

from collections.abc import Sequence

from orders.connectors.source import Record
from orders.returns.shop_refunds import replace_refunds
from orders.sync.models import Sync
from orders.sync.removals import number_and_day
from tenants.database.bulk import batches
from tenants.database.locks import Lock, locked
from tenants.jobs.leases import Lease

_ORDERS_A_WRITE = 1000


def remember_refunds(sync: Sync, records: Sequence[Record], lease: Lease) -> None:
    """Call it before the records are imported, since an import matches refunds as it ends."""
    listed = [
        (number_and_day(sync, order), order.refunds)
        for order in records
        if order.rows and order.refunds is not None
    ]
    for some in batches(listed, _ORDERS_A_WRITE):
        with locked(Lock.SALES):
            lease.confirm()
            replace_refunds(sync.store_id, dict(some))
