"""Triggers that make the database itself refuse to change or remove an audit entry.

The one exception: a tenant's entries may be deleted once the tenant itself is gone.
"""

from collections.abc import Iterator

from django.db.backends.base.base import BaseDatabaseWrapper

from tenants.database.faults import GuardFault

TABLE = "tenants_auditentry"
_MESSAGE = "The audit log is append-only"
_TENANT_IS_GONE = (
    "OLD.tenant_id IS NOT NULL "
    "AND NOT EXISTS (SELECT 1 FROM tenants_tenant WHERE id = OLD.tenant_id)"
)
_FUNCTION = "audit_append_only"
_FUNCTION_BODY = f"""
    BEGIN
        IF TG_OP = 'DELETE' AND {_TENANT_IS_GONE} THEN RETURN OLD; END IF;
        RAISE EXCEPTION '{_MESSAGE}' USING ERRCODE = 'integrity_constraint_violation';
    END"""

# Each is spelt as its database gives it back, so that the two can be compared.
_TRIGGERS = {
    "sqlite": {
        "audit_no_update": f"""BEFORE UPDATE ON {TABLE}
            BEGIN SELECT RAISE(ABORT, '{_MESSAGE}'); END""",
        "audit_no_delete": f"""BEFORE DELETE ON {TABLE}
            WHEN NOT ({_TENANT_IS_GONE})
            BEGIN SELECT RAISE(ABORT, '{_MESSAGE}'); END""",
        # INSERT OR REPLACE deletes the old row without firing the trigger above.
        "audit_no_replace": f"""BEFORE INSERT ON {TABLE}
            WHEN EXISTS (SELECT 1 FROM {TABLE} WHERE id = NEW.id
                         OR (tenant_id = NEW.tenant_id AND sequence = NEW.sequence)
                         OR (tenant_id IS NULL AND NEW.tenant_id IS NULL
                             AND sequence = NEW.sequence))
            BEGIN SELECT RAISE(ABORT, '{_MESSAGE}'); END""",
    },
    "postgresql": {
        "audit_no_change": f"""BEFORE DELETE OR UPDATE ON {TABLE}
            FOR EACH ROW EXECUTE FUNCTION {_FUNCTION}()""",
        "audit_no_truncate": f"""BEFORE TRUNCATE ON {TABLE}
            FOR EACH STATEMENT EXECUTE FUNCTION {_FUNCTION}()""",
    },
}

_WORKING_TRIGGERS = {
    "sqlite": "SELECT sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = %s",
    "postgresql": """SELECT pg_get_triggerdef(oid, true) FROM pg_trigger
        WHERE tgrelid = to_regclass(%s) AND tgenabled IN ('O', 'A')""",
}


def append_only_faults(connection: BaseDatabaseWrapper) -> Iterator[GuardFault]:
    if connection.vendor == "postgresql":
        source = "SELECT prosrc FROM pg_proc WHERE oid = to_regprocedure(%s)"
        if _in_one_line(_FUNCTION_BODY) not in _definitions(connection, source, f"{_FUNCTION}()"):
            create = f"""CREATE OR REPLACE FUNCTION {_FUNCTION}() RETURNS trigger
                LANGUAGE plpgsql SET search_path FROM CURRENT AS $${_FUNCTION_BODY}$$"""
            yield GuardFault(f"The function {_FUNCTION} is missing or replaced.", (create,))
    working = _definitions(connection, _WORKING_TRIGGERS[connection.vendor], TABLE)
    for name, definition in _TRIGGERS[connection.vendor].items():
        create = f"CREATE TRIGGER {name} {definition}"
        if _in_one_line(create) not in working:
            text = f"The audit log's trigger {name} is missing, disabled or replaced."
            yield GuardFault(text, (_drop(connection, name), create))


def lift_append_only(connection: BaseDatabaseWrapper) -> None:
    with connection.cursor() as cursor:
        for name in _TRIGGERS[connection.vendor]:
            cursor.execute(_drop(connection, name))


def _drop(connection: BaseDatabaseWrapper, trigger: str) -> str:
    table = f" ON {TABLE}" if connection.vendor == "postgresql" else ""
    return f"DROP TRIGGER IF EXISTS {trigger}{table}"


def _definitions(connection: BaseDatabaseWrapper, query: str, name: str) -> set[str]:
    with connection.cursor() as cursor:
        cursor.execute(query, [name])
        return {_in_one_line(sql) for (sql,) in cursor.fetchall()}


def _in_one_line(sql: str) -> str:
    return " ".join(sql.split())
