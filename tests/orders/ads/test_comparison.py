from orders.ads.claims import claim_of
from orders.ads.comparison import compare
from orders.models import AdReport, AdRow
from tenants.models import AuditEntry
from tests.support.ads import GOOGLE, META, load_ads

ALIKE = {"conversion": "purchase", "attribution_window": "7-day click", "timezone": "UTC"}


def meta(first="03-01", last="03-31", campaign="Spring", currency="USD"):
    return (
        "Reporting starts,Reporting ends,Campaign name,Attribution setting,Purchases,"
        f"Amount spent ({currency})\n2026-{first},2026-{last},{campaign},7-day click,20,100\n"
    )


def figures(*reports):
    return {figure.name: figure for figure in compare(reports).figures}


def codes(reasons):
    return {reason["code"] if isinstance(reason, dict) else reason.code for reason in reasons}


def test_spend_can_be_added_across_the_two_platforms_and_conversions_cannot(shop):
    ids = f"{load_ads(shop, GOOGLE).pk},{load_ads(shop, META).pk}"
    body = shop.api("viewer").get("ad-reports/comparison/", reports=ids).json()
    found = {figure["name"]: figure for figure in body["figures"]}
    assert (found["spend_minor"]["can_add"], found["spend_minor"]["total"]) == (True, 190_977)
    conversions = found["conversions"]
    assert (conversions["can_add"], conversions["can_compare"]) == (False, False)
    assert (conversions["values"], conversions["total"]) == ([61.5, None], None)
    assert codes(conversions["why_not_add"]) >= {"attribution_window_mixed", "conversion_mixed"}
    assert found["purchases"]["values"] == [None, 49]
    assert codes(found["clicks"]["why_not_add"]) == {"not_reported"}
    assert len(body["questions"]) == 4


def test_claims_with_one_definition_can_be_compared_but_still_not_added(shop):
    shop.load("placed_at,total\n" + "2026-03-31,5\n" * 70)
    reports = load_ads(shop, GOOGLE, **ALIKE), load_ads(shop, meta(), timezone="UTC")
    found = figures(*reports)
    assert found["purchases"].can_compare
    assert codes(found["purchases"].why_not_add) == {"claimed_twice"}
    assert found["cost_per_purchase_minor"].values == [1649, 500]
    assert "claim 81.5 purchases, and the store had 70" in compare(reports).cautions[0]


def test_currencies_and_overlapping_downloads_are_never_added(shop):
    march = load_ads(shop, meta())

    def spend_with(text):
        return figures(march, load_ads(shop, text))["spend_minor"]

    assert codes(spend_with(meta(campaign="B", currency="EUR")).why_not_add) == {"currency_differs"}
    assert codes(spend_with(meta("03-31", "04-30")).why_not_add) == {"counted_twice"}
    assert spend_with(meta(campaign="Other")).total == 20_000
    half_april = spend_with(meta("04-01", "04-15"))
    assert (half_april.total, codes(half_april.why_not_compare)) == (20_000, {"period_differs"})
    assert spend_with(meta("05-01", "05-31")).can_compare


def test_the_stores_purchases_are_counted_in_the_ad_accounts_days(shop):
    shop.load(
        "placed_at,total,refunded,status\n2026-03-01 02:00,10,0,paid\n2026-03-15 12:00,20,5,paid\n"
        "2026-03-16 12:00,40,0,cancelled\n2026-04-01 02:00,80,0,paid\n2026-04-01 03:00,1,0,paid\n"
    )
    shop.load("placed_at,total\n2026-03-15,999\n", store="B")
    in_store_days = claim_of(load_ads(shop, META))
    assert (in_store_days.store_purchases, in_store_days.store_value_minor) == (2, 2500)
    assert "claims more purchases" in in_store_days.notes[0]
    in_new_york = claim_of(load_ads(shop, META, timezone="America/New_York"))
    assert (in_new_york.store_purchases, in_new_york.store_value_minor) == (3, 9600)
    listed = shop.api("viewer").get(f"ad-reports/{in_new_york.report.pk}/purchases/").json()
    assert [order["total_minor"] for order in listed["results"]] == [2000, 8000, 100]


def test_the_api_imports_defines_lists_and_removes(shop, django_capture_on_commit_callbacks):
    api, viewer = shop.api("operator"), shop.api("viewer")

    def upload(client, **fields):
        with GOOGLE.open("rb") as file:
            return client.client.post("/api/v1/ad-reports/", {"file": file, "store": "A", **fields})

    assert (upload(viewer).status_code, upload(api, colour="red").status_code) == (403, 400)
    assert (upload(api).status_code, upload(api).status_code) == (201, 200)
    report = AdReport.objects.get()
    route = f"ad-reports/{report.pk}/"
    assert viewer.post(f"{route}define/", ALIKE).status_code == 403
    assert api.post(f"{route}define/", {"first_day": "2026-03-01"}).status_code == 400
    assert api.post(f"{route}define/", ALIKE).json()["questions"] == {}
    assert AuditEntry.objects.get(action="ad_report.defined").data["timezone"] == "UTC"
    rows = viewer.get(f"{route}rows/").json()["results"]
    assert [row["spend_minor"] for row in rows] == [81_234, 20_167]

    other = load_ads(shop, META, store="B")
    both = f"{report.pk},{other.pk}"
    assert api.get("ad-reports/comparison/", reports=both).status_code == 400
    assert shop.api(stores=["A"]).get("ad-reports/comparison/", reports=both).status_code == 404

    assert viewer.client.delete(f"/api/v1/{route}").status_code == 403
    with django_capture_on_commit_callbacks(execute=True):
        assert api.client.delete(f"/api/v1/{route}").status_code == 204
    assert (AdRow.objects.count(), report.path.exists()) == (3, False)


def test_an_operator_uploads_answers_and_compares_in_the_admin(shop):
    browser, pages = shop.browser("operator"), f"{shop.url}orders/adreport/"
    load_ads(shop, META)
    with GOOGLE.open("rb") as file:
        page = browser.post(f"{pages}upload/", {"file": file, "store": "A"}, follow=True)
    assert "61.5 conversions, not known to be purchases" in page.text
    own = f"{pages}{page.context['record'].pk}/"
    assert "7-day click or" in browser.post(f"{own}define/", {"attribution_window": "x"}).text
    assert "61.50 claimed" in browser.post(f"{own}define/", ALIKE, follow=True).text
    comparison = browser.get(f"{own}compare/").text
    assert "1,909.77 USD" in comparison
    assert "mix purchase with reach" in comparison
    assert "1,909.77" not in browser.get(f"{own}compare/?with=").text
    browser.post(f"{own}remove/")
    assert AdReport.objects.count() == 1


def test_a_cleared_answer_is_asked_for_again(shop):
    answers = {"currency": "JPY", "timezone": "UTC", "attribution_window": "7-day click"}
    answers |= {"first_day": "2026-03-01", "last_day": "2026-03-31", "conversion": "purchase"}
    report = load_ads(shop, "Campaign,Impr.,Cost,Conversions\nBrand,10,15,2\n")
    api, route = shop.api("operator"), f"ad-reports/{report.pk}/"
    unanswered = api.get(route).json()
    assert api.post(f"{route}define/", answers).json()["questions"] == {}
    assert list(api.post(f"{route}define/", {"timezone": None}).json()["questions"]) == ["timezone"]
    page = f"{shop.url}orders/adreport/{report.pk}/define/"
    shop.browser("operator").post(page, dict.fromkeys(answers, ""))
    assert api.get(route).json() == unanswered
