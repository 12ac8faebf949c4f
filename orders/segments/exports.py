from collections.abc import Iterator
from typing import IO, Any

from django.utils.text import slugify

from orders.files.writing import write_csv
from orders.sales.people import lead_id, may_be_contacted
from orders.segments.models import Snapshot
from orders.segments.queries import is_retracted, members_of
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import record
from tenants.base.refusals import Conflict

_HEADER = ("email", "name", "customer_id", "country", "consent_at", "consent_source")


def mailing_list(*, actor: Actor, snapshot: Snapshot) -> IO[bytes]:
    """Each address and person once, for members who consent now, whatever the segment required."""
    actor.require(Role.OPERATOR)
    if is_retracted(snapshot):
        raise Conflict(
            "stale_snapshot", "An import under this snapshot has been reverted. Take a new one."
        )
    record(actor, "snapshot.downloaded", snapshot)
    return write_csv(_HEADER, _rows(snapshot))


def file_name(snapshot: Snapshot) -> str:
    return f"{slugify(snapshot.segment.name) or 'segment'}-{snapshot.as_of}.csv"


def _rows(snapshot: Snapshot) -> Iterator[tuple[Any, ...]]:
    members = members_of(snapshot).filter(may_be_contacted()).exclude(email="").order_by("pk")
    seen: set[int | str] = set()
    for person, email, *details, at, source in members.values_list(
        lead_id(), "email", "name", "external_id", "country", "consent_at", "consent_source"
    ).iterator():
        if seen.isdisjoint((person, email)):
            seen.update((person, email))
            yield email, *details, at and at.astimezone(snapshot.store.zone).date(), source
