from collections.abc import Collection, Iterator

from orders.identity.models import Candidate
from orders.metrics import timeline


@timeline.source
def _links(ids: Collection[int], most: int) -> Iterator[timeline.Event]:
    confirmed = Candidate.objects.filter(left__in=ids, status=Candidate.Status.CONFIRMED)
    for pair in confirmed.select_related("right_store").order_by("-decided_at")[:most]:
        text = f"Linked with a record in {pair.right_store}"
        yield timeline.Event(pair.decided_at, "link", text, pair.left_id, pair.status, pair)
