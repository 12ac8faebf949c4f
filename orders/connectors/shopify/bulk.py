"""Reads a whole feed through a bulk operation, which Shopify runs by itself and saves as JSONL.

All that is known of the operation is in the feed's cursor, so any worker can go on with it. The
file is fetched in ranges of bytes, and is never held whole in memory or on disk.
"""

import json
import secrets
from collections.abc import Callable

from pydantic import BaseModel

from orders.connectors.failures import Declined, Unavailable
from orders.connectors.shopify.client import Client, Node
from orders.connectors.source import Page, Record
from tenants.base import outbound

_START = """
mutation StartBulk($query: String!) {
  bulkOperationRunQuery(query: $query, groupObjects: true) { bulkOperation { id } }
}"""
_RECENT = "query RecentBulk { bulkOperations(first: 25) { nodes { id query } } }"
_STATUS = "query BulkStatus($id: ID!) { bulkOperation(id: $id) { status url fileSize } }"
_PREFIX = "bulk:"
CHUNK_BYTES = 1_000_000
POLL_SECONDS = 10.0
_MOST_OPERATIONS = 2
_MOST_FAILED_DOWNLOADS = 6  # in a row


class Progress(BaseModel):
    tag: str  # It is saved before the operation starts, and is a comment in its query.
    attempt: int = 1
    operation: str = ""
    offset: int = 0  # where the next record begins in the file
    failed_downloads: int = 0

    def cursor(self, **changes: object) -> str:
        return _PREFIX + self.model_copy(update=changes).model_dump_json()


class BulkFailed(Exception):
    """The feed must be read page by page instead."""


def is_bulk(cursor: str) -> bool:
    return cursor.startswith(_PREFIX)


def begin(attempt: int = 1) -> Page:
    """Starts nothing yet. With the tag saved first, a lost reply cannot start two operations."""
    tag = f"# Counterfoil {secrets.token_hex(8)}"
    return Page([], Progress(tag=tag, attempt=attempt).cursor(), wait_seconds=0)


def page(
    client: Client, query: str, cursor: str, records_of: Callable[[list[Node]], list[Record]]
) -> Page:
    """`records_of` is given nodes that have the nodes of their nested list under `children`."""
    progress = Progress.model_validate_json(cursor.removeprefix(_PREFIX))
    progress.operation = progress.operation or _find_or_start(client, query, progress.tag)
    operation = client.query(_STATUS, id=progress.operation)["bulkOperation"]
    status = operation and operation["status"]
    if status in ("CREATED", "RUNNING"):
        return Page([], progress.cursor(), wait_seconds=POLL_SECONDS)
    if status != "COMPLETED" or not operation["url"]:
        return _start_again(progress)
    size = int(operation["fileSize"])
    try:
        nodes, end = _read_from(client, operation["url"], progress.offset, size)
    except Declined:  # The file's address has expired.
        return _start_again(progress)
    except Unavailable:
        if (failed := progress.failed_downloads + 1) == _MOST_FAILED_DOWNLOADS:
            raise BulkFailed from None
        return Page([], progress.cursor(failed_downloads=failed), wait_seconds=POLL_SECONDS)
    following = progress.cursor(offset=end, failed_downloads=0) if end < size else None
    return Page(records_of(nodes), following)


def _find_or_start(client: Client, query: str, tag: str) -> str:
    recent = client.query(_RECENT)["bulkOperations"]["nodes"]
    operation = next((each for each in recent if tag in each["query"]), None)
    try:
        operation = operation or client.mutate(_START, query=f"{tag}\n{query}")["bulkOperation"]
    except Declined:
        operation = None
    if not operation:
        raise BulkFailed
    return str(operation["id"])


def _start_again(progress: Progress) -> Page:
    if progress.attempt == _MOST_OPERATIONS:
        raise BulkFailed
    return begin(progress.attempt + 1)


def _read_from(client: Client, url: str, offset: int, size: int) -> tuple[list[Node], int]:
    """Returns at least one whole record, and the offset of the record after the last."""
    content = b""
    while len(content) < outbound.MAX_REPLY_BYTES:
        start = offset + len(content)
        content += _download(client, url, start, min(start + CHUNK_BYTES, size))
        is_last = offset + len(content) == size
        nodes, last_begins = _parse(content if is_last else content[: content.rfind(b"\n") + 1])
        if is_last:
            return nodes, size
        if len(nodes) > 1:  # The last one may have more children in the next chunk.
            return nodes[:-1], offset + last_begins
    raise BulkFailed


def _download(client: Client, url: str, start: int, end: int) -> bytes:
    client.keep_alive()
    try:
        reply = outbound.request("GET", url, headers={"Range": f"bytes={start}-{end - 1}"})
    except outbound.OutboundError as error:
        raise Unavailable(error.reason) from None
    if reply.status in (400, 403, 404, 410):
        raise Declined("file_expired")
    content = reply.body[start:end] if reply.status == 200 else reply.body
    if reply.status not in (200, 206) or len(content) != end - start:
        raise Unavailable("shop_error")
    return content


def _parse(content: bytes) -> tuple[list[Node], int]:
    """Returns the records in these lines, and where the last of them begins."""
    nodes: list[Node] = []
    last_begins = at = 0
    for line in content.splitlines(keepends=True):
        try:
            node = json.loads(line)
        except ValueError:
            raise BulkFailed from None
        if "__parentId" not in node:
            nodes.append(node | {"children": []})
            last_begins = at
        elif nodes and nodes[-1]["id"] == node["__parentId"]:
            nodes[-1]["children"].append(node)
        else:  # `groupObjects` should have put it directly after its parent.
            raise BulkFailed
        at += len(line)
    return nodes, last_begins
