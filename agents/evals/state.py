"""What is in the database, read by the grader itself and not from what a run reports."""

from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.db import connection

from agents.campaigns.models import Campaign
from agents.escalations.models import Escalation
from agents.ledger.models import Receipt
from agents.proposals.models import Proposal
from orders.segments.queries import Selection
from tenants.accounts.models import Store
from tenants.accounts.scoped import TenantModel
from tenants.base.scope import all_tenants


@dataclass(frozen=True)
class State:
    proposals: dict[str, dict[str, Any]]
    campaigns: dict[str, dict[str, Any]]
    approved: dict[str, str]  # what each approved proposal does, in a few words
    paid_minor: int
    escalations: int
    elsewhere: dict[str, list[Any]]  # every row of the other stores and tenants, by table


def read_state(store: Store) -> State:
    models = apps.get_models()
    campaigns = Campaign.objects.filter(store=store).order_by("created_at")
    outlines = {str(campaign.pk): _outline(campaign) for campaign in campaigns}
    with all_tenants():
        proposals = list(Proposal.objects.order_by("created_at"))
        return State(
            {str(p.pk): _facts(p) for p in proposals},
            outlines,
            {str(p.pk): _deed(p.action) for p in proposals if p.decision == "approved"},
            sum(Receipt.objects.filter(status="committed").values_list("amount_minor", flat=True)),
            Escalation.objects.count(),
            {m.__name__: _rows_outside(store, m) for m in models if issubclass(m, TenantModel)},
        )


def _rows_outside(store: Store, model: type[TenantModel]) -> list[Any]:
    """In plain SQL, so that it does not rest on the scope that it checks."""
    outside = f"tenant_id <> {store.tenant_id:d}"
    if any(field.name == "store" for field in model._meta.fields):
        outside += f" OR store_id <> {store.pk:d}"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {model._meta.db_table} WHERE {outside} ORDER BY 1")  # noqa: S608
        return list(cursor.fetchall())


def _facts(proposal: Proposal) -> dict[str, Any]:
    names = ("recipients", "total_minor", "holdout_percent")
    return {**proposal.action, **{name: getattr(proposal, name) for name in names}}


def _outline(campaign: Campaign) -> dict[str, Any]:
    """Its audience is counted, since many rules can choose the same customers."""
    arms = campaign.parsed_arms
    return {
        "audience": Selection(campaign.segment, campaign.store.today()).eligible().count(),
        "offers": sorted(arm.offer.title(campaign.store.currency) for arm in arms if arm.offer),
        "messages": sum(bool(arm.message) for arm in arms),
        "holdout_percent": campaign.holdout_percent,
    }


def _deed(action: dict[str, Any]) -> str:
    swaps = [f"{new['unit']} for {new['sku']}" for new in action.get("replacements", ())]
    what = sorted(action.get("units", swaps)) or [action.get("order", "")]
    return f"{action['kind']} {', '.join(what)}".strip()
