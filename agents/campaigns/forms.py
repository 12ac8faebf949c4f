from datetime import timedelta
from typing import Any

from django import forms
from django.core.validators import MinValueValidator

from agents.campaigns.models import Campaign
from agents.campaigns.standing import MOST_RECIPIENTS, standing_approval_of
from agents.proposals.estimates import offers_with_allowance
from tenants.web.forms import DayField, MoneyField

_USUAL_TERM = timedelta(days=90)


class StandingApprovalForm(forms.Form):
    version = forms.IntegerField(widget=forms.HiddenInput)
    max_recipients = forms.IntegerField(
        label="Most recipients in one send", min_value=1, max_value=MOST_RECIPIENTS
    )

    def __init__(self, campaign: Campaign, **kwargs: Any) -> None:
        earlier, store = standing_approval_of(campaign), campaign.store
        initial = {
            "version": campaign.version,
            "max_recipients": earlier and earlier.max_recipients,
            "until": store.today() + _USUAL_TERM,
        }
        super().__init__(initial=initial, **kwargs)
        self.fields["monthly_minor"] = MoneyField(
            store.currency,
            label="Most in a month",
            initial=earlier.monthly_minor if earlier else None,
            help_text=_how_it_counts(campaign),
        )
        not_past = MinValueValidator(store.today(), "Choose today or a later day.")
        self.fields["until"] = DayField(label="Last day", validators=[not_past])


def _how_it_counts(campaign: Campaign) -> str:
    if offers_with_allowance(campaign.store, campaign.parsed_arms, capped=False):
        return (
            "An allowance is an estimate, because the shop may not cap the discount, so a month "
            "can cost more than this. A code counts at its real cost once it is used, and after a "
            "month that goes over, sends wait for a person. The offers budget applies too."
        )
    return "Each code counts at its full amount until it is used. The offers budget applies too."
