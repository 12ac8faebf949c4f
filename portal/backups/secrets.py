"""Stored secrets stay encrypted in a backup, and the backup does not hold their key."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.db import models

from orders.connectors.models import Connection
from portal.backups.archive import Row
from portal.backups.database import Model
from tenants.accounts.models import User
from tenants.base.refusals import Conflict
from tenants.base.secrets import EncryptedField, decrypt, encrypt


def count_unreadable(tables: Iterable[Model]) -> int:
    return sum(len(_unreadable(model)) for model in tables)


def secrets_to_enter() -> list[dict[str, str]]:
    """Lists the secrets that cannot be decrypted. They are kept, in case the key is found."""
    connections = Connection.objects.filter(pk__in=_unreadable(Connection))
    users = User.objects.filter(pk__in=_unreadable(User))
    return [
        *map(_of_connection, connections.order_by("tenant__slug", "store__code")),
        *map(_of_second_factor, users.order_by("email")),
    ]


def under_own_key(model: Model, rows: Iterable[Row], backups_key: str) -> Iterator[Row]:
    """Re-encrypts the secrets of a format 1 backup, which carried a key of its own."""
    cipher, columns = Fernet(backups_key), _secret_columns(model)
    for row in rows:
        for name in columns:
            with suppress(InvalidToken):  # It is blank, or was unreadable when it was backed up.
                row[name] = encrypt(cipher.decrypt(row[name]).decode())
        yield row


def _of_connection(connection: Connection) -> dict[str, str]:
    tenant, store = connection.tenant.slug, connection.store.code
    return {
        "kind": "connection",
        "tenant": tenant,
        "store": store,
        "what": f"The {connection.kind} connection of store {store} in {tenant}",
        "how": "An owner enters or replaces its secrets under Settings › Connections.",
    }


def _of_second_factor(user: User) -> dict[str, str]:
    return {
        "kind": "second_factor",
        "user": user.email,
        "what": f"The second factor of {user.email}",
        "how": "They replace it, after signing in with a recovery code or after reset_sign_in.",
    }


def _unreadable(model: Model) -> list[Any]:
    """The ids of the rows with a secret that no key of this installation decrypts."""
    ids = []
    for name in _secret_columns(model):
        for pk, token in models.QuerySet(model).exclude(**{name: ""}).values_list("pk", name):
            try:
                decrypt(token)
            except Conflict:
                ids.append(pk)
    return ids


def _secret_columns(model: Model) -> list[str]:
    return [field.attname for field in model._meta.fields if isinstance(field, EncryptedField)]
