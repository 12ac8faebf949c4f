from collections.abc import Collection
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.views.decorators.debug import sensitive_variables

from orders.connectors.models import Connection
from orders.connectors.services import require_connected
from orders.connectors.upkeep import store_secrets
from orders.connectors.webhook.connector import WebhookConnector
from orders.connectors.webhook.events import CODE_EVENTS
from orders.connectors.webhook.models import DELIVERIES_KEPT_FOR, WebhookDelivery
from orders.connectors.webhook.signing import new_signing_secret
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict
from tenants.database.bulk import any_of
from tenants.jobs.services import wake_jobs

OVERLAP = timedelta(hours=24)
_DELETED_AT_ONCE = 5000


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


def delete_old_deliveries(*, keep_ids: Collection[str]) -> None:
    """Deletes in short transactions, so that on SQLite no other writer waits long."""
    old = WebhookDelivery.objects.filter(created_at__lt=timezone.now() - DELIVERIES_KEPT_FOR)
    unneeded = old.exclude(any_of("webhook_id", keep_ids)).values_list("pk", flat=True)
    while ids := list(unneeded[:_DELETED_AT_ONCE]):
        with transaction.atomic():
            WebhookDelivery.objects.filter(any_of("id", ids)).delete()


def coupons_answered_503(connection: Connection, webhook_ids: Collection[str]) -> set[str]:
    """A proxy answers 503 also for a receiver that crashed after it took the coupon."""
    deliveries = WebhookDelivery.objects.filter(
        any_of("webhook_id", webhook_ids),
        connection=connection,
        event__in=CODE_EVENTS,
        reason="http_503",
    )
    return set(deliveries.values_list("webhook_id", flat=True))
