from django import forms

from orders.identity.models import Candidate
from orders.identity.queries import Selection
from tenants.web.forms import FloatField, StoreField, encoding_field

SAME_CHOICES = [
    ("email", "E-mail address"),
    ("name", "Name"),
    ("phone", "Phone number"),
    ("address", "Address"),
]


class SelectionForm(forms.Form):
    same = forms.MultipleChoiceField(
        label="Both records have the same",
        choices=SAME_CHOICES,
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )
    min_score = FloatField(
        label="A score of at least", min_value=0, max_value=1, required=False, help_text="0 to 1."
    )
    store = StoreField(label="One of them is in", empty_label="Any store", required=False)
    source = forms.ChoiceField(
        label="Suggested by",
        choices=[("", "Anything"), *Candidate.Source.choices],
        required=False,
    )

    def clean(self) -> None:
        given = self.cleaned_data
        is_narrowed = given.get("same") or given.get("source") or given.get("min_score") is not None
        if not (is_narrowed or self.errors):
            raise forms.ValidationError("Choose what the records share, a score or a source.")

    def selection(self) -> Selection:
        given = self.cleaned_data
        source = given["source"] or None
        return Selection(given["same"], given["min_score"], given["store"], False, source)


class SeenForm(forms.Form):
    """Carries the newest pair that was counted, so that later pairs are not confirmed unseen."""

    up_to = forms.IntegerField(min_value=0, max_value=2**62)


class PairFileForm(forms.Form):
    file = forms.FileField(
        help_text="Columns: left and right, each a customer's id, e-mail address or phone number. "
        "Optional: left_store, right_store and score."
    )
    store = StoreField(
        empty_label="The file names them", required=False, help_text="For rows that name no store."
    )
    encoding = encoding_field()
