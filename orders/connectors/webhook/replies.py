"""What a receiver's answer says about an item."""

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
        pause = reply.retry_after or (_DEFAULT_PAUSE if reply.status == 429 else 0)
        return NotSent(reason, pause)
    if 400 <= reply.status < 500 and reply.status != 409:
        return Refused(reason)
    # A crash, a gateway's error, a conflict or a redirect to a result can all follow a success.
    return Unknown(reason)


def says_used(reply: Reply) -> bool:
    """Whether the receiver has kept a code that it was to remove, since an order has used it."""
    body = reply.json()
    return 200 <= reply.status < 300 and isinstance(body, dict) and body.get("used") is True


def reason_to_pause(reply: Reply) -> str:
    if 300 <= reply.status < 400:
        return "redirected"
    return "endpoint_gone" if reply.status == 410 else ""
