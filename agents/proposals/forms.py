"""The forms for proposing. The kind of action supplies its own fields, and these add the rest."""

from typing import Any, cast

from django import forms

from agents.actions.base import CampaignAction, OrderAction
from agents.controls.policy import current_policy
from orders.returns.facts import Facts
from orders.returns.requests import ReturnRequest
from tenants.accounts.models import Store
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

    def __init__(self, kind: type[CampaignAction], currency: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.kind, self.own_fields = kind, kind.form_fields(currency, current_policy())
        self.fields = self.own_fields | self.fields

    def action(self) -> CampaignAction:
        values = {name: self.cleaned_data[name] for name in self.own_fields}
        return self.kind(kind=self.kind.kind_name(), **values)


class ReturnForm(forms.Form):
    action: ReturnRequest  # set once the form is valid

    def __init__(
        self,
        kind: type[OrderAction],
        store: Store,
        facts: Facts,
        *,
        may_except: bool,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.kind, self.order_number = kind, facts.number
        self.fields.update(kind.form_fields(store, facts))
        if may_except:
            self.fields["exception_reason"] = forms.CharField(
                label="Reason for an exception",
                max_length=500,
                required=False,
                help_text="Only to go against the policy. No unit is ever paid twice.",
            )

    def clean(self) -> None:
        if not self.errors:
            action = self.kind.from_form(self.order_number, self.cleaned_data)
            self.action = cast(ReturnRequest, action)


class AmountForm(forms.Form):
    def __init__(self, facts: Facts, initial_minor: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.fields["amount"] = MoneyField(
            facts.content.currency,
            label="Amount",
            initial=initial_minor,
            help_text=f"At most {facts.money(facts.left_minor)}, which is left on the order.",
        )
