import io
import json

import pytest
from django.core.management import call_command

from tenants.models import Tenant, User
from tests.support.shop import FIXTURES, Browser, command, stored_state


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("create_tenant acme --store A", "tenant_exists"),
        ("create_tenant No/Slug --store A", "invalid_request"),
        ("create_tenant new --store A --store a", "store_exists"),
        ("create_tenant new --store A --currency EURO", "unknown_currency"),
        ("create_tenant new --store A --timezone Mars/Base", "unknown_timezone"),
        ("create_tenant new --store A --offer-budget lots", "invalid_amount"),
        ("add_member --tenant nobody --user a@b.test --role viewer", "unknown_tenant"),
        ("add_member --tenant acme --user nonsense --role viewer", "invalid_email"),
        ("create_key --tenant acme --user a@b.test --role viewer --store Z", "unknown_store"),
        ("revoke_key nonsense --tenant acme", "not_found"),
        ("repeat_rate --tenant acme --store A --as-of 2026-02-30", "invalid_request"),
        ("repeat_rate --tenant acme --store A --window 0", "invalid_request"),
        ("write_stop on --tenant nobody", "unknown_tenant"),
        ("import_orders no-such-file.csv --tenant acme --store A", "unreadable_file"),
    ],
)
def test_a_refusal_exits_1_with_its_code_and_changes_nothing(shop, arguments, code):
    before = stored_state()
    status, output = command(*arguments.split())
    assert (status, output.keys(), output["code"]) == (1, {"code", "detail"}, code)
    assert stored_state() == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("create_tenant new --store A --store B", "with the stores A, B"),
        ("add_member --tenant acme --user a@b.test --role viewer", "/set-password/"),
        ("create_key --tenant acme --user a@b.test --role viewer", "cf_"),
        ("repeat_rate --tenant acme --store A --as-of 2026-09-01", "40.0%, which is 2 of 5"),
        ("write_stop on --tenant acme", "Writes are stopped for acme."),
        ("verify_audit", "The audit log is intact."),
    ],
)
def test_each_command_prints_for_people_by_default(shop, arguments, words):
    shop.load(FIXTURES / "reconciliation_orders.csv", store=None)
    call_command(*arguments.split(), stdout=(out := io.StringIO()), stderr=io.StringIO())
    assert words in out.getvalue()


def test_before_migrate_a_command_says_to_migrate(installation):
    process = installation.start("verify_audit", "--json")
    assert "not_migrated" in process.communicate()[0]


def test_staff_set_up_a_shop_for_someone_else_and_get_a_link_to_pass_on(shop):
    staff = Browser()
    staff.force_login(User.objects.create_superuser("staff@platform.test"))
    form = {"name": "Acme", "owner": "o@new.test", "currency": "JPY", "timezone": "Asia/Tokyo"}
    form["same_name"] = "on"
    refused = staff.post("/admin/set-up/", {**form, "offer_budget": "10.5"})
    assert ("invalid_amount" in refused.text, Tenant.objects.count()) == (True, 1)
    assert "/set-password/" in staff.post("/admin/set-up/", {**form, "offer_budget": "9000"}).text
    assert Tenant.objects.get(slug="acme-2").currency == "JPY"
    assert not User.objects.get(email="o@new.test").is_staff


def test_a_bad_flag_is_a_refusal_like_any_other(installation):
    process = installation.start("repeat_rate", "--tenant", "a", "--window", "abc", "--json")
    assert json.loads(process.communicate()[0])["code"] == "invalid_request"
    assert process.returncode == 1
