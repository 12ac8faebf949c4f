"""Reads what has changed in a feed, and imports it as a file."""

import csv
import tempfile
import time
from dataclasses import dataclass
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel

from orders.connectors.shopify.client import Node
from orders.connectors.shopify.failures import Failure
from orders.connectors.shopify.feeds import Feed
from orders.connectors.shopify.rows import SHOPIFY_RECORD, Row
from orders.imports.models import Import
from orders.imports.reading.conventions import Options
from orders.imports.services import import_now
from tenants.accounts.actors import Actor
from tenants.base.digests import digest_of

# Shopify's search shows a change some time after the moment that it is stamped with.
OVERLAP = timedelta(minutes=15)
RECORDS_AN_IMPORT = 5000
_MOST_REMEMBERED = 5000


class Position(BaseModel):
    since: datetime | None = None  # None reads everything
    # Of a pass that is under way: the shop's time at its start, and its next page.
    began: datetime | None = None
    after: str | None = None
    # The overlap's records, as digests by id. Unchanged, they would only clutter the imports.
    seen: dict[str, str] = {}
    seen_now: dict[str, str] = {}


@dataclass(frozen=True)
class Stretch:
    position: Position
    imports: list[Import]
    failure: Failure | None  # what cut it short

    @property
    def is_last(self) -> bool:
        return self.position.began is None


def poll(feed: Feed, position: Position, *, actor: Actor, until: float) -> Stretch:
    """Reads at least one page, and no further one after the monotonic time `until`."""
    began, after = position.began or feed.client.shop_time, position.after
    seen_now, failure = dict(position.seen_now), None
    changed: dict[str, Node] = {}
    while True:
        try:
            nodes, after = feed.page(position.since, after)
        except Failure as error:
            failure = error
            if error.reason == "request_rejected":
                after = None  # The cursor may be what it objects to.
            break
        for node in nodes:
            digest = digest_of(node)[:12]
            if position.seen.get(node["id"]) != digest:
                changed[node["id"]] = node
            is_recent = datetime.fromisoformat(node["updatedAt"]) >= began - OVERLAP
            if is_recent and len(seen_now) < _MOST_REMEMBERED:
                seen_now[node["id"]] = digest
        if not after or len(changed) >= RECORDS_AN_IMPORT or time.monotonic() >= until:
            break

    files = filter(None, feed.files(list(changed.values())))
    imports = [_import(feed, rows, part, actor) for part, rows in enumerate(files, 1)]
    if after or failure:
        moved = position.model_copy(update={"began": began, "after": after, "seen_now": seen_now})
    else:
        moved = Position(since=began - OVERLAP, seen=seen_now)
    return Stretch(moved, imports, failure)


def _import(feed: Feed, rows: list[Row], part: int, actor: Actor) -> Import:
    client = feed.client
    moment = client.shop_time.astimezone(client.store.zone)
    fields = {name: name for name in rows[0] if name != SHOPIFY_RECORD}
    with tempfile.TemporaryDirectory() as folder:
        name = f"Shopify {feed.kind} {moment:%Y-%m-%d %H.%M.%S}"
        path = Path(folder, f"{name}.csv" if part == 1 else f"{name} part {part}.csv")
        with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file, quoting=csv.QUOTE_ALL)
            writer.writerow(rows[0])
            writer.writerows(map(_cell, row.values()) for row in rows)
        return import_now(
            actor=actor,
            kind=feed.kind,
            path=path,
            store=client.store,
            options=Options(map=fields, decimal_mark="."),
            progress=lambda _: client.keep_alive(),
        )


def _cell(value: object) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}"
    return "" if value is None else str(value).replace("\0", "")
