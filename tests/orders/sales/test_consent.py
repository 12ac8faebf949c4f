"""An import never brings back someone who opted out."""

from datetime import UTC, datetime
from itertools import permutations

import pytest

from orders.models import Customer
from tests.orders.imports.helpers import consents, table

ANSWERS = "customer_id,email,consent,consent_at"
ORDERS = "order_id,placed_at,total,customer_id,email,consent"


def answer(shop, *rows, store="A"):
    return shop.load(table(ANSWERS, *rows), "customers", store)


def test_consent_is_yes_no_or_unknown_with_a_source_and_a_time(shop):
    source = answer(shop, "c1,,yes,2026-03-01", "c2,,no,", "c3,,,")
    assert set(Customer.objects.values_list("consent", "consent_at", "consent_source")) == {
        ("yes", datetime(2026, 3, 1, tzinfo=UTC), "customer file"),
        ("no", source.started_at, "customer file"),
        ("unknown", None, ""),
    }


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        (("no,2026-03-01", "yes,2026-03-02"), "yes"),
        (("no,2026-03-01", "yes,2026-03-01"), "no"),
        (("no,2026-03-01", "yes,2026-02-01"), "no"),
        (("no,2026-03-01", "yes,"), "no"),
        (("no,", "yes,2026-03-01"), "no"),
        (("no,", "yes,2099-01-01"), "no"),
        (("yes,", ","), "yes"),
        (("no,2026-01-01", "yes,2026-02-01", "no,2026-03-01"), "no"),
    ],
)
def test_only_a_yes_dated_later_overrides_a_no_in_whatever_order_they_come(shop, answers, expected):
    arrivals = {f"c{n}": order for n, order in enumerate(permutations(answers))}
    for at in range(len(answers)):
        answer(shop, *(f"{ref},,{order[at]}" for ref, order in arrivals.items()))
    answer(shop, *(f"{ref},,{a}" for ref, order in arrivals.items() for a in order), store="B")
    assert consents("A") == consents("B") == dict.fromkeys(arrivals, expected)


def test_a_no_by_address_covers_every_record_with_it_in_that_store_later_ones_too(shop):
    both = ["c1,home@example.test,yes,2026-01-01", "c2,home@example.test,yes,"]
    answer(shop, *both, "c4,old@example.test,yes,2026-01-01")
    answer(shop, *both, store="B")
    answer(shop, ",HOME@example.test,no,2026-03-01")
    assert consents() == {"c1": "no", "c2": "no", "c4": "yes"}

    answer(shop, "c3,home@example.test,yes,", "c4,home@example.test,yes,2026-01-01")
    shop.load(table(ORDERS, "1,2026-02-01,1.00,c5,home@example.test,yes"))
    assert consents() == dict.fromkeys(["c1", "c2", "c3", "c4", "c5"], "no")
    assert consents("B") == {"c1": "yes", "c2": "yes"}


def test_a_no_by_address_that_comes_before_any_record_still_holds(shop):
    answer(shop, ",a@example.test,no,2026-03-01")
    answer(shop, "c1,a@example.test,yes,", "c2,a@example.test,yes,2026-04-01")
    assert consents() == {"c1": "no", "c2": "yes"}


def test_a_no_for_one_id_leaves_another_id_with_that_address_alone(shop):
    answer(shop, "c1,home@example.test,no,", "c2,home@example.test,yes,")
    assert consents() == {"c1": "no", "c2": "yes"}


def test_a_yes_on_an_order_has_the_orders_date(shop):
    answer(shop, "c1,,no,2026-03-01", "c2,,no,2026-03-01")
    shop.load(table(ORDERS, "1,2026-02-01,1.00,c1,,yes", "2,2026-04-01,1.00,c2,,yes"))
    assert consents() == {"c1": "no", "c2": "yes"}
    assert Customer.objects.get(external_id="c2").consent_at == datetime(2026, 4, 1, tzinfo=UTC)


def test_a_no_on_an_order_only_means_that_the_box_was_not_ticked(shop):
    answer(shop, "c1,,yes,2026-01-01")
    shop.load(table(ORDERS, "1,2026-04-01,1.00,c1,,no", "2,2026-04-01,1.00,c2,,no"))
    assert consents() == {"c1": "yes", "c2": "unknown"}
