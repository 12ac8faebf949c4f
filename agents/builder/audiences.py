"""The audiences that the form offers: saved segments, and ready-made ones for each store."""

from agents.campaigns.models import Campaign
from orders.segments.models import Segment
from orders.segments.ready_made import ready_made_for, without_likely_buyers
from orders.segments.services import create_segment
from tenants.accounts.actors import Actor
from tenants.accounts.models import Store

_NEWEST_SEGMENTS = 200


def audiences(campaign: Campaign | None, chosen: Segment | None) -> dict[str, Segment]:
    """By the value that the form sends. A ready-made segment is not saved yet.

    Each run of a playbook saves its segment again, so equal ones are listed once. The chosen one
    is listed however old it is.
    """
    stores = [campaign.store] if campaign else list(Store.objects.order_by("pk"))
    saved = Segment.objects.filter(store__in=stores, archived_at=None).select_related("store")
    ready = {
        f"{key}:{store.code}": Segment(store=store, name=made.name, rules=made.rules)
        for store, offered in ready_made_for(stores).items()
        for key, made in offered.items()
    }
    is_usable = chosen and chosen.store in stores and not chosen.archived_at
    found = {str(chosen.pk): chosen} if chosen and is_usable else {}
    listed = {_identity(segment) for segment in (*found.values(), *ready.values())}
    for segment in saved.order_by("-created_at")[:_NEWEST_SEGMENTS]:
        if _identity(segment) not in listed:
            listed.add(_identity(segment))
            found[str(segment.pk)] = segment
    return ready | found


def less_likely_buyers(segment: Segment) -> Segment:
    """Like a ready-made segment, the result is saved only with its campaign."""
    rules = without_likely_buyers(segment.rules)
    if rules == segment.rules:
        return segment
    return Segment(
        store=segment.store, name=f"{segment.name[:75]}, without likely buyers", rules=rules
    )


def is_ready_made(segment: Segment) -> bool:
    return segment._state.adding


def saved_segment(actor: Actor, segment: Segment) -> Segment:
    if not is_ready_made(segment):
        return segment
    store, name, rules = segment.store, segment.name, segment.rules
    alike = Segment.objects.filter(store=store, name=name, rules=rules, require_consent=True)
    return alike.filter(archived_at=None).first() or create_segment(
        actor=actor, store=store, name=name, rules=rules
    )


def _identity(segment: Segment) -> object:
    return segment.store_id, segment.name, segment.description, segment.require_consent
