"""Opens every page that the sites have, full and empty, as each role."""

import html
import re
from urllib.parse import urljoin, urlsplit

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from agents.controls.write_stop import set_write_stop
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.scope import all_tenants
from tenants.models import AuditEntry, User
from tenants.web.records import RecordAdmin
from tenants.web.sites import tenant_site
from tests.support.routes import MARKUP, fill, likeliest_first, record_ids, routes
from tests.support.shop import Browser, Shop, stored_state

pytestmark = [pytest.mark.slow, pytest.mark.servers]

NOT_PAGES = ("login", "logout", "jsi18n", "app_list")


def open_all(browser, found, ids):
    for route in found:
        if route.name not in NOT_PAGES:
            for identifier in likeliest_first(route, ids) if route.takes_id else [""]:
                response = browser.get(route.url(identifier))
                if response.status_code != 404:
                    yield route, response
                    break


def is_a_page(reply):
    """A browser shows it, and does not save it as a file."""
    is_html = reply.status_code == 200 and "html" in reply["Content-Type"]
    return is_html and "attachment" not in reply.get("Content-Disposition", "")


@pytest.mark.parametrize("role", ["viewer", "owner"])
def test_every_page_opens_escapes_its_text_shows_the_stop_and_changes_nothing(shop, role):
    fill(shop)
    set_write_stop(actor=COMMAND_LINE, stopped=True, reason=MARKUP)
    browser = shop.browser(role)
    before, pages, linked, forbidden = stored_state(), 0, set(), []
    for route, response in open_all(browser, routes("acme", shop.url), record_ids(shop)):
        assert response.status_code in (200, 302, 403, 405, 409), route
        if response.status_code in (200, 403, 409) and "html" in response["Content-Type"]:
            pages += 1
            assert MARKUP not in response.text, route
            is_a_file = response.has_header("Content-Disposition")
            assert is_a_file or "The emergency stop is on." in response.text, route
            linked.update(re.findall(r'<a [^>]*href="([^"?#]+)', response.text))
        if response.status_code == 403:
            forbidden.append(route.url("[^/]+"))
    # No page links to one that this role may not open.
    assert [link for link in linked if any(re.fullmatch(one, link) for one in forbidden)] == []
    assert pages > 45
    assert stored_state() == before


def test_every_filter_sort_and_page_link_opens(shop, monkeypatch):
    fill(shop)
    monkeypatch.setattr(RecordAdmin, "list_per_page", 1)
    owner = shop.browser()
    pages = [page for _, page in open_all(owner, routes("acme", shop.url), record_ids(shop))]
    links = {
        urljoin(page.request["PATH_INFO"], html.unescape(link))
        for page in pages
        if is_a_page(page)
        for link in re.findall(r'href="([^"]*\?[^"]*)"', page.text)
    }
    links = sorted(link for link in links if link.startswith(shop.url))
    assert f"{shop.url}agents/proposal/?status=pending" in links
    assert sum("p=2" in urlsplit(link).query for link in links) > 10
    # The admin answers a parameter that it cannot use with a redirect, so that is a failure too.
    statuses = {link: owner.get(link).status_code for link in links}
    assert {link: status for link, status in statuses.items() if status != 200} == {}


def test_every_page_of_the_staff_site_opens(shop):
    user = User.objects.create_superuser("staff@platform.test")
    staff = Browser()
    staff.force_login(user)
    with all_tenants():
        ids = [shop.tenant.pk, user.pk, AuditEntry.objects.filter(tenant=None).first().pk]
    ids = [("", pk) for pk in ids]
    # The pages of one evaluation report are opened by the tests that make one.
    skipped = (*NOT_PAGES, "eval_report", "eval_trial")
    found = [route for route in routes("acme", "/admin/") if route.name not in skipped]
    statuses = {route: page.status_code for route, page in open_all(staff, found, ids)}
    assert statuses == dict.fromkeys(found, 200)


def test_every_empty_list_says_what_to_do_next(shop):
    owner, empty = shop.browser(), 0
    for model, admin in tenant_site._registry.items():
        page = owner.get(f"{shop.url}{model._meta.app_label}/{model._meta.model_name}/")
        if not page.context["cl"].result_list:
            empty += 1
            assert admin.when_empty
            assert admin.when_empty in page.text.replace("&#x27;", "'")
    assert empty > 10


def test_no_list_makes_more_queries_for_more_rows(shop):
    fill(shop)
    owner, api = shop.browser(), shop.api()

    def queries():
        counts = {}
        for client, under in ((owner, shop.url), (api.client, "/api/v1/")):
            for route in routes("acme", under):
                if (route.name or "").endswith(("_changelist", "-list", "index")):
                    with CaptureQueriesContext(connection) as made:
                        assert client.get(route.url()).status_code in (200, 405)
                    counts[route.template] = len(made)
        return counts

    few = queries()
    fill(shop, batch="2")
    assert queries() == few


def test_a_member_of_two_tenants_can_switch_between_them(shop):
    other, _ = Shop.create("other"), Shop.create("third")
    other.member("viewer", email="dana@agency.test")
    home = shop.browser("owner", email="dana@agency.test").get(shop.url).text
    assert 'href="/t/other/"' in home
    assert "/t/third/" not in home
