"""Which customer record an order finds, creates or fills in."""

import pytest

from orders.imports import pipeline
from orders.models import ConsentEvent, Customer, Order
from tests.orders.imports.helpers import consents, load_with_rival, outcome, table

EMAIL, PHONE = "ada@example.test", "+15550100101"
CONTACTS = {"email": f"{EMAIL},", "phone": f",{PHONE}"}
by_email_and_by_phone = pytest.mark.parametrize("contact", CONTACTS.values(), ids=CONTACTS)


def orders(*buyers, first=1, columns="customer_id,email,phone"):
    rows = (f"{number},2026-07-01,5.00,{buyer}" for number, buyer in enumerate(buyers, first))
    return table(f"order_id,placed_at,total,{columns}", *rows)


def buyers():
    return [order.customer and order.customer.ref for order in Order.objects.order_by("number")]


def test_a_new_customer_is_created_once_with_their_details(shop, monkeypatch):
    monkeypatch.setattr(pipeline, "BATCH_ROWS", 3)
    ada, bo = f"c1,{EMAIL},Ada,Lyon", "c2,,Bo,"
    source = shop.load(orders(ada, bo, ada, bo, ",,,", columns="customer_id,email,name,city"))
    assert (source.customers_created, buyers()) == (2, ["c1", "c2", "c1", "c2", None])
    stored = Customer.objects.values_list("external_id", "email", "name", "city", "import_id")
    assert sorted(stored) == [
        ("c1", EMAIL, "Ada", "Lyon", source.pk),
        ("c2", "", "Bo", "", source.pk),
    ]
    assert set(consents().values()) == {"unknown"}


@pytest.mark.parametrize("batch_rows", [1, 100])
def test_later_orders_fill_a_new_customers_blanks_and_change_nothing(shop, monkeypatch, batch_rows):
    monkeypatch.setattr(pipeline, "BATCH_ROWS", batch_rows)
    shop.load(orders("c1,Ada,", "c1,Bo,Lyon", "c1,Cy,Nice", columns="customer_id,name,city"))
    assert list(Customer.objects.values_list("name", "city")) == [("Ada", "Lyon")]


@by_email_and_by_phone
def test_two_new_ids_with_one_contact_are_two_records(shop, contact):
    rows = (f"c1,{contact},yes", f"c2,{contact},", f",{contact},")
    shop.load(orders(*rows, columns="customer_id,email,phone,consent"))
    assert (Customer.objects.count(), buyers()) == (2, ["c1", "c2", "c1"])


@by_email_and_by_phone
@pytest.mark.parametrize("batch_rows", [1, 100])
@pytest.mark.parametrize("ids", [("", "c1"), ("c1", "")], ids=["id last", "id first"])
def test_rows_with_and_without_the_id_are_one_customer(shop, monkeypatch, contact, batch_rows, ids):
    monkeypatch.setattr(pipeline, "BATCH_ROWS", batch_rows)
    rows = (f"{ids[0]},{contact},Lyon", f"{ids[1]},{contact},Nice")
    source = shop.load(orders(*rows, columns="customer_id,email,phone,city"))
    assert (source.customers_created, buyers()) == (1, ["c1", "c1"])
    assert Customer.objects.get().city == "Lyon"


@by_email_and_by_phone
def test_a_stored_record_without_an_id_gains_the_id_and_keeps_its_no(shop, contact):
    shop.load(table("email,phone,consent", f"{contact},no"), "customers")
    source = shop.load(orders(f"c1,{contact}", "c2,bo@example.test,"))
    assert (source.customers_created, consents()) == (1, {"c1": "no", "c2": "unknown"})


def test_an_opt_out_by_address_covers_a_new_id_in_its_store_alone(shop):
    shop.load(table("customer_id,email", f"c0,{EMAIL}"), "customers")
    shop.load(table("email,consent", f"{EMAIL},no"), "customers")
    for store in "AB":
        shop.load(orders(f"c1,{EMAIL.upper()},", "c2,bo@example.test,"), store=store)
    assert consents("A") == {"c0": "no", "c1": "no", "c2": "unknown"}
    assert consents("B") == {"c1": "unknown", "c2": "unknown"}


@pytest.mark.parametrize("is_known", [False, True], ids=["of a stranger", "of a customer"])
def test_an_opt_out_that_arrives_between_batches_covers_the_rest(shop, monkeypatch, is_known):
    def opt_out():
        shop.load(table("email,consent", f"{EMAIL},no"), "customers")

    monkeypatch.setattr(pipeline, "BATCH_ROWS", 1)
    first = EMAIL if is_known else "bo@example.test"
    load_with_rival(shop, orders(f"c1,{first},", f"c2,{EMAIL},", f"c3,{EMAIL},"), opt_out)
    assert consents() == {"c1": "no" if is_known else "unknown", "c2": "no", "c3": "no"}


def test_a_customer_who_is_created_between_batches_is_not_created_again(shop, monkeypatch):
    def add_customer():
        shop.load(table("customer_id,consent", "c2,no"), "customers")

    monkeypatch.setattr(pipeline, "BATCH_ROWS", 1)
    source = load_with_rival(shop, orders("c1,,", "c2,,"), add_customer)
    assert (source.customers_created, consents()) == (1, {"c1": "unknown", "c2": "no"})


def test_a_yes_on_any_of_a_new_customers_orders_is_recorded(shop):
    rows = ("c1,yes", "c2,no", "c3,", "c3,yes", "c4,yes", "c4,no")
    shop.load(orders(*rows, columns="customer_id,consent"))
    assert consents() == {"c1": "yes", "c2": "unknown", "c3": "yes", "c4": "yes"}
    assert ConsentEvent.objects.count() == 3


def test_a_row_that_is_quarantined_creates_no_customer(shop):
    shop.load(orders("c1,,"))
    source = shop.load(orders("c2,,", "c3,,"))
    assert outcome(source) == {"accepted": 1, "conflicting_duplicate": 1}
    assert consents().keys() == {"c1", "c3"}


def test_an_erased_shopper_is_not_created_again(shop):
    shop.load(orders(f"c1,{EMAIL},"))
    erased = Customer.objects.get()
    assert shop.api().post(f"customers/{erased.pk}/erase/", {"confirm": "erase"}).status_code < 300
    source = shop.load(orders(f"c1,{EMAIL},", f"c2,{EMAIL},", "c3,,", first=2))
    erased.refresh_from_db()
    assert (source.customers_created, buyers()) == (1, [erased.ref] * 3 + ["c3"])


def test_an_address_that_two_records_share_means_the_one_that_ordered_first(shop):
    shop.load(orders(f"c1,{EMAIL},yes", "c2,,", columns="customer_id,email,consent"))
    shop.load(orders(f"c2,{EMAIL},", f",{EMAIL},", first=3))
    assert buyers() == ["c1", "c2", "c2", "c1"]
