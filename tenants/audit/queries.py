from dataclasses import dataclass
from datetime import datetime

from tenants.accounts.models import Tenant
from tenants.audit.models import AuditEntry, AuditHead
from tenants.base.scope import all_tenants, tenant_scope
from tenants.database.locks import Lock, locked


@dataclass(frozen=True)
class ChainCheck:
    tenant: str | None  # None for the platform's own chain
    entries: int
    head: str
    fault: str | None


def last_restore() -> datetime | None:
    """When a backup was last restored. What was sent after it was made has been forgotten."""
    with all_tenants():
        restores = AuditEntry.objects.filter(tenant__isnull=True, action="backup.restored")
        return restores.order_by("sequence").values_list("at", flat=True).last()


def verify_chain(tenant: Tenant | None) -> ChainCheck:
    with tenant_scope(tenant.pk) if tenant else all_tenants():
        entries = AuditEntry.objects.filter(tenant=tenant).order_by("sequence")
        # These are read under the lock, so that entries written during the check raise no false
        # alarm.
        with locked(Lock.AUDIT):
            head = AuditHead.objects.filter(tenant=tenant).first() or AuditHead()
            newest = entries.values_list("sequence", flat=True).last() or 0

        count, previous, fault = 0, AuditHead().hash, None
        for entry in entries.filter(sequence__lte=newest).iterator():
            if entry.sequence != count + 1:
                fault = f"Entry {count + 1} is missing."
            elif entry.previous_hash != previous or entry.hash != entry.compute_hash():
                fault = f"Entry {entry.sequence} has been altered."
            if fault:
                break
            count, previous = entry.sequence, entry.hash

    if not fault and (count, previous) != (head.sequence, head.hash):
        fault = f"The log ends at entry {count}, but its recorded end is entry {head.sequence}."
    if not fault and tenant and not count:
        fault = "The log is empty, but every tenant starts with an entry."
    return ChainCheck(tenant.slug if tenant else None, count, previous, fault)
