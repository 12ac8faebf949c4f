from orders.models import Order
from orders.sales.order_book import read_orders
from orders.sync.services import sync_now
from tenants.accounts.actors import COMMAND_LINE


def sync(shop, quarantined=None, **options):
    """The imports that it made. No row may be quarantined, but for the reasons that are given."""
    imports = sync_now(actor=COMMAND_LINE, store=shop.store(), **options)
    assert {k: n for each in imports for k, n in each.reasons.items()} == (quarantined or {})
    return imports


def stored(order):
    """What we hold of one of the shop's orders."""
    return read_orders(Order.objects.filter(number=order["number"]))[0].content


def counted():
    return set(Order.objects.filter(is_purchase=True).values_list("number", flat=True))


def numbers(*orders):
    return {order["number"] for order in orders}


def refund_in_shop(woo, order, amount=None, pieces=(), **fields):
    """As staff would make it. A piece is (position of its line, quantity, amount)."""
    lines = [
        {"id": order["line_items"][at]["id"], "quantity": count, "refund_total": float(total)}
        for at, count, total in pieces
    ]
    body = {"amount": amount, "line_items": lines, "api_refund": False, **fields}
    return woo.post(f"orders/{order['id']}/refunds", **{k: v for k, v in body.items() if v != []})
