"""The connection check. It changes nothing in the shop."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from orders.connectors.base import Remark
from orders.connectors.failures import Declined, Failure
from orders.connectors.woocommerce.client import Client
from orders.connectors.woocommerce.diagnosis import cause_of, read_site
from orders.connectors.woocommerce.failures import explain
from orders.connectors.woocommerce.free_shipping import HOW_TO_ALLOW, any_zone_accepts_coupons
from orders.connectors.woocommerce.shop_settings import are_coupons_on, require_same_currency
from orders.connectors.woocommerce.statuses import meaning_of, shop_statuses
from orders.connectors.woocommerce.values import meta_value, plain


def check(client: Client) -> list[Remark]:
    remarks: list[Remark] = []
    try:
        require_same_currency(client)
        for path in ("orders", "refunds", "customers", "products"):
            client.get(path, per_page=1, _fields="id")
        site = read_site(client)
        remarks.append(Remark("ok", "connected", f"Reached {plain(site.name) or 'the shop'}."))
        remarks += _time_zone(client, site.timezone, site.utc_offset_hours)
        for step in (_writing, _coupons, _statuses, _consent):
            remarks += step(client)
    except Failure as failure:
        cause = cause_of(client, failure)
        remarks.append(Remark("error", cause.reason, explain(cause)))
    return remarks


def _writing(client: Client) -> Iterator[Remark]:
    """An empty batch needs the right to write, and writes nothing."""
    try:
        client.post("products/batch", {})
    except Declined as declined:
        yield Remark("warning", declined.reason, explain(declined))


def _coupons(client: Client) -> Iterator[Remark]:
    if not are_coupons_on(client):
        yield Remark(
            "warning",
            "coupons_off",
            "Coupons are switched off, so nobody could use a code at the checkout. Tick “Enable "
            "the use of coupon codes” under WooCommerce > Settings > General.",
        )
    elif not any_zone_accepts_coupons(client.get):
        yield Remark(
            "warning",
            "no_free_shipping_method",
            "Free-shipping codes will not be issued, since none of WooCommerce's own shipping "
            f"methods would accept one. Other codes work. {HOW_TO_ALLOW}",
        )


def _time_zone(client: Client, name: str, offset_hours: float | None) -> Iterator[Remark]:
    """Two names can be one zone, so their clocks are compared through a year."""
    ours = client.store.timezone
    if offset_hours is None:
        advice = f"The shop hides its time zone. Check under Settings > General that it is {ours}."
        yield Remark("warning", "time_zone_unknown", advice)
        return
    zone: tzinfo = timezone(timedelta(hours=offset_hours))
    with suppress(KeyError, ValueError, OSError):
        zone = ZoneInfo(name)
    moments = [client.shop_time + timedelta(weeks=week) for week in range(53)]
    zones = (zone, client.store.zone)
    if any(len({at.astimezone(z).utcoffset() for z in zones}) > 1 for at in moments):
        yield Remark(
            "warning",
            "other_time_zone",
            f"The shop's time zone is {zone}, and this store's is {ours}. An order may count on "
            "another day than in WooCommerce. The shop's is set under Settings > General.",
        )


def _statuses(client: Client) -> Iterator[Remark]:
    for slug, name in shop_statuses(client).items():
        if not meaning_of(slug, client.connection):
            yield Remark(
                "warning",
                "unknown_status",
                f"The shop has its own order status “{plain(name)}”. Such an order counts if the "
                "shop shows a payment, and otherwise waits for you in the quarantine. To decide "
                f"for all of them, add {slug} to this connection's paid or unpaid statuses.",
            )


def _consent(client: Client) -> Iterator[Remark]:
    if not (key := client.connection.settings.get("consent_key")):
        return
    newest = {"orderby": "id", "order": "desc", "per_page": 50, "_fields": "meta_data"}
    records = client.get("orders", **newest) + client.get("customers", **newest, role="all")
    if all(meta_value(record, key) is None for record in records):
        yield Remark(
            "warning",
            "consent_key_unseen",
            f"None of the newest orders and customers has the field {key}, so no consent comes "
            "from the shop. Ask the maker of your newsletter plugin for the field's name.",
        )
