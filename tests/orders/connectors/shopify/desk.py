"""Proposes and approves refunds, exchanges and cancellations through the API."""

import uuid
from datetime import timedelta

from django.db.models import F

from agents.models import Receipt
from tests.support.connections import drain
from tests.support.shop import work

A_SOCK, OTHER_SOCK, THE_SHIRT = "#1001-2-1", "#1001-2-2", "#1001-1-1"


class Desk:
    def __init__(self, shop, customer):
        self.api, self.customer = shop.api(), customer["legacyResourceId"]

    def propose(self, action):
        body = {"store": "A", "customer": self.customer, "action": action}
        return self.api.post("proposals/", body).json()

    def approve(self, action):
        proposal = self.propose(action)
        route = f"proposals/{proposal['id']}/approve/"
        response = self.api.post(route, {"digest": proposal["digest"]}, key=str(uuid.uuid4()))
        assert response.status_code == 202, response.json()

    def do(self, action):
        self.approve(action)
        return final_status()


def outcome():
    receipt = Receipt.objects.order_by("pk").last()
    return receipt.reason or receipt.status if receipt.status != "committed" else "committed"


def final_status():
    """The last receipt's outcome, once its requests are long past."""
    work()
    Receipt.objects.update(sent_at=F("sent_at") - timedelta(minutes=5))
    drain()
    return outcome()
