"""An import never brings back someone who opted out."""

from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest
from django.utils import timezone

from orders.imports import pipeline
from orders.models import ConsentEvent, Customer
from tenants.base.refusals import Refusal
from tenants.models import Store
from tests.orders.imports.helpers import consents, outcome, table
from tests.support.shop import FIXTURES, command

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


@pytest.mark.parametrize("step", [1, -1])
def test_a_no_under_one_id_covers_the_other_ids_with_that_address(shop, step):
    rows = ["c1,home@example.test,no,2026-03-01", "c2,home@example.test,yes,2026-01-01"][::step]
    for row in rows:
        answer(shop, row)
    answer(shop, *rows, store="B")
    assert consents("A") == consents("B") == {"c1": "no", "c2": "no"}


def test_a_no_without_an_address_covers_the_address_that_its_record_has_or_gets(shop):
    answer(shop, "c1,a@example.test,,", "c2,a@example.test,yes,", "c4,b@example.test,yes,")
    answer(shop, "c1,,no,", "c3,,no,")
    answer(shop, "c3,b@example.test,,")
    assert set(consents().values()) == {"no"}


def test_a_no_follows_its_customer_to_a_new_address_and_stays_on_the_old_one(shop):
    answer(shop, "c1,old@example.test,yes,", "c2,old@example.test,yes,")
    answer(shop, ",old@example.test,no,2026-03-01")
    answer(shop, "c2,new@example.test,yes,", "c3,old@example.test,yes,")
    assert consents() == {"c1": "no", "c2": "no", "c3": "no"}


def test_a_yes_on_an_order_has_the_orders_date(shop):
    answer(shop, "c1,,no,2026-03-01", "c2,,no,2026-03-01")
    shop.load(table(ORDERS, "1,2026-02-01,1.00,c1,,yes", "2,2026-04-01,1.00,c2,,yes"))
    assert consents() == {"c1": "no", "c2": "yes"}
    assert Customer.objects.get(external_id="c2").consent_at == datetime(2026, 4, 1, tzinfo=UTC)


def test_a_no_on_an_order_only_means_that_the_box_was_not_ticked(shop):
    answer(shop, "c1,,yes,2026-01-01")
    shop.load(table(ORDERS, "1,2026-04-01,1.00,c1,,no", "2,2026-04-01,1.00,c2,,no"))
    assert consents() == {"c1": "yes", "c2": "unknown"}


def revert(*sources):
    for source in sources:
        assert command("revert_import", source.pk, "--tenant", "acme", "--yes")[0] == 0


@pytest.mark.parametrize("zone", ["UTC", "America/Los_Angeles", "Asia/Tokyo"])
@pytest.mark.parametrize("step", [1, -1])
def test_a_no_dated_by_day_holds_to_the_end_of_that_day(shop, zone, step):
    Store.objects.update(timezone=zone)
    noes = table(ANSWERS, "c1,,no,2026-11-20", "c2,,no,2026-11-20", "c3,,no,2026-11-20 08:00")
    orders = table(
        ORDERS,
        "1,2026-11-20 23:59,1.00,c1,,yes",
        "2,2026-11-21 00:00,1.00,c2,,yes",
        "3,2026-11-20 09:00,1.00,c3,,yes",
    )
    for file in [(noes, "customers"), (orders, "orders")][::step]:
        shop.load(*file)
    assert consents() == {"c1": "no", "c2": "yes", "c3": "yes"}


def test_a_yes_dated_a_few_hours_ahead_beats_no_no_before_or_after_it(shop):
    soon = (timezone.now() + timedelta(hours=5)).isoformat()
    answer(shop, "c1,,no,", "c2,,no,")
    from_file = answer(shop, f"c1,,yes,{soon}", f"c3,,yes,{soon}")
    from_orders = shop.load(table(ORDERS, f"1,{soon},1.00,c2,,yes", f"2,{soon},1.00,c4,,yes"))
    answer(shop, "c3,,no,", "c4,,no,")
    assert set(consents().values()) == {"no"}
    assert from_file.yeses_not_applied == from_orders.yeses_not_applied == {"future_date": 1}


@pytest.mark.parametrize("step", [1, -1])
def test_only_a_dated_subscription_overrides_an_unsubscribe(shop, step):
    files = [
        (table(ANSWERS, ",a@example.test,unsubscribed,2026-03-01"), "customers"),
        (table(ORDERS, "1,2026-06-01,1.00,c1,a@example.test,yes"), "orders"),
    ]
    for file in files[::step]:
        shop.load(*file)
    assert consents() == {"c1": "no"}
    subscription = answer(shop, ",a@example.test,yes,2026-04-01")
    assert consents() == {"c1": "yes"}
    revert(subscription)
    assert consents() == {"c1": "no"}


def test_the_report_counts_each_yes_that_was_not_applied_and_says_why(shop, tmp_path):
    answer(shop, "c1,,unsubscribed,2026-03-01", "c2,,no,2026-03-01", "c3,c@example.test,,")
    assert answer(shop, "c1,,yes,").yeses_not_applied == {"undated": 1}
    orders = table(
        ORDERS,
        "1,2026-04-01,1.00,c1,,yes",
        "2,2026-05-01,1.00,c1,,yes",
        "3,2026-02-01,1.00,c2,,yes",
        "4,2026-02-01,1.00,c3,stranger@example.test,yes",
        "5,2026-02-01,1.00,c4,,yes",
    )
    counts = {"unsubscribed": 2, "later_no": 1, "other_address": 1}
    (path := tmp_path / "orders.csv").write_text(orders)
    trial = command("import_orders", path, "--tenant", "acme", "--store", "A", "--dry-run")[1]
    assert trial["yeses_not_applied"] == counts

    source = shop.load(orders)

    assert consents() == {"c1": "no", "c2": "no", "c3": "unknown", "c4": "yes"}
    assert shop.api().get(f"imports/{source.pk}/").json()["yeses_not_applied"] == counts
    page = shop.browser().get(f"/t/acme/orders/import/{source.pk}/change/").text
    assert "2 because a ticked box on an order never overrides an unsubscribe" in page


@pytest.mark.parametrize("batch_rows", [1, 5000])
def test_a_yes_that_a_later_row_of_its_file_outranks_is_counted(shop, monkeypatch, batch_rows):
    monkeypatch.setattr(pipeline, "BATCH_ROWS", batch_rows)
    source = answer(shop, "c1,a@example.test,yes,2026-01-01", "c2,a@example.test,no,2026-03-01")
    assert source.yeses_not_applied == {"later_no": 1}


def test_the_same_answers_again_are_duplicates_and_store_nothing(shop):
    rows = "c1,a@example.test,yes,2026-01-01", "c2,b@example.test,no,2026-01-01", "c3,,yes,"
    answer(shop, *rows)
    assert outcome(answer(shop, *rows)) == {"duplicates": 3}
    assert ConsentEvent.objects.count() == 3


@pytest.mark.parametrize("has_names", [True, False])
@pytest.mark.parametrize("import_step", [1, -1])
@pytest.mark.parametrize("revert_step", [1, -1])
def test_nobody_is_opted_out_by_another_shops_no(shop, has_names, import_step, revert_step):
    shop.load(FIXTURES / "steps/east_customers.csv", "customers")
    files = [("west_unsub.csv", {}), ("west_customers.csv", {} if has_names else {"name": ""})]
    mistakes = [
        shop.load(FIXTURES / "steps" / name, "customers", map=told)
        for name, told in files[::import_step]
    ]

    revert(*mistakes[::revert_step])

    opted_out = dict.fromkeys(["walt@example.test", "wren@example.test", "wyn@example.test"], "no")
    assert consents() == {"1": "yes", "2": "yes", **opted_out}
    assert Customer.objects.get(external_id="1").email == "erin@example.test"
    answer(shop, "3,ed@example.test,yes,", *(f"{a[:3]},{a},yes," for a in opted_out))
    assert [ref for ref, consent in sorted(consents().items()) if consent == "yes"] == list("123")


def test_an_unsubscribe_that_stands_leaves_a_record_with_the_address_that_is_reverted(shop):
    answer(shop, "1,erin@example.test,yes,")
    mistake = answer(shop, "1,wren@example.test,,")
    answer(shop, ",wren@example.test,unsubscribed,")
    revert(mistake)
    assert consents() == {"1": "yes", "wren@example.test": "no"}


def test_a_row_that_changes_both_name_and_address_under_an_id_is_quarantined(shop):
    head = "customer_id,name,email,consent"
    shop.load(table(head, *(f"{n},Ann {n},a{n}@example.test,yes" for n in "123")), "customers")
    rows = "1,Bo,b@example.test,no", "2,Bo,a2@example.test,", "3,ANN 3,c@example.test,"
    rows += "4,Di,d@example.test,yes", "4,Ed,e@example.test,"

    source = shop.load(table(head, *rows), "customers")

    assert outcome(source) == {"accepted": 1, "updated": 2, "conflicting_identity": 2}
    assert set(Customer.objects.values_list("external_id", "email", "consent")) == {
        ("1", "a1@example.test", "yes"),
        ("2", "a2@example.test", "yes"),
        ("3", "c@example.test", "yes"),
        ("4", "d@example.test", "yes"),
        (None, "b@example.test", "no"),
    }


def test_a_no_holds_while_its_row_waits_in_quarantine(shop):
    answer(shop, "c1,a@example.test,yes,", "c2,,yes,", "c3,,,")
    source = answer(shop, "c1,a@example.test,no,soon", "c2,,no,soon", "c3,,yes,soon")
    assert outcome(source) == {"invalid_date": 3}
    assert consents() == {"c1": "no", "c2": "no", "c3": "unknown"}


@pytest.mark.parametrize(
    "text",
    [
        (FIXTURES / "steps/till_orders_unticked.csv").read_text(),
        table("Order ID,Date,Email,Total,Newsletter", "1,2026-01-01,a@example.test,1.00,no"),
        table("Sale date,Email,Amount,Newsletter", "2026-01-01,a@example.test,1.00,no"),
    ],
)
def test_an_orders_export_is_not_taken_for_customers(shop, text):
    with pytest.raises(Refusal, match="wrong_kind"):
        shop.load(text, "customers")
    assert not Customer.objects.exists()


def test_home_ticks_consent_only_once_a_customer_file_has_brought_it(shop):
    def is_ticked():
        steps = shop.browser().get("/t/acme/").context["steps"]
        return next(is_done for link, is_done in steps if "consent" in link.label)

    shop.load(table(ORDERS, "1,2026-04-01,1.00,c1,,yes"))
    assert not is_ticked()
    source = answer(shop, "c1,,yes,")
    assert is_ticked()
    revert(source)
    assert not is_ticked()
