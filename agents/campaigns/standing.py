"""What a standing approval covers. `agents.execution.standing` approves with it."""

from collections import Counter
from datetime import date

from django.db.models import F, QuerySet, Sum
from django.utils import timezone

from agents.campaigns.models import Campaign, StandingApproval
from agents.campaigns.queries import approved_proposals
from agents.campaigns.services import require_active
from agents.controls.budgets import this_month
from agents.controls.policy import current_policy
from agents.ledger.models import Receipt
from agents.proposals.models import THE_STANDING_APPROVAL, Proposal
from agents.proposals.services import require_allowed
from orders.connectors.models import ConnectionRole
from orders.connectors.queries import connection_of
from orders.imports.queries import import_is_running, orders_are_partly_loaded
from orders.sales.queries import data_age
from tenants.access.models import Member
from tenants.accounts.actors import COMMAND_LINE, Actor, Role
from tenants.accounts.queries import current_tenant
from tenants.audit.models import AuditEntry
from tenants.audit.services import audited, record
from tenants.base.digests import digest_of
from tenants.base.money import MAX_MINOR, format_money
from tenants.base.refusals import Conflict, invalid
from tenants.base.scope import all_tenants, tenant_scope
from tenants.database.masking import unmasked

MOST_RECIPIENTS = 10**9
_CONNECTION_CHANGES = ("store.connected", "store.disconnected", "connection.updated")


def give_standing_approval(
    *,
    actor: Actor,
    campaign: Campaign,
    max_recipients: int,
    monthly_minor: int,
    until: date,
    version: int | None = None,
) -> StandingApproval:
    """Replaces any earlier one. `version` is that of the campaign as the owner read it."""
    actor.require(Role.OWNER)
    if not 1 <= max_recipients <= MOST_RECIPIENTS:
        raise invalid(f"max_recipients: give a number from 1 to {MOST_RECIPIENTS:,}.")
    if not 0 <= monthly_minor <= MAX_MINOR:
        raise invalid(f"monthly_minor: give an amount from 0 to {MAX_MINOR:,}.")
    if until < campaign.store.today():
        raise invalid("until: give today or a later day.")
    with audited():
        require_active(campaign)
        if version not in (None, campaign.version):
            raise Conflict("campaign_changed", "The campaign has just changed. Read it again.")
        policy = current_policy()
        require_allowed(campaign.store, campaign.parsed_arms, policy)
        revoke_standing_approval(actor=actor, campaign=campaign)
        approval = StandingApproval.objects.create(
            store=campaign.store,
            campaign=campaign,
            campaign_digest=_digest_of(campaign),
            policy=policy,
            max_recipients=max_recipients,
            monthly_minor=monthly_minor,
            until=until,
            given_by_id=actor.user_id,
            given_as=actor.name,
        )
        record(
            actor,
            "standing_approval.given",
            approval,
            campaign=str(campaign.pk),
            digest=approval.campaign_digest,
            max_recipients=max_recipients,
            monthly=monthly_minor,
            until=str(until),
        )
    return approval


def revoke_standing_approval(*, actor: Actor, campaign: Campaign) -> None:
    """What it has already approved goes on."""
    actor.require(Role.OWNER)
    with audited():
        if approval := standing_approval_of(campaign):
            StandingApproval.objects.filter(pk=approval.pk).update(revoked_at=timezone.now())
            record(actor, "standing_approval.revoked", approval)


def revoke_every_standing_approval(*, actor: Actor) -> None:
    """A restore forgets who entered since the backup, and any approval that was revoked since."""
    with all_tenants():
        campaigns = list(
            StandingApproval.objects.filter(revoked_at=None).values_list("tenant", "campaign")
        )
    for tenant_id, campaign_id in campaigns:
        with tenant_scope(tenant_id):
            revoke_standing_approval(actor=actor, campaign=Campaign.objects.get(pk=campaign_id))


def standing_approval_of(campaign: Campaign) -> StandingApproval | None:
    """The one that has not been revoked. It may still have lapsed: see `why_lapsed`."""
    return StandingApproval.objects.filter(campaign=campaign, revoked_at=None).first()


@unmasked()
def why_lapsed(approval: StandingApproval) -> str:
    """Says why it now approves nothing. It is empty while it holds."""
    campaign = Campaign.objects.select_related("segment", "store").get(pk=approval.campaign_id)
    if approval.until < campaign.store.today():
        return f"The standing approval ended on {approval.until}."
    if approval.campaign_digest != _digest_of(campaign):
        return f"{_what_changed(approval, campaign)} since the standing approval was given."
    if approval.policy_id != current_policy().pk:
        return "The policy has changed since the standing approval was given."
    if not _is_from_an_owner(approval):
        return "Whoever gave the standing approval is no longer an owner."
    approved = _its_sends(campaign).filter(standing_approval=approval)
    for month, cost in _cost_by_month(approved).items():
        if cost > approval.monthly_minor:
            amount = format_money(cost, campaign.store.currency)
            return (
                f"The sends of {month:%B %Y} have cost {amount}, which is more than the standing "
                "approval's monthly amount."
            )
    return ""


def why_not_covered(approval: StandingApproval, proposal: Proposal) -> str:
    """Says why the proposal must wait for a person. Call it under the audit lock."""
    store, runs_to = proposal.store, proposal.campaign_snapshot.data_runs_to
    if lapsed := why_lapsed(approval):
        return lapsed
    if not runs_to:
        return "The store has no orders, so nothing shows that its data is current."
    if age := data_age(store, runs_to):
        return f"The store's data is {age:,} days old."
    if import_is_running(store) or orders_are_partly_loaded(store):
        return "An import has not finished, so the store's data may be incomplete."
    if proposal.recipients > approval.max_recipients:
        return (
            f"It has {proposal.recipients:,} recipients, and the standing approval covers "
            f"{approval.max_recipients:,}."
        )
    left = max(0, approval.monthly_minor - used_this_month(approval.campaign))
    if proposal.total_minor > left:
        return (
            f"It could cost {format_money(proposal.total_minor, proposal.currency)}, and the "
            f"standing approval has {format_money(left, proposal.currency)} left this month."
        )
    if proposal.needs_second_person:
        return "The policy needs a second person for this amount."
    return ""


def used_this_month(campaign: Campaign) -> int:
    """The cost of the sends that no person approved. Approving anew keeps it."""
    return _cost_by_month(_its_sends(campaign))[this_month()]


def _its_sends(campaign: Campaign) -> QuerySet[Proposal]:
    return approved_proposals(campaign).filter(decided_as=THE_STANDING_APPROVAL)


def _cost_by_month(sends: QuerySet[Proposal]) -> Counter[date]:
    """A redeemed code counts at its real cost, and any other at its amount or allowance."""
    redeemed = Receipt.objects.filter(execution__proposal__in=sends, cost_minor__isnull=False)
    beyond = redeemed.order_by().values_list("execution__proposal")
    extra = dict(beyond.annotate(extra=Sum(F("cost_minor") - F("amount_minor"))))
    costs: Counter[date] = Counter()
    zone = current_tenant().zone
    for pk, decided_at, total in sends.values_list("pk", "decided_at", "total_minor"):
        assert decided_at
        costs[decided_at.astimezone(zone).date().replace(day=1)] += total + int(extra.get(pk, 0))
    return costs


def _digest_of(campaign: Campaign) -> str:
    """A new connection could turn a trial into real codes and mails, or send them elsewhere."""
    segment = campaign.segment
    roles = ConnectionRole.SHOP, ConnectionRole.MAIL
    connections = [connection_of(campaign.store, role) for role in roles]
    return digest_of(
        {
            "campaign": [str(campaign.pk), campaign.version, campaign.name],
            "segment": [str(segment.pk), segment.rules, segment.require_consent],
            "arms": campaign.arms,
            "holdout_percent": campaign.holdout_percent,
            "reentry_days": campaign.reentry_days,
            "connections": [each and [str(each.pk), each.settings] for each in connections],
        }
    )


def _what_changed(approval: StandingApproval, campaign: Campaign) -> str:
    """The digest shows only that something has changed, and the audit log shows what."""
    if campaign.archived_at:
        return "The campaign has been archived"
    since = AuditEntry.objects.filter(store=campaign.store, at__gte=approval.created_at)
    edited = since.filter(action="campaign.changed", target=f"campaign:{campaign.pk}")
    if since.filter(action__in=_CONNECTION_CHANGES).exists() and not edited.exists():
        return "The store's connection to its shop or for mail has changed"
    return "The campaign has changed"


def _is_from_an_owner(approval: StandingApproval) -> bool:
    if approval.given_as == COMMAND_LINE.name:
        return True
    member = Member.objects.filter(user=approval.given_by_id, user__is_active=True).first()
    return bool(member and member.covers(Member(role=Role.OWNER, store_ids=None)))
