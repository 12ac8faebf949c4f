"""Whatever is done to a trigger or a policy, `check --deploy` notices and `migrate` restores it."""

import pytest
from django.core import checks
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction

from tenants.base.scope import all_tenants
from tests.support.shop import Shop

AUDIT, STORE = "tenants_auditentry", "tenants_store"
TAMPERING = {
    "sqlite": {
        "dropped": ["DROP TRIGGER audit_no_update"],
        "replaced": [
            "DROP TRIGGER audit_no_update",
            f"CREATE TRIGGER audit_no_update BEFORE UPDATE ON {AUDIT} BEGIN SELECT 1; END",
        ],
        "moved": [
            "DROP TRIGGER audit_no_update",
            f"CREATE TRIGGER audit_no_update BEFORE UPDATE ON {STORE} BEGIN SELECT 1; END",
        ],
    },
    "postgresql": {
        "disabled": [f"ALTER TABLE {AUDIT} DISABLE TRIGGER audit_no_change"],
        "for replicas only": [f"ALTER TABLE {AUDIT} ENABLE REPLICA TRIGGER audit_no_change"],
        "replaced": [
            f"CREATE OR REPLACE TRIGGER audit_no_change BEFORE UPDATE OR DELETE ON {AUDIT} "
            "FOR EACH ROW WHEN (false) EXECUTE FUNCTION audit_append_only()"
        ],
        "function replaced": [
            "CREATE OR REPLACE FUNCTION audit_append_only() RETURNS trigger LANGUAGE plpgsql "
            "AS $$ BEGIN RETURN NEW; END $$"
        ],
        "function dropped": ["DROP FUNCTION audit_append_only CASCADE"],
        "row security disabled": [f"ALTER TABLE {STORE} DISABLE ROW LEVEL SECURITY"],
        "policy altered": [f"ALTER POLICY tenant_wall ON {STORE} USING (true)"],
        "second policy": [f'CREATE POLICY "Let all in" ON {STORE} USING (true)'],
    },
}[connection.vendor]


def run(*statements):
    with connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)
        return cursor.rowcount


def tamper(*statements):
    connection.check_constraints()  # PostgreSQL alters no table that has checks waiting.
    with all_tenants():
        run(*statements)


def reported():
    found = checks.run_checks(tags=["database"], include_deployment_checks=True)
    return {message.id for message in found}


def guards_hold():
    """Whether the audit log refuses a change, and PostgreSQL hides the other tenant's store."""
    try:
        with transaction.atomic():
            run("UPDATE tenants_auditentry SET action = action")
    except DatabaseError:
        return connection.vendor == "sqlite" or run("SELECT FROM tenants_store") == 2
    return False


@pytest.mark.parametrize("how", TAMPERING)
def test_a_weakened_guard_is_reported_and_restored(shop, how):
    Shop.create("other", stores=["Z"])
    assert (reported(), guards_hold()) == (set(), True)

    tamper(*TAMPERING[how])
    assert (reported(), guards_hold()) == ({"counterfoil.E004"}, False)

    call_command("migrate", verbosity=0)
    assert (reported(), guards_hold()) == (set(), True)


@pytest.mark.skipif(connection.vendor != "postgresql", reason="These guards are PostgreSQL's.")
@pytest.mark.parametrize(
    "change",
    [
        "NO FORCE ROW LEVEL SECURITY",
        "DROP CONSTRAINT orders_segment_store_same_tenant",
        "DISABLE TRIGGER ALL",
    ],
)
def test_an_unforced_policy_or_a_lost_key_is_reported_and_restored(db, change):
    tamper(f"ALTER TABLE orders_segment {change}")
    assert reported() == {"counterfoil.E004"}
    call_command("migrate", verbosity=0)
    assert reported() == set()
