"""What each release stored must open in this one, on either database, and mean the same."""

import json

import pytest
from django.core.management import call_command

from orders.models import Customer, Import
from tenants.base.secrets import decrypt
from tenants.models import Tenant, User
from tests.releases.make import ENCRYPTION_KEY, ERASED_CUSTOMER, FOLDER, SECRET, answers
from tests.support.shop import FIXTURES, Shop, command


def as_far_as(then, now):
    """`now`, without the fields that have been added since."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {name: as_far_as(then[name], now[name]) for name in then if name in now}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(as_far_as, then, now))
    return now


@pytest.mark.slow
@pytest.mark.parametrize("version", sorted(path.stem for path in FOLDER.glob("*.zip")))
def test_a_release_opens_and_work_goes_on(version, transactional_db, settings, tmp_path):
    settings.MEDIA_ROOT, settings.ENCRYPTION_KEYS = tmp_path, [ENCRYPTION_KEY]
    call_command("flush", interactive=False, verbosity=0)

    code, result = command("restore", FOLDER / f"{version}.zip")

    assert (code, result.get("audit_faults")) == (0, []), result
    shop = Shop(Tenant.objects.get())
    then = json.loads((FOLDER / f"{version}.json").read_text())
    now = answers(shop, then)
    for before, store in zip(then["stores/"]["results"], now["stores/"]["results"], strict=True):
        # A store may gain kinds of action, but must keep those that it had.
        assert set(before.pop("supported_actions")) <= set(store["supported_actions"])
    assert as_far_as(then, now) == then
    orders = shop.api().get("orders/", updated_since="2000-01-01").json()["results"]
    assert orders == shop.api().get("orders/").json()["results"]
    order = next(order for order in orders if order["customer"])
    for query in (order["order_id"], order["customer_ref"]):
        assert order in shop.api("operator").get("orders/", search=query).json()["results"]
    assert shop.api().get("policy/").json()["largest_percent"] == 30
    assert decrypt(User.objects.get(email="secret@example.test").totp_secret) == SECRET
    with shop.scope():
        assert all(source.path.exists() for source in Import.objects.all())
        assert shop.load(FIXTURES / "reactivation_orders.csv").accepted == 0
        shop.load(ERASED_CUSTOMER, "customers")
        assert not Customer.objects.filter(external_id="E1").exists()
    assert command("write_stop", "off")[0] == 0
    assert shop.execute(shop.snapshot()).status == "committed"
    assert command("verify_audit")[0] == 0
