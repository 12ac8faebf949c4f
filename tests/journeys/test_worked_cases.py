"""The cases in fixtures/, through the commands and the API."""

import json

import pytest

from tests.support.shop import FIXTURES, Shop, command, work

EXPECTED_IMPORTS = json.loads((FIXTURES / "expected_imports.json").read_text())
LAPSED = {"all": [{"field": "days_since_last_order", "op": "between", "value": [30, 90]}]}


@pytest.mark.parametrize("case", EXPECTED_IMPORTS, ids=lambda case: case["case"])
def test_each_export_gives_its_expected_report(db, case):
    Shop.create("acme", currency=case["currency"])
    for step in case["imports"]:
        arguments = [FIXTURES / step["file"], "--tenant", "acme", "--store", "A"]
        code, report = command("import_orders", *arguments, *step.get("args", []))
        assert {name: report.get(name) for name in step["report"]} == step["report"]
        assert code == ("code" in step["report"])


@pytest.mark.parametrize(
    ("store", "as_of", "expected"),
    [
        ("A", "2026-09-01", (2, 5, 0.4, 1)),
        ("B", "2026-09-01", (1, 1, 1.0, 0)),
        ("A", "2026-07-15", (0, 0, None, 4)),
    ],
)
def test_the_repeat_rate_of_the_reconciliation_case(shop, store, as_of, expected):
    shop.load(FIXTURES / "reconciliation_orders.csv", store=None)
    _, rate = command("repeat_rate", "--tenant", "acme", "--store", store, "--as-of", as_of)
    names = ("numerator", "denominator", "rate", "not_yet_observed")
    assert tuple(rate[name] for name in names) == expected
    assert rate["metric_version"] == "repeat_rate/1"
    assert shop.api("viewer").get("metrics/repeat-rate/", store=store, as_of=as_of).json() == rate


def test_the_reactivation_case_from_segment_to_receipts(shop):
    shop.load(FIXTURES / "reactivation_customers.csv", "customers")
    shop.load(FIXTURES / "reactivation_orders.csv")
    operator, approver = shop.api("operator"), shop.api("approver")

    segment = operator.post("segments/", {"name": "Lapsed", "store": "A", "rules": LAPSED}).json()
    frozen = operator.post(f"segments/{segment['id']}/snapshots/", {"as_of": "2026-09-01"})
    snapshot = frozen.json()
    assert frozen.status_code == 201
    assert (snapshot["count"], snapshot["total_eligible"], snapshot["truncated"]) == (2, 2, False)
    assert snapshot["excluded"] == {
        "no_consent": 1,
        "unknown_purchase": 1,
        "outside_window": 2,
        "other_rules": 0,
    }
    members = operator.get(f"snapshots/{snapshot['id']}/members/").json()["results"]
    assert [member["ref"] for member in members] == ["p01", "p04"]

    action = {"kind": "issue_coupon", "amount_minor": 500}
    proposed = operator.post("proposals/", {"snapshot": snapshot["id"], "action": action})
    proposal = proposed.json()
    assert proposed.status_code == 201
    assert (proposal["recipients"], proposal["total_minor"], proposal["currency"]) == (
        2,
        1000,
        "USD",
    )
    assert "loaded into the shop" in proposal["note"]

    route = f"proposals/{proposal['id']}/approve/"
    approved = approver.post(route, {"digest": proposal["digest"]}, key="first")
    execution = approved.json()["execution"]
    assert (approved.status_code, execution["status"]) == (202, "queued")
    work()

    assert approver.get("requests/first/").json()["execution"]["status"] == "committed"
    receipts = approver.get(f"executions/{execution['id']}/receipts/").json()["results"]
    assert [r["customer"] for r in receipts] == [member["id"] for member in members]
    assert {(r["status"], r["amount_minor"], r["simulated"]) for r in receipts} == {
        ("committed", 500, True)
    }
    offers = approver.get("budgets/").json()["results"][0]
    assert (offers["purpose"], offers["reserved_minor"], offers["spent_minor"]) == (
        "offers",
        0,
        1000,
    )
    assert command("verify_audit")[1]["ok"]


def test_an_unsubscribed_customer_stays_out_when_the_old_file_comes_again(shop, lapsed):
    shop.load(FIXTURES / "exports/mailchimp_unsubscribed.csv", "customers")
    shop.load(FIXTURES / "reactivation_customers.csv", "customers")
    api = shop.api()
    members = api.get(f"snapshots/{shop.snapshot().pk}/members/").json()["results"]
    assert [member["ref"] for member in members] == ["p04"]
    assert len(api.get(f"snapshots/{lapsed.pk}/members/").json()["results"]) == 2


def test_shopify_customers_join_the_records_that_its_orders_made(shop):
    shop.load(FIXTURES / "exports/shopify_orders.csv")
    shop.load(FIXTURES / "exports/shopify_customers.csv", "customers")
    customers = shop.api().get("customers/").json()["results"]
    assert {c["ref"]: (c["name"], c["consent"]) for c in customers} == {
        "8100000000001": ("Mira Okafor", "yes"),
        "8100000000002": ("Jon Aldana", "no"),
        "8100000000003": ("Théo Marchand", "no"),
    }
