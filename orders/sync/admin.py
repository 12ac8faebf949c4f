"""A panel on a connection that is read, and a banner on every page while a sync is stalled."""

from collections.abc import Iterator

from django.http import HttpResponseBase
from django.shortcuts import redirect

from orders.connectors.models import Connection, ConnectionRole
from orders.connectors.registry import source_of
from orders.sales.queries import data_runs_to
from orders.sync.hints import hint_url
from orders.sync.queries import hidden_orders_warning, live_syncs
from orders.sync.services import request_sync
from tenants.accounts.actors import Role
from tenants.accounts.queries import store_by_code
from tenants.web import registry
from tenants.web.filters import page_url
from tenants.web.pages import OPERATOR, Access, done
from tenants.web.registry import Banner, Link, Panel, SiteRequest
from tenants.web.sites import tenant_site


@registry.extend_page_of(Connection)
def sync_panel(request: SiteRequest, connection: Connection) -> Iterator[Panel]:
    source = source_of(connection)
    if source and (sync := live_syncs().filter(connection=connection).first()):
        context = {
            "sync": sync,
            "warning": hidden_orders_warning(sync),
            "runs_to": data_runs_to(sync.store),
            "hint_url": hint_url(connection) if source.sends_hints else "",
            "may_sync": OPERATOR.allows(request) and not connection.paused,
        }
        yield Panel("orders/sync.html", context)


@tenant_site.page("sync/", "sync_store", Access(Role.OPERATOR, post_only=True))
def sync_store(request: SiteRequest) -> HttpResponseBase:
    sync = request_sync(
        actor=request.actor,
        store=store_by_code(request.POST.get("store", "")),
        role=request.POST.get("role", ConnectionRole.SHOP),
    )
    return redirect(done(request, "The sync has been started.", page_url(sync.connection)))


def stalled_sync_banner(request: SiteRequest) -> Banner | None:
    """Every member sees it, because opt-outs do not arrive while a sync is stalled."""
    syncs = live_syncs() if request.member else ()
    if not (stalled := [sync.connection for sync in syncs if sync.is_stalled]):
        return None
    names = ", ".join(map(str, stalled))
    what = "Orders and consent" if any(each.is_shop for each in stalled) else "Consent"
    text = f"The sync of {names} has stopped. {what} may be out of date."
    return Banner(text, "warn", Link("See why", page_url(stalled[0])))


registry.banners.append(stalled_sync_banner)
