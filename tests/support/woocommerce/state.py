"""What the fake shop holds. Records are kept as the API shows them."""

from datetime import timedelta
from itertools import count
from zoneinfo import ZoneInfo

from django.utils import timezone

from tests.support.woocommerce.rest import RestError, route


class ShopState:
    def __init__(self):
        self.orders, self.refunds, self.coupons = {}, {}, {}
        self.products, self.variations, self.categories, self.customers = {}, {}, {}, {}
        self.taxes, self.webhooks = {}, {}
        self.zones = {0: {"id": 0, "name": "Elsewhere", "order": 0, "locations": [], "methods": []}}
        self.payouts = []  # what gateways have paid back, as (order id, amount)
        self.options = {
            "woocommerce_currency": "USD",
            "woocommerce_enable_coupons": "yes",
            "woocommerce_calc_taxes": "yes",
        }
        self.statuses = [
            *("pending", "processing", "on-hold", "completed", "cancelled", "refunded", "failed"),
            "checkout-draft",
        ]
        self.timezone = "America/New_York"
        self.clock_ahead = timedelta()
        self._ids = count(101)

    def next_id(self):
        return next(self._ids)

    def add(self, records, fields):
        record = {"id": self.next_id(), **self.dated("date_created"), **self.dated("date_modified")}
        records[record["id"]] = record
        record |= fields
        return record

    def now(self):
        return (timezone.now() + self.clock_ahead).replace(microsecond=0)

    def dated(self, name, moment=None):
        """A time as the API gives it: in the site's zone and in UTC, both without an offset."""
        moment = moment or self.now()
        zones = {name: self.timezone, f"{name}_gmt": "UTC"}
        return {k: f"{moment.astimezone(ZoneInfo(z)):%Y-%m-%dT%H:%M:%S}" for k, z in zones.items()}

    def meta(self, given, kept=()):
        """`meta_data` after a write, which replaces the keys that it names."""
        named = {entry["key"] for entry in given}
        others = [entry for entry in kept if entry["key"] not in named]
        return others + [{"id": self.next_id(), **entry} for entry in given]


def found(records, record_id, code, status=404):
    if record_id not in records:
        raise RestError(status, code, "Invalid ID.")
    return records[record_id]


@route("GET", "data/currencies/current")
def _currency(shop, request):
    return {"code": shop.options["woocommerce_currency"]}


@route("GET", "settings/general/{name}")
def _option(shop, request, name):
    return {"id": name, "value": found(shop.options, name, "rest_setting_setting_invalid")}


@route("PUT", "settings/general/{name}")
def _set_option(shop, request, name):
    shop.options[name] = request.body["value"]
    return _option(shop, request, name)
