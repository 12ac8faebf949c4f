"""Customers, their consent, and products coming in."""

from datetime import timedelta

import pytest

from orders.connectors.services import update_connection
from orders.connectors.woocommerce import customers
from orders.connectors.woocommerce.client import Client
from orders.models import Customer, Order, Product
from tenants.accounts.actors import COMMAND_LINE
from tests.orders.connectors.woocommerce.helpers import sync
from tests.support.woocommerce.catalog import BILLING

pytestmark = pytest.mark.slow


def news(value):
    return [{"key": "newsletter", "value": value}]


def consent_of(email):
    return Customer.objects.get(email=email).consent


@pytest.fixture
def with_consent_key(connection):
    values = {"consent_key": "newsletter"}
    update_connection(actor=COMMAND_LINE, connection=connection, values=values)


def test_a_guest_is_one_customer_by_their_billing_address(shop, woo, connection):
    hat = woo.product("Hat", "20.00")
    billing = {"first_name": "Bo", "last_name": "Reed", "city": "Leeds"}
    for email in ("bo@example.test", "Bo@Example.test"):
        woo.order((hat, 1), billing=billing | {"email": email})
    woo.order((hat, 1), email="cy@example.test")
    sync(shop)

    bo = Customer.objects.get(email="bo@example.test")
    assert (bo.external_id, bo.name, bo.city) == (None, "Bo Reed", "Leeds")
    assert Order.objects.filter(customer=bo).count() == 2

    account = woo.post("customers", email="bo@example.test")
    sync(shop)
    assert Customer.objects.get(email="bo@example.test").external_id == str(account["id"])


def test_anonymised_orders_do_not_become_one_loyal_customer(shop, woo, connection):
    hat = woo.product("Hat", "20.00")
    known = woo.order((hat, 1))
    sync(shop)
    woo.put(f"orders/{known['id']}", billing={"email": "deleted@site.invalid"})
    woo.order((hat, 1), email="deleted@site.invalid")
    sync(shop)
    assert set(Order.objects.values_list("customer__email", flat=True)) == {
        "mira@example.test",
        None,
    }


def test_no_consent_is_read_unless_the_owner_names_its_field(shop, woo, connection):
    woo.post("customers", email="ana@example.test", meta_data=news("1"))
    woo.order((woo.product("Hat", "20.00"), 1), meta_data=news("1"))
    sync(shop)
    assert set(Customer.objects.values_list("consent", flat=True)) == {"unknown"}


def test_consent_comes_from_the_named_field(shop, woo, with_consent_key):
    hat, answers = woo.product("Hat", "20.00"), {"a": "1", "b": "no", "c": "weekly"}
    for name, value in answers.items():
        woo.post("customers", email=f"{name}@account.test", meta_data=news(value))
        woo.order((hat, 1), email=f"{name}@guest.test", meta_data=news(value))
    sync(shop)
    assert [consent_of(f"{name}@account.test") for name in answers] == ["yes", "no", "unknown"]
    assert [consent_of(f"{name}@guest.test") for name in answers] == ["yes", "unknown", "unknown"]


def test_a_ticked_box_never_overrides_an_unsubscribe(shop, woo, with_consent_key):
    shop.load("email,unsubscribed_at\nana@example.test,2020-01-01\n", "customers")
    account = woo.post("customers", email="ana@example.test", meta_data=news("yes"))
    hat = woo.product("Hat", "20.00")
    woo.order((hat, 1), email="ana@example.test", customer_id=account["id"], meta_data=news("yes"))
    sync(shop)
    assert consent_of("ana@example.test") == "no"


def test_a_box_that_is_unticked_without_a_new_date_is_a_no(shop, fake, woo, with_consent_key):
    account = woo.post("customers", email="ana@example.test", meta_data=news("1"))
    fake.customers[account["id"]] |= fake.dated("date_modified", fake.now() - timedelta(days=90))
    sync(shop)
    assert (sync(shop), consent_of("ana@example.test")) == ([], "yes")

    fake.customers[account["id"]]["meta_data"] = news("")
    sync(shop)
    assert consent_of("ana@example.test") == "no"


def test_a_large_shops_accounts_are_all_read_in_one_rotation(fake, connection, monkeypatch):
    monkeypatch.setattr(customers, "MOST_PER_PAGE", 2)
    blank = {"first_name": "", "last_name": "", "role": "customer", "billing": BILLING}
    for number in range(48):
        fake.add(fake.customers, blank | {"email": f"{number}@example.test"})
    feed, step, rounds = customers.Customers(Client(connection)), customers.ROTATION / 8, []
    for _ in range(8):
        since = fake.now() - timedelta(minutes=1)
        fake.clock_ahead += step
        pages = [feed.page(since, None)]
        while cursor := pages[-1].next_cursor:
            pages.append(feed.page(since, cursor))
        rounds.append({int(record.id) for page in pages for record in page.records})
    assert set().union(*rounds) == set(fake.customers)
    assert all(max(fake.customers) in each and len(each) <= 10 for each in rounds)


def test_products_come_with_their_variations_and_stock(shop, woo, connection):
    woo.product("Salt & Pepper", "7.50", sku="SALT", manage_stock=True, stock_quantity=12)
    woo.product("Poster", "3.00", sku="POSTER")
    woo.product("Sold out", "3.00", sku="GONE", stock_status="outofstock")
    woo.product("Nameless", "1.00", sku="")
    sizes = [{"name": "Size", "variation": True, "options": ["S", "M"]}]
    tee = woo.post("products", name="Tee", type="variable", sku="TEE", attributes=sizes)
    small, _ = (
        woo.post(
            f"products/{tee['id']}/variations",
            **{"sku": f"TEE-{size}", "regular_price": price, "manage_stock": True},
            **{"stock_quantity": 3, "attributes": [{"name": "Size", "option": size}]},
        )
        for size, price in (("S", "10.00"), ("M", "11.00"))
    )
    sync(shop)
    woo.put(f"products/{tee['id']}/variations/{small['id']}", stock_quantity=2)
    sync(shop)

    assert set(Product.objects.values_list("sku", "name", "variant", "price_minor", "stock")) == {
        ("SALT", "Salt & Pepper", "", 750, 12),
        ("POSTER", "Poster", "", 300, None),
        ("GONE", "Sold out", "", 300, 0),
        ("TEE-S", "Tee", "S", 1000, 2),
        ("TEE-M", "Tee", "M", 1100, 3),
    }
    assert Product.objects.filter(external_id=str(tee["id"])).count() == 2
