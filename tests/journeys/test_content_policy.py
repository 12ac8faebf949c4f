"""Pages under the content security policy, and a sign-in with a second factor, in Chromium.

Every page's markup is read. The browser opens one for each set of scripts, or all with EVERY_PAGE.
"""

import os
from html.parser import HTMLParser
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tenants.models import User
from tests.journeys.test_every_page import is_a_page, open_all
from tests.journeys.test_in_a_browser import page, pytestmark  # noqa: F401
from tests.support.routes import fill, record_ids, routes
from tests.support.shop import Shop
from tests.support.signing_in import PASSWORD, App, with_password

WATCH = """addEventListener("securitypolicyviolation",
    (e) => console.error(`blocked: ${e.violatedDirective} ${e.blockedURI}`))"""


class Assets(HTMLParser):
    """Fails on anything that the policy would block."""

    def __init__(self, html):
        super().__init__()
        self.scripts = frozenset()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        assert not [name for name in given if name.startswith("on")], attributes
        assert not (given.get("href") or "").startswith("javascript:"), attributes
        source = given.get("href") if tag == "link" else given.get("src")
        assert not source or source.startswith(("/static/", "/t/", "/admin/", "data:")), source
        if tag == "script" and given.get("type") != "application/json":
            assert source, "An inline script."
            self.scripts |= {source}


@pytest.fixture
def site(monkeypatch, live_server):
    # Playwright keeps an event loop in this thread, which Django takes for async code.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    return live_server.url


def watch(page, site):  # noqa: F811
    faults = []
    page.add_init_script(WATCH)
    page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
    page.on("console", lambda m: m.type == "error" and faults.append(f"{page.url}: {m.text}"))
    page.on("request", lambda r: r.url.startswith((site, "data:")) or faults.append(r.url))
    return faults


def test_someone_adds_a_factor_signs_in_and_every_page_works(site, page, settings):  # noqa: F811
    shop = Shop.create("acme")
    fill(shop)
    user = with_password(shop.member().user)
    User.objects.filter(pk=user.pk).update(is_staff=True)
    settings.SENDS_MAIL = True
    ids, client = [*record_ids(shop), ("tenant", shop.tenant.pk), ("user", user.pk)], shop.browser()
    found = routes("acme", shop.url) + routes("acme", "/admin/")
    urls = {}
    for _, reply in open_all(client, found, ids):
        if is_a_page(reply):
            url, scripts = reply.wsgi_request.path, Assets(reply.text).scripts
            urls.setdefault(url if os.environ.get("EVERY_PAGE") else scripts, url)
    faults = watch(page, site)

    def see(text):
        expect(page.locator("body")).to_contain_text(text)
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"sign-in-{text.replace(' ', '-')}.png"))

    def submit(button, **fields):
        for name, value in fields.items():
            page.locator(f"[name={name}]").fill(value)
        page.get_by_role("button", name=button).click()

    page.goto(f"{site}/account/second-factor/")
    see("Lost your password")
    submit("Sign in", username=user.email, password=PASSWORD)
    see("Scan this")
    app = App(page.locator("#key").inner_text())
    submit("Turn it on", code=app.code(), password=PASSWORD)
    see("Your recovery codes")
    page.get_by_role("link", name="I have kept them").click()
    page.get_by_text(user.email).first.click()  # The menu is one of Unfold's scripts.
    see("Sign out")
    submit("Sign out")
    submit("Sign in", username=user.email, password=PASSWORD)
    see("Enter your code")
    submit("Sign in", code=app.code(1))
    page.wait_for_url(f"{site}{shop.url}")

    assert len(urls) > 3
    for url in [*urls.values(), "/forgot-password/", "/account/password/", "/account/"]:
        assert page.goto(f"{site}{url}").status == 200
    see("Your account")
    assert faults == []


def test_the_api_docs_can_call_the_api_and_no_inline_script_runs(site, page):  # noqa: F811
    key = Shop.create("acme").api().client.defaults["HTTP_AUTHORIZATION"].removeprefix("Bearer ")
    faults = watch(page, site)
    page.goto(f"{site}/api/docs/")
    page.get_by_role("button", name="Authorize").click()
    page.locator(".auth-container input").fill(key)
    page.locator(".auth-container .authorize").click()
    page.locator(".auth-container .btn-done").click()
    page.locator(".opblock-get .opblock-summary-control").first.click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"next": null')
    assert faults == []

    page.evaluate("document.body.insertAdjacentHTML('beforeend', '<p id=x onclick=ran=1>')")
    assert page.evaluate("x.click(), window.ran") is None
