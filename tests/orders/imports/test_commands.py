import io

import pytest
from django.core.management import call_command

from orders.models import Import, Order
from tenants.lifecycle.services import files_folder
from tenants.models import AuditEntry
from tests.orders.imports.helpers import order, table
from tests.support.shop import FIXTURES, command

MIXED = table("order_id,placed_at,total,mood", "1,2026-07-01,10.00,good", "2,never,5.00,bad")


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / "orders.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def import_orders(path, *more):
    return command("import_orders", path, "--tenant", "acme", "--store", "A", *more)


def test_the_report_accounts_for_every_row_and_quarantine_still_exits_0(shop, file):
    code, report = import_orders(file(MIXED))
    expected = {
        "id": str(Import.objects.get().pk),
        "status": "completed",
        **{"rows": 2, "accepted": 1, "updated": 0, "duplicates": 0, "quarantined": 1},
        **{"reasons": {"invalid_date": 1}, "orders_created": 1, "totals_minor": {"USD": 1000}},
    }
    assert (code, {name: report[name] for name in expected}) == (0, expected)
    assert report["detected"]["unused_columns"] == ["mood"]


def test_the_report_for_people_says_the_same(shop, file):
    out = io.StringIO()
    call_command("import_orders", file(MIXED), "--tenant", "acme", "--store", "A", stdout=out)
    assert "2 rows = 1 accepted + 0 updated + 0 duplicates + 1 quarantined" in out.getvalue()
    assert "1 invalid_date" in out.getvalue()
    assert "Not used: mood" in out.getvalue()


@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
@pytest.mark.parametrize(
    ("content", "code"),
    [
        (table("order_id,placed_at,total", "1,01/02/2026,1.00"), "ambiguous_dates"),
        (table("order_id,total", "1,1.00"), "missing_column"),
        (b"%PDF-1.7\n\x00\x01\x02", "unreadable_file"),
    ],
)
def test_a_file_that_cannot_be_read_safely_is_refused_whole(shop, file, content, code, flags):
    exit_code, refusal = import_orders(file(content), *flags)
    assert (exit_code, refusal["code"], set(refusal)) == (1, code, {"code", "detail"})
    assert not Order.objects.exists()


def test_map_and_date_order_decide_what_the_file_does_not(shop, file):
    path = file(table("Ticket,When,Total,Really paid", "1,01/02/2026,9.00,8.00"))
    pairs = ("order_id=Ticket", "placed_at=When", "total=Really paid")
    import_orders(path, *(f"--map={pair}" for pair in pairs), "--date-order", "dmy")
    assert (str(order("1").placed_on), order("1").total_minor) == ("2026-02-01", 800)


def test_a_missing_file_or_store_is_refused_by_name(shop, file, tmp_path):
    assert import_orders(tmp_path / "absent.csv")[1]["code"] == "unreadable_file"
    assert import_orders(file(MIXED), "--store", "Z")[1]["code"] == "unknown_store"
    assert "--store" in command("import_orders", file(MIXED), "--tenant", "acme")[1]["detail"]


def test_a_dry_run_keeps_neither_the_file_nor_an_audit_entry(shop):
    def traces():
        return AuditEntry.objects.count(), sorted(files_folder(shop.tenant.pk).glob("*"))

    before = traces()
    assert import_orders(FIXTURES / "exports/etsy_orders.csv", "--dry-run")[1]["accepted"]
    assert traces() == before
