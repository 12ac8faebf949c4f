import json

import pytest
from django.db import IntegrityError, connection, transaction

from tenants.accounts.actors import COMMAND_LINE
from tenants.audit.queries import verify_chain
from tenants.audit.services import audited, record
from tenants.base.scope import all_tenants
from tenants.database.append_only import lift_append_only
from tenants.models import AuditEntry, AuditHead
from tests.support.races import race
from tests.support.shop import command


def run_sql(statement):
    with all_tenants(), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(statement)


def lift_the_guard():
    connection.check_constraints()
    with all_tenants():
        lift_append_only(connection)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE tenants_auditentry SET actor = 'someone else'",
        "DELETE FROM tenants_auditentry WHERE tenant_id IS NOT NULL",
        "DELETE FROM tenants_auditentry WHERE tenant_id IS NULL",
        {
            "sqlite": "INSERT OR REPLACE INTO tenants_auditentry SELECT * FROM tenants_auditentry",
            "postgresql": "SET CONSTRAINTS ALL IMMEDIATE; TRUNCATE tenants_auditentry",
        }[connection.vendor],
    ],
)
def test_the_database_itself_refuses_to_change_the_log(shop, statement):
    with pytest.raises(IntegrityError, match="append-only"):
        run_sql(statement)
    assert command("verify_audit")[0] == 0


@pytest.mark.parametrize(
    ("tamper", "fault"),
    [
        (lambda log: log.filter(sequence=2).update(actor="nobody"), "Entry 2 has been altered"),
        (lambda log: log.filter(sequence=3).update(data={"x": 1}), "Entry 3 has been altered"),
        (lambda log: log.filter(sequence=2).delete(), "Entry 2 is missing"),
        (lambda log: log.filter(sequence__gt=3).delete(), "The log ends at entry 3"),
        (lambda log: (log.delete(), AuditHead.objects.all().delete()), "The log is empty"),
    ],
)
def test_verify_audit_finds_what_was_done_with_the_guard_lifted(shop, tamper, fault):
    lift_the_guard()
    tamper(AuditEntry.objects.all())
    code, output = command("verify_audit")
    assert (code, output["code"]) == (1, "audit_chain_broken")
    assert f"acme: {fault}" in output["detail"]


def test_an_entry_rewritten_with_its_own_hash_breaks_the_next(shop):
    lift_the_guard()
    entry = AuditEntry.objects.get(sequence=2)
    entry.actor = "nobody"
    AuditEntry.objects.filter(pk=entry.pk).update(actor="nobody", hash=entry.compute_hash())
    assert verify_chain(shop.tenant).fault == "Entry 3 has been altered."


def test_an_entry_is_rolled_back_with_its_change(shop):
    before = verify_chain(shop.tenant)
    with audited():
        record(COMMAND_LINE, "never.happened")
        transaction.set_rollback(True)
    assert verify_chain(shop.tenant) == before


def test_writers_at_once_make_one_unbroken_chain(committed_shop):
    before = verify_chain(committed_shop.tenant).entries

    def write():
        with committed_shop.scope():
            for _ in range(5):
                record(COMMAND_LINE, "raced")

    race([write] * 8)
    after = verify_chain(committed_shop.tenant)
    assert (after.entries, after.fault) == (before + 40, None)


def test_the_log_names_who_acted_but_holds_no_address_or_code(shop, lapsed):
    api = shop.api("approver", email="dana@acme.test")
    api.approve(shop.propose(lapsed))
    execution = shop.execute(shop.snapshot())
    stored = json.dumps(list(AuditEntry.objects.values()), default=str)
    assert "@" not in stored
    assert execution.receipts.first().code not in stored
    (entry, _) = api.get("audit/", action="proposal.approved").json()["results"]
    assert entry["actor_name"] == "dana@acme.test"
    assert entry["via"].startswith("key:")
