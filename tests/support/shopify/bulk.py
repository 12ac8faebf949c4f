"""Bulk queries: Shopify's limits on them, their life, and the storage that serves their files."""

import json
import re
from functools import cache

import graphql

from tests.support.shopify import engine

MOST_AT_ONCE = 5


@cache
def faults_in(schema, text):
    document, errors = engine.validated(schema, text)
    types, faults, depths = graphql.TypeInfo(schema), [error.message for error in errors], []
    around = []  # The fields that lead here: each is a connection, a list or neither.

    class Limits(graphql.Visitor):
        def enter_field(self, node, *_):
            kind, name = graphql.get_nullable_type(types.get_type()), node.name.value
            if name == "nodes" or (name == "node" and not around):
                faults.append("Select a connection's contents with edges and node.")
            if graphql.get_named_type(kind).name.endswith("Connection"):
                depths.append(around.count("connection"))
                if "list" in around:
                    faults.append("A connection cannot be inside a list.")
                around.append("connection")
            else:
                around.append("list" if graphql.is_list_type(kind) and name != "edges" else "")

        def leave_field(self, *_):
            around.pop()

    if not faults:
        graphql.visit(document, graphql.TypeInfoVisitor(types, Limits()))
        if not 1 <= len(depths) <= 5 or max(depths) > 2:
            faults.append("A bulk query has one to five connections, nested at most two deep.")
    return faults


class BulkOperations:
    def __init__(self, shop):
        self.shop, self.operations, self.files = shop, [], {}
        self.endings = []  # the statuses that the next operations get, in place of COMPLETED
        self.is_refused = False
        self.honours_ranges = self.groups_objects = True
        self.download_statuses = []  # what the storage answers next, with None for the file
        self.bytes_sent = []

    def start(self, roots, query, is_grouped):
        text = re.sub(r"#.*", "", query)
        running = [each for each in self.operations if each["status"] == "RUNNING"]
        faults = faults_in(self.shop.schema, text)
        self.shop.faults += faults
        if faults or self.is_refused or len(running) >= MOST_AT_ONCE:
            code = "INVALID" if faults or self.is_refused else "OPERATION_IN_PROGRESS"
            return {"bulkOperation": None, "userErrors": [{"code": code, "message": "No."}]}
        result = engine.run(self.shop.schema, graphql.parse(text), {}, roots)
        self.shop.faults += result.errors or ()
        (top,) = result.data.values()
        lines = list(_lines(top))
        if not (is_grouped and self.groups_objects):
            lines.sort(key=lambda line: "__parentId" in line)
        content = "".join(f"{json.dumps(line, ensure_ascii=False)}\n" for line in lines).encode()
        operation = self.shop.record("BulkOperation", query=query)
        path = f"/bulk/{operation['legacyResourceId']}?Signature=a%2Fb"
        self.files[path] = content

        def when_done(value):
            return lambda _: value if operation["status"] == "COMPLETED" and content else None

        operation["status"] = self.endings.pop(0) if self.endings else "COMPLETED"
        operation["url"] = when_done(f"http://{self.shop.host}{path}")
        operation["fileSize"] = when_done(str(len(content)))
        self.operations.insert(0, operation)
        return {"bulkOperation": operation, "userErrors": []}

    def download(self, path, headers):
        """A status and a body. The storage is not Shopify's, so it must not see the token."""
        if "X-Shopify-Access-Token" in headers:
            self.shop.faults.append("The token was sent to the storage.")
        if status := self.download_statuses and self.download_statuses.pop(0):
            return status, b"<Error/>"
        status, content = 200, self.files[path]
        if self.honours_ranges and "Range" in headers:
            first, last = map(int, headers["Range"].removeprefix("bytes=").split("-"))
            status, content = 206 if first < len(content) else 416, content[first : last + 1]
        self.bytes_sent.append(len(content))
        return status, content


def _lines(connection, **parent):
    for node in (edge["node"] for edge in connection["edges"]):
        nested = [name for name, v in node.items() if isinstance(v, dict) and "edges" in v]
        children = [node.pop(name) for name in nested]
        yield node | parent
        for child in children:
            yield from _lines(child, __parentId=node["id"])
