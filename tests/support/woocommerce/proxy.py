"""A proxy on loopback that loses requests and replies on their way to a shop, real or fake."""

import json
import re
from collections import defaultdict, deque
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, urlsplit

from orders.connectors.woocommerce.client import API_PATH
from tests.support.loopback import LoopbackServer


class LossyProxy(LoopbackServer):
    """A signature covers the address, so the shopkeeper signs each request again."""

    def __init__(self, shopkeeper):
        self.shopkeeper = shopkeeper
        self.calls = []  # such as "POST orders/{id}/refunds", for each request that arrived
        self.mishaps = defaultdict(deque)
        self.listen(_Handler)

    def upset(self, call, *mishaps):
        """One for each next call: `lose_request`, `lose_reply`, `bad_gateway` after the call has
        run, `throttle` instead of it, or a function to run before it."""
        self.mishaps[call].extend(mishaps)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        proxy, address = self.server.owner, urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        if not address.path.startswith(API_PATH):
            return self._answer(404, b"")
        path = address.path.removeprefix(API_PATH)
        call = f"{self.command} {re.sub(r'[0-9]+', '{id}', path)}"
        proxy.calls.append(call)
        mishap = proxy.mishaps[call].popleft() if proxy.mishaps[call] else None
        if callable(mishap):
            mishap()
        if mishap == "lose_request":
            return None
        if mishap == "throttle":
            return self._answer(429, b"Too many requests")
        reply = proxy.shopkeeper.request(self.command, path, body, **dict(parse_qsl(address.query)))
        if mishap == "lose_reply":
            return None
        if mishap == "bad_gateway":
            return self._answer(502, b"<html>Bad gateway</html>")
        return self._answer(reply.status_code, reply.content, reply.headers.get("x-wp-total", 0))

    do_POST = do_PUT = do_DELETE = do_GET

    def _answer(self, status, body, total=0):
        self.send_response_only(status)
        self.send_header("X-WP-Total", str(total))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
