import pytest

from tenants.models import AuditEntry


def test_an_owner_gives_and_withdraws_a_stores_margin(shop):
    owner, viewer = shop.api(), shop.api("viewer")
    assert viewer.get("margin/", store="A").json() == {"store": "A", "margin_percent": None}
    assert owner.put("margin/", {"store": "A", "margin_percent": 42.5}).status_code == 200
    assert [s["margin_percent"] for s in viewer.get("stores/").json()["results"]].count(42.5) == 1
    assert AuditEntry.objects.get(action="store.margin_set").data["margin_percent"] == "42.5"

    change = {"store": "A", "margin_percent": None}
    assert shop.api("approver").put("margin/", change).status_code == 403
    assert shop.store().margin_percent == 42.5
    assert owner.put("margin/", change).json() == change


@pytest.mark.parametrize("percent", [0.4, 0, -5, 101, "40", True, float("nan")])
def test_what_is_no_percentage_is_refused(shop, percent):
    assert shop.api().put("margin/", {"store": "A", "margin_percent": percent}).status_code == 400
    assert shop.store().margin_percent is None


def test_the_page_saves_it_and_returns_only_to_our_own_pages(shop):
    browser, stores = shop.browser(), f"{shop.url}tenants/store/"
    page = f"{shop.url}margin/{shop.store().pk}/"
    assert f'<a href="{page}">Not given</a>' in browser.get(stores).text
    assert browser.post(f"{page}?next={shop.url}", {"percent": "35"}).url == shop.url
    assert browser.post(f"{page}?next=//example.test/", {"percent": "40"}).url == stores
    assert f'<a href="{page}">40%</a>' in browser.get(stores).text
