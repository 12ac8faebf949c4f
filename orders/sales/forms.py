from django import forms


class ConsentForm(forms.Form):
    consent = forms.ChoiceField(
        label="The customer says",
        choices=[("yes", "Yes to marketing"), ("no", "No to marketing")],
        widget=forms.RadioSelect,
    )
    source = forms.CharField(
        max_length=100,
        help_text="How you know, such as “asked at the till”. Every member can read this.",
    )
