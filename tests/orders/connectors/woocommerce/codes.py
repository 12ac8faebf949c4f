"""Short ways to issue codes through the executor."""

from datetime import timedelta

from agents.execution.handlers import handler_for
from agents.models import Receipt
from orders.models import Customer, Order
from orders.sales.redemptions import redemptions_in
from tests.support.campaigns import EVERYONE
from tests.support.connections import drain

BATCH = "POST coupons/batch"


def issue(shop, offer, *emails, countries=(), codes=None):
    """Returns a receipt for each address. `codes` is a list to fill before anything is sent."""
    today, places = shop.store().today(), dict(enumerate(countries))
    people = "".join(f"C{n},{email},yes,{places.get(n, '')}\n" for n, email in enumerate(emails))
    orders = "".join(f"O{n},C{n},{today - timedelta(1)},20.00\n" for n in range(len(emails)))
    shop.load("customer_id,email,marketing_consent,country\n" + people, "customers")
    shop.load("order_id,customer_id,order_date,total\n" + orders)
    proposal = shop.propose(shop.snapshot(EVERYONE, as_of=today), offer)
    execution = shop.approve(proposal)
    if codes is not None:
        handler = handler_for(proposal)
        codes += [handler.code_for(each.pk, 0) for each in Customer.objects.order_by("pk")]
    drain()
    return list(Receipt.objects.filter(execution=execution).order_by("customer_id"))


def redeemed(shop):
    found = redemptions_in(shop.store(), Order.objects.all())
    return [(redemption.code, redemption.cost_minor) for redemption in found]


def in_shop(woo, receipt):
    """The receipt's coupon, or None."""
    found = woo.get("coupons", code=receipt.code)
    assert len(found) <= 1
    return found[0] if found else None
