from datetime import date
from typing import Any

from django.utils import timezone

from orders.forecast.services import require_kept
from orders.sales.people import contact_id
from orders.sales.queries import data_runs_to, resolve_as_of
from orders.sales.summaries import refresh_summaries
from orders.segments.forecasts import forecast_behind
from orders.segments.models import Segment, Snapshot, SnapshotMember
from orders.segments.queries import Selection, require_unarchived
from orders.segments.rules import parse_rules
from orders.segments.signals import archiving
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.database.bulk import insert_from
from tenants.database.locks import Lock


def create_segment(
    *, actor: Actor, store: Store, name: str, rules: Any, require_consent: bool = True
) -> Segment:
    actor.require(Role.OPERATOR)
    parse_rules(rules)
    with audited():
        segment = Segment.objects.create(
            store=store, name=name, rules=rules, require_consent=require_consent
        )
        record(actor, "segment.created", segment, require_consent=require_consent)
    return segment


def archive_segment(*, actor: Actor, segment: Segment) -> None:
    """Nothing new is made from it. Its snapshots stay, and waiting proposals can be decided."""
    actor.require(Role.OPERATOR)
    with audited():
        segment.refresh_from_db()
        if not segment.archived_at:
            archiving.send(Segment, segment=segment)
            segment.archived_at = timezone.now()
            segment.save(update_fields=["archived_at"])
            record(actor, "segment.archived", segment)


def unarchive_segment(*, actor: Actor, segment: Segment) -> None:
    actor.require(Role.OPERATOR)
    with audited():
        segment.refresh_from_db()
        if segment.archived_at:
            segment.archived_at = None
            segment.save(update_fields=["archived_at"])
            record(actor, "segment.unarchived", segment)


def take_snapshot(
    *, actor: Actor, segment: Segment, as_of: date | None = None, limit: int | None = None
) -> Snapshot:
    """With a limit, the customers who have spent the most are kept."""
    actor.require(Role.OPERATOR)
    # Most of the backlog is done before taking the locks, so that they are held only briefly.
    refresh_summaries([segment.store_id])
    forecast = forecast_behind(segment.store, segment.rules, as_of)
    # The sales lock keeps an import from changing anything between the counts and the members.
    with audited(Lock.SALES):
        require_unarchived(segment)
        refresh_summaries([segment.store_id])
        as_of = require_kept(forecast).as_of if forecast else resolve_as_of(segment.store, as_of)
        selection = Selection(segment, as_of, forecast=forecast)
        counts = selection.count()
        snapshot = Snapshot.objects.create(
            store=segment.store,
            segment=segment,
            as_of=as_of,
            count=min(counts.eligible, limit or counts.eligible),
            total_eligible=counts.eligible,
            excluded=counts.excluded,
            data_runs_to=data_runs_to(segment.store),
        )
        members = selection.eligible().values_list(contact_id())
        if snapshot.truncated:
            members = members.order_by("-spent_minor", "pk")[:limit]
        insert_from(
            SnapshotMember,
            ["customer_id"],
            members,
            snapshot_id=snapshot.pk,
            store_id=segment.store_id,
        )
        record(actor, "snapshot.taken", snapshot, count=snapshot.count, as_of=str(as_of))
    return snapshot
