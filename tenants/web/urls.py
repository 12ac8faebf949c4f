from django.contrib.auth.views import LogoutView
from django.urls import path

from tenants.web import account, oidc, sign_in

urlpatterns = [
    path("", account.start, name="start"),
    path("login/", sign_in.sign_in, name="login"),
    path("t/<slug:slug>/login/", sign_in.sign_in),
    path("login/code/", sign_in.second_factor, name="second_factor"),
    path("logout/", LogoutView.as_view(), name="logout"),
    path("forgot-password/", sign_in.forgot_password, name="forgot_password"),
    path("set-password/<uidb64>/<token>/", sign_in.SetPassword.as_view(), name="set_password"),
    path("sso/", oidc.leave, name="sso"),
    path("sso/callback/", oidc.come_back, name="sso_callback"),
    path("account/", account.overview, name="account"),
    path("account/password/", account.password, name="change_password"),
    path("account/second-factor/", account.add_factor, name="add_factor"),
    path("account/second-factor/remove/", account.remove_factor, name="remove_factor"),
]
