"""One sign-in for both admin sites."""

from typing import Any

from django.contrib.auth import views
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from unfold.settings import get_config

from tenants.access.queries import memberships_of
from tenants.accounts.models import User


def _theme() -> dict[str, Any]:
    config = get_config()
    return {
        "site_title": config["SITE_TITLE"],
        "styles": config["STYLES"],
        "colors": config["COLORS"],
        "site_favicons": config["SITE_FAVICONS"],
    }


class SignIn(views.LoginView):
    template_name = "counterfoil/sign_in.html"

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(
            **kwargs, **_theme(), title="Sign in", has_no_users=not User.objects.exists()
        )


class SetPassword(views.PasswordResetConfirmView):
    template_name = "counterfoil/set_password.html"
    post_reset_login = True
    success_url = reverse_lazy("start")

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(**kwargs, **_theme())


@login_required
def start(request: HttpRequest) -> HttpResponse:
    user: Any = request.user
    if memberships := memberships_of(user):
        return redirect(memberships[0].tenant)
    if user.is_staff:
        return redirect("admin:index")
    return render(request, "counterfoil/no_tenant.html", {**_theme(), "title": "No access yet"})
