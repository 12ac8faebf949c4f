import csv
import io

import pytest

from agents.controls.budgets import standing
from agents.ledger.models import LOAD_INTO_SHOP
from tests.support.shop import FIXTURES, TAG


def rows(response):
    assert response.status_code == 200
    return list(csv.DictReader(io.StringIO(response.getvalue().decode())))


@pytest.fixture
def execution(shop, lapsed):
    return shop.execute(lapsed)


@pytest.fixture
def codes(execution):
    return dict(execution.receipts.values_list("customer__external_id", "code"))


def test_the_shops_download_has_the_codes_and_no_people(shop, execution, codes):
    download = rows(shop.api("operator").get(f"executions/{execution.pk}/shop-codes/"))
    assert {row["code"] for row in download} == set(codes.values())
    assert {(r["amount"], r["usage_limit"], r["note"]) for r in download} == {
        ("5.00", "1", LOAD_INTO_SHOP)
    }
    assert "@" not in str(download)


def test_the_mail_download_checks_consent_again(shop, execution, codes):
    api, route = shop.api("operator"), f"executions/{execution.pk}/mail-codes/"
    assert len(rows(api.get(route))) == 2
    shop.load(FIXTURES / "exports/mailchimp_unsubscribed.csv", "customers")
    (row,) = rows(api.get(route))
    expiry = str(execution.receipts.first().expires_on)
    assert list(row.values())[:4] == ["p04@example.test", codes["p04"], expiry, LOAD_INTO_SHOP]


def test_a_viewer_sees_no_code_anywhere(shop, execution, codes):
    shop.load(f"order_id,placed_at,total,discount_code\n9,2026-09-02,9.00,{codes['p01']}\n")
    api, browser, receipt = shop.api("viewer"), shop.browser("viewer"), execution.receipts.first()
    pages = [
        api.get(f"executions/{execution.pk}/receipts/"),
        api.get("orders/"),
        browser.get(f"{shop.url}agents/execution/{execution.pk}/change/"),
        browser.get(f"{shop.url}agents/receipt/{receipt.pk}/change/"),
        browser.get(f"{shop.url}agents/receipt/"),
    ]
    assert [page.status_code for page in pages] == [200] * 5
    assert not any(code in page.text for page in pages for code in codes.values())
    assert browser.get(f"{shop.url}agents/receipt/?code__startswith=CF").status_code == 400
    for name in ("shop-codes", "mail-codes"):
        assert api.get(f"executions/{execution.pk}/{name}/").status_code == 403
        assert browser.get(f"{shop.url}agents/execution/{execution.pk}/{name}/").status_code == 403


def test_voiding_releases_the_budget_of_unused_codes_only_and_only_once(shop, execution, codes):
    used = f"SUMMER; {codes['p01'].lower()}"
    shop.load(f"order_id,customer_id,placed_at,total,discount_code\n9,p01,2026-09-02,9.00,{used}\n")
    api, route = shop.api("approver"), f"executions/{execution.pk}/"
    assert shop.api("operator").post(f"{route}void/").status_code == 403
    for _ in range(2):
        assert api.post(f"{route}void/").json()["counts"]["voided"] == 1
        assert standing("offers", "USD").spent_minor == 500
    assert [row["code"] for row in rows(api.get(f"{route}shop-codes/"))] == [codes["p01"]]
    assert rows(api.get(f"{route}mail-codes/")) == []  # One is used, and the other voided.
    voided = rows(api.get(f"{route}shop-codes/", voided="true"))
    assert [row["code"] for row in voided] == [codes["p04"]]


def test_there_are_no_codes_of_a_tag_or_of_unfinished_work(shop, lapsed):
    api, tagged = shop.api(), shop.execute(lapsed, TAG)
    queued = shop.approve(shop.propose(lapsed))
    assert api.get(f"executions/{tagged.pk}/shop-codes/").json()["code"] == "no_codes"
    assert api.post(f"executions/{queued.pk}/void/").json()["code"] == "execution_not_finished"
