"""A deferred `(tenant, id)` foreign key for PostgreSQL that checks a statement's new rows at once.

PostgreSQL runs one query for each new row of a foreign key, which takes longer than inserting the
row. These triggers refuse the same transactions with the same error. A model asks for them with
`checked_by_statement = True`.

Locking each parent row would cost a third of an insert. So new rows share one lock for their
tenant, and a transaction that removes a parent waits for that lock before it looks for children.
"""

from django.db.backends.utils import truncate_name

from tenants.database.locks import Lock

# What the key itself would do at commit. Like the key, it sees past the scope then in force.
_CHECK_ROW = """
    CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$
    DECLARE
        scope text := current_setting('{setting}', true);
        tenant bigint;
        sought bigint;
    BEGIN
        IF TG_TABLE_NAME = '{parent}' THEN
            tenant := OLD.tenant_id; sought := OLD.id;
            IF (NEW.tenant_id, NEW.id) IS NOT DISTINCT FROM (tenant, sought) THEN
                RETURN NULL;
            END IF;
            PERFORM pg_advisory_xact_lock({lock}, tenant::int);
        ELSE
            tenant := NEW.tenant_id; sought := NEW.{column};
        END IF;
        IF scope IS DISTINCT FROM tenant::text THEN
            PERFORM set_config('{setting}', tenant::text, true);
        END IF;
        IF EXISTS (SELECT FROM {table} WHERE {column} = sought AND tenant_id + 0 = tenant) THEN
            PERFORM FROM {parent} WHERE id = sought AND tenant_id + 0 = tenant FOR KEY SHARE;
            IF NOT FOUND THEN
                RAISE foreign_key_violation USING CONSTRAINT = '{name}', MESSAGE = format(
                    '{name}: {table} refers to %s, which is not in {parent}', sought);
            END IF;
        END IF;
        IF scope IS DISTINCT FROM tenant::text THEN
            PERFORM set_config('{setting}', coalesce(scope, ''), true);
        END IF;
        RETURN NULL;
    END $$
"""
# A missing parent may still come before the commit, so its rows are handed to the check above.
# The plan is kept for the session, and must suit tables that have since grown. Planning for the
# ids at hand would take longer than finding them.
_CHECK_STATEMENT = """
    CREATE OR REPLACE FUNCTION {at_once}() RETURNS trigger LANGUAGE plpgsql
    SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
    DECLARE
        tenant bigint;
        sought bigint[];
    BEGIN
        FOR tenant, sought IN SELECT tenant_id, array_agg(DISTINCT {column}) FROM added
                              WHERE {column} IS NOT NULL GROUP BY 1 LOOP
            PERFORM pg_advisory_xact_lock_shared({lock}, tenant::int);
            IF cardinality(sought) > (
                SELECT count(*) FROM {parent} WHERE id = ANY(sought) AND tenant_id + 0 = tenant
            ) THEN
                UPDATE {table} SET {column} = {column} WHERE {column} = ANY(ARRAY(
                    SELECT unnest(sought) EXCEPT
                    SELECT id FROM {parent} WHERE id = ANY(sought) AND tenant_id + 0 = tenant));
            END IF;
        END LOOP;
        RETURN NULL;
    END $$
"""
_TRIGGERS = """
    CREATE TRIGGER {at_once} AFTER INSERT ON {table} REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION {at_once}();

    CREATE CONSTRAINT TRIGGER {name} AFTER UPDATE OF tenant_id, {column} ON {table}
    INITIALLY DEFERRED FOR EACH ROW
    WHEN (pg_trigger_depth() > 0
          OR (OLD.tenant_id, OLD.{column}) IS DISTINCT FROM (NEW.tenant_id, NEW.{column}))
    EXECUTE FUNCTION {name}();

    CREATE CONSTRAINT TRIGGER {name} AFTER DELETE OR UPDATE OF tenant_id, id ON {parent}
    INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION {name}()
"""


def statement_level_key(name: str, table: str, column: str, parent: str, setting: str) -> str:
    """The SQL that installs it. `setting` is the one that row-level security reads."""
    return _filled((_CHECK_ROW, _CHECK_STATEMENT, _TRIGGERS), name, table, column, parent, setting)


def renewed_checks(name: str, table: str, column: str, parent: str, setting: str) -> str:
    """The SQL that brings an installed key up to date. It locks no table."""
    return _filled((_CHECK_ROW, _CHECK_STATEMENT), name, table, column, parent, setting)


def _filled(
    parts: tuple[str, ...], name: str, table: str, column: str, parent: str, setting: str
) -> str:
    return ";".join(parts).format(
        name=name,
        at_once=truncate_name(f"{name}_at_once", 63),
        table=table,
        column=column,
        parent=parent,
        setting=setting,
        lock=Lock.PARENTS.value,
    )
