"""Gives an order's customer a single-use code, to make amends. It is service, not marketing."""

from typing import Annotated

from pydantic import Field

from agents.actions.base import FormFields, register
from agents.actions.codes import MOST_DAYS, valid_days_field
from agents.actions.coupon import IssueCoupon
from agents.actions.discretionary import DiscretionaryAction, amount_field
from orders.returns import requests
from orders.returns.facts import Facts
from tenants.accounts.models import Store

_USUAL_DAYS = 90


@register
class GoodwillCoupon(requests.GoodwillCoupon, DiscretionaryAction):
    valid_days: Annotated[int, Field(ge=1, le=MOST_DAYS)] = _USUAL_DAYS

    noun = "a goodwill coupon"
    position = 8

    title = "Goodwill coupon of {amount}, order {order}"
    description = "a single-use goodwill coupon of {amount} for order {order}"
    button = "Give a coupon"
    about = "A goodwill coupon comes out of the offers budget, and needs no consent to marketing."

    @property
    def coupon(self) -> IssueCoupon:
        """To a shop, and to the policy's limit on coupons, it is a coupon like any other."""
        return IssueCoupon(
            kind="issue_coupon", amount_minor=self.amount_minor, valid_days=self.valid_days
        )

    @classmethod
    def connector_kind(cls) -> str:
        return IssueCoupon.kind_name()

    @classmethod
    def applies_to(cls, facts: Facts) -> bool:
        return bool(facts.content.customer_id and facts.left_for_coupons_minor)

    @classmethod
    def form_fields(cls, store: Store, facts: Facts) -> FormFields:
        return {
            "amount_minor": amount_field(facts, facts.left_for_coupons_minor),
            "valid_days": valid_days_field(_USUAL_DAYS),
            **super().form_fields(store, facts),
        }
