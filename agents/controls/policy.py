import re
from collections.abc import Mapping, Sequence
from datetime import timedelta

from agents.controls.models import Policy
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import audited, record
from tenants.base.money import DIGITS
from tenants.base.refusals import Conflict, invalid

DEFAULT_TAG = "reactivation_candidate"
DEFAULT_LARGEST_COUPON = 50
DEFAULT_LIFETIME = timedelta(days=1)
LONGEST_LIFETIME = timedelta(days=90)
MAX_RECENT_OFFER_DAYS = 3650


def newest_policy() -> Policy | None:
    return Policy.objects.order_by("version").last()


def current_policy() -> Policy:
    policy = newest_policy()
    if policy is None:
        raise Conflict("unknown_policy", "There is no policy yet. Ask an owner to publish one.")
    return policy


def publish_policy(
    *,
    actor: Actor,
    allowed_tags: Sequence[str] | None = None,
    largest_coupon_minor: Mapping[str, int] | None = None,
    largest_percent: int | None = None,
    second_person_above_minor: Mapping[str, int] | None = None,
    snapshot_lifetime: timedelta | None = None,
    proposal_lifetime: timedelta | None = None,
    campaign_proposal_lifetime: timedelta | None = None,
    recent_offer_days: int | None = None,
    allow_overlapping_offers: bool | None = None,
) -> Policy:
    """Makes a new version, which ends every waiting proposal. What is not given carries over."""
    actor.require(Role.OWNER)
    for tag in allowed_tags or ():
        # Commas are refused, because shops would split the tag in two.
        if not re.fullmatch(r"\w[\w :.-]{0,39}", tag):
            raise invalid(
                f"“{tag}” is not a tag. Use up to 40 letters, digits, spaces and hyphens."
            )
    for lifetime in (snapshot_lifetime, proposal_lifetime, campaign_proposal_lifetime):
        if lifetime is not None and not timedelta(0) < lifetime <= LONGEST_LIFETIME:
            raise invalid(f"Saved lists and proposals can last up to {LONGEST_LIFETIME.days} days.")
    if recent_offer_days is not None and not 1 <= recent_offer_days <= MAX_RECENT_OFFER_DAYS:
        raise invalid(f"An offer can count as recent for 1 to {MAX_RECENT_OFFER_DAYS} days.")
    if largest_percent is not None and not 0 <= largest_percent <= 100:
        raise invalid("The largest percentage can be from 0 to 100.")
    given = {
        "allowed_tags": None if allowed_tags is None else sorted(set(allowed_tags)),
        "largest_coupon_minor": largest_coupon_minor,
        "largest_percent": largest_percent,
        "second_person_above_minor": second_person_above_minor,
        "snapshot_lifetime": snapshot_lifetime,
        "proposal_lifetime": proposal_lifetime,
        "campaign_proposal_lifetime": campaign_proposal_lifetime,
        "recent_offer_days": recent_offer_days,
        "allow_overlapping_offers": allow_overlapping_offers,
    }
    with audited():
        previous = newest_policy() or Policy(
            version=0,
            allowed_tags=[DEFAULT_TAG],
            largest_coupon_minor={},
            snapshot_lifetime=DEFAULT_LIFETIME,
            proposal_lifetime=DEFAULT_LIFETIME,
        )
        before = {name: getattr(previous, name) for name in given}
        after = {name: before[name] if value is None else value for name, value in given.items()}
        if previous.pk and after == before:
            return previous
        policy = Policy.objects.create(version=previous.version + 1, **after)
        record(actor, "policy.published", policy, version=policy.version)
    return policy


def allow_currency(*, actor: Actor, currency: str) -> None:
    """Gives a new currency the default coupon limit.

    Amounts do not carry over between currencies. So if the tenant has any second-person threshold,
    the new currency always needs a second person.
    """
    policy = newest_policy() or Policy(largest_coupon_minor={})
    largest = {currency: DEFAULT_LARGEST_COUPON * 10 ** DIGITS[currency]}
    second = policy.second_person_above_minor
    publish_policy(
        actor=actor,
        largest_coupon_minor=largest | policy.largest_coupon_minor,
        second_person_above_minor={currency: 0} | second if second else {},
    )
