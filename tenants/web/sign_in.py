"""One sign-in for both admin sites."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.conf import settings
from django.contrib.auth import views
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.urls import reverse
from django.views.decorators.debug import sensitive_post_parameters

from tenants.access import attempts, passwords
from tenants.access.second_factor import use_code
from tenants.accounts.models import User
from tenants.base.refusals import Refusal
from tenants.web import sessions
from tenants.web.outside import data_of, outside_form, outside_page, theme
from tenants.web.sign_in_forms import AddressForm, CodeForm, SignInForm


@sensitive_post_parameters()
def sign_in(request: HttpRequest, slug: str = "") -> HttpResponse:
    then = sessions.next_page(request)
    return outside_form(
        request,
        SignInForm(request, data_of(request)),
        lambda form: sessions.begin(request, form.get_user(), by="password", then=then),
        "sign_in",
        title="Sign in",
        next="" if then == reverse("start") else then,
        has_no_users=not User.objects.exists(),
        provider=settings.OIDC_ISSUER and settings.OIDC_NAME,
    )


@sensitive_post_parameters()
def second_factor(request: HttpRequest) -> HttpResponse:
    user = sessions.user_halfway(request)
    if user is None:
        return redirect("login")

    def check(form: CodeForm) -> HttpResponse:
        use_code(user=user, code=form.cleaned_data["code"])
        return sessions.finish(request, user)

    return outside_form(request, CodeForm(data_of(request)), check, "code", title="Enter your code")


class RedirectThen(HttpResponseRedirect):
    """A redirect that does its work after the reply is sent, so that timing reveals nothing."""

    def __init__(self, url: str, work: Callable[[], None]) -> None:
        super().__init__(url)
        self._work = work

    def close(self) -> None:
        try:
            if not self.closed:
                self._work()
        finally:
            super().close()


def forgot_password(request: HttpRequest) -> HttpResponse:
    title = "Reset your password"
    if not settings.SENDS_MAIL or "sent" in request.GET:
        return outside_page(request, "reset_asked", title=title, sends_mail=settings.SENDS_MAIL)

    def ask(form: AddressForm) -> HttpResponse:
        attempts.count_try(sessions.client_address(request))
        send = partial(passwords.mail_reset_link, form.cleaned_data["email"])
        return RedirectThen(f"{reverse('forgot_password')}?sent", send)

    return outside_form(
        request,
        AddressForm(data_of(request)),
        ask,
        title=title,
        submit="Send me a link",
        back=reverse("login"),
    )


class SetPassword(views.PasswordResetConfirmView):
    template_name = "sign_in/set_password.html"
    token_generator = passwords.AnyTokens()

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return {**super().get_context_data(**kwargs), **theme(), "title": "Set your password"}

    def form_valid(self, form: Any) -> HttpResponse:
        try:
            passwords.use_password_link(
                user=form.user,
                token=self.request.session.pop(views.INTERNAL_RESET_SESSION_TOKEN),
                password=form.cleaned_data["new_password1"],
            )
        except Refusal as refusal:
            form.add_error(None, refusal.detail)
            return self.form_invalid(form)
        return sessions.begin(self.request, form.user, by="link", then=reverse("start"))
