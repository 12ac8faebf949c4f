import pytest

from orders.sales.models import Order
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Refusal
from tenants.lifecycle.services import add_store, rename_store
from tests.support.shop import command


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
