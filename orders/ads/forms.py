from typing import Any

from django import forms

from orders.ads.definitions import QUESTIONS, Answers, part_of
from orders.ads.models import AdReport
from orders.ads.vocabulary import PURCHASE
from tenants.base.money import DIGITS
from tenants.base.time_zones import zone_names
from tenants.web.forms import DayField, StoreField, encoding_field

_NOT_KNOWN = ("", "I do not know yet")
_ONLY_IF_ASKED = "Needed only if the file is refused as ambiguous."


class UploadForm(forms.Form):
    file = forms.FileField(help_text="A report of Google Ads or Meta, as downloaded.")
    store = StoreField(help_text="The store that these ads sell for.")
    date_order = forms.ChoiceField(
        label="Dates",
        choices=[("", "Work it out"), ("dmy", "Day first"), ("mdy", "Month first")],
        required=False,
        help_text=_ONLY_IF_ASKED,
    )
    decimal_mark = forms.ChoiceField(
        choices=[("", "Work it out"), (".", "Point: 1,234.50"), (",", "Comma: 1.234,50")],
        required=False,
        help_text=_ONLY_IF_ASKED,
    )
    encoding = encoding_field()


class AnswersForm(forms.Form):
    first_day = DayField(label="First day of the report")
    last_day = DayField(label="Last day of the report")
    timezone = forms.ChoiceField(
        choices=lambda: [_NOT_KNOWN, *((name, name) for name in zone_names())]
    )
    currency = forms.ChoiceField(choices=[_NOT_KNOWN, *((code, code) for code in sorted(DIGITS))])
    attribution_window = forms.CharField(
        max_length=100, help_text="Such as “30-day click”, or “7-day click or 1-day view”."
    )
    conversion = forms.ChoiceField(
        choices=[_NOT_KNOWN, ("purchase", "Purchases only"), ("other", "Other actions too")]
    )

    def __init__(self, report: AdReport, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        earlier = {
            "attribution_window": "".join(report.attribution_windows),
            "conversion": "purchase" if report.conversion_kinds == [PURCHASE] else "other",
        }
        for name, field in list(self.fields.items()):
            source = report.sources.get(part_of(name))
            field.required, field.label = False, QUESTIONS.get(name, field.label)
            if source == "file":
                del self.fields[name]
            elif source:
                field.initial = earlier[name] if name in earlier else getattr(report, name)

    def answers(self) -> Answers:
        return Answers(
            **{n: value or None for n, value in self.cleaned_data.items() if n in self.data}
        )
