"""A WooCommerce shop on loopback: its keys, and the things that go wrong on the way."""

import hmac
import json
import re
from base64 import b64encode
from collections import defaultdict, deque
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from tests.support.loopback import LoopbackServer
from tests.support.woocommerce.rest import Listing, Request, RestError, dispatch
from tests.support.woocommerce.state import ShopState

KEY, SECRET = "ck_" + "1a" * 20, "cs_" + "2b" * 20
PAGE = "<!DOCTYPE html><html><body>{}</body></html>"
_API = "/wp-json/wc/v3/"


class FakeWooCommerce(ShopState, LoopbackServer):
    def __init__(self):
        super().__init__()
        self.key, self.secret, self.permissions = KEY, SECRET, "read_write"
        self.calls = []  # such as "POST orders/{id}/refunds", for each request that ran
        self.has_plain_permalinks = self.strips_authorization = False
        self._nonces = set()
        self._mishaps = defaultdict(deque)
        self.listen(_Handler)

    def upset(self, call, *mishaps):
        """What happens to the next calls such as "POST orders/{id}/refunds", one for each.

        None: nothing. A function: it runs first. `lose_request`, or an HTTP status with a web
        page: the call has no effect. `lose_reply`, `bad_gateway` or `fatal_error`: it has.
        """
        self._mishaps[call].extend(mishaps)

    def answer(self, method, target, authorization, body):
        """A status and a body, or None to hang up."""
        address = urlsplit(target)
        query = dict(parse_qsl(address.query, keep_blank_values=True))
        if query.get("rest_route") == "/":
            zone = {"timezone_string": self.timezone, "gmt_offset": -5}
            return 200, {"name": "Northfold", "home": self.url, **zone}
        if self.has_plain_permalinks or not address.path.startswith(_API):
            return 404, PAGE.format("Not found")
        request = Request(method, address.path.removeprefix(_API), query, body)
        call = f"{method} {re.sub(r'[0-9]+', '{id}', request.path)}"
        mishap = self._mishaps[call].popleft() if self._mishaps[call] else None
        if callable(mishap):
            mishap()
        if mishap == "lose_request":
            return None
        if isinstance(mishap, int):
            return mishap, PAGE.format("Not today")
        try:
            self._authenticate(request, authorization)
            self.calls.append(call)
            reply = dispatch(self, request)
        except RestError as error:
            reply = error.status, error.body
        after_effect = {
            "lose_reply": None,
            "bad_gateway": (502, PAGE.format("Bad gateway")),
            "fatal_error": (500, RestError(500, "internal_server_error").body),
        }
        return after_effect.get(mishap, reply)

    def _authenticate(self, request, header):
        """This is plain HTTP, so Basic authentication counts as none."""
        if self.strips_authorization or not header.startswith("OAuth "):
            raise RestError(401, "woocommerce_rest_cannot_view")
        oauth = {name: unquote(value) for name, value in re.findall(r'(\w+)="([^"]*)"', header)}
        signature = oauth.pop("oauth_signature", "")
        pairs = sorted((request.query | oauth).items())
        parts = (
            request.method,
            f"{self.url}{_API}{request.path}",
            "&".join(f"{quote(name, '')}={quote(value, '')}" for name, value in pairs),
        )
        signed = "&".join(quote(part, "") for part in parts).encode()
        expected = b64encode(hmac.digest(f"{self.secret}&".encode(), signed, "sha1")).decode()
        if (
            (oauth.get("oauth_consumer_key"), signature) != (self.key, expected)
            or oauth["oauth_nonce"] in self._nonces
            or ("read" if request.method == "GET" else "write") not in self.permissions
        ):
            raise RestError(401, "woocommerce_rest_authentication_error")
        self._nonces.add(oauth["oauth_nonce"])


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        shop = self.server.owner
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        reply = shop.answer(self.command, self.path, self.headers["Authorization"] or "", asked)
        if not reply:
            return
        status, content = reply
        self.send_response_only(status)
        if isinstance(content, Listing):
            self.send_header("X-WP-Total", str(content.total))
            content = content.items
        body = (content if isinstance(content, str) else json.dumps(content)).encode()
        root = "index.php?rest_route=/" if shop.has_plain_permalinks else "wp-json/"
        self.send_header("Link", f'<{shop.url}/{root}>; rel="https://api.w.org/"')
        self.send_header("Date", format_datetime(shop.now(), usegmt=True))
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_DELETE = do_GET
