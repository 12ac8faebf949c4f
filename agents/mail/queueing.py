"""Gives a receipt its mail, in the transaction in which the shop's confirmation is recorded."""

from collections.abc import Sequence
from typing import Any

from django.utils import timezone

from agents.ledger.models import Execution
from agents.mail.models import Mail, Mailing
from agents.mail.progress import update_status
from agents.mail.sending import MAIL_JOB
from orders.connectors.instructions import Item
from orders.connectors.models import ConnectionRole
from orders.connectors.queries import connection_of
from tenants.accounts.actors import Actor
from tenants.database.bulk import insert_rows
from tenants.jobs.services import enqueue


def queue_mails(execution: Execution, items: Sequence[Item], **_: Any) -> None:
    if not execution.proposal.campaign_id:
        return
    arms = execution.proposal.parsed_arms
    if not (items := [item for item in items if arms[item.arm].message]):
        return
    mailing, is_new = Mailing.objects.get_or_create(
        execution=execution,
        defaults={
            "store": execution.store,
            "connection": connection_of(execution.store, ConnectionRole.MAIL),
        },
    )
    # With no shop connection, nobody has confirmed a code until a person says that it is loaded.
    unconfirmed = [item for item in items if item.code and execution.simulated]
    ready = [item for item in items if not (item.code and execution.simulated)]
    for alike, due_at in ((ready, timezone.now()), (unconfirmed, None)):
        insert_rows(
            Mail,
            ("receipt_id", "customer_id"),
            [(item.receipt_id, item.customer_id) for item in alike],
            mailing_id=mailing.pk,
            store_id=execution.store_id,
            status=Mail.Status.WAITING,
            due_at=due_at,
        )
    if is_new:
        enqueue(MAIL_JOB, mailing.pk)
    if is_new or mailing.cancelled_for or execution.simulated:
        update_status(mailing)


def cancel_mails(execution: Execution, actor: Actor, **_: Any) -> bool:
    """Returns whether there were any to stop. A mail that is in flight is not recalled."""
    stoppable = Mailing.objects.filter(execution=execution, finished_at=None, cancelled_for="")
    if mailing := stoppable.first():
        stoppable.update(cancelled_for="approver")
        update_status(mailing, actor)
    return mailing is not None
