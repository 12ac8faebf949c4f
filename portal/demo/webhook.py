"""A small campaign through a real webhook, to a receiver of our own that loses one reply."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

from django.conf import settings

from agents.actions.tag import ApplyTag
from agents.execution.approval import approve_here
from agents.execution.executor import execute_here
from agents.proposals.services import propose_campaign
from orders.connectors.models import Connection
from orders.connectors.services import check_connection, connect_store, disconnect_store
from orders.segments.rules import lapsed
from orders.segments.services import create_segment, take_snapshot
from tenants.accounts.actors import COMMAND_LINE
from tenants.accounts.models import Store

_CUSTOMERS = 4


def lose_a_reply(store: Store) -> None:
    """Leaves a delivery log, and one outcome for an approver to decide."""
    if Connection.objects.filter(store=store).exists():
        return
    actor = COMMAND_LINE
    segment = create_segment(actor=actor, store=store, name="Lapsed, to tag", rules=lapsed())
    snapshot = take_snapshot(actor=actor, segment=segment, as_of=store.today(), limit=_CUSTOMERS)
    tag = ApplyTag(kind="apply_tag", tag="reactivation_candidate")
    proposal = propose_campaign(actor=actor, snapshot=snapshot, action=tag)
    with _receiver() as url:
        connection, _ = connect_store(actor=actor, store=store, kind="webhook", values={"url": url})
        try:
            check_connection(actor=actor, connection=connection)
            execute_here(approve_here(actor=actor, proposal=proposal))
        finally:
            disconnect_store(actor=actor, connection=connection)


@contextmanager
def _receiver() -> Iterator[str]:
    hangs_up = iter([False, False, True])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            if not next(hangs_up, False):
                self.send_response(204)
                self.end_headers()

        def log_message(self, *args: Any) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        host, allowed = f"127.0.0.1:{server.server_port}", settings.OUTBOUND_ALLOWED_HOSTS
        settings.OUTBOUND_ALLOWED_HOSTS = [host]
        try:
            yield f"http://{host}/"
        finally:
            settings.OUTBOUND_ALLOWED_HOSTS = allowed
            server.shutdown()
