from typing import Any

from django import forms

from orders.segments.rules import MAX_DAYS, lapsed
from tenants.web.forms import DayField, StoreField


class SnapshotForm(forms.Form):
    as_of = DayField(label="As of", required=False, help_text="Today, if left blank.")
    limit = forms.IntegerField(
        label="At most this many customers",
        required=False,
        min_value=1,
        max_value=10**9,
        help_text="Optional. Those who have spent the most are kept.",
    )


class SegmentForm(SnapshotForm):
    name = forms.CharField(max_length=100, initial="Lapsed customers")
    store = StoreField()
    fewest_days = forms.IntegerField(
        label="Last purchased at least (days ago)", initial=30, min_value=0, max_value=MAX_DAYS
    )
    most_days = forms.IntegerField(
        label="And at most (days ago)", initial=90, min_value=0, max_value=MAX_DAYS
    )
    fewest_purchases = forms.IntegerField(
        label="With at least this many purchases", initial=1, min_value=1, max_value=10**9
    )
    require_consent = forms.BooleanField(
        label="Only customers who have agreed to marketing",
        initial=True,
        required=False,
        help_text="Untick for analysis or tags. A coupon never goes to anyone without consent.",
    )

    field_order = (
        "name",
        "store",
        "fewest_days",
        "most_days",
        "fewest_purchases",
        "require_consent",
    )

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("fewest_days", 0) > given.get("most_days", MAX_DAYS):
            self.add_error("most_days", "This must not be less than the number above.")

    def rules(self) -> dict[str, Any]:
        given = self.cleaned_data
        rules = lapsed(given["fewest_days"], given["most_days"])
        if given["fewest_purchases"] > 1:
            rules["all"].append(
                {"field": "order_count", "op": "gte", "value": given["fewest_purchases"]}
            )
        return rules
