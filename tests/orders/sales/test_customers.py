"""Which record a row means."""

from orders.models import Customer
from tests.orders.imports.helpers import order, outcome, table

PEOPLE = "customer_id,email,phone,name"
ORDERS = "order_id,placed_at,total,customer_id,email,phone"


def buy(shop, *contacts, first=1, store="A"):
    rows = [f"{n},2026-07-01,1.00,{contact}" for n, contact in enumerate(contacts, first)]
    return shop.load(table(ORDERS, *rows), store=store)


def refs():
    return sorted(customer.ref for customer in Customer.objects.all())


def test_a_record_is_found_by_id_else_by_address_else_by_phone(shop):
    shop.load(table(PEOPLE, "c1,ana@example.test,+1 555 010 0001,Ana"), "customers")
    source = buy(shop, "c1,other@example.test,", ",ANA@Example.test,", ",,+1 (555) 010-0001")
    assert (source.customers_created, refs()) == (0, ["c1"])
    assert Customer.objects.get().orders.count() == 3


def test_the_ref_is_the_first_identifier_that_a_record_has(shop):
    buy(shop, "c1,a@example.test,+15550100001", ",b@example.test,+15550100002", ",,+15550100003")
    assert refs() == ["+15550100003", "b@example.test", "c1"]


def test_two_ids_are_two_records_even_with_one_address(shop):
    buy(shop, "c1,home@example.test,", "c2,home@example.test,")
    buy(shop, "c3,home@example.test,", first=3)
    assert [order(number).customer.ref for number in "123"] == ["c1", "c2", "c3"]


def test_a_record_belongs_to_one_store(shop):
    buy(shop, "c1,a@example.test,")
    buy(shop, "c1,a@example.test,", store="B")
    assert order("1", "A").customer != order("1", "B").customer


def test_a_record_known_by_its_address_gains_its_id_later(shop):
    buy(shop, ",a@example.test,")
    source = shop.load(table(PEOPLE, "c1,a@example.test,,Ana"), "customers")
    assert (outcome(source), refs()) == ({"updated": 1}, ["c1"])
    assert order("1").customer.name == "Ana"


def test_a_customer_file_corrects_details_but_a_blank_erases_none(shop):
    first = table(f"{PEOPLE},city", "c1,a@example.test,,Ana,Lyon")
    assert outcome(shop.load(first, "customers")) == {"accepted": 1}
    assert outcome(shop.load(first, "customers")) == {"duplicates": 1}
    moved = table("customer_id,email,first_name,last_name,city", "c1,,Ana,Ruiz,Nice")
    assert outcome(shop.load(moved, "customers")) == {"updated": 1}
    stored = Customer.objects.values_list("email", "name", "city").get()
    assert stored == ("a@example.test", "Ana Ruiz", "Nice")


def test_a_customer_row_that_identifies_nobody_is_quarantined(shop):
    source = shop.load(
        table(PEOPLE, "c1,,,Ana", ",,,Bo", ",not-an-address,,Cy", "c2,,,Di"), "customers"
    )
    assert outcome(source) == {"accepted": 2, "missing_customer_id": 1, "invalid_email": 1}
