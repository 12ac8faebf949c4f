"""Creates and removes single-use discount codes."""

from collections.abc import Callable, Sequence
from datetime import datetime, time
from functools import partial

from orders.connectors.failures import Declined, InDoubt
from orders.connectors.instructions import CODE_USED, Instruction, Item
from orders.connectors.outcomes import Absent, Done, Finding, Outcome, Refused
from orders.connectors.shopify.client import Client, Node, user_errors
from orders.connectors.shopify.installation import read_installation
from orders.connectors.shopify.marketing import NOT_IN_SHOP, Recipients, find_recipients
from orders.connectors.shopify.marks import is_mark_of
from orders.connectors.shopify.rows import consent_of
from orders.sales.consent_rules import ConsentKind, Statement, decide
from tenants.base.money import to_decimal

_CREATE_CODE = """
mutation CreateCode($discount: DiscountCodeBasicInput!) {
  discountCodeBasicCreate(basicCodeDiscount: $discount) {
    codeDiscountNode { id }
    userErrors { code message }
  }
}"""
_CREATE_SHIPPING_CODE = """
mutation CreateShippingCode($discount: DiscountCodeFreeShippingInput!) {
  discountCodeFreeShippingCreate(freeShippingCodeDiscount: $discount) {
    codeDiscountNode { id }
    userErrors { code message }
  }
}"""
_FIND_CODE = """
query FindCode($code: String!) {
  codeDiscountNodeByCode(code: $code) {
    id
    codeDiscount {
      ... on DiscountCodeBasic { title }
      ... on DiscountCodeFreeShipping { title }
    }
  }
}"""
_READ_USES = """
query ReadCodeUses($code: String!) {
  codeDiscountNodeByCode(code: $code) {
    id
    codeDiscount {
      ... on DiscountCodeBasic { title asyncUsageCount codesCount { count } }
      ... on DiscountCodeFreeShipping { title asyncUsageCount codesCount { count } }
    }
  }
}"""
_DELETE_CODE = """
mutation DeleteCode($id: ID!) {
  discountCodeDelete(id: $id) { userErrors { message } }
}"""
_TAKEN = Refused("code_taken", "Another discount in the shop has this code.")


def code_sender(
    client: Client, coupon: Instruction, items: Sequence[Item]
) -> Callable[[Item], Outcome]:
    read_installation(client)  # This fails unless the shop has the store's currency.
    return partial(_create_code, client, coupon, find_recipients(client, items))


def code_finder(
    client: Client, coupon: Instruction, items: Sequence[Item]
) -> Callable[[Item], Finding]:
    return partial(_find_code, client)


def code_remover(
    client: Client, instruction: Instruction, items: Sequence[Item]
) -> Callable[[Item], Outcome]:
    return partial(_remove_code, client)


def _create_code(
    client: Client, coupon: Instruction, recipients: Recipients, item: Item
) -> Outcome:
    if item.receipt_id not in recipients:
        return NOT_IN_SHOP
    customer, recipient = recipients[item.receipt_id]
    kind = ConsentKind.ORDER if customer.consent_source == "order" else ConsentKind.ANSWER
    ours = Statement(customer.consent, kind, customer.consent_at, "")
    is_marketing = not hasattr(coupon, "goodwill_for_order")
    if is_marketing and (theirs := consent_of(recipient)).is_no and decide([ours, theirs]).is_no:
        return Refused("no_consent", "They have opted out in the shop since it was last read.")
    mutation, benefit = _benefit(coupon)
    payload = client.mutate(mutation, discount=_terms(client, coupon, item, recipient) | benefit)
    if not (errors := payload["userErrors"]):
        return Done(payload["codeDiscountNode"]["id"])
    if any(error["code"] == "TAKEN" for error in errors):
        raise InDoubt("code_taken", "An earlier try may have created it.")
    raise Declined("shop_refused", user_errors(errors))


def _find_code(client: Client, item: Item) -> Finding:
    found = client.query(_FIND_CODE, code=item.code)["codeDiscountNodeByCode"]
    if found is None:
        return Absent()
    title = found["codeDiscount"].get("title")
    # Earlier releases put the item's key in the title.
    return Done(found["id"]) if title == _title(item) or is_mark_of(item, title) else _TAKEN


def _remove_code(client: Client, item: Item) -> Outcome:
    found = client.query(_READ_USES, code=item.code)["codeDiscountNodeByCode"]
    if found is None:
        return Done()
    discount = found["codeDiscount"]
    # Deleting a discount deletes all of its codes, so one that staff have made or added to stays.
    is_ours = found["id"] == item.reference or discount.get("title") == _title(item)
    if not is_ours or (discount["codesCount"] or {}).get("count") != 1:
        return _TAKEN
    if discount["asyncUsageCount"]:
        return Refused(CODE_USED)
    if errors := client.mutate(_DELETE_CODE, id=found["id"])["userErrors"]:
        # An earlier try may have deleted it just now, which the next one will see.
        raise InDoubt("shop_refused", user_errors(errors))
    return Done()


def _title(item: Item) -> str:
    """The shopper sees this. It also tells our discount from another one with the same code."""
    return f"Personal offer {item.code}"


def _terms(client: Client, coupon: Instruction, item: Item, recipient: Node) -> Node:
    last_moment = datetime.combine(coupon.expires_on, time(23, 59, 59), client.store.zone)
    terms: Node = {
        "title": _title(item),
        "code": item.code,
        "startsAt": client.shop_time.isoformat(),
        "endsAt": last_moment.isoformat(),
        "usageLimit": 1,
        "appliesOncePerCustomer": True,
        "context": {"customers": {"add": [recipient["id"]]}},
    }
    if coupon.minimum_minor:
        minimum = str(to_decimal(coupon.minimum_minor, coupon.currency))
        terms["minimumRequirement"] = {"subtotal": {"greaterThanOrEqualToSubtotal": minimum}}
    return terms


def _benefit(coupon: Instruction) -> tuple[str, Node]:
    """The mutation for this kind of code, and the fields that say what the shopper gets."""
    if coupon.kind == "free_shipping":
        dearest = str(to_decimal(coupon.allowance_minor, coupon.currency))
        return _CREATE_SHIPPING_CODE, {
            "destination": {"all": True},
            "maximumShippingPrice": dearest,
        }
    value: Node
    if coupon.kind == "percent_coupon":
        value = {"percentage": coupon.percent / 100}
    else:
        amount = str(to_decimal(coupon.amount_minor, coupon.currency))
        value = {"discountAmount": {"amount": amount, "appliesOnEachItem": False}}
    return _CREATE_CODE, {"customerGets": {"items": {"all": True}, "value": value}}
