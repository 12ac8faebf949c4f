"""The menu and its tabs, as the pages show them."""

import html
import re

import pytest

from tenants.accounts.actors import COMMAND_LINE
from tenants.lifecycle.services import add_store
from tenants.web.sites import staff_site, tenant_site
from tests.support.routes import routes


def links(page, name):
    """Maps each label to its address, in the menu or the tabs. The current one ends with a star."""
    found = re.search(rf'class="cf-{name}[ "].*?</(ol|nav)>', page.text, re.S)
    link = r'href="([^"]*)"( aria-current)?[^>]*>(?:<span[^>]*>\w+</span><span>)?([^<]+)'
    return {
        label + "*" * bool(current): html.unescape(url)
        for url, current, label in re.findall(link, found[0] if found else "")
    }


@pytest.mark.parametrize(("site", "home"), [(tenant_site, "/t/acme/"), (staff_site, "/admin/")])
def test_a_menu_is_short_and_has_a_place_for_every_page(site, home):
    assert len(site.menu.entries) <= 10
    assert [
        route.template
        for route in routes("acme", home)
        if route.name not in (None, "login", "logout", "jsi18n", "app_list")
        and not site.menu.tab_of(route.template.removeprefix(home))
    ] == []


@pytest.mark.parametrize(("role", "has_keys"), [("viewer", False), ("owner", True)])
def test_every_tab_that_a_role_is_shown_opens_and_is_marked(shop, role, has_keys):
    browser, seen = shop.browser(role), set()
    for entry, url in links(browser.get(shop.url), "menu").items():
        for tab, address in links(browser.get(url), "tabs").items():
            page = browser.get(address)
            assert page.status_code == 200, address
            assert f"{entry}*" in links(page, "menu")
            assert f"{tab.strip('*')}*" in links(page, "tabs")
            seen.add(tab)
    assert {"Quarantine", "Budgets", "Forecast"} <= seen
    assert ("API keys" in seen) == has_keys


@pytest.mark.parametrize(
    ("route", "entry", "tab"),
    [
        ("budgets/change/", "Settings", "Budgets"),
        ("orders/snapshotmember/", "Customers", "Segments"),
        ("agents/supportmessage/new/", "Inbox", "Inbox"),
    ],
)
def test_a_page_without_a_tab_marks_the_one_that_it_belongs_to(shop, route, entry, tab):
    page = shop.browser().get(shop.url + route)
    marked = [label for name in ("menu", "tabs") for label in links(page, name) if "*" in label]
    assert marked == [f"{entry}*", f"{tab}*"]


def test_the_store_and_the_day_follow_from_one_figure_to_the_next(shop):
    page = shop.browser().get(f"{shop.url}products/?store=A&as_of=2026-07-01&search=hat")
    assert links(page, "tabs")["Forecast"].endswith("/figures/forecast/?store=A&as_of=2026-07-01")


def test_figures_open_on_the_oldest_store_whatever_its_code(shop):
    add_store(actor=COMMAND_LINE, code="1st", name="Later", currency="USD", timezone="UTC")
    for route in ("figures/", "figures/value/", "figures/forecast/", "products/"):
        assert shop.browser().get(shop.url + route).context["form"]["store"].value() == "A"


def test_home_links_to_quarantine_matches_and_the_stop_though_nothing_waits(shop):
    home = shop.browser("viewer").get(shop.url).text
    for route in ("orders/quarantinedrow/", "orders/candidate/", "write-stop/"):
        assert f'href="{shop.url}{route}"' in home
