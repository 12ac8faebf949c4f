from collections.abc import Callable, Collection, Iterator
from typing import IO, Any

from django.utils.text import slugify

from orders.files.writing import write_csv
from orders.sales.people import lead_id, may_be_contacted
from orders.segments.models import Snapshot
from orders.segments.queries import members_of, require_unretracted
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import record
from tenants.database.bulk import any_of

_HEADER = ("email", "name", "customer_id", "country", "consent_at", "consent_source")

# Given some records of a store, it returns those that must not be mailed for now.
Withholder = Callable[[Store, Collection[int]], set[int]]
_withholders: list[Withholder] = []


def withholds(find: Withholder) -> Withholder:
    """Lets a higher layer keep people off every mailing list, as a running holdout does."""
    _withholders.append(find)
    return find


def mailing_list(*, actor: Actor, snapshot: Snapshot) -> IO[bytes]:
    """Each address and person once, for members who consent now, whatever the segment required."""
    actor.require(Role.OPERATOR)
    require_unretracted(snapshot)
    record(actor, "snapshot.downloaded", snapshot)
    return write_csv(_HEADER, _rows(snapshot))


def file_name(snapshot: Snapshot) -> str:
    return f"{slugify(snapshot.segment.name) or 'segment'}-{snapshot.as_of}.csv"


def _rows(snapshot: Snapshot) -> Iterator[tuple[Any, ...]]:
    members = members_of(snapshot).filter(may_be_contacted()).exclude(email="").order_by("pk")
    ids = list(members.values_list("pk", flat=True))
    for find in _withholders:
        members = members.exclude(any_of("id", find(snapshot.store, ids)))
    seen: set[int | str] = set()
    for person, email, *details, at, source in members.values_list(
        lead_id(), "email", "name", "external_id", "country", "consent_at", "consent_source"
    ).iterator():
        if seen.isdisjoint((person, email)):
            seen.update((person, email))
            yield email, *details, at and at.astimezone(snapshot.store.zone).date(), source
