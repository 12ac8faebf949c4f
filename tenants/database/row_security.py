"""PostgreSQL's row-level security and tenant foreign keys, derived from the models."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db import models, transaction
from django.db.backends.utils import truncate_name

from tenants.database.faults import GuardFault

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

# A row is let through if any permissive policy admits it, so a second one is a fault.
_POLICIES = """
    SELECT tablename, policyname, permissive, roles::text, cmd, qual, with_check FROM pg_policies
    WHERE schemaname = %s AND (policyname = 'tenant_wall' OR permissive = 'PERMISSIVE'
        AND roles && ARRAY['public', session_user, %s]::name[])
"""
_FORCED = """
    SELECT relname FROM pg_class WHERE relnamespace = current_schema()::regnamespace
        AND relrowsecurity AND relforcerowsecurity
"""
_DISABLED_KEY_TRIGGERS = """
    SELECT relname, conname, tgname
    FROM pg_trigger JOIN pg_class ON pg_class.oid = tgrelid
        JOIN pg_constraint ON pg_constraint.oid = tgconstraint
    WHERE relnamespace = current_schema()::regnamespace AND tgenabled NOT IN ('O', 'A')
"""


def row_security_faults(
    connection: Any, tenant_models: Sequence[type[models.Model]]
) -> list[GuardFault]:
    tables = sorted({model._meta.db_table for model in tenant_models})
    with transaction.atomic(using=connection.alias), connection.cursor() as cursor:
        return [*_policy_faults(cursor, tables), *_key_faults(cursor, tenant_models)]


def grant_restricted_role(connection: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute(_GRANT_RESTRICTED_ROLE)
    connection.choose_role()


def _policy_faults(cursor: Any, tables: Sequence[str]) -> Iterator[GuardFault]:
    # PostgreSQL respells a policy, so the stored ones are compared with a fresh one of its own.
    cursor.execute("CREATE TEMPORARY TABLE sample (tenant_id bigint)")
    cursor.execute(_create_policy("pg_temp.sample"))
    cursor.execute("SELECT pg_my_temp_schema()::regnamespace::text, current_schema()")
    temporary, schema = cursor.fetchone()
    (expected,) = _policies(cursor, temporary).values()
    cursor.execute("DROP TABLE pg_temp.sample")

    policies = _policies(cursor, schema)
    cursor.execute(_FORCED)
    forced = {name for (name,) in cursor.fetchall()}
    for table in tables:
        if table not in forced:
            enable = f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"
            yield GuardFault(f"Row-level security is not enforced on {table}.", (enable,))
        if policies.pop((table, "tenant_wall"), None) != expected:
            repair = (f"DROP POLICY IF EXISTS tenant_wall ON {table}", _create_policy(table))
            yield GuardFault(f"The policy tenant_wall on {table} is missing or altered.", repair)
    for table, name in policies:
        if table in tables:
            drop = f"DROP POLICY {cursor.db.ops.quote_name(name)} ON {table}"
            yield GuardFault(f"The policy {name} opens {table} to other tenants.", (drop,))


def _create_policy(table: str) -> str:
    return f"CREATE POLICY tenant_wall ON {table} USING ({_POLICY})"


def _policies(cursor: Any, schema: str) -> dict[tuple[str, str], list[Any]]:
    cursor.execute(_POLICIES, [schema, RESTRICTED_ROLE])
    return {(table, name): definition for table, name, *definition in cursor.fetchall()}


def _key_faults(cursor: Any, tenant_models: Sequence[type[models.Model]]) -> Iterator[GuardFault]:
    cursor.execute(
        "SELECT conname FROM pg_constraint WHERE connamespace = current_schema()::regnamespace"
    )
    stored = {name for (name,) in cursor.fetchall()}
    wanted = dict(_same_tenant_constraints(tenant_models))
    for name, statement in wanted.items():
        if name not in stored:
            yield GuardFault(f"The constraint {name} is missing.", (statement,))
    cursor.execute(_DISABLED_KEY_TRIGGERS)
    for table, name, trigger in cursor.fetchall():
        if name in wanted:
            enable = f'ALTER TABLE {table} ENABLE TRIGGER "{trigger}"'
            yield GuardFault(f"The constraint {name} is disabled on {table}.", (enable,))


def _same_tenant_constraints(
    tenant_models: Sequence[type[models.Model]],
) -> Iterator[tuple[str, str]]:
    """A plain foreign key accepts another tenant's row. One on (tenant, id) refuses it.

    Gives each one's name, and the SQL that installs it.
    """
    for model in tenant_models:
        table = model._meta.db_table
        # Each check slows a bulk load, so bulk tables name the one that they keep.
        only = getattr(model, "checked_relations", None)
        for field in model._meta.concrete_fields:
            is_checked = only is None or field.name in only
            if field.related_model not in tenant_models or not is_checked:
                continue
            parent = field.related_model._meta.db_table  # type: ignore[union-attr]
            link = truncate_name(f"{table}_{field.name}_same_tenant", 63)
            key = truncate_name(f"{parent}_in_tenant", 63)
            yield key, f"ALTER TABLE {parent} ADD CONSTRAINT {key} UNIQUE (tenant_id, id)"
            yield (
                link,
                f"ALTER TABLE {table} ADD CONSTRAINT {link} "
                f"FOREIGN KEY (tenant_id, {field.column}) REFERENCES {parent} (tenant_id, id) "
                "DEFERRABLE INITIALLY DEFERRED",
            )
