"""A panel on a shop's connection, and a banner on every page while its sync is in trouble."""

from collections.abc import Iterator

from django.http import HttpResponseBase
from django.shortcuts import redirect

from orders.connectors.models import Connection
from orders.connectors.shopify import hints
from orders.connectors.shopify.queries import live_syncs
from orders.connectors.shopify.sync import request_sync
from orders.sales.queries import data_runs_to, synced_at
from tenants.accounts.actors import Role
from tenants.accounts.queries import store_by_code
from tenants.web import registry
from tenants.web.filters import page_url
from tenants.web.pages import OPERATOR, Access, done
from tenants.web.registry import Banner, Link, Panel, SiteRequest
from tenants.web.sites import tenant_site


@registry.extend_page_of(Connection)
def sync_panel(request: SiteRequest, connection: Connection) -> Iterator[Panel]:
    if sync := live_syncs().filter(connection=connection).first():
        context = {
            "sync": sync,
            "synced_at": synced_at(sync.store),
            "runs_to": data_runs_to(sync.store),
            "hint_address": hints.address_of(connection),
            "may_sync": OPERATOR.allows(request) and not connection.paused,
        }
        yield Panel("orders/shop_sync.html", context)


@tenant_site.page("sync/", "sync_store", Access(Role.OPERATOR, post_only=True))
def sync_store(request: SiteRequest) -> HttpResponseBase:
    sync = request_sync(actor=request.actor, store=store_by_code(request.POST.get("store", "")))
    return redirect(done(request, "The shop is being read.", page_url(sync.connection)))


def stalled_sync_banner(request: SiteRequest) -> Banner | None:
    """An opt-out in the shop does not arrive either, so everyone should know."""
    syncs = live_syncs() if request.member else ()
    if not (stalled := [sync for sync in syncs if sync.is_stalled]):
        return None
    names = ", ".join(str(sync.store) for sync in stalled)
    text = f"The Shopify sync of {names} has stopped. Orders and consent may be out of date."
    return Banner(text, "warn", Link("See why", page_url(stalled[0].connection)))


registry.banners.append(stalled_sync_banner)
