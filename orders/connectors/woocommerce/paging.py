"""Reads a list that changes meanwhile, without skipping anything.

WooCommerce pages by position. In order of change, every edit would move the later records up, and
one would slip behind the page's edge. So lists are read in order of id, where an edit moves nothing
and equal times do not matter. A deletion still moves records up, so each page starts with the last
record of the one before. If that record's place has moved, the reading steps back.
"""

from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from orders.connectors.failures import Unavailable
from orders.connectors.woocommerce.client import MOST_PER_PAGE, Client, Resource
from orders.connectors.woocommerce.values import modified_at

# After one of these failures, a page of half the size is tried. PHP may be out of time or memory.
_TOO_LARGE = ("no_reply", "reply_too_large", "shop_error")
_SMALLEST_PAGE = 5


class Slice(NamedTuple):
    items: list[Resource]
    next_cursor: str | None


class Pager:
    def __init__(self, client: Client, path: str, size: int = MOST_PER_PAGE) -> None:
        self._client, self._path, self._size = client, path, size

    def read(self, cursor: str | None, since: datetime | None = None, **query: object) -> Slice:
        """With `since`, only the records that changed in that second or later."""
        items, next_cursor = self._read(cursor, **query, **_asking_from(since))
        if since:
            items = [item for item in items if modified_at(item) >= since.replace(microsecond=0)]
        return Slice(items, next_cursor)

    def _read(self, cursor: str | None, **query: object) -> Slice:
        """A cursor is an offset, and the highest id that has been read."""
        offset, last_id = map(int, (cursor or "0 0").split())
        items = self._get(offset=offset, **query)
        if offset and not (items and items[0]["id"] <= last_id):
            return Slice([], f"{max(0, offset - self._size + 1)} {last_id}")
        new = [item for item in items if item["id"] > last_id]
        # The total is counted by a later query, so it cannot prove that a full page is the last.
        is_at_end = offset + self._size >= self._client.total
        if is_at_end and (len(items) < self._size or not new):
            return Slice(new, None)
        last_id = new[-1]["id"] if new else last_id
        return Slice(new, f"{offset + max(1, len(items) - 1)} {last_id}")

    def _get(self, **query: object) -> list[Resource]:
        while True:
            try:
                return list(
                    self._client.get(
                        self._path, **query, orderby="id", order="asc", per_page=self._size
                    )
                )
            except Unavailable as failure:
                if failure.reason not in _TOO_LARGE or self._size // 2 < _SMALLEST_PAGE:
                    raise
                self._size //= 2


def _asking_from(since: datetime | None) -> dict[str, object]:
    """Asks for an hour more than is wanted.

    WordPress reads even a time in UTC in the site's zone. One that falls in the hour that its
    clocks skip in spring becomes an hour later, and the site need not say which zone it has.
    """
    if since is None:
        return {}
    after = since.astimezone(UTC) - timedelta(hours=1, seconds=1)
    return {"modified_after": f"{after:%Y-%m-%dT%H:%M:%S}", "dates_are_gmt": True}
