"""The database's own guards. Every `migrate` restores them, and `check --deploy` inspects them.

They are not part of a migration because SQLite drops a table's triggers whenever a later
migration rebuilds it, and because each new tenant table must get its policy unprompted.
"""

from typing import Any

from django.apps import apps as installed_apps
from django.db import connections, models, transaction

from tenants.base.scope import all_tenants
from tenants.database import append_only
from tenants.database.faults import GuardFault
from tenants.database.row_security import grant_restricted_role, row_security_faults


def install_guards(*, using: str, apps: Any = installed_apps, **kwargs: Any) -> None:
    connection = connections[using]
    migrated = {model._meta.label: _columns(model) for model in apps.get_models()}
    if "tenants.AuditEntry" not in migrated:
        return
    up_to_date = [m for m in _tenant_models() if migrated.get(m._meta.label) == _columns(m)]
    with all_tenants(), transaction.atomic(using=using), connection.cursor() as cursor:
        for fault in _faults(connection, up_to_date):
            for statement in fault.repair:
                cursor.execute(statement)
        if connection.vendor == "postgresql":
            grant_restricted_role(connection)


def guard_faults(using: str) -> list[GuardFault]:
    """What `install_guards` would restore. A database that is not set up has nothing to guard."""
    connection = connections[using]
    with all_tenants():
        tables = set(connection.introspection.table_names())
        if append_only.TABLE not in tables:
            return []
        return _faults(connection, [m for m in _tenant_models() if m._meta.db_table in tables])


def _faults(connection: Any, tenant_models: list[type[models.Model]]) -> list[GuardFault]:
    faults = list(append_only.append_only_faults(connection))
    if connection.vendor == "postgresql":
        faults += row_security_faults(connection, tenant_models)
    return faults


def _tenant_models() -> list[type[models.Model]]:
    return [model for model in installed_apps.get_models() if "tenant_id" in _columns(model)]


def _columns(model: type[models.Model]) -> set[str]:
    return {field.attname for field in model._meta.concrete_fields}
