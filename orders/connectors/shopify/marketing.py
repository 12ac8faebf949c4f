"""Finds recipients in the shop, and tags them."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from orders.connectors.failures import Declined
from orders.connectors.instructions import Instruction, Item
from orders.connectors.outcomes import Absent, Done, Finding, Outcome, Refused
from orders.connectors.queries import customers_of
from orders.connectors.shopify.client import Client, Node, user_errors
from orders.sales.models import Customer

_CUSTOMER = """
fragment Recipient on Customer {
  id tags createdAt updatedAt defaultEmailAddress { marketingState marketingUpdatedAt }
}"""
_ADD_TAG = """
mutation AddTag($id: ID!, $tags: [String!]!) {
  tagsAdd(id: $id, tags: $tags) { userErrors { message } }
}"""
NOT_IN_SHOP = Refused("customer_not_in_shop", "The shop has no such id, e-mail or phone.")


class Recipient(NamedTuple):
    ours: Customer
    theirs: Node


Recipients = Mapping[int, Recipient]  # by receipt


def tag_sender(
    client: Client, tag: Instruction, items: Sequence[Item]
) -> Callable[[Item], Outcome]:
    return partial(_add_tag, client, tag, find_recipients(client, items))


def tag_finder(
    client: Client, tag: Instruction, items: Sequence[Item]
) -> Callable[[Item], Finding]:
    return partial(_find_tag, tag, find_recipients(client, items))


def find_recipients(client: Client, items: Sequence[Item]) -> Recipients:
    """Finds each customer in the shop by id, else e-mail, else phone, in one request for each."""
    customers = customers_of(items)
    found: dict[int | None, Node] = {}
    for way in ("id", "emailAddress", "phoneNumber"):
        asked = {
            pk: {way: value}
            for pk, customer in customers.items()
            if pk not in found and (value := _identifiers(customer)[way])
        }
        if not asked:
            continue
        parameters = ", ".join(f"$c{n}: CustomerIdentifierInput!" for n in range(len(asked)))
        fields = " ".join(
            f"c{n}: customerByIdentifier(identifier: $c{n}) {{ ...Recipient }}"
            for n in range(len(asked))
        )
        data = client.query(
            f"query FindCustomers({parameters}) {{ {fields} }} {_CUSTOMER}",
            **{f"c{n}": identifier for n, identifier in enumerate(asked.values())},
        )
        found |= {pk: data[f"c{n}"] for n, pk in enumerate(asked) if data[f"c{n}"]}
    receipt_of = {item.customer_id: item.receipt_id for item in items}
    return {receipt_of[pk]: Recipient(customers[pk], theirs) for pk, theirs in found.items()}


def _add_tag(
    client: Client, instruction: Instruction, recipients: Recipients, item: Item
) -> Outcome:
    if "," in instruction.tag:
        return Refused("tag_has_comma", "Shopify would split it into two tags.")
    if item.receipt_id not in recipients:
        return NOT_IN_SHOP
    recipient = recipients[item.receipt_id].theirs
    if not _has_tag(recipient, instruction.tag):
        payload = client.mutate(_ADD_TAG, id=recipient["id"], tags=[instruction.tag])
        if errors := payload["userErrors"]:
            raise Declined("shop_refused", user_errors(errors))
    return Done(recipient["id"])


def _find_tag(instruction: Instruction, recipients: Recipients, item: Item) -> Finding:
    if item.receipt_id not in recipients:
        return NOT_IN_SHOP
    recipient = recipients[item.receipt_id].theirs
    return Done(recipient["id"]) if _has_tag(recipient, instruction.tag) else Absent()


def _identifiers(customer: Customer) -> dict[str, str]:
    number = customer.external_id or ""
    is_shopifys = number.isascii() and number.isdigit() and len(number) < 19
    return {
        "id": f"gid://shopify/Customer/{number}" if is_shopifys else "",
        "emailAddress": customer.email,
        # A household may share a number, so it never stands in for an address that has no match.
        "phoneNumber": customer.phone if customer.phone[:1] == "+" and not customer.email else "",
    }


def _has_tag(recipient: Node, tag: str) -> bool:
    return tag.casefold() in map(str.casefold, recipient["tags"])
