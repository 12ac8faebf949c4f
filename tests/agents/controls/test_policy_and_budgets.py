from tests.support.shop import Api, command

DEFAULT_POLICY = {
    "recent_offer_days": 30,
    "largest_percent": 30,
    "allow_overlapping_offers": True,
    "version": 1,
    "allowed_tags": ["reactivation_candidate"],
    "largest_coupon_minor": {"USD": 5000},
    "second_person_above_minor": {},
    "snapshot_lifetime_seconds": 86400,
    "proposal_lifetime_seconds": 86400,
    "campaign_proposal_lifetime_seconds": 259200,
}


def limits(api):
    budgets = api.get("budgets/").json()["results"]
    return {(budget["purpose"], budget["currency"]): budget["limit_minor"] for budget in budgets}


def test_a_new_tenant_has_the_default_policy_and_no_offer_budget(db):
    command("create_tenant", "fresh", "--store", "A")
    grant = ["--tenant", "fresh", "--user", "a@fresh.test", "--role", "viewer"]
    api = Api(command("create_key", *grant)[1]["key"])
    assert api.get("policy/").json() == DEFAULT_POLICY
    assert limits(api) == {("offers", "USD"): 0, ("refunds", "USD"): None, ("model", "USD"): None}
    assert api.get("write-stop/").json()["stopped"] is False


def test_only_an_owner_changes_the_policy_and_what_is_not_given_carries_over(shop):
    change = {"allowed_tags": ["vip"], "proposal_lifetime_seconds": 60}
    assert shop.api("approver").put("policy/", change).status_code == 403
    assert shop.api().put("policy/", {"allowed_tags": ["a,b"]}).status_code == 400
    assert shop.api().put("policy/", change).json() == {**DEFAULT_POLICY, **change, "version": 2}


def test_an_owner_changes_the_policy_in_the_admin(shop):
    form = {
        "allowed_tags": "vip, lapsed",
        "largest-USD": "20",
        "second-USD": "99.50",
        "snapshot_lifetime": "0.5",
        "proposal_lifetime": "48",
    }
    browser, page = shop.browser(), f"{shop.url}policy/change/"
    cleared = browser.post(page, form).context["form"].errors
    assert set(cleared) == {"largest_percent", "campaign_proposal_lifetime", "recent_offer_days"}
    shown = browser.get(page).context["form"]
    browser.post(page, form | {name: shown[name].initial for name in cleared})
    assert shop.api().get("policy/").json() == {
        **DEFAULT_POLICY,
        "version": 2,
        "allowed_tags": ["lapsed", "vip"],
        "largest_coupon_minor": {"USD": 2000},
        "second_person_above_minor": {"USD": 9950},
        "snapshot_lifetime_seconds": 1800,
        "proposal_lifetime_seconds": 172800,
    }


def test_an_owner_changes_budgets_in_the_api_and_the_admin(shop):
    change = {"purpose": "refunds", "currency": "usd", "limit_minor": 700}
    assert shop.api("approver").put("budgets/", change).status_code == 403
    assert shop.api().put("budgets/", change).json()["limit_minor"] == 700
    shop.browser().post(f"{shop.url}budgets/change/", {"offers-USD": "250.50", "model-USD": "3"})
    assert list(limits(shop.api()).values()) == [25050, None, 300]


def test_a_store_in_a_new_currency_gets_its_own_budget_and_coupon_limit(shop):
    store = {"name": "Tokyo", "code": "JP", "currency": "JPY", "timezone": "Asia/Tokyo"}
    shop.browser().post(f"{shop.url}tenants/store/new/", store)
    api = shop.api()
    assert (limits(api)["offers", "JPY"], limits(api)["offers", "USD"]) == (0, 10_000)
    assert api.get("policy/").json()["largest_coupon_minor"] == {"USD": 5000, "JPY": 50}


def test_adding_a_store_never_loosens_the_policy(shop):
    api, browser = shop.api(), shop.browser()
    strict = {"largest_coupon_minor": {}, "second_person_above_minor": {"USD": 900}}
    before = api.put("policy/", strict).json()
    store = {"name": "C", "code": "C", "currency": "USD", "timezone": "UTC"}
    browser.post(f"{shop.url}tenants/store/new/", store)
    assert api.get("policy/").json() == before
    browser.post(
        f"{shop.url}tenants/store/new/", store | {"code": "D", "name": "D", "currency": "EUR"}
    )
    assert api.get("policy/").json()["second_person_above_minor"] == {"USD": 900, "EUR": 0}
