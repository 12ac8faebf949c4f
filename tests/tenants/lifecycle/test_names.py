import pytest

from orders.sales.models import Order
from tenants.accounts.actors import COMMAND_LINE
from tenants.accounts.models import Store, Tenant, User
from tenants.base.refusals import Refusal
from tenants.base.scope import all_tenants
from tenants.lifecycle.services import add_store, rename_store
from tests.support.shop import Browser, Shop, command


def rename(shop, code, name):
    return rename_store(actor=COMMAND_LINE, store=shop.store(code), name=name)


def test_a_file_may_call_a_store_by_any_name_that_it_has_had(shop):
    for name in ("Paris", "Lyon", "Paris", "Nice"):
        rename(shop, "B", name)
    rows = [f"{cell},{cell},2026-03-01,5" for cell in ("B", "paris", "Lyon", "Nice")]
    shop.load("\n".join(["order_id,store,placed_at,total", *rows]), store=None)
    assert Order.objects.filter(store=shop.store("B")).count() == 4


@pytest.mark.parametrize("name", ["b", "paris", " LYON "])
def test_no_store_takes_a_code_or_a_name_of_another(shop, name):
    rename(shop, "B", "Paris")
    rename(shop, "B", "Lyon")
    with pytest.raises(Refusal, match="store_name_taken"):
        rename(shop, "A", name)
    with pytest.raises(Refusal, match="store_name_taken"):
        add_store(actor=COMMAND_LINE, code="C", name=name, currency="USD", timezone="UTC")


def test_a_name_is_one_line_and_not_blank(shop):
    assert rename(shop, "A", " High\r\nStreet ").name == "High Street"
    for name in (" ", "x" * 101, "a\0b"):
        with pytest.raises(Refusal, match="invalid_request"):
            rename(shop, "A", name)


def test_a_script_may_repeat_a_tenants_name_and_is_told(shop):
    code, said = command("create_tenant", "second", "--store", "A", "--name", "ACME")
    assert (code, said["same_name_as"]) == (0, ["acme"])


@pytest.mark.parametrize(("codes", "names"), [(["web"], ["Fern"]), (["A", "B"], ["A", "B"])])
def test_an_only_store_takes_the_name_of_its_business(db, codes, names):
    command("create_tenant", "fern", "--name", "Fern", "--store", *codes)
    with all_tenants():
        assert [store.name for store in Store.objects.all()] == names


def test_only_an_owner_renames_a_store_and_its_code_stays(shop):
    page = f"{shop.url}tenants/store/{shop.store().pk}/rename/"
    assert shop.browser("approver").post(page, {"name": "Paris"}).status_code == 403
    assert "store_name_taken" in shop.browser().post(page, {"name": "B"}).text
    shop.browser().post(page, {"name": "Paris"})
    assert shop.store("A").name == "Paris"


def test_an_owner_is_warned_only_of_tenants_that_they_belong_to(shop):
    Shop.create("stranger")
    Shop.create("theirs").member("viewer", email="me@example.com")
    browser, page = shop.browser(email="me@example.com"), f"{shop.url}tenants/store/rename-tenant/"
    unwarned = browser.post(page, {"name": "Stranger"}, follow=True).text
    assert "now called Stranger." in unwarned
    assert "stranger" not in unwarned
    assert "already the name of /t/theirs/" in browser.post(page, {"name": "Theirs"}).text
    assert Tenant.objects.get(slug="acme").name == "Stranger"
    both = browser.post(page, {"name": "Theirs", "same_name": "on"}, follow=True).text
    assert "Theirs (acme)" in both
    assert "theirs (theirs)" in both


def test_staff_are_warned_when_they_set_up_or_rename_a_tenant(shop):
    browser, other = Browser(), Shop.create("other").tenant
    browser.force_login(User.objects.create_superuser("staff@example.com"))
    page = f"/admin/tenants/tenant/{other.pk}/rename/"
    assert "already the name of /t/acme/" in browser.post(page, {"name": "acme"}).text
    browser.post(page, {"name": "acme", "same_name": "on"})
    new = {"name": "acme", "owner": "staff@example.com", "currency": "USD", "timezone": "UTC"}
    new["offer_budget"] = "5"
    assert "already the name of" in browser.post("/admin/set-up/", new).text
    browser.post("/admin/set-up/", new | {"same_name": "on"})
    home = browser.get("/admin/").text
    assert all(f"acme ({slug})" in home for slug in ("acme", "other", "acme-2"))
