from collections.abc import Callable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.utils import timezone

from tenants.audit.services import audited
from tenants.base.digests import digest_of
from tenants.base.refusals import Conflict, Refusal, Unprocessable, invalid
from tenants.idempotency.models import KeyedRequest

# After this long, a request with no result is taken to have died, and its key is free again.
ABANDONED_AFTER = timedelta(seconds=30)


def once(*, key: str, request: Any, act: Callable[[], UUID]) -> tuple[UUID, bool]:
    """Runs `act` at most once for a key. Returns its result, and whether this was a replay.

    The result commits together with what `act` wrote. A refused request does not use up its key.
    """
    if not key.strip():
        raise Refusal(
            "idempotency_key_required",
            "Send an Idempotency-Key header with a value of your choice, and the same on a retry.",
        )
    if not _is_storable(key):
        raise invalid("An idempotency key has at most 255 printable characters.")

    fingerprint = digest_of(request)
    with audited():
        _abandoned(key).delete()
        claim, is_new = KeyedRequest.objects.get_or_create(
            key=key, defaults={"fingerprint": fingerprint}
        )
    if claim.fingerprint != fingerprint:
        raise Unprocessable(
            "idempotency_conflict", "This key was used for another request. Use a new key."
        )
    if claim.result_id:
        return claim.result_id, True
    if not is_new:
        raise _in_flight()

    unfinished = KeyedRequest.objects.filter(pk=claim.pk, result_id=None)
    try:
        with audited():
            result_id = act()
            if not unfinished.update(result_id=result_id):
                raise _in_flight()  # This request was so slow that a retry has taken over its key.
    except BaseException:
        unfinished.delete()
        raise
    return result_id, False


def result_of(key: str) -> UUID | None:
    if not _is_storable(key):
        return None
    claim = KeyedRequest.objects.filter(key=key).exclude(pk__in=_abandoned(key)).first()
    if claim and not claim.result_id:
        raise _in_flight()
    return claim.result_id if claim else None


def _is_storable(key: str) -> bool:
    return len(key) <= 255 and key.isprintable()


def _abandoned(key: str) -> Any:
    cutoff = timezone.now() - ABANDONED_AFTER
    return KeyedRequest.objects.filter(key=key, result_id=None, created_at__lt=cutoff)


def _in_flight() -> Conflict:
    return Conflict(
        "request_in_flight", "A request with this key is still running. Ask again in a moment."
    )
