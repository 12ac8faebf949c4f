from collections.abc import Iterable
from typing import Any

from django import forms

from tenants.accounts.models import Tenant
from tenants.accounts.names import LONGEST_NAME, namesakes


class NameForm(forms.Form):
    name = forms.CharField(max_length=LONGEST_NAME)


class TenantNameForm(NameForm):
    """Asks before it takes the name of one of `others`, all of which the user may see."""

    def __init__(self, others: Iterable[Tenant], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if alike := namesakes(self.data.get("name", ""), others):
            addresses = ", ".join(tenant.get_absolute_url() for tenant in alike)
            warning = f"“{alike[0].name}” is already the name of {addresses}."
            self.fields["same_name"] = forms.BooleanField(
                label="Use this name anyway",
                help_text="Whoever sees both is shown the address beside the name.",
                error_messages={"required": f"{warning} Choose another, or tick this box."},
            )
            self.order_fields(["name", "same_name"])

    def clean(self) -> None:
        self.cleaned_data.pop("same_name", None)
