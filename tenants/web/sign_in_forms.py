from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm
from django.http import HttpRequest

from tenants.access import attempts
from tenants.accounts.models import User
from tenants.base.refusals import Refusal
from tenants.web.sessions import client_address


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": "That e-mail address and password do not match.",
    }

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        assert self.request
        who = self.cleaned_data["username"], client_address(self.request)
        attempts.count_password(*who)
        super().clean()
        attempts.password_was_right(*who)
        return self.cleaned_data


class AddressForm(forms.Form):
    email = forms.EmailField(
        label="E-mail address",
        max_length=254,
        widget=forms.EmailInput(attrs={"autocomplete": "email", "autofocus": True}),
    )


class CodeForm(forms.Form):
    code = forms.CharField(
        max_length=40,
        widget=forms.TextInput(attrs={"autocomplete": "one-time-code", "autofocus": True}),
    )


def ask_for_password(form: forms.BaseForm) -> None:
    """Adds a password field, so that someone at an unlocked screen cannot take the login over."""
    form.fields["password"] = forms.CharField(
        label="Your current password",
        strip=False,
        widget=forms.PasswordInput(attrs={"autocomplete": "current-password"}),
    )


def check_password(request: HttpRequest, user: User, password: str) -> None:
    who = user.email, client_address(request)
    attempts.count_password(*who)
    if not user.check_password(password):
        raise Refusal("wrong_password", "That is not your current password.")
    attempts.password_was_right(*who)
