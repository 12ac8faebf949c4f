"""A restore over existing data keeps the erasures and opt-outs that came after the backup."""

import pytest

from orders.models import Customer, Import
from portal.backups import restore as restoring
from portal.reports.mailing import choose_recipients, missed_last_report
from tenants.accounts.actors import COMMAND_LINE
from tenants.models import Member, Tenant
from tests.support.shop import Shop, command, stored_state

HEADER = "customer_id,name,email,consent,consent_at\n"
ERIN = "E1,Erin Vale,erin@example.test,yes,2026-01-01\n"
LATE = "L1,Lars Late,lars@example.test,yes,2026-01-01\n"


def consent(store):
    return {c.ref: c.consent for c in Customer.objects.filter(store=store) if c.email}


def erase(ref):
    assert command("erase_shopper", "--tenant", "acme", "--customer", ref, "--confirm")[0] == 0


@pytest.mark.slow
def test_erasures_and_opt_outs_outlive_a_restore_even_one_that_is_interrupted(
    committed_shop, settings, tmp_path, monkeypatch
):
    shop, file = committed_shop, tmp_path / "backup.zip"
    settings.MEDIA_ROOT = tmp_path / "uploads"
    stayers = "".join(f"{n},{n},{n}@example.test,yes,2026-01-01\n" for n in ("no", "back", "yes"))
    shop.load(f"{HEADER}{ERIN}twin,Her Twin,erin@example.test,yes,\n{stayers}", "customers")
    shop.load("order_id,customer_id,placed_at,total\n1,E1,2026-07-01,5.00\n")
    shop.load("order_id,email,placed_at,total\n2,lars@example.test,never,5.00\n")
    reader = shop.member("viewer")
    choose_recipients(actor=COMMAND_LINE, chosen=[reader])
    assert command("backup", file)[0] == 0

    shop.load(HEADER + LATE, "customers")
    for email in ("no", "back", "stranger"):
        shop.load(f"email,consent,consent_at\n{email}@example.test,no,2026-02-01\n", "customers")
    shop.load(f"{HEADER}back,back,back@example.test,yes,2026-03-01\n", "customers")
    for answer in ("yes", "no"):
        said = {"store": "A", "email": "no@example.test", "consent": answer, "source": "a call"}
        assert shop.api().post("consents/", said).status_code == 201
    erase("E1")
    erase("L1")
    Shop.create("later").load("email,consent\ngone@example.test,no\n", "customers")
    before = consent(shop.store())

    def fail(*arguments, **options):
        raise KeyboardInterrupt

    settings.SECRET_KEY = "another installation's"
    with monkeypatch.context() as patch:
        patch.setattr(restoring, "set_platform_write_stop", fail)
        assert command("restore", file, "--overwrite")[1]["code"] == "interrupted"
    code, result = command("restore", file, "--overwrite")

    assert (code, result["audit_faults"]) == (0, [])
    assert [result[name] for name in ("erasures_kept", "opt_outs_kept", "not_kept")] == [2, 2, 1]
    assert Tenant.objects.get().slug == "acme"
    # Their report may have gone since the backup, so it does not go again by itself.
    assert list(missed_last_report(Member.objects.all())) == [reader]
    assert consent(shop.store()) == before
    assert before == {
        **dict.fromkeys(("twin", "back", "yes"), "yes"),
        **dict.fromkeys(("no", "stranger@example.test"), "no"),
    }
    stored = str(stored_state()) + "".join(s.path.read_text() for s in Import.objects.all())
    assert not any(detail in stored for detail in ("Erin Vale", "lars@"))
    shop.load(HEADER + ERIN + LATE, "customers")
    assert consent(shop.store()) == before
    assert not list(settings.COUNTERFOIL_HOME.glob("unfinished-*"))
