"""Connecting, editing, checking and disconnecting. A store has one connection in each role."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from django.utils import timezone
from django.views.decorators.debug import sensitive_variables

from orders.connectors.base import Remark
from orders.connectors.forms import SettingsForm
from orders.connectors.models import Connection
from orders.connectors.queries import connection_of
from orders.connectors.registry import REMOTE_CONNECTORS, connector_of
from orders.connectors.signals import sync_wanted
from orders.connectors.upkeep import store_secrets
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.base.refusals import Conflict, Refusal, invalid
from tenants.base.secrets import encrypt
from tenants.jobs.services import wake_jobs


@sensitive_variables()
def connect_store(
    *, actor: Actor, store: Store, kind: str, values: Mapping[str, Any], role: str | None = None
) -> tuple[Connection, dict[str, str]]:
    """`values` fills the connector's form. Also returns the secrets made for it, to show once."""
    actor.require(Role.OWNER)
    if kind not in REMOTE_CONNECTORS:
        raise Refusal("unknown_connector", f"Use one of: {', '.join(REMOTE_CONNECTORS)}.")
    connector = REMOTE_CONNECTORS[kind]
    role = role or connector.roles[0]
    if role not in connector.roles:
        raise invalid(f"role: a {kind} connection can be {' or '.join(connector.roles)}.")
    form = _validated(connector.form(role=role), values, {})
    generated = connector.generate_secrets()
    with audited():
        require_unconnected(store, role)
        connection = Connection.objects.create(
            store=store,
            kind=kind,
            role=role,
            settings=form.cleaned_settings(),
            encrypted_secrets=encrypt(json.dumps({**form.cleaned_secrets(), **generated})),
        )
        sync_wanted.send(Connection, connection=connection)
        record(actor, "store.connected", connection, kind=kind, role=role)
    return connection, generated


@sensitive_variables()
def update_connection(*, actor: Actor, connection: Connection, values: Mapping[str, Any]) -> None:
    """Changes the settings and secrets that are given, and keeps the others."""
    actor.require(Role.OWNER)
    blank = REMOTE_CONNECTORS[connection.kind].form(editing=True, role=connection.role)
    if fixed := sorted(values.keys() & set(blank.fixed)):
        raise invalid(f"{fixed[0]}: to change it, disconnect and connect again.")
    form = _validated(blank, values, connection.settings)
    with audited():
        require_connected(connection)
        connection.settings |= form.cleaned_settings()
        if connection.paused:  # The remarks are about a fault that the owner has just dealt with.
            connection.paused, connection.remarks, connection.checked_at = "", [], None
        connection.save(update_fields=["settings", "paused", "remarks", "checked_at"])
        if secrets := form.cleaned_secrets():
            store_secrets(connection, **secrets)
        sync_wanted.send(Connection, connection=connection)
        record(actor, "connection.updated", connection, secrets_replaced=sorted(secrets))
        wake_jobs()


def disconnect_store(*, actor: Actor, connection: Connection) -> None:
    """Forgets the secrets. Work approved for this connection is never sent anywhere else."""
    actor.require(Role.OWNER)
    with audited():
        require_connected(connection)
        connection.disconnected_at, connection.encrypted_secrets = timezone.now(), ""
        connection.save(update_fields=["disconnected_at", "encrypted_secrets"])
        record(actor, "store.disconnected", connection, kind=connection.kind, role=connection.role)
        wake_jobs()


def check_connection(*, actor: Actor, connection: Connection) -> list[Remark]:
    actor.require(Role.OPERATOR)
    require_connected(connection)
    connector = connector_of(connection)
    remarks = [fault] if (fault := connector.fault_in_secrets()) else connector.check()
    passed = all(remark.level != "error" for remark in remarks)
    with audited():
        connection.checked_at, connection.remarks = timezone.now(), list(map(asdict, remarks))
        connection.save(update_fields=["checked_at", "remarks"])
        if passed and connection.paused:
            connection.paused = ""
            connection.save(update_fields=["paused"])
            wake_jobs()
        record(actor, "connection.checked", connection, passed=passed)
    return remarks


def require_unconnected(store: Store, role: str) -> None:
    if connection_of(store, role):
        raise Conflict(
            "already_connected", f"{store.code} has a {role} connection. Disconnect it first."
        )


def require_connected(connection: Connection) -> None:
    connection.refresh_from_db()
    if connection.disconnected_at:
        raise Conflict("disconnected", "This connection has ended. Connect the store again.")


@sensitive_variables()
def _validated(
    blank: SettingsForm, values: Mapping[str, Any], stored: dict[str, Any]
) -> SettingsForm:
    if unknown := sorted(values.keys() - blank.fields.keys()):
        raise invalid(f"{unknown[0][:40]}: no such setting. Use: {', '.join(blank.fields)}.")
    defaults = {name: blank[name].initial for name in blank.fields}
    form = type(blank)(
        {**defaults, **stored, **values}, editing=blank.editing, role=blank.role, initial=stored
    )
    for name, errors in form.errors.as_data().items():
        error = errors[0]
        if isinstance(error.__cause__, Refusal):
            raise error.__cause__
        raise invalid(f"{'settings' if name == '__all__' else name}: {error.messages[0]}")
    return form
