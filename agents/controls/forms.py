from datetime import timedelta
from decimal import Decimal
from typing import Any

from django import forms
from django.utils.text import capfirst

from agents.controls.budgets import Standing
from agents.controls.models import Policy
from agents.controls.policy import DEFAULT_LIFETIME, LONGEST_LIFETIME
from tenants.web.filters import words
from tenants.web.forms import DecimalField, MoneyField

_HOUR = timedelta(hours=1)
_LIFETIMES = {
    "snapshot_lifetime": "A saved list",
    "proposal_lifetime": "A proposal",
    "campaign_proposal_lifetime": "A campaign's proposal",
}


class StopForm(forms.Form):
    """Carries the state that its button promised, so a second click cannot undo the first."""

    stopped = forms.BooleanField(required=False, widget=forms.HiddenInput)
    reason = forms.CharField(max_length=500, required=False, help_text="Shown on every page.")

    def __init__(self, *, is_stopped: bool, **kwargs: Any) -> None:
        super().__init__(initial={"stopped": not is_stopped}, **kwargs)
        if is_stopped:
            self.fields["reason"].widget = forms.HiddenInput()


class BudgetForm(forms.Form):
    def __init__(self, standings: list[Standing], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        for budget in standings:
            self.fields[f"{budget.purpose}-{budget.currency}"] = MoneyField(
                budget.currency,
                label=f"{capfirst(words(budget.purpose))} each month",
                initial=budget.limit_minor,
                required=budget.purpose == "offers" and budget.limit_minor is not None,
                help_text="" if budget.purpose == "offers" else "Leave blank for no limit.",
            )


class PolicyForm(forms.Form):
    allowed_tags = forms.CharField(required=False, help_text="Separate them with commas.")

    def __init__(self, policy: Policy | None, currencies: list[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.currencies = currencies
        policy = policy or Policy(
            allowed_tags=[],
            largest_coupon_minor={},
            snapshot_lifetime=DEFAULT_LIFETIME,
            proposal_lifetime=DEFAULT_LIFETIME,
        )
        self.fields["allowed_tags"].initial = ", ".join(policy.allowed_tags)
        self.fields["largest_percent"] = forms.IntegerField(
            label="Largest percentage off",
            initial=policy.largest_percent,
            help_text="0 allows no percentage coupons.",
        )
        for currency in currencies:
            self.fields[f"largest-{currency}"] = MoneyField(
                currency,
                label="Largest coupon",
                initial=policy.largest_coupon_minor.get(currency, 0),
                help_text="It also limits the allowance for a percentage or for free shipping.",
            )
            self.fields[f"second-{currency}"] = MoneyField(
                currency,
                label="A second person must approve a total above",
                initial=policy.second_person_above_minor.get(currency),
                required=False,
                help_text="Leave blank to let approvers approve their own proposals.",
            )
        for name, what in _LIFETIMES.items():
            self.fields[name] = DecimalField(
                label=f"{what} lasts (hours)",
                initial=f"{max(0.01, round(getattr(policy, name) / _HOUR, 2)):g}",
                min_value=Decimal("0.01"),
                max_value=Decimal(LONGEST_LIFETIME // _HOUR),
                decimal_places=2,
            )
        self.fields["recent_offer_days"] = forms.IntegerField(
            label="A coupon counts as recent for (days)",
            initial=policy.recent_offer_days,
            help_text="A proposal warns when it reaches people who have had one in this time.",
        )
        self.fields["forbid_overlapping_offers"] = forms.BooleanField(
            label="Forbid another coupon in that time",
            initial=not policy.allow_overlapping_offers,
            required=False,
        )

    def changes(self) -> dict[str, Any]:
        given = self.cleaned_data
        second = {currency: given[f"second-{currency}"] for currency in self.currencies}
        return {
            "allowed_tags": [
                tag.strip() for tag in given["allowed_tags"].split(",") if tag.strip()
            ],
            "largest_coupon_minor": {c: given[f"largest-{c}"] for c in self.currencies},
            "largest_percent": given["largest_percent"],
            "second_person_above_minor": {c: v for c, v in second.items() if v is not None},
            **{name: float(given[name]) * _HOUR for name in _LIFETIMES},
            "recent_offer_days": given["recent_offer_days"],
            "allow_overlapping_offers": not given["forbid_overlapping_offers"],
        }
