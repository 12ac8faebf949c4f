"""The fake's coupons and shipping zones."""

import re
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from tests.support.woocommerce.orders import cents
from tests.support.woocommerce.rest import RestError, listed, route
from tests.support.woocommerce.state import found

_INVALID_ID = "woocommerce_rest_shop_coupon_invalid_id"
_COUPON = {
    "discount_type": "fixed_cart",
    "description": "",
    "date_expires": None,
    "date_expires_gmt": None,
    "usage_count": 0,
    "usage_limit": None,
    "individual_use": False,
    "free_shipping": False,
}
_CONTINENTS = {"EU": ("DE", "FR", "GB"), "NA": ("CA", "US")}


def _sanitized(email):
    """WordPress drops the characters that it dislikes, and an address that is then too short."""
    local, _, domain = email.lower().partition("@")
    local = re.sub(r"[^a-z0-9!#$%&'*+/=?^_`{|}~.-]", "", local)
    labels = list(filter(None, re.sub(r"[^a-z0-9.-]", "", domain).split(".")))
    return f"{local}@{'.'.join(labels)}" if local and len(labels) > 1 else ""


def _require_enabled(shop, code):
    if shop.options["woocommerce_enable_coupons"] != "yes":
        raise RestError(403, code)


@route("POST", "coupons", 201)
def _create_coupon(shop, request):
    _require_enabled(shop, "woocommerce_rest_cannot_create")
    body = request.body
    code, amount = body["code"].lower(), cents(body.get("amount", 0))
    if any(coupon["code"] == code for coupon in shop.coupons.values()):
        raise RestError(400, "woocommerce_rest_coupon_code_already_exists")
    if body.get("discount_type") == "percent" and amount > 100:
        raise RestError(400, "coupon_invalid_amount", "Invalid discount amount.")
    emails = map(_sanitized, body.get("email_restrictions", ()))
    coupon = (_COUPON | body) | {
        "code": code,
        "amount": str(amount),
        "minimum_amount": str(cents(Decimal(body.get("minimum_amount", 0)))),
        "email_restrictions": list(filter(None, emails)),
        "meta_data": shop.meta(body.get("meta_data", ())),
    }
    if body.get("date_expires"):
        given = datetime.fromisoformat(body["date_expires"])
        moment = given.replace(tzinfo=given.tzinfo or ZoneInfo(shop.timezone))
        coupon |= shop.dated("date_expires", moment)
    return shop.add(shop.coupons, coupon)


@route("GET", "coupons")
def _coupons(shop, request):
    _require_enabled(shop, "woocommerce_rest_cannot_view")
    code = request.query.get("code", "").lower()
    return listed(request, [c for c in shop.coupons.values() if code in ("", c["code"])])


@route("DELETE", "coupons/{id}")
def _delete_coupon(shop, request, coupon_id):
    found(shop.coupons, coupon_id, _INVALID_ID)
    return shop.coupons.pop(coupon_id)


@route("GET", "shipping/zones")
def _zones(shop, request):
    return [{name: zone[name] for name in ("id", "name", "order")} for zone in shop.zones.values()]


@route("POST", "shipping/zones", 201)
def _create_zone(shop, request):
    return shop.add(shop.zones, {"order": 0, "locations": [], "methods": [], **request.body})


@route("DELETE", "shipping/zones/{id}")
def _delete_zone(shop, request, zone_id):
    return shop.zones.pop(zone_id)


@route("GET", "shipping/zones/{id}/{name}")
def _part_of_zone(shop, request, zone_id, part):
    return shop.zones[zone_id][part]


@route("PUT", "shipping/zones/{id}/locations")
def _set_locations(shop, request, zone_id):
    shop.zones[zone_id]["locations"] = request.body
    return request.body


@route("POST", "shipping/zones/{id}/methods")
def _add_method(shop, request, zone_id):
    settings = {"requires": "", "min_amount": "0"} | request.body.get("settings", {})
    method = {"enabled": True, **request.body}
    method["settings"] = {name: {"value": value} for name, value in settings.items()}
    shop.zones[zone_id]["methods"].append(method)
    return method


@route("GET", "data/continents/{name}")
def _continent(shop, request, code):
    return {"code": code, "countries": [{"code": country} for country in _CONTINENTS[code]]}
