"""What has been typed into the form so far, right or wrong.

A draft is kept in the session under the id in the page's address. So the browser's own back button
and a reload lose nothing, and two tabs can hold two campaigns.
"""

from dataclasses import asdict, dataclass, field

from agents.actions.codes import DiscountCode
from agents.builder.forms import NO_OFFER
from agents.campaigns.models import Campaign
from agents.controls.policy import current_policy
from agents.proposals.arms import Arm
from tenants.base.money import to_decimal
from tenants.web.forms import MoneyField
from tenants.web.registry import SiteRequest

_SESSION_KEY, _KEPT = "campaign_drafts", 10
Typed = dict[str, str]


@dataclass
class Draft:
    audience: Typed = field(default_factory=dict)
    arms: list[Typed] = field(default_factory=lambda: [{}])
    version: int | None = None  # of the campaign that is being changed

    @classmethod
    def of(cls, campaign: Campaign) -> "Draft":
        audience = {
            "audience": str(campaign.segment_id),
            "name": campaign.name,
            "holdout_percent": str(campaign.holdout_percent),
            "reentry_days": str(campaign.reentry_days),
        }
        arms = [_as_typed(arm, campaign.store.currency) for arm in campaign.parsed_arms]
        return cls(audience, arms, campaign.version)


def load_draft(request: SiteRequest) -> Draft | None:
    stored = dict(request.session.get(_SESSION_KEY, [])).get(_key(request))
    return Draft(**stored) if stored else None


def keep_draft(request: SiteRequest, draft: Draft) -> None:
    request.session[_SESSION_KEY] = [*_others(request), [_key(request), asdict(draft)]][-_KEPT:]


def drop_draft(request: SiteRequest) -> None:
    request.session[_SESSION_KEY] = _others(request)


def usual_name(offer: object, currency: str) -> str:
    words = offer.describe_discount(currency) if isinstance(offer, DiscountCode) else "no discount"
    return words[0].upper() + words[1:]


def _key(request: SiteRequest) -> str:
    """The path names the tenant, and the campaign if there is one."""
    return f"{request.path}{request.GET['draft']}"


def _others(request: SiteRequest) -> list[object]:
    return [entry for entry in request.session.get(_SESSION_KEY, []) if entry[0] != _key(request)]


def _as_typed(arm: Arm, currency: str) -> Typed:
    """A name that was taken from the offer is left blank, so that it follows a changed offer."""
    typed = {
        "name": "" if arm.name == usual_name(arm.offer, currency) else arm.name,
        "weight": str(arm.weight),
        "kind": arm.offer.kind if arm.offer else NO_OFFER,
        "sends_mail": "on" if arm.message else "",
        **(arm.message.model_dump() if arm.message else {}),
    }
    if arm.offer:
        for name, input_field in arm.offer.form_fields(currency, current_policy()).items():
            value = getattr(arm.offer, name)
            is_money = isinstance(input_field, MoneyField)
            typed[name] = str(to_decimal(value, currency) if is_money else value)
    return typed
