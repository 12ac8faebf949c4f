from urllib.parse import parse_qs, urlsplit

import pytest

from tenants.access.second_factor import require_of_members
from tenants.accounts.actors import COMMAND_LINE
from tenants.models import User
from tests.support.installation import free_port
from tests.support.openid_provider import CLIENT_ID, CLIENT_SECRET, OpenIdProvider, new_key
from tests.support.shop import Browser, command
from tests.support.signing_in import add_factor, is_in, sign_in, use_link


@pytest.fixture(scope="module")
def provider():
    with OpenIdProvider() as provider:
        yield provider


@pytest.fixture(autouse=True)
def _configured(settings, provider):
    settings.OIDC_ISSUER = provider.url
    settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = CLIENT_ID, CLIENT_SECRET


@pytest.fixture
def visit(provider):
    """Signs in at the provider. Returns the browser, and where the provider sends it back."""

    def visit(subject="d1", alter=lambda url: url, deny=False, key=None, user_info=None, **claims):
        claims = {"sub": subject, "email": "Dana@acme.test", "email_verified": True, **claims}
        browser = Browser(headers={"Host": "localhost"})
        there = alter(browser.get("/sso/?next=/t/acme/").url)
        return browser, provider.authorize(there, claims, deny=deny, key=key, user_info=user_info)

    return visit


def outcome(browser, back):
    reply = browser.get(back)
    if reply.status_code == 302:
        return reply.url
    assert not is_in(browser, "/account/")
    return reply.context["refusal"].code


def test_a_member_signs_in_by_address_first_and_by_subject_after(shop, dana, visit):
    assert 'href="/sso/' in Browser().get("/admin/login/").text
    asked = parse_qs(urlsplit(Browser().get("/sso/").url).query)
    assert asked["code_challenge_method"] == ["S256"]
    browser, back = visit()
    assert outcome(browser, back) == shop.url
    assert is_in(browser, shop.url)

    assert outcome(*visit(email="renamed@acme.test")) == shop.url
    assert outcome(*visit("successor")) == "sso_other_account"
    command("reset_sign_in", "--user", dana.email)
    assert outcome(*visit("successor")) == shop.url


@pytest.mark.parametrize(
    ("claims", "code"),
    [
        ({"email": "stranger@acme.test"}, "sso_no_login"),
        ({"email_verified": False}, "sso_unverified"),
        ({"email_verified": None}, "sso_unverified"),
        ({"email": None}, "sso_unverified"),
        ({"deny": True}, "sso_refused"),
        ({"key": new_key()}, "sso_refused"),
        ({"aud": "another client"}, "sso_refused"),
        ({"iss": "another provider"}, "sso_refused"),
        ({"exp": 1}, "sso_refused"),
        ({"nonce": None}, "sso_refused"),
        ({"alter": lambda url: url.replace("code_challenge=", "code_challenge=x")}, "sso_refused"),
        ({"alter": lambda url: url.replace("nonce=", "nonce=x")}, "sso_refused"),
        ({"alter": lambda url: url.replace("state=", "state=x")}, "sso_refused"),
    ],
)
def test_nobody_else_gets_in(dana, visit, claims, code):
    assert outcome(*visit(**claims)) == code
    assert list(User.objects.values_list("email", "sso_subject")) == [(dana.email, "")]


def test_an_address_outside_the_token_counts_only_for_the_same_subject(shop, dana, visit):
    address = {"email": dana.email, "email_verified": True}
    assert outcome(*visit(email=None, user_info={"sub": "other", **address})) == "sso_refused"
    assert outcome(*visit(email=None, user_info={"sub": "d1", **address})) == shop.url


def test_a_provider_can_be_trusted_where_it_is_silent_but_not_where_it_says_no(
    dana, visit, settings
):
    settings.OIDC_TRUST_EMAIL = True
    assert outcome(*visit(email_verified=False)) == "sso_unverified"
    assert outcome(*visit(email_verified=None)) == "/t/acme/"


def test_an_answer_works_once_and_only_in_the_browser_that_asked(dana, visit):
    browser, back = visit()
    assert outcome(Browser(), back) == "sso_refused"
    assert outcome(browser, back) == "/t/acme/"
    assert browser.get(back).status_code == 400


def test_a_disabled_login_stays_out(dana, visit):
    outcome(*visit())
    User.objects.update(is_active=False)
    assert outcome(*visit()) == "sso_no_login"


def test_single_sign_on_does_not_go_round_the_second_factor(shop, dana, visit):
    require_of_members(actor=COMMAND_LINE, required=True)
    browser, back = visit()
    browser.get(back)
    assert browser.get(shop.url).url.startswith("/account/second-factor/")
    app = add_factor(browser)

    browser, back = visit()
    assert outcome(browser, back) == "/login/code/"
    assert not is_in(browser, shop.url)
    assert browser.post("/login/code/", {"code": app.code()}).url == shop.url


def test_it_takes_a_login_back_from_an_owner_who_kept_its_link(shop, visit):
    form = {"email": "dana@acme.test", "role": "viewer"}
    page = shop.browser().post(f"{shop.url}tenants/member/new/", form)
    keeper = use_link(page.context["secret"])[0]
    assert outcome(*visit()) == shop.url
    assert not is_in(keeper, shop.url)
    assert not User.objects.get(email="dana@acme.test").has_usable_password()


def test_a_provider_that_is_away_is_named_and_passwords_still_work(shop, dana, settings):
    settings.OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    assert outcome(Browser(), "/sso/") == "sso_unavailable"
    assert is_in(sign_in(dana)[0], shop.url)
