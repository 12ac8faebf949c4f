"""The apparel shop of the worked cases, on 2026-11-04."""

import uuid
from contextlib import contextmanager
from datetime import date

from django.db import transaction

from agents.support.conversations import send_reply, take_in
from orders.models import Claim, Product
from tenants.accounts.actors import COMMAND_LINE
from tests.support.shop import FIXTURES, work

RETURNS_DAY = date(2026, 11, 4)
TORN = "The hoodie is torn at the seam."


def refund(*units, **more):
    return {"kind": "refund", "order": units[0].rsplit("-", 2)[0], "units": list(units), **more}


def exchange(*pairs):
    replacements = [{"unit": unit, "sku": sku} for unit, sku in pairs]
    return {
        "kind": "exchange",
        "order": pairs[0][0].rsplit("-", 2)[0],
        "replacements": replacements,
    }


def cancel(order):
    return {"kind": "cancellation", "order": order}


def give(kind, order, amount_minor=None, **more):
    """A partial refund, a shipping refund or a goodwill coupon."""
    amount = {} if amount_minor is None else {"amount_minor": amount_minor}
    return {"kind": kind, "order": order, "reason": "It came a week late.", **amount, **more}


@contextmanager
def undone_afterwards():
    """Each case starts from the same shop, which is quicker than importing it again."""
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


class Apparel:
    def __init__(self, shop, products=None, orders=None):
        self.shop, self.api = shop, shop.api()
        shop.load(products or FIXTURES / "apparel_products.csv", "products")
        shop.load(orders or FIXTURES / "apparel_orders.csv")

    def propose(self, action, customer="C001", api=None, **more):
        body = {"store": "A", "customer": customer, "action": action, **more}
        return (api or self.api).post("proposals/", body)

    def approve(self, proposal):
        route = f"proposals/{proposal['id']}/approve/"
        return self.api.post(route, {"digest": proposal["digest"]}, key=str(uuid.uuid4()))

    def receipt(self, approved):
        work()
        route = f"executions/{approved.json()['execution']['id']}/receipts/"
        (receipt,) = self.api.get(route).json()["results"]
        return receipt

    def do(self, action, customer="C001", **more):
        """Proposes, approves and executes. Returns the amount paid, or the refusal's code."""
        response = self.propose(action, customer, **more)
        if response.status_code == 201:
            response = self.approve(response.json())
        if response.status_code != 202:
            assert response.status_code == 409, response.json()
            return response.json()["code"]
        receipt = self.receipt(response)
        return receipt["amount_minor"] if receipt["status"] == "committed" else receipt["reason"]

    def stock(self):
        return dict(Product.objects.values_list("sku", "stock"))

    def update(self, order="O100", placed="2026-10-20", total="66.00", **columns):
        """A later export of one order."""
        cells = {"order_id": order, "placed_at": placed, "total": total, **columns}
        done = self.shop.load(f"{','.join(cells)}\n{','.join(cells.values())}\n")
        assert done.updated == 1, done.report()
        return done


def fill_support(store, customer_id, text):
    """A message and a task, written directly so that the shop's proposals stay as they are."""
    asked = take_in(actor=COMMAND_LINE, store=store, sender=customer_id, text=text, is_vouched=True)
    send_reply(actor=COMMAND_LINE, conversation=asked.conversation, text=text)
    amounts = {"amount_minor": 1, "currency": "USD", "unexplained_before_minor": 0}
    Claim.objects.create(store=store, order_number=text, kind="refund", status="to_do", **amounts)
