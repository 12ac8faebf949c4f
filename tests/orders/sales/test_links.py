"""Linked records count as one person in a store, and nothing of either is changed."""

from datetime import date

import pytest

from agents.ledger.models import Receipt
from orders.imports.revert import revert_import
from orders.metrics.queries import repeat_rate
from orders.sales import links
from orders.sales.models import Customer, Link, LinkedRecord, PurchaseSummary
from orders.sales.summaries import BLOCK_SIZE
from orders.segments.queries import members_of
from tenants.accounts.actors import COMMAND_LINE
from tenants.database.locks import Lock, locked
from tests.support.shop import CASE_DAY, TAG, work

pytestmark = pytest.mark.django_db

HEADER = "order_id,customer_id,placed_at,total\n"
ORDERS = HEADER + "1,a,2026-07-01,10\n2,b,2026-07-10,20\n3,c,2026-07-20,40\n"


def pair(*refs):
    return tuple(sorted(Customer.objects.get(external_id=ref).pk for ref in refs))


def link(shop, *refs):
    with shop.scope(), locked(Lock.SALES):
        links.add_links([pair(*refs)])


def unlink(shop, *refs):
    with shop.scope(), locked(Lock.SALES):
        links.remove_link(pair(*refs))


def rate(shop):
    with shop.scope():
        found = repeat_rate(shop.store(), CASE_DAY)
    return found.numerator, found.denominator


def summaries(shop):
    with shop.scope():
        return list(PurchaseSummary.objects.order_by("pk").values())


def members(shop, rules=None, **more):
    with shop.scope():
        return sorted(customer.ref for customer in members_of(shop.snapshot(rules, **more)))


def load(shop, a="yes", b="yes", c="yes"):
    shop.load(f"customer_id,consent,country\na,{a},FR\nb,{b},DE\nc,{c},FR\n", "customers")
    return shop.load(ORDERS)


def test_linked_records_are_one_customer_until_the_link_is_undone(shop):
    load(shop)
    before = summaries(shop)

    link(shop, "a", "b")
    assert rate(shop) == (1, 2)
    assert members(shop) == ["a", "c"]

    unlink(shop, "a", "b")
    assert rate(shop) == (0, 3)
    assert summaries(shop) == before


def test_a_link_through_another_store_joins_records_but_not_their_stores_orders(shop):
    load(shop)
    shop.load(HEADER + "9,x,2026-07-02,99\n", store="B")

    link(shop, "a", "x")
    assert rate(shop) == (0, 3)

    link(shop, "b", "x")
    assert rate(shop) == (1, 2)
    assert sorted(row["spent_minor"] for row in summaries(shop)) == [3000, 4000, 9900]


def test_a_later_order_counts_for_the_person_whichever_block_its_record_is_in(shop):
    load(shop)
    with shop.scope():
        newest = Customer.objects.latest("pk").pk
        Customer.objects.create(pk=newest + BLOCK_SIZE, store=shop.store(), external_id="far")
    link(shop, "a", "far")

    shop.load(HEADER + "4,far,2026-07-05,5\n")
    assert rate(shop) == (1, 3)

    shop.load(HEADER + "5,a,2026-08-20,5\n")
    assert rate(shop) == (1, 3)


@pytest.mark.parametrize(
    ("a", "b", "reached"),
    [
        ("yes", "yes", ["a", "c"]),
        ("", "yes", ["b", "c"]),
        ("yes", "", ["a", "c"]),
        ("no", "yes", ["c"]),
        ("yes", "no", ["c"]),
        ("", "", ["c"]),
    ],
)
def test_only_a_records_own_yes_counts_and_a_no_covers_the_person(shop, a, b, reached):
    load(shop, a, b)
    link(shop, "a", "b")

    assert members(shop) == reached
    assert shop.snapshot().excluded["no_consent"] == 2 - len(reached)
    with shop.scope():
        answers = Customer.objects.order_by("pk").values_list("consent", flat=True)
        assert list(answers) == [a or "unknown", b or "unknown", "yes"]


def test_rules_see_all_of_a_persons_records_on_any_day(shop):
    load(shop)
    tagged = shop.snapshot({"field": "country", "op": "eq", "value": "DE"})
    shop.execute(tagged, TAG)
    shop.load(HEADER + "4,a,2026-08-30,5\n")
    link(shop, "a", "b")

    spent = {"field": "total_spent_minor", "op": "eq", "value": 3000}
    assert members(shop, spent, as_of=date(2026, 8, 1)) == ["a"]
    assert members(shop, {"field": "order_count", "op": "eq", "value": 3}) == ["a"]
    assert members(shop, {"field": "country", "op": "eq", "value": "de"}) == ["a"]
    assert members(shop, {"not": {"field": "country", "op": "eq", "value": "de"}}) == ["c"]
    assert members(shop, {"not": {"field": "tag", "op": "eq", "value": TAG.tag}}) == ["c"]


def test_a_link_made_after_the_snapshot_still_means_one_coupon(shop):
    load(shop)
    snapshot = shop.snapshot()
    link(shop, "a", "b")

    assert shop.propose(snapshot).recipients == 2


@pytest.mark.parametrize("batch_size", [1, 2000])
def test_a_link_made_after_approval_still_means_one_coupon(shop, monkeypatch, batch_size):
    monkeypatch.setattr("orders.connectors.local.connector.LocalConnector.batch_size", batch_size)
    load(shop)
    shop.approve(shop.propose(shop.snapshot()))
    link(shop, "a", "b")

    work()

    with shop.scope():
        outcomes = Receipt.objects.order_by("customer_id").values_list("status", "reason")
        assert list(outcomes) == [("committed", ""), ("skipped", "same_person"), ("committed", "")]


def test_reverting_an_import_takes_its_records_links_with_them(shop):
    first = shop.load(HEADER + "0,first,2026-06-25,1\n")
    load(shop)
    link(shop, "first", "a")
    link(shop, "first", "b")
    assert rate(shop) == (1, 2)

    with shop.scope():
        revert_import(actor=COMMAND_LINE, source=first, in_worker=False)

        assert Customer.objects.count() == 3
        assert not Link.objects.exists()
        assert not LinkedRecord.objects.exists()
    assert rate(shop) == (0, 3)
