"""Where a free-shipping coupon works.

The coupon takes nothing off. It only unlocks a Free shipping method that is set to require one, and
each shipping zone has its own methods.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from orders.connectors.woocommerce.client import Resource

HOW_TO_ALLOW = (
    "Under WooCommerce > Settings > Shipping, give the zone a Free shipping method that requires "
    "a valid free shipping coupon."
)
_REST_OF_THE_WORLD = 0  # This zone takes the addresses that no other does.


@dataclass(frozen=True)
class Zone:
    name: str
    ships: bool
    accepts_coupon: bool
    countries: frozenset[str] | None  # those that it has any part of; None for everywhere
    whole_countries: frozenset[str] | None

    def has_part_of(self, country: str) -> bool:
        return self.countries is None or country in self.countries

    def has_all_of(self, country: str) -> bool:
        return self.whole_countries is None or country in self.whole_countries


def read_zones(get: Callable[[str], Any], minimum: Decimal) -> list[Zone]:
    """In the order in which the shop tries them. `minimum` is the coupon's own minimum order."""
    zones = get("shipping/zones")
    zones.sort(key=lambda zone: (zone["id"] == _REST_OF_THE_WORLD, zone["order"], zone["id"]))
    return [_zone(get, zone, minimum) for zone in zones]


def any_zone_accepts_coupons(get: Callable[[str], Any]) -> bool:
    """Of any minimum order. It reads no more zones than it must."""
    methods = (method for zone in get("shipping/zones") for method in _methods(get, zone))
    return any(_accepts_coupon(method, Decimal("Infinity")) for method in methods)


def may_work_in(country: str, zones: list[Zone]) -> bool:
    """An address gets the first zone that matches. Without a country's code, any zone may."""
    is_known = bool(re.fullmatch("[A-Z]{2}", country))
    for zone in zones:
        if zone.accepts_coupon and (not is_known or zone.has_part_of(country)):
            return True
        if is_known and zone.has_all_of(country):
            break
    return False


def _zone(get: Callable[[str], Any], zone: Resource, minimum: Decimal) -> Zone:
    methods = _methods(get, zone)
    whole, partly, has_postcodes = set[str](), set[str](), False
    for place in get(f"shipping/zones/{zone['id']}/locations"):
        if place["type"] == "continent":
            continent = get(f"data/continents/{place['code']}")
            whole |= {country["code"] for country in continent["countries"]}
        elif place["type"] == "postcode":
            has_postcodes = True
        else:  # A state's code is such as US:NY.
            (whole if place["type"] == "country" else partly).add(place["code"][:2])
    countries = frozenset(whole | partly) or None
    return Zone(
        zone["name"],
        ships=bool(methods),
        accepts_coupon=any(_accepts_coupon(method, minimum) for method in methods),
        countries=countries,
        whole_countries=frozenset() if has_postcodes else countries and frozenset(whole),
    )


def _methods(get: Callable[[str], Any], zone: Resource) -> list[Resource]:
    return [method for method in get(f"shipping/zones/{zone['id']}/methods") if method["enabled"]]


def _accepts_coupon(method: Resource, minimum: Decimal) -> bool:
    """A method that also wants a larger order than the coupon states would break its promise."""
    if method["method_id"] != "free_shipping":
        return False
    requires, least = (method["settings"][name]["value"] for name in ("requires", "min_amount"))
    if requires == "both":
        return bool(re.fullmatch(r"(\d+(\.\d*)?)?", str(least))) and Decimal(least or 0) <= minimum
    return requires in ("coupon", "either")
