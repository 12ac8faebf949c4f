"""Single-use codes, each for one e-mail address. A batch of them is one request."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, time
from typing import Any

from django.core.cache import cache

from orders.connectors.failures import Declined
from orders.connectors.instructions import CODE_USED, Instruction, Item
from orders.connectors.outcomes import Absent, Done, Finding, Outcome, Refused, Unknown
from orders.connectors.queries import customers_of
from orders.connectors.woocommerce.client import Client, Resource
from orders.connectors.woocommerce.free_shipping import HOW_TO_ALLOW, Zone, may_work_in, read_zones
from orders.connectors.woocommerce.marks import (
    NOT_YET,
    has_meta_of,
    label_of,
    may_still_run,
    meta_of,
)
from orders.connectors.woocommerce.shop_settings import are_coupons_on, require_same_currency
from orders.sales.models import Customer
from tenants.base.money import to_decimal

# WordPress drops other characters from a coupon's address, or the whole address, without a word,
# and the checkout reads what is left as a pattern. Either could open the code to other people.
_KEPT_AS_IT_IS = re.compile(r"[a-z0-9!#%&'+=_~.-]+@([a-z0-9]([a-z0-9-]*[a-z0-9])?\.)+[a-z0-9-]{2,}")
_KEPT_SECONDS = 600
_CODE_TAKEN = "woocommerce_rest_coupon_code_already_exists"


def create_codes(
    client: Client, coupon: Instruction, items: Sequence[Item]
) -> Mapping[int, Outcome]:
    require_same_currency(client)
    _require_coupons_on(client)
    zones = _zones_for(client, coupon, items[0])
    customers = customers_of(items)
    outcomes: dict[int, Outcome] = {}
    for item in items:
        if objection := _objection(customers[item.customer_id], zones):
            outcomes[item.receipt_id] = objection
    if wanted := [item for item in items if item.receipt_id not in outcomes]:
        terms = _terms(client, coupon)
        new = [terms | _own_part(item, customers[item.customer_id]) for item in wanted]
        answers = client.post("coupons/batch", {"create": new})["create"]
        for item, answer in zip(wanted, answers, strict=True):
            outcomes[item.receipt_id] = _outcome(answer, _where_only(zones))
    return outcomes


def find_code(client: Client, coupon: Instruction, item: Item) -> Finding:
    if not (found := _with_code(client, item.code)):
        # The shop checks a code and then saves it, so two requests at once could both succeed.
        return NOT_YET if may_still_run(item) else Absent()
    if has_meta_of(item, found):
        return Done(str(found["id"]))
    if found["description"] == _description(item):
        detail = "The shop has saved only a part of this coupon. Delete it there, and send again."
        return Unknown("coupon_unfinished", detail, final=not may_still_run(item))
    return Refused("code_taken", "Another coupon in the shop has this code.")


def remove_code(client: Client, void: Instruction, item: Item) -> Outcome:
    if not (found := _with_code(client, item.code)):
        return Done()
    if item.reference not in ("", str(found["id"])):
        return Refused("code_taken", "Another coupon in the shop has this code now.")
    if found["usage_count"]:
        return Refused(CODE_USED, "An order in the shop has used it.")
    # The reply is the coupon as it was deleted, so it shows an order that came in between.
    if client.delete(f"coupons/{found['id']}", force=True)["usage_count"]:
        return Refused(CODE_USED, "An order in the shop used it just before it was removed.")
    return Done()


def _require_coupons_on(client: Client) -> None:
    if not are_coupons_on(client):
        raise Declined("coupons_off", "Enable coupons under WooCommerce > Settings > General.")


def _with_code(client: Client, code: str) -> Resource | None:
    """The shop keeps a code in lower case."""
    try:
        found = client.get("coupons", code=code)
    except Declined:
        _require_coupons_on(client)  # With coupons off, the shop says that the key may not look.
        raise
    return next((coupon for coupon in found if coupon["code"] == code.lower()), None)


def _zones_for(client: Client, coupon: Instruction, item: Item) -> list[Zone] | None:
    if coupon.kind != "free_shipping":
        return None
    execution, _, _customer = item.key.rpartition("_")

    def get(path: str) -> Any:
        """A slow shop with many zones needs more time than one batch has, so replies are kept."""
        return cache.get_or_set(f"{execution}:{path}", lambda: client.get(path), _KEPT_SECONDS)

    return read_zones(get, to_decimal(coupon.minimum_minor, coupon.currency))


def _objection(customer: Customer, zones: list[Zone] | None) -> Refused | None:
    if not customer.email:
        return Refused("no_email", "A WooCommerce coupon can be tied only to an e-mail address.")
    if not _KEPT_AS_IT_IS.fullmatch(customer.email.lower()):
        return Refused("email_not_usable", "WooCommerce cannot tie a coupon to this address.")
    if zones is not None and not may_work_in(customer.country, zones):
        detail = f"No shipping method would accept this code from this customer. {HOW_TO_ALLOW}"
        return Refused("no_free_shipping_method", detail)
    return None


def _where_only(zones: list[Zone] | None) -> str:
    if all(zone.accepts_coupon or not zone.ships for zone in zones or ()):
        return ""
    names = ", ".join(zone.name for zone in zones or () if zone.accepts_coupon)
    return f"It works only in these shipping zones: {names}."


def _terms(client: Client, coupon: Instruction) -> Resource:
    # The shop reads a bare date as the start of that day, and in its own zone.
    last_second = datetime.combine(coupon.expires_on, time(23, 59, 59, fold=1), client.store.zone)
    terms = {
        "date_expires": f"{last_second.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "minimum_amount": str(to_decimal(coupon.minimum_minor, coupon.currency)),
        "usage_limit": 1,
        "individual_use": True,
    }
    if coupon.kind == "percent_coupon":
        return terms | {"discount_type": "percent", "amount": str(coupon.percent)}
    if coupon.kind == "free_shipping":
        return terms | {"discount_type": "fixed_cart", "amount": "0", "free_shipping": True}
    amount = to_decimal(coupon.amount_minor, coupon.currency)
    return terms | {"discount_type": "fixed_cart", "amount": str(amount)}


def _own_part(item: Item, customer: Customer) -> Resource:
    return {
        "code": item.code,
        "description": _description(item),
        "email_restrictions": [customer.email],
        "meta_data": meta_of(item),
    }


def _description(item: Item) -> str:
    return f"Counterfoil {label_of(item.key)}"


def _outcome(answer: Resource, detail: str) -> Outcome:
    if not (error := answer.get("error")):
        return Done(str(answer["id"]), detail=detail)
    if error["code"] == _CODE_TAKEN:
        return Unknown("code_taken", "An earlier try may have created it.")
    return Refused("shop_refused", error["message"])
