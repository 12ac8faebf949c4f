"""What each step shows beside its fields."""

from typing import Any

from agents.builder.steps import Steps
from agents.campaigns.entry import days_between_entries, kept_out
from agents.campaigns.services import MAX_ARMS
from agents.controls import budgets
from agents.controls.models import Purpose
from agents.controls.policy import current_policy
from agents.mail.previews import preview
from agents.proposals.estimates import offers_with_allowance
from agents.proposals.holdouts import in_running_holdout
from agents.proposals.overlap import recently_offered
from agents.proposals.presenting import shown_arms
from agents.results.planning import plan_campaign
from orders.connectors.models import ConnectionRole
from orders.connectors.queries import connection_of
from orders.connectors.registry import mail_connector_of
from orders.sales.people import contact_id
from orders.sales.queries import data_age, data_runs_to, resolve_as_of
from orders.segments.models import Segment
from orders.segments.queries import Selection

# Each with its meaning, and whether it needs an offer.
_PLACEHOLDERS = (
    ("{{first_name}}", "Their first name. Without one, “Hi Alex,” becomes “Hi,”.", False),
    ("{{shop}}", "The store's name.", False),
    ("{{offer}}", "The offer in words, such as “10% off”.", True),
    ("{{code}}", "Their own code. On a line by itself, it stands in a box.", True),
    ("{{expires_on}}", "The last day on which the code works.", True),
)


def context_of(step: str, steps: Steps) -> dict[str, Any]:
    shows = {"audience": _audience, "offer": _offer, "message": _message, "review": _review}
    return shows[step](steps)


def _audience(steps: Steps) -> dict[str, Any]:
    context: dict[str, Any] = {"audience": steps.audience}
    if segment := steps.audience.segment:
        context |= {"segment": segment, "counts": _selection(segment).count(), **_age(segment)}
    return context


def _offer(steps: Steps) -> dict[str, Any]:
    currency, holdout = steps.segment.store.currency, steps.audience.cleaned_data["holdout_percent"]
    return {
        "offers": steps.offers,
        "may_add": len(steps.offers) < MAX_ARMS,
        "arms": steps.frozen_arms and shown_arms(steps.frozen_arms, currency, holdout),
        "currency": currency,
    }


def _message(steps: Steps) -> dict[str, Any]:
    store, mails = steps.segment.store, []
    for arm, form in zip(steps.offered_arms, steps.messages, strict=False):
        written = form.message and preview(store=store, message=form.message, offer=arm.offer)
        mails.append((arm, form, written))
    return {
        "mails": mails,
        "placeholders": _PLACEHOLDERS,
        "mail_connection": connection_of(store, ConnectionRole.MAIL),
    }


def _review(steps: Steps) -> dict[str, Any]:
    campaign, policy = steps.unsaved, current_policy()
    store, arms, holdout = campaign.store, campaign.parsed_arms, campaign.holdout_percent
    members = set(_selection(steps.segment).eligible().values_list(contact_id(), flat=True))
    entering = members.difference(
        in_running_holdout(store, members, but_for=campaign.pk),
        *kept_out(campaign, policy, members, recently_offered(store, policy)).values(),
    )
    plan = plan_campaign(steps.segment, arms, holdout, len(entering))
    shown = shown_arms(arms, store.currency, holdout, [arm.customers for arm in plan.arms])
    total_minor = sum(arm.total_minor for arm in shown)
    budget = budgets.standing(Purpose.OFFERS, store.currency)
    mail = connection_of(store, ConnectionRole.MAIL)
    return {
        "campaign": campaign,
        "plan": plan,
        "left_out": len(members) - len(entering),
        "wait_days": days_between_entries(campaign, policy),
        "rows": [
            (one, arm.message and preview(store=store, message=arm.message, offer=arm.offer))
            for one, arm in zip(shown, arms, strict=True)
        ],
        "total_minor": total_minor,
        "budget": budget,
        "is_over_budget": not budget.covers(total_minor),
        "estimate_notes": dict.fromkeys(
            offer.estimate_note(store.currency)
            for offer in offers_with_allowance(store, arms, capped=False)
        ),
        "lacks_shop": any(arm.offer for arm in arms) and not connection_of(store),
        "has_mail": any(arm.message for arm in arms),
        "mail_connection": mail,
        "has_dead_link": mail and mail_connector_of(mail).has_dead_links,
        **_age(steps.segment),
    }


def _selection(segment: Segment) -> Selection:
    """A campaign needs consent, whatever its segment says."""
    consenting = Segment(store=segment.store, rules=segment.rules, require_consent=True)
    return Selection(consenting, resolve_as_of(segment.store))


def _age(segment: Segment) -> dict[str, Any]:
    runs_to = data_runs_to(segment.store)
    return {"runs_to": runs_to, "age": data_age(segment.store, runs_to)}
