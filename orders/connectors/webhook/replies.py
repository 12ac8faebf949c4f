"""What a receiver's answer says about an item."""

from contextlib import suppress
from email.utils import parsedate_to_datetime

from django.utils import timezone

from orders.connectors.outcomes import Done, NotSent, Outcome, Refused, Unknown
from tenants.base.outbound import Reply

# With these, the receiver or its proxy says that it did nothing, and a retry may succeed.
_TRY_AGAIN = {301, 307, 308, 401, 403, 404, 405, 408, 410, 425, 429, 501, 503}
# Some proxies answer this when they give up on a receiver that is still working. A second copy of
# a tag or of a single-use code costs nothing, but a second refund does.
_UNAVAILABLE = 503
_DEFAULT_PAUSE = 5


def outcome_of(reply: Reply, *, costly_to_repeat: bool = False) -> Outcome:
    reason = f"http_{reply.status}"
    if 200 <= reply.status < 300:
        body = reply.json()
        reference = body.get("reference") if isinstance(body, dict) else None
        return Done(reference if isinstance(reference, str) else "")
    if reply.status in _TRY_AGAIN and not (costly_to_repeat and reply.status == _UNAVAILABLE):
        pause = _retry_after(reply) or (_DEFAULT_PAUSE if reply.status == 429 else 0)
        return NotSent(reason, pause)
    if 400 <= reply.status < 500 and reply.status != 409:
        return Refused(reason)
    # A crash, a gateway's error, a conflict or a redirect to a result can all follow a success.
    return Unknown(reason)


def reason_to_pause(reply: Reply) -> str:
    if 300 <= reply.status < 400:
        return "redirected"
    return "endpoint_gone" if reply.status == 410 else ""


def _retry_after(reply: Reply) -> float:
    value = reply.headers.get("retry-after", "").strip()
    if value.isascii() and value.isdigit():
        return int(value[:9])
    with suppress(ValueError, TypeError, OverflowError):
        return max(0, (parsedate_to_datetime(value) - timezone.now()).total_seconds())
    return 0
