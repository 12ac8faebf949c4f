from datetime import UTC, datetime, timedelta

from orders.returns.matching import Payment, ShopRefund, reconcile
from orders.sales.rules import OrderContent


def test_a_refund_with_its_own_id_is_not_taken_for_the_shops_when_the_shops_clock_is_ahead():
    now = datetime(2026, 7, 1, tzinfo=UTC)
    shops_own = ShopRefund("7", 2000, made_at=now + timedelta(minutes=2), pieces={"MUG": 2})
    ours = Payment("claim", 1000, is_confirmed=True, approved_at=now, key="k", reference="8")

    refunded = reconcile(OrderContent("USD", 5000, refunded_minor=2000), [ours], [shops_own])

    assert (refunded.total_minor, refunded.matched) == (3000, frozenset())
