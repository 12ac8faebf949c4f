from typing import Any

from django import forms
from django.contrib.auth.password_validation import validate_password

from tenants.accounts.models import Tenant, User
from tenants.lifecycle.forms import NameForm, TenantNameForm
from tenants.web.forms import DecimalField, currency_field, timezone_field


class StoreForm(NameForm):
    code = forms.CharField(
        max_length=40, help_text="How files, commands and the API name the store."
    )
    currency = currency_field()
    timezone = timezone_field()


class ShopForm(TenantNameForm):
    name = forms.CharField(label="Shop name", max_length=100)
    owner = forms.EmailField(label="Owner's e-mail address", max_length=254)
    password = forms.CharField(
        label="Owner's password",
        strip=False,
        widget=forms.PasswordInput(attrs={"autocomplete": "new-password"}),
        validators=[validate_password],
        help_text="This becomes your own login. It takes over from the demo's, as platform staff.",
    )
    currency = currency_field()
    timezone = timezone_field()
    offer_budget = DecimalField(
        label="Monthly budget for coupons",
        min_value=0,
        initial=500,
        help_text="Approvals stop here. An owner can change it later.",
    )

    def __init__(self, user: User, **kwargs: Any) -> None:
        super().__init__(Tenant.objects.all(), **kwargs)
        self.leaves_demo = user.is_demo
        if not self.leaves_demo:
            del self.fields["password"]
            self.fields["owner"].initial = user.email
            self.fields["owner"].help_text = "If this is someone new, you get a link to pass on."

    def clean_owner(self) -> str:
        email: str = self.cleaned_data["owner"].lower()
        existing = User.objects.filter(email=email).first()
        if existing and existing.is_demo:
            raise forms.ValidationError("Use your own address. The demo's logins get removed.")
        if existing and self.leaves_demo:
            raise forms.ValidationError(
                "This login exists. Sign in with it, or use another address."
            )
        return email
