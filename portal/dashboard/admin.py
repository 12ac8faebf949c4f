"""The two home pages. Each shows what waits for a person."""

from django.db.models import Count, QuerySet
from django.http import HttpResponseBase
from django.urls import reverse

from agents.campaigns.models import Campaign
from agents.controls import budgets
from agents.controls.models import Purpose, WriteStop
from agents.controls.write_stop import platform_stop
from agents.ledger.models import Execution
from agents.proposals.models import Proposal
from agents.proposals.queries import waiting_proposals
from orders.connectors.models import ConnectionRole
from orders.connectors.queries import live_connections
from orders.imports.models import Import, QuarantinedRow
from orders.metrics.admin import rate_card
from orders.sales.consent_rules import ConsentKind
from orders.sales.models import ConsentEvent, Freshness
from portal.dashboard.waiting import Queues
from tenants.accounts.models import Store, Tenant
from tenants.accounts.names import told_apart
from tenants.web.filters import page_url
from tenants.web.pages import OPERATOR, OWNER, render_page
from tenants.web.registry import Link, SiteRequest
from tenants.web.sites import staff_site, tenant_site

_SHOWN = 10


@tenant_site.page("", "index")
def tenant_home(request: SiteRequest) -> HttpResponseBase:
    assert request.member
    context = {
        "title": "Home",
        "steps": _first_steps(request) if OPERATOR.allows(request) else [],
        "campaigns": _active_campaigns().select_related("store")[:_SHOWN],
        "may_build": OPERATOR.allows(request),
        "may_connect": OWNER.allows(request),
        "waiting": Queues().waiting(request.member),
        "stores": [rate_card(store) for store in Store.objects.all()],
        "budgets": [budget for budget in budgets.standings() if budget.purpose == Purpose.OFFERS],
    }
    return render_page(request, "portal/tenant_home.html", context)


def _active_campaigns() -> QuerySet[Campaign]:
    return Campaign.objects.filter(archived_at=None).order_by("-created_at")


def _first_steps(request: SiteRequest) -> list[tuple[Link, bool]]:
    """Lists the steps to a first campaign, and which are done. It is empty afterwards."""
    if Execution.objects.exists():
        return []
    upload, build = reverse("tenant:orders_import_upload"), reverse("tenant:agents_campaign_new")
    built = _active_campaigns().first()
    # A ticked box on an order, or a list of unsubscribes, says nothing about the other customers.
    imported_consent = ConsentEvent.objects.filter(
        kind=ConsentKind.ANSWER,
        import_id__in=Import.objects.filter(status=Import.Status.COMPLETED).values("pk"),
    )
    connect = reverse("tenant:orders_connection_new")
    has_mail = live_connections().filter(role=ConnectionRole.MAIL).exists()
    return [
        (Link("Upload your orders", upload), Freshness.objects.exists()),
        (
            Link("Upload your customers, with their consent", f"{upload}?kind=customers"),
            imported_consent.exists(),
        ),
        *[(Link("Connect your mail provider", connect), has_mail)] * OWNER.allows(request),
        (
            Link("Build a campaign, and propose a send", page_url(built) if built else build),
            Proposal.objects.exists(),
        ),
        (Link("Approve it", reverse("tenant:agents_proposal_changelist")), False),
    ]


@staff_site.page("", "index")
def staff_home(request: SiteRequest) -> HttpResponseBase:
    open_rows = QuarantinedRow.objects.filter(status=QuarantinedRow.Status.OPEN)
    proposals, rows = (
        dict(waiting.values_list("tenant").annotate(count=Count("pk")))
        for waiting in (Proposal.objects.filter(pk__in=waiting_proposals().values("pk")), open_rows)
    )
    stopped = set(WriteStop.objects.filter(stopped=True).values_list("tenant", flat=True))
    own = {member.tenant_id for member in request.memberships}
    tenants = told_apart(Tenant.objects.all())
    links = [Link("Set up your shop", reverse("admin:set_up"), primary=True)]
    if any(tenant.is_demo for tenant in tenants):
        links.append(Link("Remove the demo", reverse("admin:remove_demo")))
    context = {
        "title": "Home",
        "links": links,
        "all_stopped": platform_stop() is not None,
        "tenants": [
            (t, t.pk in own, proposals.get(t.pk, 0), rows.get(t.pk, 0), t.pk in stopped)
            for t in tenants
        ],
    }
    return render_page(request, "portal/staff_home.html", context)
