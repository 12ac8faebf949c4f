from uuid import UUID

from django.utils import timezone

from agents.escalations.models import Escalation
from agents.escalations.signals import escalation_changed
from orders.sales.models import Customer
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict


def escalate(
    *,
    actor: Actor,
    store: Store,
    reason: str,
    code: str = "needs_a_person",
    customer: Customer | None = None,
    order_number: str = "",
    message: str = "",
    source: str = "",
    conversation_id: UUID | None = None,
) -> Escalation:
    """`source` defaults to what the actor acts through. A replayed step opens no second entry."""
    actor.require(Role.OPERATOR)
    facts = {
        "store": store,
        "code": code,
        "reason": reason,
        "customer": customer,
        "order_number": order_number,
        "message": message,
        "source": source or actor.via,
    }
    with audited():
        if same := Escalation.objects.filter(status=Escalation.Status.OPEN, **facts).first():
            return same
        escalation = Escalation.objects.create(**facts, conversation_id=conversation_id)
        record(actor, "escalation.opened", escalation, code=code)
        escalation_changed.send(Escalation, escalation=escalation)
    return escalation


def resolve_escalation(*, actor: Actor, escalation: Escalation, note: str = "") -> None:
    actor.require(Role.OPERATOR)
    with audited():
        escalation.refresh_from_db()
        if escalation.status != Escalation.Status.OPEN:
            raise Conflict("already_resolved", "Someone has resolved this. Read their note.")
        mark_resolved(actor, escalation, note)
        escalation_changed.send(Escalation, escalation=escalation)


def mark_resolved(actor: Actor, escalation: Escalation, note: str) -> None:
    """Call under the audit lock. The caller sees to the status of its conversation."""
    escalation.status, escalation.resolution = Escalation.Status.RESOLVED, note
    escalation.resolved_by_id, escalation.resolved_at = actor.user_id, timezone.now()
    escalation.save()
    record(actor, "escalation.resolved", escalation)
