"""A source's webhooks are hints: one brings the next sync forward, and its body is not imported."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from orders.connectors.models import Connection
from orders.sync.models import Sync, SyncHint
from orders.sync.schedule import sync_soon

_KEPT_FOR = timedelta(days=1)


def hint_url(connection: Connection) -> str:
    path = reverse("sync_hint", args=[connection.kind, connection.pk])
    return f"{settings.COUNTERFOIL_URL}{path}"


def record_hint(connection: Connection, webhook_id: str) -> None:
    with transaction.atomic():
        _, is_new = SyncHint.objects.get_or_create(
            store_id=connection.store_id,
            connection=connection,
            webhook_id="".join(filter(str.isprintable, webhook_id))[:100],
        )
        if is_new:
            sync_soon(connection)
            Sync.objects.filter(connection=connection).update(hinted_at=timezone.now())


def delete_old_hints(connection: Connection) -> None:
    old = SyncHint.objects.filter(received_at__lt=timezone.now() - _KEPT_FOR)
    old.filter(store_id=connection.store_id).delete()
