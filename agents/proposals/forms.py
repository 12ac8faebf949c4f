from typing import Any

from django import forms

from agents.proposals.actions import Action, ApplyTag, IssueCoupon
from tenants.base.money import DIGITS
from tenants.web.forms import MoneyField


class CampaignForm(forms.Form):
    holdout_percent = forms.IntegerField(
        label="Hold out (per cent)",
        initial=0,
        min_value=0,
        max_value=90,
        help_text="A random share who get nothing, to compare with afterwards.",
    )
    skip_recently_offered = forms.BooleanField(
        label="Leave out those who had a coupon lately",
        required=False,
        help_text="The policy says how long a coupon counts as recent.",
    )

    def action(self) -> Action:
        raise NotImplementedError


class CouponForm(CampaignForm):
    valid_days = forms.IntegerField(
        label="Valid for (days)", initial=30, min_value=1, max_value=3650
    )

    def __init__(self, currency: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        usual = 5 * 10 ** DIGITS[currency]
        self.fields["amount_minor"] = MoneyField(currency, label="Amount off", initial=usual)
        self.fields["minimum_minor"] = MoneyField(currency, label="Smallest order", initial=0)
        self.order_fields(["amount_minor", "minimum_minor", "valid_days"])

    def clean_amount_minor(self) -> int:
        if not self.cleaned_data["amount_minor"]:
            raise forms.ValidationError("A coupon must be worth something.")
        return int(self.cleaned_data["amount_minor"])

    def action(self) -> Action:
        given = {n: self.cleaned_data[n] for n in ("amount_minor", "minimum_minor", "valid_days")}
        return IssueCoupon(kind="issue_coupon", **given)


class TagForm(CampaignForm):
    def __init__(self, allowed: list[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["tag"] = forms.ChoiceField(
            choices=[(tag, tag) for tag in allowed],
            help_text="An owner can allow more in the policy.",
        )
        self.order_fields(["tag"])

    def action(self) -> Action:
        return ApplyTag(kind="apply_tag", tag=self.cleaned_data["tag"])
