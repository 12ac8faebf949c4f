"""A change and its audit entry share a transaction:

with audited():
    ...
    record(actor, "proposal.rejected", proposal)
"""

from contextlib import AbstractContextManager
from typing import Any

from django.db import models
from django.utils import timezone

from tenants.accounts.actors import Actor
from tenants.audit.models import AuditEntry, AuditHead
from tenants.base.refusals import Refusal
from tenants.base.scope import all_tenants, current_scope, tenant_scope
from tenants.database.locks import Lock, locked


def audited(*also: Lock) -> AbstractContextManager[None]:
    """Opens a transaction that holds the audit lock.

    The lock keeps the chain from forking. It must be taken before any write, or it can deadlock.
    """
    return locked(Lock.AUDIT, *also)


def record(actor: Actor, action: str, target: models.Model | None = None, **data: Any) -> None:
    """Appends to the chain in scope. `data` holds ids, counts and digests, never contacts."""
    scope = current_scope()
    store_id = getattr(target, getattr(target, "store_field", None) or "store_id", None)
    if getattr(target, "spans_stores", False):
        store_id = None
    # A member with store limits may still cause an entry that concerns the whole tenant.
    with tenant_scope(scope.tenant_id) if scope.tenant_id else all_tenants(), audited():
        head, _ = AuditHead.objects.get_or_create(tenant_id=scope.tenant_id)  # type: ignore[misc]
        entry = AuditEntry(
            tenant_id=scope.tenant_id,
            store_id=store_id,
            sequence=head.sequence + 1,
            at=timezone.now(),
            actor=actor.name,
            user_id=actor.user_id,
            via=actor.via,
            action=action,
            target=f"{target._meta.model_name}:{target.pk}" if target else "",
            data=data,
            previous_hash=head.hash,
        )
        entry.hash = entry.compute_hash()
        entry.save()
        AuditHead.objects.filter(pk=head.pk).update(sequence=entry.sequence, hash=entry.hash)


def record_refusal(
    actor: Actor, attempt: str, refusal: Refusal, target: models.Model | None = None
) -> None:
    """The outermost caller uses this after the rollback.

    It omits the detail, which may quote input.
    """
    record(actor, "refused", target, attempt=attempt, code=refusal.code)
