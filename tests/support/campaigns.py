"""Short ways to build, propose and send a campaign."""

from datetime import timedelta

from agents.actions.message import Message
from agents.campaigns.sending import propose_send
from agents.campaigns.services import create_campaign
from agents.models import Recipient
from agents.proposals.arms import Arm
from orders.segments.services import create_segment
from tenants.accounts.actors import COMMAND_LINE
from tests.support.shop import coupon, work

MESSAGE = Message(subject="{{offer}} at {{shop}}", body="Hi {{first_name}},\n\nUse {{code}}.")
NO_OFFER_MESSAGE = Message(subject="New at {{shop}}", body="Hi {{first_name}},\n\nCome and see.")
EVERYONE = {"field": "order_count", "op": "gte", "value": 1}


def arm(name="Five off", offer=None, message=None, weight=1):
    return Arm(name, offer, message, weight)


def three_arms():
    return [
        arm("Five off", coupon(500), MESSAGE),
        arm("Two off", coupon(200, valid_days=10)),
        arm("Mail only", message=NO_OFFER_MESSAGE),
    ]


def add_shoppers(shop, numbers, store="A"):
    """Each consents, and purchased yesterday. Returns the imports of customers and orders."""
    day = shop.store(store).today() - timedelta(1)
    people = "".join(f"C{n},Shopper No{n},c{n}@example.com,yes\n" for n in numbers)
    orders = "".join(f"O{n},C{n},{day},20.00\n" for n in numbers)
    return (
        shop.load("customer_id,name,email,marketing_consent\n" + people, "customers", store),
        shop.load("order_id,customer_id,order_date,total\n" + orders, store=store),
    )


def audience(shop, size, store="A"):
    """Imports the shoppers C0, C1 and so on, and returns a segment of every purchaser."""
    add_shoppers(shop, range(size), store)
    with shop.scope():
        return create_segment(
            actor=COMMAND_LINE, store=shop.store(store), name="Purchasers", rules=EVERYONE
        )


def campaign(shop, segment, arms=None, name="Win-back", **more):
    with shop.scope():
        return create_campaign(
            actor=COMMAND_LINE, name=name, segment=segment, arms=arms or three_arms(), **more
        )


def propose(shop, campaign, actor=COMMAND_LINE, **more):
    with shop.scope():
        return propose_send(actor=actor, campaign=campaign, **more)


def send(shop, campaign, **more):
    execution = shop.approve(propose(shop, campaign, **more))
    work()
    with shop.scope():
        execution.refresh_from_db()
    return execution


def groups(shop, proposal):
    """Each shopper's arm by the shop's id, or None for the holdout."""
    with shop.scope():
        rows = Recipient.objects.filter(proposal=proposal)
        drawn = rows.values_list("customer__external_id", "held_out", "arm")
        return {ref: None if held_out else index for ref, held_out, index in drawn}
