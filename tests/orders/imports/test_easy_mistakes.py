"""Rows whose customer, order or store is easy to mistake."""

from orders.models import ConsentEvent, Customer, QuarantinedRow
from tests.orders.files.helpers import zipped
from tests.orders.imports.helpers import order, outcome, table
from tests.support.shop import Shop


def test_an_order_stays_with_its_customer_when_an_older_record_gains_the_phone(shop):
    head = "order_id,placed_at,customer_id,phone,total"
    shop.load(table(head, "1,2026-07-01,c9,,1.00"))
    later = table(head, "2,2026-07-02,,+15550100109,1.00", "3,2026-07-03,c9,+15550100109,1.00")
    shop.load(later)
    assert outcome(shop.load(later)) == {"duplicates": 2}


def test_two_rows_for_one_record_are_resolved_once(shop):
    text = table(
        "customer_id,email,phone", ",p@example.test,+15550100101", "c1,p@example.test,+15550100111"
    )
    shop.load(text, "customers")
    assert outcome(shop.load(text, "customers")) == {"duplicates": 2}


def test_each_held_row_belongs_to_the_store_that_it_names(shop):
    rows = (f"{store},1,2026-07-01,1.00" for store in "ABZ")
    shop.load(table("store,order_id,placed_at,unit_price", *rows), store=None)
    held = QuarantinedRow.objects.order_by("line_number")
    assert list(held.values_list("store__code", flat=True)) == ["A", "B", None]


def test_an_order_that_gains_a_customer_id_moves_to_the_record_that_has_it(shop):
    head = "order_id,placed_at,customer_id,email,total"
    shop.load(
        table(head, "1,2026-07-01,,p@example.test,1.00", "2,2026-07-01,c1,q@example.test,1.00")
    )
    assert outcome(shop.load(table(head, "1,2026-07-01,c1,p@example.test,1.00"))) == {"updated": 1}
    assert order("1").customer == order("2").customer


def test_an_outranked_no_is_not_kept_when_a_later_no_is(shop):
    for answer in ("no,2026-05-01", "yes,2026-06-01", "no,2026-03-01"):
        shop.load(table("customer_id,consent,consent_at", f"c1,{answer}"), "customers")
    assert [event.at.month for event in ConsentEvent.objects.order_by("at")] == [5, 6]


def test_contacts_who_never_subscribed_stay_unknown_inside_a_zip(shop):
    text = table(
        "Email Address,MEMBER_RATING,OPTIN_TIME,CONFIRM_TIME",
        "a@example.test,2,2026-01-10 10:00:00,2026-01-10 10:00:00",
    )
    shop.load(zipped({"nonsubscribed_members_export.csv": text}), "customers", name="export.zip")
    assert Customer.objects.get().consent == "unknown"


def test_a_store_coded_na_keeps_its_own_orders(db):
    shop = Shop.create(stores=("NA", "EU"))
    text = table("id,store,date,total", "1,NA,2026-03-04,5", "1,EU,2026-03-04,6")
    assert outcome(shop.load(text, store="EU")) == {"accepted": 2}
