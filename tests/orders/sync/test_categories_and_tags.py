from importlib import import_module

import pytest
from django.apps import apps

from orders.connectors.services import connect_store
from orders.models import Customer, Product
from orders.sync.models import Sync
from tenants.accounts.actors import COMMAND_LINE
from tests.orders.connectors.shopify.helpers import days_ago, sync, tick
from tests.support.shopify.server import FakeShopify
from tests.support.shopify.state import stamp
from tests.support.woocommerce.server import FakeWooCommerce
from tests.support.woocommerce.shopkeeper import Shopkeeper

pytestmark = pytest.mark.slow


def shopify(fake):
    """Fills the shop with old records, and gives its form's values and a way to clear labels."""
    ana = fake.add_customer("Ana Reed", "ana@example.test", tags=["wholesale"])
    tee = fake.add_product("Tee", [("TEE", "M", "10.00", 4)])
    tee |= {"category": {"fullName": "Clothing > Tops"}, "productType": "Hats & Tees"}
    ana["updatedAt"] = tee["updatedAt"] = stamp(days_ago(90))

    def clear():
        fake.change(ana, tags=[])
        fake.change(tee, category=None, productType="")

    return fake.form_values, clear


def woocommerce(fake):
    woo = Shopkeeper(fake.url, fake.key, fake.secret)
    clothing = woo.post("products/categories", name="Clothing")
    tops = woo.post("products/categories", name="Tops", parent=clothing["id"])
    own = [tops, woo.post("products/categories", name="Hats & Tees")]
    tee = woo.product("Tee", "10.00", sku="TEE", categories=[{"id": c["id"]} for c in own])
    ana = fake.customers[woo.post("customers", email="ana@example.test")["id"]]
    ana["role"] = "wholesale"
    for record in (ana, fake.products[tee["id"]]):
        record |= fake.dated("date_modified", days_ago(90))

    def clear():
        ana.update(role="customer")
        fake.products[tee["id"]] |= {"categories": [], **fake.dated("date_modified", days_ago(0))}

    return woo.form_values, clear


def stored():
    return Customer.objects.get().shop_tags, Product.objects.get().category


@pytest.mark.parametrize(
    ("fill", "server"), [(shopify, FakeShopify), (woocommerce, FakeWooCommerce)]
)
def test_a_sync_keeps_categories_and_tags_even_for_a_shop_synced_before_the_upgrade(
    shop, settings, fill, server
):
    expected = ("wholesale", "Clothing > Tops | Hats & Tees")
    with server() as fake:
        settings.OUTBOUND_ALLOWED_HOSTS = [fake.host]
        values, clear = fill(fake)
        connect_store(actor=COMMAND_LINE, store=shop.store(), kind=fill.__name__, values=values)
        sync(shop)
        assert stored() == expected

        Customer.objects.update(shop_tags="")
        Product.objects.update(category="")
        sync(shop)
        assert stored()[1] == ""
        migration = import_module("orders.migrations.0022_categories_and_shop_tags")
        migration.read_customers_and_products_again(apps, None)
        assert Sync.objects.get().status == "queued"
        tick()
        assert stored() == expected

        clear()
        sync(shop)
        assert stored() == ("", "")
