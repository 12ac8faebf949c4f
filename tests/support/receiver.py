"""A webhook receiver on loopback. It checks signatures, and counts what it applies."""

import json
import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from standardwebhooks import Webhook, WebhookVerificationError

from tests.support.loopback import LoopbackServer

APPLY_AND_HANG_UP, HANG_UP = "apply and hang up", "hang up"


class Receiver(LoopbackServer):
    """`behave(event)` gives a status, a status with headers, or one of the two ways to hang up.

    Unless it `ignores_repeats`, it applies whatever it gets, so a second send would show.
    """

    def __init__(self, ignores_repeats=False):
        self.ignores_repeats, self.secret = ignores_repeats, None
        self.behave = lambda event: 200
        self.reply = {}  # what its answers say besides a reference
        self.requests, self.applied = [], Counter()
        self._lock = threading.Lock()
        self.listen(_Handler, ThreadingHTTPServer)
        self.url += "/hook/url-token"

    def script(self, *answers):
        """These answers in turn, and then 200. A function is called, and gives the answer."""
        waiting = list(answers)

        def behave(event):
            answer = waiting.pop(0) if waiting else 200
            return answer(event) if callable(answer) else answer

        self.behave = behave

    def apply(self, key):
        with self._lock:
            if not (self.ignores_repeats and key in self.applied):
                self.applied[key] += 1

    @property
    def events(self):
        return [json.loads(body) for _, body in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver = self.server.owner
        headers, body = dict(self.headers), self.rfile.read(int(self.headers["Content-Length"]))
        try:
            event = Webhook(receiver.secret).verify(body, headers)
        except WebhookVerificationError:
            return self._answer(401)
        if event["type"] == "delivery.lookup":
            return self._answer(200, {"applied": event["data"]["id"] in receiver.applied})
        receiver.requests.append((headers, body))
        answer = receiver.behave(event)
        status, extra = answer if isinstance(answer, tuple) else (answer, {})
        if status in (200, APPLY_AND_HANG_UP):
            receiver.apply(headers["webhook-id"])
        if isinstance(status, int):
            reference = f"their-{len(receiver.requests)}"
            self._answer(status, {"reference": reference, **receiver.reply}, extra)
        return None

    def _answer(self, status, content=None, headers=None):
        body = json.dumps(content).encode()
        with suppress(ConnectionError):  # The sender may have been killed.
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **(headers or {})}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass
