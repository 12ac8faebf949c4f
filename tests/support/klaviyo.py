"""A stand-in for Klaviyo on loopback. `test_schema.py` checks it against the published schema."""

import json
import re
from datetime import datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from django.utils import timezone

from orders.connectors.services import connect_store
from tenants.accounts.actors import COMMAND_LINE
from tests.support.loopback import LoopbackServer

KEY = "pk_0123456789abcdef"
RECORD_AND_HANG_UP = "record and hang up"
_SUPPRESSED_AT = "subscriptions.email.marketing.suppression.timestamp"


class Refused(Exception):
    def __init__(self, status, detail, pointer="/data/"):
        error = {"id": "1", "code": "invalid", "title": "Error.", "detail": detail}
        self.answer = status, {"errors": [error | {"source": {"pointer": pointer}}]}


class Klaviyo(LoopbackServer):
    """`faults` holds, by path, what the next requests get: a status, or a way to hang up."""

    def __init__(self):
        self.key = KEY
        self.scopes = {"events:write", "profiles:read", "metrics:read", "flows:read"}
        self.metrics, self.flows = {"Counterfoil Campaign"}, {"Win-back": "live"}
        self.profiles, self.events, self.faults = {}, [], {}
        self.exchanges = []  # the path, query and body of each request, and the reply's body
        self.listen(_Handler, ThreadingHTTPServer)

    def set(self, email, consent, ago=timedelta()):
        at = (timezone.now() - ago).isoformat()
        self._marketing(email).update(consent=consent, consent_timestamp=at, last_updated=at)
        self.profiles[email.lower()]["updated"] = at
        if consent == "UNSUBSCRIBED":
            self.suppress(email, "UNSUBSCRIBE", ago)

    def suppress(self, email, reason="HARD_BOUNCE", ago=timedelta()):
        """It changes neither the profile's consent nor its `updated`."""
        suppression = {"reason": reason, "timestamp": (timezone.now() - ago).isoformat()}
        self._marketing(email).update(can_receive_email_marketing=False, suppression=[suppression])

    @property
    def recipients(self):
        return [event["profile"]["data"]["attributes"]["email"] for event in self.events]

    def _marketing(self, email):
        never_asked = {
            "can_receive_email_marketing": True,
            "consent": "NEVER_SUBSCRIBED",
            "consent_timestamp": None,
            "suppression": [],
        }
        new = {
            "email": email,
            "updated": timezone.now().isoformat(),
            "subscriptions": {"email": {"marketing": never_asked}},
        }
        return self.profiles.setdefault(email.lower(), new)["subscriptions"]["email"]["marketing"]

    def answer(self, method, path, query, headers, body):
        if headers["Authorization"] != f"Klaviyo-API-Key {self.key}":
            raise Refused(401, "Incorrect authentication credentials.")
        if headers["revision"] != "2026-07-15":
            raise Refused(400, "Unknown revision.")
        scope, route = {
            ("POST", "events"): ("events:write", lambda: self._record(body["data"]["attributes"])),
            ("GET", "profiles"): ("profiles:read", lambda: self._profiles(query)),
            ("GET", "metrics"): ("metrics:read", self._metrics),
            ("GET", "metrics/0/flow-triggers"): ("flows:read", self._flows),
        }[method, path]
        if scope not in self.scopes:
            raise Refused(403, f"Your API key is missing required scopes: {scope}")
        return route()

    def _record(self, event):
        self.metrics.add(event["metric"]["data"]["attributes"]["name"])
        if event.get("backfill"):  # It triggers no flow, so it is left out of `events`.
            return 202, None
        email = event["profile"]["data"]["attributes"]["email"]
        if not re.fullmatch(r"[^@\s]+@[^@\s]+\.\w+", email):
            pointer = "/data/attributes/profile/data/attributes/email"
            raise Refused(400, "Invalid email address", pointer)
        self._marketing(email)
        identity = ("unique_id", "profile", "metric")
        if not any(all(old[part] == event[part] for part in identity) for old in self.events):
            self.events.append(event)
        return 202, None

    def _profiles(self, query):
        size, start = int(query.get("page[size]", 20)), int(query.get("page[cursor]", 0))
        if size > 100:
            raise Refused(400, "Page size must be at most 100.")
        found = self._matching(query)
        hidden = {"subscriptions"} - set(query.get("additional-fields[profile]", "").split(","))
        page = [
            (f"P-{each['email']}", {name: each[name] for name in each.keys() - hidden})
            for each in found[start : start + size]
        ]
        following = f"{self.url}/api/profiles?{urlencode(query | {'page[cursor]': start + size})}"
        return self._listing("profile", page, following if start + size < len(found) else None)

    def _matching(self, query):
        wanted = query.get("filter")
        if not wanted:
            return list(self.profiles.values())
        if listed := re.fullmatch(r"any\(email,(\[.*\])\)", wanted):
            return [self.profiles[each] for each in json.loads(listed[1]) if each in self.profiles]
        later = re.fullmatch(rf"greater-than\((updated|{_SUPPRESSED_AT}),([\dT:-]+Z)\)", wanted)
        if not later or query.get("sort") != later[1]:
            raise Refused(400, "Invalid filter provided.")

        def time_of(profile):
            suppressions = profile["subscriptions"]["email"]["marketing"]["suppression"]
            times = [each["timestamp"] for each in suppressions] or ["1970-01-01T00:00:00Z"]
            return datetime.fromisoformat(profile["updated"] if later[1] == "updated" else times[0])

        since = datetime.fromisoformat(later[2])
        return sorted((p for p in self.profiles.values() if time_of(p) > since), key=time_of)

    def _metrics(self):
        """A metric exists once it has had an event."""
        metrics = [(str(n), {"name": name}) for n, name in enumerate(self.metrics)]
        return self._listing("metric", metrics)

    def _flows(self):
        flows = [(name, {"name": name, "status": status}) for name, status in self.flows.items()]
        return self._listing("flow", flows)

    def _listing(self, kind, resources, following=None):
        links = {"self": f"{self.url}/api/{kind}s"}
        data = [
            {"type": kind, "id": pk, "attributes": attributes, "links": links}
            for pk, attributes in resources
        ]
        return 200, {"data": data, "links": links | ({"next": following} if following else {})}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        klaviyo, url = self.server.owner, urlsplit(self.path)
        path, query = url.path.removeprefix("/api/"), dict(parse_qsl(url.query))
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        fault = klaviyo.faults[path].pop(0) if klaviyo.faults.get(path) else None
        try:
            if isinstance(fault, int):
                raise Refused(fault, "A fault.")
            status, reply = klaviyo.answer(self.command, path, query, self.headers, body)
        except Refused as refused:
            status, reply = refused.answer
        klaviyo.exchanges.append((path, query, body, reply))
        if fault == RECORD_AND_HANG_UP:
            return
        content = json.dumps(reply).encode() if reply else b""
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.api+json")
        self.send_header("Content-Length", len(content))
        if status == 429:
            self.send_header("Retry-After", 7)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *arguments):
        pass


@pytest.fixture
def klaviyo(settings):
    with Klaviyo() as fake:
        settings.OUTBOUND_ALLOWED_HOSTS = [*settings.OUTBOUND_ALLOWED_HOSTS, fake.host]
        yield fake


def connect_klaviyo(shop, fake, store="A"):
    with shop.scope():
        values = {"api_key": KEY, "api_url": fake.url}
        return connect_store(
            actor=COMMAND_LINE, store=shop.store(store), kind="klaviyo", values=values
        )[0]
