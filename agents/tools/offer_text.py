"""Reads an offer that is written as a shopkeeper says it, so that no model handles minor units.

Every word must be understood. A condition that was dropped would change what customers get.
"""

import re
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from agents.actions.base import CampaignAction
from agents.actions.registry import parse_campaign_action
from tenants.base.money import to_minor
from tenants.base.refusals import Refusal, invalid_fields

OFFER_HELP = (
    'Like "8.00 off", "15% off", "free shipping, allowance 6.00" or "tag NAME". '
    'Only if asked, add ", minimum 40.00" or ", valid 14 days".'
)

_TAG = re.compile(r"(?:apply[ _])?tag[:= ]+['\"]?(.+?)['\"]?", re.IGNORECASE)
_AMOUNT = r"(?<![\d.,])((?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d+)?)(?![.,]?\d)"
# Each is taken out of the text in turn, so the bare amount comes last.
_PARTS = {
    "valid_days": r"(?:valid|expires in|for)(?: for)? (\d+) days?",
    "minimum_minor": rf"(?:minimum(?: order| spend)?(?: of)?|on orders of) {_AMOUNT}(?: or more)?",
    "allowance_minor": rf"allowance(?: of)? {_AMOUNT}",
    "percent": r"(?<![\d.,])(\d+) ?(?:%|per ?cent)",
    "amount_minor": _AMOUNT,
}
_FREE_SHIPPING = r"free[ _](?:shipping|delivery)"
_FILLER = {"a", "an", "and", "with", "of", "off", "coupon", "discount", "voucher", "code"}
_SIGNS = {"$": ("USD", "CAD", "AUD", "NZD"), "€": ("EUR",), "£": ("GBP",), "¥": ("JPY", "CNY")}


def offer_from_text(text: str, currency: str, usual_order: Callable[[], int]) -> CampaignAction:
    """A percentage with no allowance reserves its share of `usual_order`, in minor units."""
    try:
        return parse_campaign_action(_fields(text.strip(), currency, usual_order))
    except ValidationError as error:
        raise _invalid(invalid_fields(error).detail.replace("_minor", "")) from None


def _fields(text: str, currency: str, usual_order: Callable[[], int]) -> dict[str, Any]:
    if tag := _TAG.fullmatch(text):
        return {"kind": "apply_tag", "tag": tag[1]}
    for own in (currency, *(sign for sign, codes in _SIGNS.items() if currency in codes)):
        text = re.sub(rf"(?<![a-z]){re.escape(own.casefold())}(?![a-z])", " ", text.casefold())
    text, is_shipping = re.subn(_FREE_SHIPPING, " ", " ".join(text.split()))
    fields: dict[str, Any] = {}
    for name, pattern in _PARTS.items():
        if found := re.search(pattern, text):
            number = found[1].replace(",", "")
            fields[name] = to_minor(number, currency) if name.endswith("_minor") else int(number)
            text = f"{text[: found.start()]} {text[found.end() :]}"
    kinds = {
        "free_shipping": is_shipping,
        "percent_coupon": "percent" in fields,
        "issue_coupon": "amount_minor" in fields,
    }
    named = [kind for kind, is_named in kinds.items() if is_named]
    if len(named) != 1 or set(re.findall(r"[^\s,.;]+", text)) - _FILLER:
        raise _invalid(f"Give one offer, in {currency}, and no other words.")
    if is_shipping and "allowance_minor" not in fields:
        raise _invalid("Free shipping needs an allowance: what a parcel costs. Ask if not told.")
    if "percent" in fields and "allowance_minor" not in fields:
        order = max(usual_order(), fields.get("minimum_minor", 0))
        fields["allowance_minor"] = -(-order * fields["percent"] // 100)
    return {"kind": named[0], **fields}


def _invalid(fault: str) -> Refusal:
    """It gives no figure as an example, since an answer may quote what a tool has said."""
    forms = '"AMOUNT off", "PERCENT% off", "free shipping, allowance AMOUNT" or "tag NAME"'
    advice = f"The offer was not understood. {fault} Call it again, with {forms}."
    return Refusal("invalid_offer", advice)
