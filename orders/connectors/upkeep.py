"""What a connector may change about its own connection."""

import json

from django.db import transaction
from django.utils import timezone
from django.views.decorators.debug import sensitive_variables

from orders.connectors.models import Connection
from orders.connectors.signals import connection_paused
from tenants.accounts.actors import WORKER
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict
from tenants.base.secrets import encrypt


def pause_connection(connection: Connection, reason: str, detail: str = "") -> None:
    """Holds the connection's work after a fault that no retry fixes, such as a revoked token.

    A `detail` takes the place of the last check on the connection's page.
    """
    changes: dict[str, object] = {"paused": reason}
    if detail:
        remark = {"level": "error", "code": reason, "detail": detail}
        changes |= {"remarks": [remark], "checked_at": timezone.now()}
    with audited():
        if Connection.objects.filter(pk=connection.pk, paused="").update(**changes):
            record(WORKER, "connection.paused", connection, reason=reason)
            connection_paused.send(Connection, connection=connection)
    connection.paused = reason


def note_failures_in_a_row(connection: Connection, count: int) -> None:
    if count != connection.failures_in_a_row:
        connection.failures_in_a_row = count
        with transaction.atomic():
            connection.save(update_fields=["failures_in_a_row"])


@sensitive_variables()
def store_secrets(connection: Connection, **secrets: str) -> None:
    """Adds to the stored secrets, as when a token has renewed itself. Blank removes one."""
    with transaction.atomic():
        stored = Connection.objects.select_for_update(no_key=True).get(pk=connection.pk)
        if stored.disconnected_at:
            return
        try:
            kept = stored.secrets()
        except Conflict:
            kept = {}  # The key is lost, so the secrets must be entered again.
        merged = {name: value for name, value in (kept | secrets).items() if value}
        connection.encrypted_secrets = encrypt(json.dumps(merged))
        connection.save(update_fields=["encrypted_secrets"])
