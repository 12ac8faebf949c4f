from datetime import date

import pytest

from orders.models import PurchaseSummary
from orders.sales.queries import data_runs_to
from tests.orders.imports.helpers import order, table

HEAD = "order_id,customer_id,placed_at,status,total,refunded,currency"


def summary():
    names = ("first_on", "second_on", "last_on", "purchases", "spent_minor")
    return [tuple(map(str, row)) for row in PurchaseSummary.objects.values_list(*names)]


@pytest.mark.parametrize(
    ("cells", "is_purchase"),
    [
        ("paid,10.00,", True),
        ("paid,0.00,", True),
        ("partially paid,10.00,", True),
        ("partially refunded,10.00,4.00", True),
        ("paid,10.00,10.00", False),
        ("refunded,10.00,", False),
        ("cancelled,10.00,", False),
        ("pending,10.00,", False),
        ("failed,10.00,", False),
    ],
)
def test_a_purchase_is_paid_and_neither_cancelled_nor_fully_refunded(shop, cells, is_purchase):
    shop.load(table(HEAD, f"1,c1,2026-07-01,{cells},"))
    assert (order("1").is_purchase, len(summary())) == (is_purchase, is_purchase)


def test_a_summary_follows_the_orders_as_they_arrive_and_change(shop):
    shop.load(
        table(
            HEAD,
            "2,c1,2026-07-05,paid,10.00,,",
            "3,c1,2026-07-05,paid,10.00,4.00,",
            "4,c1,2026-07-09,paid,99.00,,EUR",
        )
    )
    assert summary() == [("2026-07-05", "2026-07-09", "2026-07-09", "3", "1600")]

    shop.load(table(HEAD, "1,c1,2026-07-01,paid,1.00,,", "4,c1,2026-07-09,refunded,99.00,,EUR"))
    assert summary() == [("2026-07-01", "2026-07-05", "2026-07-05", "3", "1700")]
    assert (data_runs_to(shop.store()), data_runs_to(shop.store("B"))) == (date(2026, 7, 9), None)


def test_a_customer_whose_only_order_is_refunded_has_not_purchased(shop):
    shop.load(table(HEAD, "1,c1,2026-07-01,paid,1.00,,"))
    shop.load(table(HEAD, "1,c1,2026-07-01,refunded,1.00,,"))
    assert summary() == []
