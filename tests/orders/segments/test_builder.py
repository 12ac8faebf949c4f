import csv
import json

import pytest

from orders.segments.models import Segment
from orders.segments.rules import FIELDS, parse_rules, rule_language
from tenants.models import AuditEntry
from tests.orders.sales.test_links import link, unlink
from tests.support.shop import CASE_DAY, FIXTURES, stored_state

LAPSED = ("all", "days_since_last_order", "between", "30", "90")


def form(*rows, **more):
    data = {"name": "Mine", "store": "A", "as_of": CASE_DAY, "require_consent": "on", **more}
    for n, (group, *cells) in enumerate(rows):
        names = ("field", "op", "value", "upper")
        data |= {f"{group}-{n}-{name}": cell for name, cell in zip(names, cells, strict=False)}
    return data


def test_the_form_makes_rules_and_a_copy_gives_them_back_unchanged(shop):
    operator, url = shop.browser("operator"), f"{shop.url}orders/segment/new/"
    rows = [
        LAPSED,
        ("any", "average_spent_minor", "gt", "12.50"),
        ("any", "product", "in", 'TEE, "Mug, large"'),
        ("none", "country", "in", "PT"),
    ]
    assert operator.post(url, form(*rows)).status_code == 302
    segment = Segment.objects.get()
    assert segment.rules["all"] == [
        {"field": "days_since_last_order", "op": "between", "value": [30, 90]},
        {
            "any": [
                {"field": "average_spent_minor", "op": "gt", "value": 1250},
                {"field": "product", "op": "in", "value": ["TEE", "Mug, large"]},
            ]
        },
        {"not": {"field": "country", "op": "eq", "value": "PT"}},
    ]
    shown = operator.get(url, {"like": segment.pk}).context["form"].rows.values()
    typed = {f.html_name: f.value() or "" for group in shown for row in group for f in row}
    operator.post(url, form(name="Copy", **typed))
    assert Segment.objects.get(name="Copy").rules == segment.rules


def test_rules_that_the_form_cannot_show_offer_no_copy(shop):
    deep = {"not": {"any": [{"field": "tag", "op": "eq", "value": "x"}]}}
    segment = shop.snapshot(deep).segment
    assert (
        "Change a copy"
        not in shop.browser().get(f"{shop.url}orders/segment/{segment.pk}/change/").text
    )


@pytest.mark.parametrize(
    ("row", "advice"),
    [
        (("order_count", "gte", "1.5"), "Number of purchases: type a whole number"),
        (("recency_score", "gte", "6"), "from 1 to 5"),
        (("total_spent_minor", "gte", "1.005"), "is not an amount in USD"),
        (("total_spent_minor", "gte", "NaN"), "is not an amount in USD"),
        (("order_count", "between", "3", "1"), "the lower one first"),
        (("order_count", "in", "3"), "use one of the operators"),
        (("tag", "in", " , "), "Tag: type one"),
        (("email", "eq", "x"), "Select a valid choice"),
    ],
)
def test_a_bad_row_is_explained_and_kept(shop, row, advice):
    operator = shop.browser("operator")
    for page in ("counts", "new"):
        response = operator.post(f"{shop.url}orders/segment/{page}/", form(("all", *row)))
        assert advice in response.text
    assert f'name="all-0-value" value="{row[2]}"' in response.text
    assert not Segment.objects.exists()


def test_live_counts_say_who_drops_out_at_each_rule_and_store_nothing(shop, lapsed):
    operator, api = shop.browser("operator"), shop.api("viewer")
    before = stored_state("ApiKey")
    spend = ("all", "total_spent_minor", "gt", "40")
    page = operator.post(f"{shop.url}orders/segment/counts/", form(spend, LAPSED, name=""))
    drops = [(1, 5), (1, 4), (2, 2), (1, 1)]
    assert [row[1:3] for row in page.context["funnel"]] == [(0, 6), *drops]
    rules = page.context["form"].cleaned_data["rules"]
    body = {"store": "A", "rules": rules, "as_of": str(CASE_DAY)}
    counts = api.post("segments/counts/", body).json()
    assert [(step["left_out"], step["remaining"]) for step in counts["steps"]] == drops
    assert counts["steps"][-1]["text"] == "The total spend is more than 40.00 USD"
    assert stored_state("ApiKey") == before
    assert counts["excluded"] == shop.snapshot(rules).excluded


def test_a_ready_made_segment_can_be_posted_back(shop):
    api = shop.api()
    ready = api.get("segments/ready-made/").json()["results"]
    assert [api.post("segments/", {**one, "store": "A"}).status_code for one in ready] == [201] * 6


def test_the_description_for_a_model_names_every_field_and_has_a_valid_example():
    text = rule_language()
    assert all(name in text for name in FIELDS)
    assert parse_rules(json.loads(text.partition("Example: ")[2]))


def exported(shop, snapshot):
    response = shop.api("operator").get(f"snapshots/{snapshot.pk}/export/")
    return list(csv.DictReader(response.getvalue().decode().splitlines()))


def test_an_export_checks_consent_as_it_is_now_and_is_audited(shop, lapsed):
    assert [row["customer_id"] for row in exported(shop, lapsed)] == ["p01", "p04"]
    shop.load(FIXTURES / "exports/mailchimp_unsubscribed.csv", "customers")
    assert [row["email"] for row in exported(shop, lapsed)] == ["p04@example.test"]
    assert AuditEntry.objects.filter(action="snapshot.downloaded").count() == 2
    assert shop.api("viewer").get(f"snapshots/{lapsed.pk}/export/").status_code == 403
    page = f"{shop.url}orders/snapshot/{lapsed.pk}/export/"
    assert shop.browser("viewer").get(page).status_code == 403


def test_an_export_has_one_address_of_members_who_have_been_linked_since(shop, lapsed):
    link(shop, "p01", "p04")
    assert [row["customer_id"] for row in exported(shop, lapsed)] == ["p01"]
    unlink(shop, "p01", "p04")
    assert len(exported(shop, lapsed)) == 2


def test_an_export_has_each_consenting_address_once_and_no_formula(shop):
    shop.load(
        "customer_id,email,name,consent\n1,a@example.test,=1+1,yes\n2,a@example.test,Twin,yes\n"
        "3,,No address,yes\n4,b@example.test,Unasked,\n",
        "customers",
    )
    snapshot = shop.snapshot({"all": []}, require_consent=False)
    assert snapshot.count == 4
    assert [(r["email"], r["name"]) for r in exported(shop, snapshot)] == [
        ("a@example.test", "'=1+1")
    ]
