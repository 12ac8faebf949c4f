from typing import Any

from django import forms

from tenants.accounts.actors import Role
from tenants.accounts.models import Store


class GrantForm(forms.Form):
    role = forms.ChoiceField(
        widget=forms.RadioSelect,
        initial=Role.OPERATOR,
        choices=[
            (Role.VIEWER, "Viewer: reads, but sees no contact details, messages or coupon codes"),
            (
                Role.OPERATOR,
                "Operator: also imports, builds segments, proposes and can stop all sending",
            ),
            (Role.APPROVER, "Approver: also approves"),
            (
                Role.OWNER,
                "Owner: also manages members, policy and budgets, and lifts the emergency stop",
            ),
        ],
    )
    stores = forms.ModelMultipleChoiceField(
        Store.objects.all(),
        label="Limit to these stores",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Tick none to give access to every store, later ones too.",
    )

    def grant(self) -> dict[str, Any]:
        return {
            "role": Role(self.cleaned_data["role"]),
            "stores": list(self.cleaned_data["stores"]),
        }


class MemberForm(GrantForm):
    email = forms.EmailField(label="E-mail address", max_length=254)

    field_order = ("email",)


class RulesForm(forms.Form):
    required = forms.BooleanField(
        label="Require a second factor of every member",
        required=False,
        help_text=(
            "A member who has none sees nothing here until they have set one up. "
            "Platform staff then need one too. API keys go on working."
        ),
    )


class KeyForm(GrantForm):
    name = forms.CharField(label="What is it for?", max_length=100)
    days = forms.IntegerField(
        label="Expires after (days)",
        required=False,
        min_value=1,
        max_value=3650,
        initial=365,
        help_text="Leave blank for a key that lasts until it is revoked.",
    )

    field_order = ("name",)
