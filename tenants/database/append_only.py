"""Triggers that make the database itself refuse to change or remove an audit entry.

The one exception: a tenant's entries may be deleted once the tenant itself is gone.
"""

from django.db.backends.base.base import BaseDatabaseWrapper

TABLE = "tenants_auditentry"
_MESSAGE = "The audit log is append-only"
_TENANT_IS_GONE = (
    "OLD.tenant_id IS NOT NULL "
    "AND NOT EXISTS (SELECT 1 FROM tenants_tenant WHERE id = OLD.tenant_id)"
)

_INSTALL = {
    "sqlite": [
        f"""CREATE TRIGGER IF NOT EXISTS audit_no_update BEFORE UPDATE ON {TABLE}
            BEGIN SELECT RAISE(ABORT, '{_MESSAGE}'); END""",
        f"""CREATE TRIGGER IF NOT EXISTS audit_no_delete BEFORE DELETE ON {TABLE}
            WHEN NOT ({_TENANT_IS_GONE})
            BEGIN SELECT RAISE(ABORT, '{_MESSAGE}'); END""",
        # INSERT OR REPLACE deletes the old row without firing the trigger above.
        f"""CREATE TRIGGER IF NOT EXISTS audit_no_replace BEFORE INSERT ON {TABLE}
            WHEN EXISTS (SELECT 1 FROM {TABLE} WHERE id = NEW.id
                         OR (tenant_id = NEW.tenant_id AND sequence = NEW.sequence)
                         OR (tenant_id IS NULL AND NEW.tenant_id IS NULL
                             AND sequence = NEW.sequence))
            BEGIN SELECT RAISE(ABORT, '{_MESSAGE}'); END""",
    ],
    "postgresql": [
        f"""CREATE OR REPLACE FUNCTION audit_append_only() RETURNS trigger
            LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
            BEGIN
                IF TG_OP = 'DELETE' AND {_TENANT_IS_GONE} THEN RETURN OLD; END IF;
                RAISE EXCEPTION '{_MESSAGE}' USING ERRCODE = 'integrity_constraint_violation';
            END $$""",
        f"""CREATE OR REPLACE TRIGGER audit_no_change BEFORE UPDATE OR DELETE ON {TABLE}
            FOR EACH ROW EXECUTE FUNCTION audit_append_only()""",
        f"""CREATE OR REPLACE TRIGGER audit_no_truncate BEFORE TRUNCATE ON {TABLE}
            FOR EACH STATEMENT EXECUTE FUNCTION audit_append_only()""",
    ],
}

_LIFT = {
    "sqlite": [f"DROP TRIGGER IF EXISTS audit_no_{op}" for op in ("update", "delete", "replace")],
    "postgresql": ["DROP FUNCTION IF EXISTS audit_append_only CASCADE"],
}


def install_append_only(connection: BaseDatabaseWrapper) -> None:
    _run(connection, _INSTALL[connection.vendor])


def lift_append_only(connection: BaseDatabaseWrapper) -> None:
    _run(connection, _LIFT[connection.vendor])


def _run(connection: BaseDatabaseWrapper, statements: list[str]) -> None:
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
