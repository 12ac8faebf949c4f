"""Taking back an import that was made by mistake."""

from contextlib import suppress
from itertools import count, permutations

import pytest

from agents.models import Receipt
from orders.imports import revert as reverting
from orders.imports.queries import import_is_running
from orders.models import Customer, Import, Product, QuarantinedRow
from orders.sales import undo
from tenants.models import Job
from tests.orders.imports.helpers import consents, lines, order, outcome, shop_facts, table, totals
from tests.orders.imports.random_files import SHAPES, random_file
from tests.support.shop import FIXTURES, command, stored_state, work

pytestmark = [pytest.mark.slow, pytest.mark.servers]

HEAD = "order_id,customer_id,placed_at,status,total"
FIRST = table(HEAD, "1,c1,2026-06-01,paid,10.00", "2,c2,2026-06-02,paid,20.00")
SECOND = table(
    HEAD,
    "1,c1,2026-06-01,refunded,10.00",
    "3,c2,2026-06-20,paid,5.00",
    "4,c3,2026-08-01,paid,5.00",
    "5,c4,never,paid,5.00",
)
ANSWERS = "customer_id,email,consent,consent_at"


def preview(source):
    return command("revert_import", source.pk, "--tenant", "acme")[1]


def revert(source):
    return command("revert_import", source.pk, "--tenant", "acme", "--yes")[1]


def rate():
    return command("repeat_rate", "--tenant", "acme", "--store", "A", "--as-of", "2026-09-01")[1]


def test_the_preview_says_what_would_go_and_changes_nothing(shop):
    first, second = shop.load(FIRST), shop.load(SECOND)
    before = stored_state()
    names = ("orders_removed", "orders_restored", "orders_changed_since", "customers_created")
    assert [preview(first)[name] for name in names] == [1, 0, 1, 2]
    assert [preview(second)[name] for name in names] == [2, 1, 0, 1]
    assert stored_state() == before


def test_orders_summaries_the_repeat_rate_and_freshness_are_as_they_were(shop):
    shop.load(FIRST)
    before = shop_facts(), rate()
    second = shop.load(SECOND)
    assert rate() != before[1]
    assert revert(second)["status"] == "reverted"
    assert (shop_facts(), rate()) == before
    assert QuarantinedRow.objects.get().status == "dismissed"
    assert revert(second)["code"] == "not_revertible"


@pytest.mark.parametrize("shape", SHAPES)
def test_reverting_any_file_restores_all_but_its_opt_outs(shop, shape, monkeypatch):
    monkeypatch.setattr(undo, "BATCH", 7)
    shop.load(*random_file(shape, 1, rows=20))
    before = shop_facts()
    text, kind = random_file(shape, 2)
    source = shop.load(text.replace(",no,", ",,"), kind, overlap="same")
    assert shop_facts() != before
    revert(source)
    assert shop_facts() == before


def test_a_file_in_the_wrong_store_leaves_nothing_there_and_the_right_store_alone(shop):
    shop.load(FIXTURES / "exports/shopify_orders.csv", store="A")
    before = shop_facts()
    revert(shop.load(FIXTURES / "exports/shopify_orders.csv", store="B"))
    assert shop_facts() == before


def test_a_file_read_in_the_wrong_date_order_gives_way_to_the_right_reading(shop):
    text = table(HEAD, "1,c1,01/07/2026,paid,10.00")
    wrong = shop.load(text, date_order="mdy")
    assert outcome(shop.load(text, name="too-soon.csv", date_order="dmy")) == {
        "conflicting_duplicate": 1
    }
    assert revert(wrong)["given_again_by"] == ["too-soon.csv"]
    assert outcome(Import.objects.get(file_name="too-soon.csv")) == {"accepted": 1}
    assert QuarantinedRow.objects.get().status == "replayed"
    assert str(order("1").placed_on) == "2026-07-01"


def test_lines_come_back_with_their_numbers(shop):
    head = "order_id,placed_at,sku,unit_price"
    shop.load(table(head, "1,2026-07-01,TEE,10.00", "1,2026-07-01,CAP,5.00"))
    revert(shop.load(table(head, "1,2026-07-01,MUG,3.00")))
    assert (lines("1"), totals()) == ([(1, "TEE", 1), (2, "CAP", 1)], {"1": 1500})


def test_what_a_later_import_wrote_stays_until_that_is_reverted_too(shop):
    empty = shop_facts()
    first, second = shop.load(FIRST), shop.load(SECOND)
    revert(first)
    assert (totals().keys(), order("1").status) == ({"1", "3", "4"}, "refunded")
    assert consents().keys() == {"c1", "c2", "c3"}
    revert(second)
    assert shop_facts() == empty


def test_a_later_file_that_repeated_its_rows_is_named(shop):
    first = shop.load(FIRST)
    again = shop.load(FIRST, name="again.csv")
    shop.load(FIRST, store="B")
    shop.load(FIRST, store="B", name="elsewhere.csv")
    shop.load(table("sku", "TEE", "TEE"), "products", name="unrelated.csv")
    names = ("orders_removed", "orders_given_again", "given_again_by", "import_again")
    assert [preview(first)[name] for name in names] == [0, 2, ["again.csv"], []]
    again.path.unlink()
    assert list(map(revert(first).get, names)) == [2, 0, [], ["again.csv"]]


@pytest.mark.parametrize("sequence", list(permutations(range(3))))
@pytest.mark.parametrize(
    ("kind", "head", "model", "field"),
    [
        ("customers", "customer_id,city", Customer, "city"),
        ("products", "sku,variant", Product, "variant"),
    ],
)
def test_a_record_has_the_value_of_the_last_import_that_stands(
    shop, kind, head, model, field, sequence
):
    shop.load(table(head, "x,original"), kind)
    standing = {n: shop.load(table(head, f"x,{n}"), kind) for n in range(3)}
    for n in sequence:
        assert revert(standing.pop(n))["records_restored"] == 1
        assert getattr(model.objects.get(), field) == str(max(standing, default="original"))


def test_products_that_it_created_are_removed(shop):
    assert revert(shop.load(table("sku", "TEE", "CAP"), "products"))["products_created"] == 2
    assert not Product.objects.exists()


def test_consent_that_it_gave_is_withdrawn(shop):
    shop.load(table(ANSWERS, "c1,,,", "c2,,no,2026-01-01", "c3,,yes,2026-01-01"), "customers")
    source = shop.load(table(ANSWERS, *(f"c{n},,yes,2026-02-01" for n in "123")), "customers")
    revert(source)
    assert consents() == {"c1": "unknown", "c2": "no", "c3": "yes"}


def test_opt_outs_survive_with_the_records_that_hold_them(shop):
    shop.load(table(ANSWERS, "c1,a@example.test,yes,"), "customers")
    source = shop.load(table(ANSWERS, ",a@example.test,no,", "c2,,no,", "c3,,yes,"), "customers")
    assert revert(source)["opt_outs_kept"] == 2
    shop.load(table(ANSWERS, "c2,,yes,", "c4,a@example.test,yes,"), "customers")
    assert consents() == {"c1": "no", "c2": "no", "c4": "no"}


def test_an_address_that_comes_back_brings_its_opt_out(shop):
    shop.load(table(ANSWERS, "c1,a@example.test,yes,"), "customers")
    wrong = shop.load(table(ANSWERS, "c1,b@example.test,,"), "customers")
    shop.load(table(ANSWERS, ",a@example.test,no,"), "customers")
    revert(wrong)
    assert consents()["c1"] == "no"


def test_receipts_survive_with_their_customers(shop, lapsed):
    shop.execute(lapsed)
    receipts = list(Receipt.objects.order_by("pk").values())
    for source in Import.objects.all():
        revert(source)
    assert (len(receipts), list(Receipt.objects.order_by("pk").values())) == (2, receipts)
    assert (consents()["p01"], consents()["p04"], totals()) == ("unknown", "unknown", {})


def test_only_proposals_that_rest_on_it_go_stale(shop, lapsed):
    earlier = shop.propose(lapsed)
    mistake = shop.load(table(HEAD, "x1,p02,2026-07-15,paid,1.00"))
    resting = shop.propose(shop.snapshot())
    revert(mistake)
    later = shop.propose(shop.snapshot())

    api = shop.api("approver")
    refused = api.approve(resting)
    assert (refused.status_code, refused.json()["code"]) == (409, "stale_snapshot")
    assert api.approve(earlier, "key-2").status_code == 202
    assert api.approve(later, "key-3").status_code == 202


def test_a_revert_that_stops_after_every_step_still_ends_right(shop, monkeypatch):
    shop.load(FIRST)
    before = shop_facts()
    source = shop.load(SECOND)
    monkeypatch.setattr(undo, "BATCH", 1)
    tries = count(1)

    def one_more_step_each_time(*arguments):
        for _, step in zip(range(next(tries)), steps := undo.undo_steps(*arguments), strict=False):
            yield step
        if next(steps, None):
            raise KeyboardInterrupt

    monkeypatch.setattr(reverting, "undo_steps", one_more_step_each_time)
    assert revert(source)["code"] == "interrupted"
    assert (preview(source)["status"], import_is_running(shop.store())) == ("reverting", True)
    assert revert(source)["code"] == "interrupted"
    while Job.objects.exists():
        with suppress(KeyboardInterrupt):
            work()
    assert (Import.objects.get(pk=source.pk).status, shop_facts()) == ("reverted", before)


def test_the_api_previews_and_has_a_worker_revert(shop):
    route = f"imports/{shop.load(FIRST).pk}/revert/"
    api = shop.api("operator", ["A"])
    assert api.get(route).json()["orders_removed"] == 2
    assert shop.api("viewer").post(route).status_code == 403
    assert shop.api("operator", ["B"]).post(route).status_code == 404

    started = api.post(route)
    assert (started.status_code, started.json()["status"]) == (202, "reverting")
    assert api.post(route).json()["code"] == "not_revertible"
    work()
    assert (Import.objects.get().status, totals()) == ("reverted", {})


def test_an_unknown_id_is_refused(shop):
    assert command("revert_import", "nonsense", "--tenant", "acme")[1]["code"] == "not_found"
