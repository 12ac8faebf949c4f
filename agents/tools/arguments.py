"""The arguments that several tools share. Rules and offers may be text, or the API's objects."""

from typing import Annotated, Any

from django.db.models import Avg
from pydantic import Discriminator, Field, StringConstraints, Tag

from agents.actions.base import CampaignAction
from agents.actions.registry import AnyCampaignAction
from agents.tools.offer_text import OFFER_HELP, offer_from_text
from agents.tools.rule_text import RULE_EXAMPLES, rule_text_help, rules_from_text
from orders.sales.models import Order
from orders.segments.models import Segment
from orders.segments.rules import parse_rules, rule_language
from tenants.accounts.models import Store
from tenants.base.refusals import invalid
from tenants.base.schemas import Day

_RECENT_ORDERS = 1000

_Text = Annotated[str, StringConstraints(max_length=1000), Tag("text")]
_Object = Annotated[dict[str, Any], Tag("object")]
_BY_TYPE = Discriminator(lambda value: "text" if isinstance(value, str) else "object")

AsOf = Annotated[Day | None, Field(description="Only for a past day.")]
# A small model fills in every argument, and invents a number where it is shown no default.
Limit = Annotated[
    int | None, Field(ge=0, le=10**9, description="0, unless asked for only the N top spenders.")
]
# The language is spelt out once, since every description is sent with every request.
ExplainedRules = Annotated[
    Annotated[_Text, Field(description=rule_text_help())]
    | Annotated[_Object, Field(description=rule_language())],
    _BY_TYPE,
]
Rules = Annotated[
    Annotated[_Text, Field(description=f"As in count_customers, like {RULE_EXAMPLES}.")] | _Object,
    _BY_TYPE,
]
Offer = Annotated[
    Annotated[_Text, Field(description=OFFER_HELP)] | Annotated[AnyCampaignAction, Tag("object")],
    _BY_TYPE,
]


def segment_of(store: Store, rules: str | dict[str, Any]) -> Segment:
    """The consenting customers who meet the rules. The segment is not saved."""
    if isinstance(rules, str):
        rules = rules_from_text(rules, store.currency)
    parse_rules(rules)
    return Segment(store=store, rules=rules)


def offer_of(store: Store, offer: str | CampaignAction) -> CampaignAction:
    def usual_order() -> int:
        purchases = Order.objects.filter(store=store, is_purchase=True, currency=store.currency)
        recent = purchases.order_by("-pk")[:_RECENT_ORDERS]
        if not (average := recent.aggregate(average=Avg("total_minor"))["average"]):
            raise invalid("With no orders to go by, a percentage needs an allowance. Ask for one.")
        return round(float(average))

    return offer_from_text(offer, store.currency, usual_order) if isinstance(offer, str) else offer
