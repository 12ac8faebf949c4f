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
        self._namesakes = namesakes(self.data.get("name", ""), others)
        if self._namesakes:
            # It is not required, or the browser would ask for it after the name was changed.
            self.fields["same_name"] = forms.BooleanField(
                label="Use this name anyway",
                required=False,
                help_text="Whoever sees both is shown the address beside the name.",
            )
            self.order_fields(["name", "same_name"])

    def clean(self) -> None:
        if not self.cleaned_data.pop("same_name", True):
            addresses = ", ".join(tenant.get_absolute_url() for tenant in self._namesakes)
            self.add_error(
                "name", f"This is already the name of {addresses}. Choose another, or tick the box."
            )
