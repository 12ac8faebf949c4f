import pytest
from django.contrib.sessions.models import Session

from tenants.access.passwords import password_link
from tenants.access.second_factor import require_of_members
from tenants.accounts.actors import COMMAND_LINE
from tenants.models import Tenant, User
from tests.support.routes import routes
from tests.support.shop import Browser, Shop, command, stored_state
from tests.support.signing_in import (
    PASSWORD,
    App,
    add_factor,
    is_in,
    sign_in,
    use_link,
    with_password,
)


@pytest.fixture
def app(dana):
    """Dana is an owner and platform staff, and has a second factor."""
    User.objects.update(is_staff=True)
    app = add_factor(sign_in(dana)[0])
    dana.refresh_from_db()
    return app


def enter(user, code):
    browser = sign_in(user)[0]
    browser.post("/login/code/", {"code": code})
    return is_in(browser, "/t/acme/")


def test_the_tests_own_app_gives_the_codes_of_the_rfc(time_machine):
    time_machine.move_to(1111111109, tick=False)
    assert App("GEZDGNBVGY3TQOJQGEZDGNBVGY3TQOJQ").code() == "081804"


@pytest.mark.parametrize("way", ["/login/", "/admin/login/", "/t/acme/login/", "link", "reset"])
def test_no_way_in_goes_round_the_code(shop, dana, app, mail, way):
    if way == "link":
        grant = ["--tenant", "acme", "--user", dana.email, "--role", "owner"]
        browser, reply = use_link(command("add_member", *grant)[1]["link"])
    elif way == "reset":
        Browser().post("/forgot-password/", {"email": dana.email})
        browser, reply = use_link(mail.last_link())
    else:
        browser, reply = sign_in(dana, at=way)
    assert reply.url == "/login/code/"
    for url in (shop.url, "/admin/", "/account/", "/account/second-factor/remove/", "/"):
        assert "/login/" in browser.get(url).url
    browser.post("/login/code/", {"code": app.code()})
    assert is_in(browser, shop.url)
    assert is_in(browser, "/admin/")


@pytest.mark.parametrize("url", ["/t/acme/", "/admin/", "/account/"])
def test_a_session_begun_by_other_code_is_ended(dana, app, url):
    browser = Browser()
    browser.force_login(dana)
    assert "/login/" in browser.get(url).url


def test_a_code_works_once_and_only_near_its_time(dana, app):
    assert not enter(dana, app.code(2))
    assert not enter(dana, "١٢٣٤٥٦")
    assert enter(dana, f"{app.code()[:3]} {app.code()[3:]}")
    assert not enter(dana, app.code())
    assert enter(dana, app.code(1))


def test_a_recovery_code_works_once_even_without_the_encryption_key(dana, app):
    User.objects.update(totp_secret="unreadable")
    assert not enter(dana, app.code())
    assert enter(dana, app.recovery_codes[3].upper())
    assert not enter(dana, app.recovery_codes[3])


def test_guesses_are_limited_however_often_the_password_is_given(dana, app, time_machine):
    for _ in range(5):
        enter(dana, "wrong")
    assert not enter(dana, app.code())
    time_machine.shift(300)
    assert enter(dana, app.code())


@pytest.mark.parametrize("end", ["time", "new password"])
def test_a_half_finished_sign_in_ends(shop, dana, app, time_machine, end):
    browser = sign_in(dana)[0]
    dana.refresh_from_db()
    time_machine.shift(601) if end == "time" else use_link(password_link(dana))
    assert browser.post("/login/code/", {"code": app.code()}).url == "/login/"
    assert not is_in(browser, shop.url)


def test_secrets_are_not_stored_in_clear_and_survive_rotation(dana, app, settings):
    stored = f"{stored_state()}{[s.get_decoded() for s in Session.objects.all()]}".upper()
    for secret in (app.key, *app.recovery_codes):
        assert secret.upper().replace("-", "") not in stored.replace("-", "")
    settings.ENCRYPTION_KEYS = ["a newer key"]
    assert command("rotate_secrets") == (0, {"rotated": 1})
    settings.SECRET_KEY = "the old one is gone"
    assert enter(dana, app.code())


def test_adding_a_factor_needs_the_password_and_ends_other_sessions(shop, dana):
    here, there = sign_in(dana)[0], sign_in(dana)[0]
    app = App(here.get("/account/second-factor/").context["secret"])
    for code, password in ((app.code(), "wrong"), ("wrong", PASSWORD)):
        here.post("/account/second-factor/", {"code": code, "password": password})
        assert not User.objects.get().has_second_factor
    add_factor(here)
    assert (is_in(here, shop.url), is_in(there, shop.url)) == (True, False)


def test_a_tenant_that_requires_a_factor_closes_every_page_of_both_sites(shop, dana):
    User.objects.update(is_staff=True)
    other = Shop.create("other")
    other.member("viewer", email=dana.email)
    browser = sign_in(dana)[0]
    require_of_members(actor=COMMAND_LINE, required=True)
    for route in routes("acme", shop.url) + routes("acme", "/admin/"):
        if route.name != "login":
            for ask in (browser.get, browser.post):
                assert ask(route.url(1)).url.startswith("/account/second-factor/?next="), route
    assert is_in(browser, other.url)

    app = add_factor(browser)
    assert is_in(browser, shop.url)
    assert is_in(browser, "/admin/")
    browser.post("/account/second-factor/remove/", {"code": "wrong"})
    assert is_in(browser, shop.url)
    browser.post("/account/second-factor/remove/", {"code": app.code()})
    assert not is_in(browser, shop.url)


def test_only_an_owner_who_has_a_factor_can_require_one(shop, dana):
    page, owner = f"{shop.url}tenants/member/rules/", sign_in(dana)[0]
    assert shop.browser("approver").post(page, {"required": "on"}).status_code == 403
    assert "second_factor_required" in owner.post(page, {"required": "on"}).text
    add_factor(owner)
    owner.post(page, {"required": "on"})
    assert Tenant.objects.get().requires_second_factor


@pytest.mark.parametrize("by", ["page", "command"])
def test_staff_reset_a_lost_factor(shop, dana, app, by):
    lost = sign_in(dana)[0]
    lost.post("/login/code/", {"code": app.code()})
    if by == "page":
        staff = sign_in(with_password(User.objects.create_superuser("staff@platform.test")))[0]
        staff.post(f"/admin/tenants/user/{dana.pk}/reset/")
    else:
        assert command("reset_sign_in", "--user", "nobody@acme.test")[1]["code"] == "unknown_user"
        command("reset_sign_in", "--user", dana.email)
    assert not is_in(lost, shop.url)
    assert is_in(sign_in(dana)[0], shop.url)
