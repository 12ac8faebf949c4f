"""PostgreSQL's second wall between tenants, derived from the models so that none is forgotten."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db import models
from django.db.backends.utils import truncate_name

from tenants.database.references import renewed_checks, statement_level_key

TENANT_SETTING = "counterfoil.tenant"
ALL_TENANTS = "*"
RESTRICTED_ROLE = "counterfoil_restricted"

# Sub-selects make the planner read the setting once, not once a row.
_SETTING = f"current_setting('{TENANT_SETTING}', true)"
_POLICY = (
    f"tenant_id = (SELECT NULLIF(NULLIF({_SETTING}, ''), '{ALL_TENANTS}')::bigint) "
    f"OR (SELECT {_SETTING} = '{ALL_TENANTS}')"
)

_GRANT_RESTRICTED_ROLE = f"""
    DO $$ BEGIN
        IF (SELECT rolsuper FROM pg_roles WHERE rolname = session_user) THEN
            BEGIN
                CREATE ROLE {RESTRICTED_ROLE} NOLOGIN;
            EXCEPTION WHEN duplicate_object OR unique_violation THEN NULL;
            END;
            EXECUTE format(
                'GRANT USAGE ON SCHEMA %1$I TO {RESTRICTED_ROLE};'
                'GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA %1$I'
                '  TO {RESTRICTED_ROLE};'
                'GRANT USAGE ON ALL SEQUENCES IN SCHEMA %1$I TO {RESTRICTED_ROLE}',
                current_schema());
        END IF;
    END $$
"""


def install_row_security(connection: Any, tenant_models: Sequence[type[models.Model]]) -> None:
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT tablename FROM pg_policies "
            "WHERE policyname = 'tenant_wall' AND schemaname = current_schema()"
        )
        walled = {name for (name,) in cursor.fetchall()}
        for table in {model._meta.db_table for model in tenant_models} - walled:
            cursor.execute(
                f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"
            )
            cursor.execute(f"CREATE POLICY tenant_wall ON {table} USING ({_POLICY})")

        cursor.execute(
            "SELECT conname FROM pg_constraint WHERE connamespace = current_schema()::regnamespace"
        )
        constraints = {name for (name,) in cursor.fetchall()}
        for name, statement, renewal in _same_tenant_constraints(tenant_models):
            if name not in constraints:
                cursor.execute(statement)
                constraints.add(name)
            elif renewal:
                cursor.execute(renewal)
        cursor.execute(_GRANT_RESTRICTED_ROLE)
    connection.choose_role()


def _same_tenant_constraints(
    tenant_models: Sequence[type[models.Model]],
) -> Iterator[tuple[str, str, str]]:
    """A plain foreign key accepts another tenant's row. One on (tenant, id) refuses it.

    Gives each one's name, the SQL that installs it, and any that brings it up to date.
    """
    for model in tenant_models:
        table = model._meta.db_table
        # Each check halves the speed of a bulk load, so bulk tables name the one that they keep.
        only = getattr(model, "checked_relations", None)
        for field in model._meta.concrete_fields:
            if field.related_model not in tenant_models or (only and field.name not in only):
                continue
            parent = field.related_model._meta.db_table  # type: ignore[union-attr]
            link = truncate_name(f"{table}_{field.name}_same_tenant", 63)
            if getattr(model, "checked_by_statement", False):
                names = (link, table, str(field.column), parent, TENANT_SETTING)
                yield link, statement_level_key(*names), renewed_checks(*names)
                continue
            key = truncate_name(f"{parent}_in_tenant", 63)
            yield key, f"ALTER TABLE {parent} ADD CONSTRAINT {key} UNIQUE (tenant_id, id)", ""
            yield (
                link,
                f"ALTER TABLE {table} ADD CONSTRAINT {link} "
                f"FOREIGN KEY (tenant_id, {field.column}) REFERENCES {parent} (tenant_id, id) "
                "DEFERRABLE INITIALLY DEFERRED",
                "",
            )
