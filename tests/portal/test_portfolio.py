from datetime import date

import pytest
from django.utils import timezone

from agents.controls.policy import publish_policy
from agents.controls.write_stop import set_platform_write_stop, set_write_stop
from orders.sales.summaries import note_synced
from tenants.accounts.actors import COMMAND_LINE
from tenants.models import Tenant, User
from tests.support import campaigns
from tests.support.agency import DANA, ORDERS, measured_campaign, text_of
from tests.support.routes import MARKUP
from tests.support.shop import Browser, Shop, coupon


@pytest.fixture(autouse=True)
def _in_september(time_machine):
    time_machine.move_to(date(2026, 9, 1))


def portfolio(browser, **query):
    return text_of(browser.get("/portfolio/", query))


def test_someone_in_several_tenants_lands_on_it_and_anyone_else_in_their_shop(shop):
    browser = shop.browser(email=DANA)
    assert browser.get("/").url == shop.url
    Shop.create("other").member("viewer", email=DANA)
    assert browser.get("/").url == "/portfolio/"
    assert 'href="/portfolio/"' in browser.get(shop.url).text
    assert Browser().get("/portfolio/").url == "/login/?next=/portfolio/"


def test_each_store_has_the_figures_of_its_own_pages_in_its_own_currency(shop):
    other = Shop.create("other", stores=["C"], currency="JPY", offer_budget="9000")
    shop.load(ORDERS)
    other.load("order_id,customer_id,placed_at,total\n1,x,2026-08-31,500\n", store="C")
    other.member("viewer", email=DANA)
    browser = shop.browser(email=DANA)
    page = portfolio(browser)
    assert "A 30.00 USD Down 50.0% Since 1 Aug 2026. Before: 60.00 USD" in page
    assert "7.00 EUR Up Since 1 Aug 2026. Before: 0.00 EUR" in page
    assert "50.0% of 2 15 Aug 2026 17 days old" in page
    assert "B No orders have been imported." in page
    assert "C 500 JPY Since 1 Aug 2026. No period before. The orders begin only on 31 Aug" in page
    assert "9,000 JPY left of 9,000 JPY" in page
    assert "A 150.00 USD" in portfolio(browser, months=3)
    assert "150.00 USD" in text_of(browser.get(f"{shop.url}figures/?store=A&months=3"))
    shop.load("order_id,customer_id,placed_at,total\n9,b,2026-08-01,30.00\n")
    assert "A 60.00 USD Unchanged" in portfolio(browser)
    assert "100.0% of 2" in portfolio(browser)


def test_it_lists_only_what_the_role_can_deal_with_in_the_stores_allowed(shop, lapsed):
    shop.propose(lapsed)
    shop.load("order_id,customer_id,placed_at,total\n1,a,2026-07-01,5\n2,a,never,5\n", store="B")

    def listed(role, stores=()):
        page = portfolio(shop.browser(role, stores))
        return [what for what in ("for 2 customers", "quarantined row") if what in page]

    assert listed("approver") == ["for 2 customers", "quarantined row"]
    assert listed("approver", ["B"]) == listed("operator") == ["quarantined row"]
    assert listed("viewer") == listed("operator", ["A"]) == []
    assert "5.00 USD" not in portfolio(shop.browser("operator", ["A"]))


def test_a_proposal_that_needs_a_second_person_does_not_wait_for_its_proposer(shop, lapsed):
    publish_policy(actor=COMMAND_LINE, second_person_above_minor={"USD": 0})
    shop.propose(lapsed, actor=shop.member("approver", email=DANA).actor)
    assert "for 2 customers" not in portfolio(shop.browser("approver", email=DANA))
    assert "for 2 customers" in portfolio(shop.browser("approver"))


def test_the_most_urgent_of_all_tenants_comes_first_and_each_link_opens(shop, lapsed):
    for _ in range(11):
        shop.propose(lapsed)
    other = Shop.create("other")
    other.member("owner", email=DANA)
    with other.scope():
        set_write_stop(actor=COMMAND_LINE, stopped=True)
    browser = shop.browser(email=DANA)
    page = browser.get("/portfolio/").context
    items = [item for _, item in page["waiting"] + page["folded"]]
    assert (items[0].url, items[11].label) == ("/t/other/write-stop/", "1 more proposal")
    assert {browser.get(items[n].url).status_code for n in (0, 1, 11)} == {200}


def test_the_platforms_stop_is_told_once_and_not_for_each_tenant(shop):
    Shop.create("other").member("owner", email=DANA)
    set_platform_write_stop(actor=COMMAND_LINE, stopped=True)
    assert portfolio(shop.browser(email=DANA)).count("The emergency stop is on") == 1


def test_a_tenant_shows_only_how_to_meet_its_rule_on_second_factors(shop, lapsed):
    shop.propose(lapsed)
    Tenant.objects.update(requires_second_factor=True)
    browser = shop.browser(email=DANA)
    page = portfolio(browser)
    assert "acme It requires a second factor. Set one up" in page
    assert not any(word in page for word in ("USD", "customers", "owner"))
    # A session that has not shown the factor does not count either.
    User.objects.filter(email=DANA).update(totp_secret="ABCDEFGH")
    assert browser.get("/portfolio/").status_code == 302


def test_a_campaign_shows_what_its_results_say_with_each_roles_masks(shop, time_machine):
    campaign = measured_campaign(shop, time_machine, f"{MARKUP} for mira@example.test")
    extra = shop.api().get(f"campaigns/{campaign.pk}/results/").json()["arms"][0]
    low, high = (minor / 100 for minor in extra["incremental_revenue"]["ci95_minor"])
    earned = f"more revenue 800.00 USD ({low:,.2f} USD to {high:,.2f} USD)"
    owner = shop.browser().get("/portfolio/")
    assert f"mira@example.test {earned}" in text_of(owner)
    assert MARKUP not in owner.text
    viewer = portfolio(shop.browser("viewer"))
    assert earned in viewer
    assert "mira@" not in viewer
    time_machine.move_to(date(2026, 11, 15))
    assert "mira@" not in portfolio(shop.browser())


def test_a_finding_about_one_variation_is_not_claimed_for_them_all(shop, time_machine):
    arms = [campaigns.arm(f"{cents} cents", coupon(cents)) for cents in (50, 10)]
    made = campaigns.campaign(shop, campaigns.audience(shop, 160), arms, holdout_percent=50)
    drawn = campaigns.groups(shop, campaigns.send(shop, made).proposal)
    buyers = [ref for ref, arm in drawn.items() if arm == 0][:36]
    rows = [f"X{ref},{ref},2026-09-05,20.00" for ref in buyers]
    time_machine.move_to(date(2026, 10, 2))
    shop.load("\n".join(["order_id,customer_id,placed_at,total", *rows, "last,,2026-10-02,1.00"]))
    assert "Win-back one variation: more revenue All together: 720.00" in portfolio(shop.browser())


def test_a_result_appears_once_the_window_has_closed_without_any_new_order(shop, time_machine):
    campaigns.send(shop, campaigns.campaign(shop, campaigns.audience(shop, 20)))
    time_machine.move_to(date(2026, 10, 1))
    shop.load("order_id,customer_id,placed_at,total\nlast,,2026-10-01,1.00\n")
    assert "Win-back too early" in portfolio(shop.browser())
    time_machine.move_to(date(2026, 10, 2))
    assert "Win-back too little to tell" in portfolio(shop.browser())


def test_a_result_appears_once_a_sync_with_no_new_order_has_covered_the_window(shop, time_machine):
    campaigns.send(shop, campaigns.campaign(shop, campaigns.audience(shop, 20)))
    for day, verdict in ((date(2026, 9, 20), "too early"), (date(2026, 10, 2), "too little")):
        time_machine.move_to(day)
        note_synced(shop.store(), timezone.now())
        assert f"Win-back {verdict}" in portfolio(shop.browser())
