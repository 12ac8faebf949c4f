"""A Shopify shop on loopback: tokens, the rate limit, and things that go wrong on the way."""

import json
import secrets
import time
from collections import defaultdict, deque
from email.utils import format_datetime
from http.server import BaseHTTPRequestHandler

from orders.connectors.shopify.client import API_VERSION
from tests.support.loopback import LoopbackServer
from tests.support.shopify import engine
from tests.support.shopify.bulk import BulkOperations
from tests.support.shopify.roots import Roots
from tests.support.shopify.schema import published_schema
from tests.support.shopify.state import ShopState

CLIENT_ID, CLIENT_SECRET = "the-client-id", "shpss_the_client_secret"
MOST_COST = 1000


class FakeShopify(ShopState, LoopbackServer):
    def __init__(self):
        super().__init__()
        self.schema = published_schema()
        self.client_secret, self.tokens, self.grants = CLIENT_SECRET, {}, 0
        self.version = API_VERSION
        self.points = self.bucket_size = 2000
        self.restore_rate, self._filled_at = 1_000_000, time.monotonic()
        self.linear_costs = False
        self.bulk = BulkOperations(self)
        self.calls = []  # the names of the operations that ran
        self.throttled = 0
        self.faults = []  # of the queries, or of this fake. A test must end with none
        self._mishaps = defaultdict(deque)
        self.listen(_Handler)

    @property
    def form_values(self):
        return {
            "shop": f"http://{self.host}",
            "client_id": CLIENT_ID,
            "client_secret": CLIENT_SECRET,
        }

    def upset(self, operation, *mishaps):
        """What happens to an operation's next calls, one for each.

        None: nothing. A function: it runs first. `lose_request`, `throttle` or an HTTP status: the
        call has no effect. `lose_reply`, `bad_gateway` or `internal_error`: it has.
        """
        self._mishaps[operation].extend(mishaps)

    def grant(self, asked):
        expected = {"grant_type": "client_credentials", "client_id": CLIENT_ID}
        if asked != expected | {"client_secret": self.client_secret}:
            return 400, {"error": "invalid_client"}
        self.grants += 1
        token = f"shpat_{secrets.token_hex(8)}"
        self.tokens[token] = frozenset(self.scopes)
        return 200, {"access_token": token, "scope": ",".join(self.scopes), "expires_in": 86399}

    def answer(self, token, asked):
        """A status and a body, or None to hang up."""
        if token not in self.tokens:
            return 401, {"errors": "[API] Invalid API key or access token"}
        document, errors = engine.validated(self.schema, asked["query"])
        if errors:
            self.faults += errors
            return 200, {"errors": [error.formatted for error in errors]}
        self.faults += engine.faults_in_variables(self.schema, document, asked["variables"])
        name = document.definitions[0].name.value
        mishap = self._mishaps[name].popleft() if self._mishaps[name] else None
        if callable(mishap):
            mishap()
        if mishap == "lose_request":
            return None
        if isinstance(mishap, int):
            return mishap, {"errors": "Not today"}

        cost = engine.cost_of(document, asked["variables"], linear=self.linear_costs)
        if cost > MOST_COST:
            return 200, _error("MAX_COST_EXCEEDED")
        if not self._take_points(cost, is_drained=mishap == "throttle"):
            return 200, _error("THROTTLED") | self._extensions(cost)
        self.calls.append(name)
        roots = Roots(self, self.tokens[token], asked["variables"])
        result = engine.run(self.schema, document, asked["variables"], roots)
        self.faults += [e for e in result.errors or () if not e.extensions]
        if mishap == "lose_reply":
            return None
        if mishap == "bad_gateway":
            return 502, "Bad gateway"
        if mishap == "internal_error":
            return 200, _error("INTERNAL_SERVER_ERROR")
        return 200, result.formatted | self._extensions(cost)

    def _take_points(self, cost, is_drained):
        now = time.monotonic()
        restored = (now - self._filled_at) * self.restore_rate
        self.points = 0 if is_drained else min(self.bucket_size, self.points + restored)
        self._filled_at = now
        if self.points < cost:
            self.throttled += 1
            return False
        self.points -= cost
        return True

    def _extensions(self, cost):
        status = {
            "maximumAvailable": self.bucket_size,
            "currentlyAvailable": int(self.points),
            "restoreRate": self.restore_rate,
        }
        return {"extensions": {"cost": {"requestedQueryCost": cost, "throttleStatus": status}}}


def _error(code):
    return {"errors": [{"message": code.capitalize(), "extensions": {"code": code}}]}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, body = self.server.owner.bulk.download(self.path, self.headers)
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self):
        shop = self.server.owner
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/admin/oauth/access_token":
            reply = shop.grant(asked)
        elif self.path == f"/admin/api/{API_VERSION}/graphql.json":
            reply = shop.answer(self.headers["X-Shopify-Access-Token"], asked)
        else:
            reply = 404, {"errors": "Not Found"}
        if reply:
            body = json.dumps(reply[1]).encode()
            self.send_response_only(reply[0])
            self.send_header("Date", format_datetime(shop.now(), usegmt=True))
            self.send_header("X-Shopify-API-Version", shop.version)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
