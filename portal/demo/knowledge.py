"""A few documents and notes, so that the demo's agent has something to quote."""

from datetime import timedelta

from agents.knowledge.models import KnowledgeDocument
from agents.knowledge.services import add_document
from agents.memory.services import add_note
from tenants.accounts.actors import Actor
from tenants.accounts.models import Store

_SHIPPING = """# Shipping

## Rates
Standard delivery costs {rate} and takes 3 to 5 working days. It is free on orders of 75.00 or more.

## Lost parcels
When tracking has not moved for 10 days, send a replacement and open a claim with the carrier.

## Address changes
An address can be changed until the order is packed.
"""

_PROMOTIONS = """# Promotions

## Win-back coupons
A win-back coupon is worth at most 10.00 and expires after 30 days.
Only one code applies to an order.

## Contact frequency
Leave 60 days between offers to the same customer, and write only to those who have opted in.

## Holdout groups
Keep 10% of each campaign's audience out of it, so that its effect can be measured.
"""


def add_documents_and_notes(actor: Actor, store: Store) -> None:
    if KnowledgeDocument.objects.exists():
        return
    today = store.today()
    for title, text, starts in (
        ("Promotions handbook", _PROMOTIONS, None),
        ("Shipping guide", _SHIPPING.format(rate="4.95"), today - timedelta(days=400)),
        ("Shipping guide", _SHIPPING.format(rate="5.95"), today - timedelta(days=35)),
    ):
        name = f"{title.lower().replace(' ', '-')}.md"
        add_document(
            actor=actor, title=title, file_name=name, content=text.encode(), valid_from=starts
        )
    add_note(actor=actor, text="Give the cost of an offer before anything else.")
    add_note(actor=actor, text="We prefer small coupons, with a holdout group.", store=store)
