"""Installs the database's own guards after every `migrate`.

They are not part of a migration because SQLite drops a table's triggers whenever a later
migration rebuilds it, and because each new tenant table must get its policy unprompted.
"""

from typing import Any

from django.apps import apps as installed_apps
from django.db import connections, models, transaction

from tenants.base.scope import all_tenants
from tenants.database import append_only
from tenants.database.row_security import install_row_security


def install_guards(*, using: str, apps: Any = installed_apps, **kwargs: Any) -> None:
    connection = connections[using]
    migrated = {model._meta.label: _columns(model) for model in apps.get_models()}
    if "tenants.AuditEntry" not in migrated:
        return
    tenant_models = [
        model
        for model in installed_apps.get_models()
        if "tenant_id" in _columns(model) and migrated.get(model._meta.label) == _columns(model)
    ]
    with all_tenants(), transaction.atomic(using=using):
        append_only.install_append_only(connection)
        if connection.vendor == "postgresql":
            install_row_security(connection, tenant_models)


def _columns(model: type[models.Model]) -> set[str]:
    return {field.attname for field in model._meta.concrete_fields}
