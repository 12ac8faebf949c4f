"""Tags and single-use discount codes."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, time
from functools import partial
from typing import NamedTuple

from orders.connectors.instructions import Instruction, Item
from orders.connectors.outcomes import Absent, Done, Finding, Outcome, Refused
from orders.connectors.queries import customers_of
from orders.connectors.shopify.client import Client, Node, user_errors
from orders.connectors.shopify.failures import Declined, InDoubt
from orders.connectors.shopify.installation import read_installation
from orders.connectors.shopify.marks import is_mark_of, mark_of
from orders.connectors.shopify.rows import consent_of
from orders.sales.consent_rules import ConsentKind, Statement, decide
from orders.sales.models import Customer
from tenants.base.money import to_decimal

_CUSTOMER = """
fragment Recipient on Customer {
  id tags createdAt updatedAt defaultEmailAddress { marketingState marketingUpdatedAt }
}"""
_ADD_TAG = """
mutation AddTag($id: ID!, $tags: [String!]!) {
  tagsAdd(id: $id, tags: $tags) { userErrors { message } }
}"""
_CREATE_CODE = """
mutation CreateCode($discount: DiscountCodeBasicInput!) {
  discountCodeBasicCreate(basicCodeDiscount: $discount) {
    codeDiscountNode { id }
    userErrors { code message }
  }
}"""
_FIND_CODE = """
query FindCode($code: String!) {
  codeDiscountNodeByCode(code: $code) { id codeDiscount { ... on DiscountCodeBasic { title } } }
}"""
_NOT_IN_SHOP = Refused("customer_not_in_shop", "The shop has no such id, e-mail or phone.")


class Recipient(NamedTuple):
    ours: Customer
    theirs: Node


Recipients = Mapping[int, Recipient]  # by receipt


def tag_sender(
    client: Client, tag: Instruction, items: Sequence[Item]
) -> Callable[[Item], Outcome]:
    return partial(_add_tag, client, tag, _find_recipients(client, items))


def tag_finder(
    client: Client, tag: Instruction, items: Sequence[Item]
) -> Callable[[Item], Finding]:
    return partial(_find_tag, tag, _find_recipients(client, items))


def code_sender(
    client: Client, coupon: Instruction, items: Sequence[Item]
) -> Callable[[Item], Outcome]:
    read_installation(client)  # This fails unless the shop has the store's currency.
    return partial(_create_code, client, coupon, _find_recipients(client, items))


def code_finder(
    client: Client, coupon: Instruction, items: Sequence[Item]
) -> Callable[[Item], Finding]:
    return partial(_find_code, client)


def _find_recipients(client: Client, items: Sequence[Item]) -> Recipients:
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
        return _NOT_IN_SHOP
    recipient = recipients[item.receipt_id].theirs
    if not _has_tag(recipient, instruction.tag):
        payload = client.mutate(_ADD_TAG, id=recipient["id"], tags=[instruction.tag])
        if errors := payload["userErrors"]:
            raise Declined("shop_refused", user_errors(errors))
    return Done(recipient["id"])


def _find_tag(instruction: Instruction, recipients: Recipients, item: Item) -> Finding:
    if item.receipt_id not in recipients:
        return _NOT_IN_SHOP
    recipient = recipients[item.receipt_id].theirs
    return Done(recipient["id"]) if _has_tag(recipient, instruction.tag) else Absent()


def _create_code(
    client: Client, coupon: Instruction, recipients: Recipients, item: Item
) -> Outcome:
    if item.receipt_id not in recipients:
        return _NOT_IN_SHOP
    customer, recipient = recipients[item.receipt_id]
    kind = ConsentKind.ORDER if customer.consent_source == "order" else ConsentKind.ANSWER
    ours = Statement(customer.consent, kind, customer.consent_at, "")
    if (theirs := consent_of(recipient)).is_no and decide([ours, theirs]).is_no:
        return Refused("no_consent", "They have opted out in the shop since it was last read.")
    payload = client.mutate(_CREATE_CODE, discount=_discount(client, coupon, item, recipient))
    if not (errors := payload["userErrors"]):
        return Done(payload["codeDiscountNode"]["id"])
    if any(error["code"] == "TAKEN" for error in errors):
        raise InDoubt("code_taken", "An earlier try may have created it.")
    raise Declined("shop_refused", user_errors(errors))


def _find_code(client: Client, item: Item) -> Finding:
    found = client.query(_FIND_CODE, code=item.code)["codeDiscountNodeByCode"]
    if found is None:
        return Absent()
    if is_mark_of(item, found["codeDiscount"].get("title")):
        return Done(found["id"])
    return Refused("code_taken", "Another discount in the shop has this code.")


def _discount(client: Client, coupon: Instruction, item: Item, recipient: Node) -> Node:
    store = client.store
    amount = str(to_decimal(coupon.amount_minor, store.currency))
    discount: Node = {
        "title": mark_of(item),
        "code": item.code,
        "startsAt": client.shop_time.isoformat(),
        "endsAt": datetime.combine(coupon.expires_on, time(23, 59, 59), store.zone).isoformat(),
        "usageLimit": 1,
        "appliesOncePerCustomer": True,
        "context": {"customers": {"add": [recipient["id"]]}},
        "customerGets": {
            "items": {"all": True},
            "value": {"discountAmount": {"amount": amount, "appliesOnEachItem": False}},
        },
    }
    if coupon.minimum_minor:
        minimum = str(to_decimal(coupon.minimum_minor, store.currency))
        discount["minimumRequirement"] = {"subtotal": {"greaterThanOrEqualToSubtotal": minimum}}
    return discount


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
