"""A login's own pages. They stay open to someone who must still set up a second factor."""

from collections.abc import Callable
from functools import wraps

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.forms import SetPasswordForm
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters

from tenants.access import second_factor
from tenants.access.logins import choose_mail
from tenants.access.passwords import change_password
from tenants.access.queries import memberships_of
from tenants.accounts.models import User
from tenants.base.secrets import decrypt, encrypt
from tenants.web import sessions
from tenants.web.outside import data_of, outside_form, outside_page
from tenants.web.sign_in_forms import CodeForm, ask_for_password, check_password

_NEW_SECRET = "new_second_factor"  # noqa: S105


class MailForm(forms.Form):
    wants_mail = forms.BooleanField(
        label="E-mail me when proposals wait for my approval", required=False
    )


def _own(view: Callable[[HttpRequest, User], HttpResponse]) -> Callable[..., HttpResponse]:
    @sensitive_post_parameters()
    @wraps(view)
    def own_page(request: HttpRequest) -> HttpResponse:
        user = sessions.signed_in_user(request)
        return view(request, user) if user else redirect_to_login(request.get_full_path())

    return own_page


@_own
def start(request: HttpRequest, user: User) -> HttpResponse:
    if memberships := memberships_of(user):
        return redirect("portfolio" if len(memberships) > 1 else memberships[0].tenant)
    if user.is_staff:
        return redirect("admin:index")
    return outside_page(request, "no_tenant", title="No access yet")


@_own
def overview(request: HttpRequest, user: User) -> HttpResponse:
    def save(form: MailForm) -> HttpResponse:
        choose_mail(user=user, **form.cleaned_data)
        return _done(request, "Saved.")

    form = MailForm(data_of(request), initial={"wants_mail": user.wants_mail})
    return outside_form(
        request, form, save, "account", title="Your account", sends_mail=settings.SENDS_MAIL
    )


@_own
def password(request: HttpRequest, user: User) -> HttpResponse:
    if not user.has_usable_password():
        return redirect("account")

    def change(form: forms.Form) -> HttpResponse:
        check_password(request, user, form.cleaned_data["password"])
        change_password(user=user, password=form.cleaned_data["new_password1"])
        update_session_auth_hash(request, user)
        return _done(request, "Your password is changed, and your other sessions have ended.")

    form = SetPasswordForm(user, data_of(request))
    ask_for_password(form)
    form.order_fields(["password"])
    return outside_form(
        request,
        form,
        change,
        title="Change your password",
        submit="Change it",
        back=reverse("account"),
    )


@_own
def add_factor(request: HttpRequest, user: User) -> HttpResponse:
    import segno

    if user.has_second_factor:
        return redirect("account")
    if _NEW_SECRET not in request.session:
        request.session[_NEW_SECRET] = encrypt(second_factor.new_secret())
    secret, then = decrypt(request.session[_NEW_SECRET]), sessions.next_page(request)

    def add(form: CodeForm) -> HttpResponse:
        if user.has_usable_password():
            check_password(request, user, form.cleaned_data["password"])
        codes = second_factor.turn_on(user=user, secret=secret, code=form.cleaned_data["code"])
        del request.session[_NEW_SECRET]
        sessions.keep_after_new_factor(request, user)
        return outside_page(
            request, "recovery", title="Your recovery codes", codes=codes, then=then
        )

    form = CodeForm(data_of(request))
    if user.has_usable_password():
        ask_for_password(form)
    return outside_form(
        request,
        form,
        add,
        "add_factor",
        title="Set up a second factor",
        is_required="next" in request.GET,
        picture=segno.make_qr(second_factor.app_link(user, secret)).svg_data_uri(
            scale=4, light="white"
        ),
        secret=" ".join(secret[at : at + 4] for at in range(0, len(secret), 4)),
    )


@_own
def remove_factor(request: HttpRequest, user: User) -> HttpResponse:
    if not user.has_second_factor:
        return redirect("account")

    def remove(form: CodeForm) -> HttpResponse:
        second_factor.turn_off(user=user, code=form.cleaned_data["code"])
        return _done(request, "Your second factor is removed.")

    return outside_form(
        request,
        CodeForm(data_of(request)),
        remove,
        title="Remove your second factor",
        about=(
            "Enter a code from the app, or a recovery code. You can then set up a new phone. "
            "A tenant that requires a second factor stays closed until you have."
        ),
        submit="Remove it",
        back=reverse("account"),
    )


def _done(request: HttpRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("account")
