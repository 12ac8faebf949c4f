"""Short ways to refund and cancel a shop's orders through the executor."""

from agents.actions.cancellation import Cancellation
from agents.actions.refund import Refund
from agents.actions.registry import parse_request
from agents.controls.budgets import standing
from agents.models import Receipt
from agents.proposals.returns import propose_return
from agents.support.actions import action_of
from orders.models import Order
from tenants.accounts.actors import COMMAND_LINE
from tests.support.apparel import give
from tests.support.connections import drain

POST_REFUND, PUT_ORDER = "POST orders/{id}/refunds", "PUT orders/{id}"


class Returns:
    def __init__(self, shop, woo, gateway):
        self.shop, self.woo, self.gateway = shop, woo, gateway
        self.mug = woo.product("Mug & Saucer", "9.99", manage_stock=True, stock_quantity=50)
        self.lamp = woo.product("Lamp", "20.00")

    def order(self, status="completed", mishap=None, **fields):
        """Three mugs, a lamp and shipping: 54.97 before any tax."""
        meta = [{"key": "test_gateway", "value": mishap}] if mishap else []
        fields = {"payment_method": self.gateway, "meta_data": meta} | fields
        shipping = [{"method_id": "flat_rate", "method_title": "Post", "total": "5.00"}]
        lines = (self.mug, 3), (self.lamp, 1)
        return self.woo.order(*lines, status=status, shipping_lines=shipping, **fields)

    def propose(self, order, *units):
        """A refund of units such as "1-2", or without any a cancellation."""
        number = order["number"]
        if units:
            request = Refund(kind="refund", order=number, units=[f"{number}-{u}" for u in units])
        else:
            request = Cancellation(kind="cancellation", order=number)
        stored = Order.objects.get(number=number)
        return propose_return(actor=COMMAND_LINE, order=stored, request=request)

    def carry_out(self, order, *units):
        execution = self.shop.approve(self.propose(order, *units))
        drain()
        return Receipt.objects.get(execution=execution)

    def give(self, kind, order, amount_minor=None):
        request = parse_request(give(kind, order["number"], amount_minor))
        stored = Order.objects.get(number=order["number"])
        proposal = propose_return(actor=COMMAND_LINE, order=stored, request=request)
        execution = self.shop.approve(proposal)
        drain()
        return Receipt.objects.get(execution=execution)

    def in_shop(self, order):
        """Its refunds, oldest first."""
        return sorted(self.woo.get(f"orders/{order['id']}/refunds"), key=lambda each: each["id"])

    def repaid(self, order):
        return [each["amount"] for each in self.in_shop(order) if each["refunded_payment"]]

    def status(self, order):
        return self.woo.get(f"orders/{order['id']}")["status"]


def ending(receipt):
    receipt.refresh_from_db()
    return "person" if receipt.needs_a_person else receipt.status, receipt.reason


def reply_to(receipt):
    return action_of(receipt.execution.proposal).reply


def budget():
    refunds = standing("refunds", "USD")
    return refunds.reserved_minor, refunds.spent_minor
