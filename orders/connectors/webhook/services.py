from datetime import timedelta

from django.utils import timezone
from django.views.decorators.debug import sensitive_variables

from orders.connectors.models import Connection
from orders.connectors.services import require_connected
from orders.connectors.upkeep import store_secrets
from orders.connectors.webhook.connector import WebhookConnector
from orders.connectors.webhook.signing import new_signing_secret
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict
from tenants.jobs.services import wake_jobs

OVERLAP = timedelta(hours=24)


@sensitive_variables()
def rotate_signing_secret(*, actor: Actor, connection: Connection, keep_old: bool = True) -> str:
    """Returns the new secret, to show once. The old one may go on signing for a day."""
    actor.require(Role.OWNER)
    if connection.kind != WebhookConnector.kind:
        raise Conflict("not_a_webhook", "Only a webhook has a signing secret. Edit this instead.")
    secret = new_signing_secret()
    with audited():
        require_connected(connection)
        has_old = keep_old and not WebhookConnector(connection).fault_in_secrets()
        old = connection.secrets()["signing_secret"] if has_old else ""
        until = (timezone.now() + OVERLAP).isoformat() if old else ""
        store_secrets(connection, signing_secret=secret, previous_secret=old, previous_until=until)
        record(actor, "connection.secret_rotated", connection, kept_old=bool(old))
        wake_jobs()
    return secret
