from datetime import timedelta
from typing import Any

from django import forms
from django.utils import timezone

from agents.harness.types import Ending
from agents.runs.models import Run
from agents.runs.services import DEFAULT_COUPON, LONGEST_TASK
from orders.sales.as_of import as_of_field
from tenants.base.money import to_minor
from tenants.web.forms import DayField, DecimalField, StoreField


class AskForm(forms.Form):
    store = StoreField()
    task = forms.CharField(
        label="What do you want to know, or to propose?",
        max_length=LONGEST_TASK,
        widget=forms.Textarea({"rows": 4, "autofocus": True}),
        help_text="For example: who stopped buying this summer, and what would a 5.00 coupon cost?",
    )


class FollowUpForm(forms.Form):
    task = forms.CharField(
        label="Ask a follow-up", max_length=LONGEST_TASK, widget=forms.Textarea({"rows": 2})
    )

    def __init__(self, run: Run, **given: Any) -> None:
        super().__init__(**given)
        if run.status == Ending.NEEDS_CLARIFICATION:
            self.fields["task"].label = "Your reply"


class _CouponForm(forms.Form):
    store = StoreField()
    amount = DecimalField(
        label="Coupon amount",
        initial=DEFAULT_COUPON,
        min_value=0,
        help_text="In the store's currency.",
    )

    def clean_amount(self) -> Any:
        if not self.cleaned_data["amount"]:
            raise forms.ValidationError("A coupon must be worth something.")
        return self.cleaned_data["amount"]

    def arguments(self) -> dict[str, Any]:
        given = dict(self.cleaned_data)
        amount_minor = to_minor(given.pop("amount"), given["store"].currency)
        return {**given, "playbook": "reactivation", "amount_minor": amount_minor}


class PlaybookForm(_CouponForm):
    as_of = as_of_field()


class IntervalForm(forms.Form):
    every_days = forms.TypedChoiceField(
        label="How often",
        coerce=int,
        initial=7,
        choices=[(1, "Daily"), (7, "Weekly"), (14, "Every two weeks"), (28, "Every four weeks")],
    )
    first_on = DayField(label="First run", required=False, help_text="Today, if left blank.")

    def clean_first_on(self) -> Any:
        """A mistyped year would run at once. No store's clock is more than 12 hours behind UTC."""
        day = self.cleaned_data["first_on"]
        if day and day < (timezone.now() - timedelta(hours=12)).date():
            raise forms.ValidationError("Choose today or a later day.")
        return day


class ScheduleForm(IntervalForm, _CouponForm):
    pass
