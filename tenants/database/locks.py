"""Per-tenant locks. Take them in the order of `Lock`, before any write, and hold them briefly."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum

from django.db import connection, transaction

from tenants.base.scope import current_scope


class Lock(IntEnum):
    # Every transaction that audits holds this, so approvals and budget changes cannot race.
    AUDIT = 1
    # Held while customers and orders change, so that two imports create nothing twice.
    SALES = 2


@contextmanager
def locked(*locks: Lock) -> Iterator[None]:
    """A transaction that holds these locks for the tenant in scope.

    SQLite needs none: its transactions begin IMMEDIATE, so they already run one at a time.
    """
    tenant_id = current_scope().tenant_id or 0
    with transaction.atomic():
        if connection.vendor == "postgresql":
            with connection.cursor() as cursor:
                for lock in sorted(locks):
                    cursor.execute("SELECT pg_advisory_xact_lock(%s, %s)", [int(lock), tenant_id])
        yield
