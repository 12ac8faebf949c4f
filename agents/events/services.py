"""Tells a store's own systems what has happened, by signed webhook.

To add a type of event, name it in `EVENT_TYPES`, give it a class in `payloads.py`, and call `emit`
in the transaction that makes the change. An event is sent at least once, always with the same id
and body.
"""

from datetime import timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from agents.controls.write_stop import stop_state
from agents.events.models import Event
from agents.events.payloads import Payload
from agents.execution.outcomes import LONGEST_PAUSE, RETRY_WAITS
from orders.connectors.models import Connection, ConnectionRole
from orders.connectors.outcomes import Done, NotSent, Outcome, Refused
from orders.connectors.queries import connection_of
from orders.connectors.webhook.connector import WebhookConnector
from orders.connectors.webhook.events import EVENT_TYPES
from tenants.accounts.actors import WORKER, Actor, Role
from tenants.accounts.models import Store
from tenants.accounts.scoped import Document
from tenants.audit.services import audited, record
from tenants.base.outbound import sending_until
from tenants.base.refusals import Conflict
from tenants.jobs.leases import Lease
from tenants.jobs.services import JobKind, Postponed, enqueue


def receiver_of(store: Store, type: str) -> Connection | None:
    connection = connection_of(store, ConnectionRole.EVENTS)
    return connection if connection and type in connection.settings["events"] else None


def emit(store: Store, subject: Document, payload: Payload, hold: timedelta = timedelta()) -> None:
    """Does nothing unless the store has an events connection that has asked for this type.

    A held event is sent when `hold` has passed, unless it is released or withdrawn before.
    """
    if receiver_of(store, payload.type):
        event = Event.objects.create(
            store=store,
            type=payload.type,
            subject_id=subject.pk,
            data=payload.model_dump(mode="json"),
            due_at=timezone.now() + hold,
        )
        enqueue(EVENT_JOB, event.pk)


def release_held(subject_id: UUID) -> None:
    for event in _held(subject_id):
        Event.objects.filter(pk=event.pk).update(due_at=timezone.now())
        enqueue(EVENT_JOB, event.pk)


def withdraw_held(subject_id: UUID) -> None:
    _held(subject_id).delete()


def _held(subject_id: UUID) -> QuerySet[Event]:
    return Event.objects.filter(subject_id=subject_id, tries=0, due_at__gt=timezone.now())


def failed_events() -> QuerySet[Event]:
    return Event.objects.filter(due_at=None)


def retry_event(*, actor: Actor, event: Event) -> None:
    actor.require(Role.OPERATOR)
    with audited():
        _require_failed(event).update(tries=0, due_at=timezone.now())
        enqueue(EVENT_JOB, event.pk)
        record(actor, "event.retried", event)
    event.tries, event.due_at = 0, timezone.now()


def discard_event(*, actor: Actor, event: Event) -> None:
    actor.require(Role.OPERATOR)
    with audited():
        _require_failed(event).delete()
        record(actor, "event.discarded", event)


def _require_failed(event: Event) -> QuerySet[Event]:
    if not (failed := failed_events().filter(pk=event.pk)).exists():
        raise Conflict(
            "event_not_failed", "This event has not failed. It is being sent, or has arrived."
        )
    return failed


def _deliver(lease: Lease) -> None:
    events = Event.objects.filter(pk=lease.target).exclude(due_at=None)
    if not (event := events.select_related("store").first()):
        return
    if not (connection := receiver_of(event.store, event.type)):
        _record(event, Refused("disconnected"), lease)
        return
    connector = WebhookConnector(connection)
    if connector.reason_to_hold() or (EVENT_TYPES[event.type].is_a_write and stop_state().stopped):
        raise Postponed
    _wait_for_its_turn(event)
    with transaction.atomic():
        lease.confirm()
    with sending_until(lease.last_moment_to_send):
        outcome = connector.send_event(event.type, event.webhook_id, event.data, event.created_at)
    if wait := _record(event, outcome, lease):
        raise Postponed(wait)


# This avoids the executions queue, which a slow receiver of news must never delay.
EVENT_JOB = JobKind("agents.send_event", "runs", _deliver)


def _wait_for_its_turn(event: Event) -> None:
    """The first waiting event of a subject goes when it is due, and the others follow it."""
    waiting = Event.objects.filter(subject_id=event.subject_id).exclude(due_at=None)
    first = waiting.order_by("created_at", "pk").first() or event
    wait = (first.due_at or timezone.now()) - timezone.now()
    if first != event or wait > timedelta():
        raise Postponed(max(wait, timedelta(seconds=1)))


def _record(event: Event, outcome: Outcome, lease: Lease) -> timedelta | None:
    """Returns how long to wait before the next try, if there is to be one."""
    row = Event.objects.filter(pk=event.pk)
    with audited():
        lease.confirm()
        if isinstance(outcome, Done):
            row.delete()
            return None
        if isinstance(outcome, Refused) or event.tries >= len(RETRY_WAITS):
            row.update(tries=event.tries + 1, reason=outcome.reason, due_at=None)
            record(WORKER, "event.failed", event, reason=outcome.reason)
            return None
        asked_for = outcome.retry_in if isinstance(outcome, NotSent) else 0
        wait = timedelta(seconds=max(RETRY_WAITS[event.tries], min(asked_for, LONGEST_PAUSE)))
        row.update(tries=event.tries + 1, reason=outcome.reason, due_at=timezone.now() + wait)
    return wait
