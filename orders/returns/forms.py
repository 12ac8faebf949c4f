import re
from datetime import date
from typing import Any

from django import forms

from orders.returns.policy import LONGEST_WINDOW_DAYS
from orders.returns.queries import settings_of
from orders.returns.services import MOST_DELIVERIES
from tenants.accounts.models import Store
from tenants.web.forms import DayField, MoneyField, StoreField


class ReturnsPolicyForm(forms.Form):
    window_days = forms.IntegerField(
        label="Days for returns and exchanges",
        min_value=0,
        max_value=LONGEST_WINDOW_DAYS,
        help_text="The day of delivery is day 0.",
    )
    refund_sale_items = forms.BooleanField(
        label="Refund sale items without a defect", required=False
    )

    def __init__(self, store: Store, **kwargs: Any) -> None:
        super().__init__(initial=vars(settings_of(store)), **kwargs)
        self.fields["auto_approve_up_to_minor"] = MoneyField(
            store.currency,
            label="Approve without a person, up to",
            initial=store.auto_approve_up_to_minor,
            help_text="For all of one order's refunds together, and only in conversations. "
            "At 0, everything waits for a person, exchanges included.",
        )


class DeliveryForm(forms.Form):
    delivered_on = DayField()


class DeliveriesForm(forms.Form):
    store = StoreField()
    days = forms.CharField(
        label="Orders and dates",
        widget=forms.Textarea({"rows": 10, "placeholder": "#1001, 2026-10-25"}),
        help_text="One order a line, then its date. Two columns pasted from a spreadsheet will do.",
    )

    def clean_days(self) -> dict[str, date]:
        days: dict[str, date] = {}
        for number, row in enumerate(self.cleaned_data["days"].splitlines(), 1):
            if not row.strip():
                continue
            *order, written = re.split(r"[,;\s]+(?=[^,;\s]+$)", row.strip())
            try:
                day = date.fromisoformat(written)
            except ValueError:
                day = None
            if not (order and day):
                raise forms.ValidationError(f"Write line {number} like this: #1001, 2026-10-25")
            if days.setdefault(order[0], day) != day:
                raise forms.ValidationError(f"Line {number} gives {order[0]} a second date.")
        if len(days) > MOST_DELIVERIES:
            raise forms.ValidationError(f"Enter up to {MOST_DELIVERIES:,} orders at a time.")
        return days
