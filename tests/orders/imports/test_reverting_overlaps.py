"""Any sequence of imports and reverts leaves what importing the remaining files would give."""

from contextlib import suppress
from itertools import count
from random import Random

import pytest

from agents.models import Recipient
from orders.imports import later_files, pipeline
from orders.imports import revert as reverting
from orders.models import Customer, Import, Link, Order, Product, QuarantinedRow, Retraction
from orders.returns import claims
from orders.returns.models import Claim
from orders.sales import links
from tenants.accounts.actors import COMMAND_LINE
from tenants.models import Job
from tests.agents.proposals.test_recipients import EVERYONE
from tests.orders.imports.helpers import consents, lines, order, outcome, shop_facts, table, totals
from tests.orders.imports.test_overlaps import BOTH, NEW, OLD, ONE, TWO, export, takings
from tests.orders.imports.test_quarantine import act
from tests.orders.imports.test_revert import revert
from tests.support.shop import command, coupon, work

pytestmark = pytest.mark.slow

HEAD = "order_id,placed_at,email,consent,total"
JUNE = table(HEAD, "1,2026-06-01,a@example.test,yes,1.00", "2,2026-06-20,b@example.test,yes,2.00")
JULY = table(HEAD, "2,2026-06-20,b@example.test,yes,2.00", "3,2026-07-20,c@example.test,,3.00")
SEEDS = 3


def orders(random):
    """An export of some days, with or without a column for tax."""
    first, has_tax = random.randint(1, 3), random.random() < 0.5
    return table(
        "order_id,placed_at,customer_id,email,consent,status,total" + ",tax" * has_tax,
        *(
            f"{n},2026-07-0{n},c{n % 3},p{n % 3}@example.test,{'yes' * (n % 2)},"
            f"{random.choice(['paid'] * 3 + ['refunded'])},{random.choice('556')}.00"
            + ",1.00"
            * has_tax
            for n in range(first, first + random.randint(2, 5))
        ),
    )


def customers(random):
    return table(
        "customer_id,email,city,postcode,consent",
        *(
            f"c{n},p{n}@example.test,{random.choice(['Lyon', 'Graz', ''])},"
            f"{random.choice(['1', ''])},{random.choice(['yes', ''])}"
            for n in random.sample(range(4), 3)
        ),
    )


def products(random):
    return table(
        "sku,price,stock",
        *(
            f"S{n},{random.choice(['1.00', '2.00', ''])},{random.choice(['1', '2', ''])}"
            for n in random.sample(range(4), 3)
        ),
    )


def facts(store):
    def rows(model, *fields):
        return sorted(model.objects.filter(store__code=store).values_list(*fields), key=repr)

    held = QuarantinedRow.objects.filter(store__code=store, status="open")
    return (
        rows(Order, "number", "status", "total_minor", "tax_minor", "customer__external_id"),
        rows(
            Customer, "external_id", "email", "city", "postcode", "consent", "summary__spent_minor"
        ),
        rows(Product, "sku", "price_minor", "stock"),
        sorted(held.values_list("cells", "reason")),
    )


@pytest.mark.parametrize("seed", range(SEEDS))
@pytest.mark.parametrize("shapes", [[orders], [customers], [products], [orders, customers]])
def test_imports_and_reverts_equal_importing_the_files_that_remain(shop, shapes, seed):
    random, standing = Random(seed), []
    for step in "+++" + "".join(random.sample("++--", 4)) + "-":
        if step == "+":
            shape = random.choice(shapes)
            file = shape(random), shape.__name__
            standing.append((shop.load(*file), file))
        else:
            revert(standing.pop(random.randrange(len(standing)))[0])
    for source, file in standing:
        source.refresh_from_db()
        assert source.rows == shop.load(*file, store="B").rows
    assert facts("A") == facts("B")
    for source, _ in standing:
        revert(source)
    assert not any(facts("A"))


@pytest.mark.parametrize("sequence", [(0, 1), (1, 0)])
def test_what_both_exports_gave_stays_until_both_are_reverted(shop, sequence):
    empty, sources = shop_facts(), [shop.load(JUNE), shop.load(JULY)]
    revert(sources[sequence[0]])
    assert totals().keys() == [{"2", "3"}, {"1", "2"}][sequence[0]]
    assert (order("2").customer.email, order("2").customer.consent) == ("b@example.test", "yes")
    revert(sources[sequence[1]])
    assert shop_facts() == empty


def test_an_older_export_gives_its_version_unless_that_was_dismissed(shop):
    newer, dismissed, older = (
        shop.load(NEW),
        shop.load(OLD.replace("10.00", "9.00")),
        shop.load(OLD),
    )
    shop.api("operator").post(f"imports/{dismissed.pk}/dismiss/")
    revert(newer)
    older.refresh_from_db()
    assert (order("1").total_minor, older.quarantined) == (1000, 0)


def test_a_stale_row_that_came_twice_is_given_by_both_files(shop):
    newer, _, again = shop.load(NEW), shop.load(OLD), shop.load(OLD)
    revert(newer)
    assert not QuarantinedRow.objects.filter(status="open").exists()
    revert(again)
    assert order("1").total_minor == 1000


def test_a_row_that_loaded_by_the_reverted_files_fix_goes_back_to_quarantine(shop):
    first = shop.load(bad := ONE.replace("7.00", "seven"))
    fix = {"column": "total", "old": "seven", "new": "7.00"}
    shop.api("operator").post(f"imports/{first.pk}/replace/", fix)
    second = shop.load(bad + "2026-07-02,1.00\n")
    assert takings() == (4, 1700)
    revert(first)
    second.refresh_from_db()
    assert (takings(), second.rows, second.reasons) == ((3, 1000), 4, {"invalid_amount": 1})


def test_a_refund_from_a_third_file_stays_with_the_sale_that_the_second_gave(shop):
    first, _ = shop.load(JUNE), shop.load(JULY)
    shop.load(table("order_id,placed_at,event type,total", "2,2026-07-25,Refund,0.50"))
    revert(first)
    assert (order("2").total_minor, order("2").refunded_minor) == (200, 50)


def test_a_corrected_row_is_given_as_corrected(shop):
    first, second = shop.load(JUNE), shop.load(JULY.replace("2.00", "two"))
    fix = {"column": "total", "old": "two", "new": "2.00"}
    shop.api("operator").post(f"imports/{second.pk}/replace/", fix)
    revert(first)
    assert totals() == {"2": 200, "3": 300}


@pytest.mark.parametrize(
    ("later", "left"),
    [
        ([(TWO, "new")], (3, 1800)),
        ([(TWO, "same")], (3, 1800)),
        ([(TWO, "new"), (BOTH, None), (ONE, None)], (6, 3400)),
        ([(TWO, "new"), (ONE, None)], (6, 3400)),
        ([(ONE + "2026-07-02,1.00\n", None), (TWO, "new")], (7, 3500)),
    ],
)
def test_reverting_one_till_leaves_the_sales_of_the_other_files(shop, later, left):
    first = shop.load(ONE)
    sources = [shop.load(text, overlap=answer) for text, answer in later]
    revert(first)
    assert takings() == left
    for source in sources:
        revert(source)
    assert takings() == (0, 0)


def test_a_customer_who_stays_keeps_the_links_that_a_person_made(shop):
    people = table("customer_id,city", "c1,Lyon", "c2,Graz")
    first, second = shop.load(people, "customers"), shop.load(people, "customers")
    links.add_links([tuple(Customer.objects.order_by("pk").values_list("pk", flat=True))])
    revert(first)
    assert (consents().keys(), Link.objects.count()) == ({"c1", "c2"}, 1)
    revert(second)
    assert not Customer.objects.exists()


@pytest.mark.parametrize("sequence", [(0, 2), (2, 0)])
def test_two_reverts_at_once_leave_the_file_between_them(shop, sequence):
    sources = [shop.load(JUNE), shop.load(JULY), shop.load(JULY.replace("2.00", "2.50"))]
    for at in sequence:
        reverting.revert_import(actor=COMMAND_LINE, source=sources[at])
    work()
    assert (totals(), len(consents())) == ({"2": 200, "3": 300}, 2)


def test_a_revert_that_is_killed_while_it_merges_again_still_ends_right(shop, monkeypatch):
    first, second = shop.load(JUNE), shop.load(JULY)
    monkeypatch.setattr(pipeline, "BATCH_ROWS", 1)
    calls, update = count(1), later_files._update_quarantine

    def killed_twice(*arguments):
        if next(calls) in (1, 3):
            raise KeyboardInterrupt
        update(*arguments)

    monkeypatch.setattr(later_files, "_update_quarantine", killed_twice)
    assert revert(first)["code"] == "interrupted"
    while Job.objects.exists():
        with suppress(KeyboardInterrupt):
            work()
    assert (totals().keys(), consents()["b@example.test"]) == ({"2", "3"}, "yes")
    assert outcome(Import.objects.get(pk=second.pk)) == outcome(second)
    assert Retraction.objects.get().footprint is None


def test_an_erased_shoppers_order_stays_and_their_address_does_not_come_back(shop):
    first, _ = shop.load(JUNE), shop.load(JULY)
    command("erase_shopper", "--tenant", "acme", "--customer", "b@example.test", "--confirm")
    revert(first)
    assert totals() == {"2": 200, "3": 300}
    assert not Customer.objects.filter(email="b@example.test").exists()
    assert order("2").customer.ref.startswith("erased-")


@pytest.mark.parametrize("overlap", ["same", "new"])
def test_so_does_their_order_without_an_id(shop, overlap):
    text = table("placed_at,email,total", "2026-07-01,b@example.test,4", "2026-07-01,,4")
    first, _ = shop.load(text), shop.load(text + "2026-07-02,,1\n", overlap=overlap)
    command("erase_shopper", "--tenant", "acme", "--customer", "b@example.test", "--confirm")
    revert(first)
    assert takings() == (3, 900)


def test_kept_orders_and_customers_are_the_same_records_so_a_holdout_stands(shop):
    rows = [f"{n},2026-06-01,p{n}@example.test,yes,1.00" for n in range(10)]
    first, _ = shop.load(table(HEAD, *rows)), shop.load(table(HEAD, *rows[::-1]))
    snapshot = shop.snapshot(EVERYONE, as_of=None)
    shop.approve(shop.propose(snapshot, coupon(100), holdout_percent=30))
    work()
    before = set(Order.objects.values_list("pk", "customer"))
    revert(first)
    assert set(Order.objects.values_list("pk", "customer")) == before
    assert Recipient.objects.filter(held_out=True).count() == 3


@pytest.mark.parametrize("is_approved", [True, False])
def test_an_approved_holdout_outlasts_reverting_its_file_and_importing_it_again(shop, is_approved):
    text = table(HEAD, *(f"{n},2026-06-01,p{n}@example.test,yes,1.00" for n in range(10)))
    first = shop.load(text)
    proposal = shop.propose(shop.snapshot(EVERYONE, as_of=None), coupon(100), holdout_percent=30)
    if is_approved:
        shop.approve(proposal)
        work()
    revert(first)
    assert shop.load(text).customers_created == (0 if is_approved else 10)
    held_out = Recipient.objects.filter(held_out=True).values("customer")
    assert Order.objects.filter(customer__in=held_out).count() == (3 if is_approved else 0)


def test_a_kept_line_keeps_the_number_that_its_refund_names(shop):
    head, rows = "order_id,placed_at,sku,unit_price", ["1,2026-07-01,TEE,9", "1,2026-07-01,CAP,5"]
    first, _ = shop.load(table(head, *rows)), shop.load(table(head, *rows[::-1]))
    revert(first)
    assert lines("1") == [(1, "TEE", 1), (2, "CAP", 1)]


@pytest.mark.parametrize("said", ["yes", "no"])
def test_another_shops_customer_leaves_nothing_on_the_record_with_the_same_id(shop, said):
    wrong = shop.load(
        table("customer_id,name,email,consent", f"1,Walt,walt@example.test,{said}"), "customers"
    )
    shop.load(
        table("order_id,placed_at,customer_id,email,total", "9,2026-07-01,1,e@example.test,5")
    )
    revert(wrong)
    buyer = order("9").customer
    assert (buyer.name, buyer.email, buyer.consent) == ("", "e@example.test", "unknown")
    assert consents().get("walt@example.test") == {"no": "no"}.get(said)


def test_a_no_that_only_an_id_gave_is_still_found_by_that_id(shop):
    first = shop.load(table("customer_id,phone,consent", "c1,+15550100123,no"), "customers")
    shop.load(table("order_id,placed_at,phone,total", "9,2026-07-01,+15550100123,5"))
    revert(first)
    assert consents() == {"c1": "no"}


def test_an_order_that_is_imported_during_the_revert_stays(shop, monkeypatch):
    def rival_first(*arguments):
        monkeypatch.undo()
        assert outcome(shop.load(JUNE)) == {"accepted": 2}
        later_files.give_again(*arguments)

    first, _ = shop.load(JUNE), shop.load(JULY)
    monkeypatch.setattr(later_files, "give_again", rival_first)
    revert(first)
    assert totals() == {"1": 100, "2": 200, "3": 300}


@pytest.mark.parametrize("sequence", ["=<!", "<=!", "=<!+"])
def test_a_choice_outlives_the_revert_of_the_file_that_it_overruled(shop, sequence):
    """The steps are the same export again, an older one, choosing that, and a later refund."""
    files = {"=": NEW, "<": OLD, "+": export("refunded,10.00,,", "2026-08-31")}
    first = shop.load(NEW)
    for step in sequence:
        shop.load(files[step]) if step in files else act(shop.api("operator"), "choose", 2)
    before = order("1").status, totals()
    revert(first)
    assert (order("1").status, totals()) == before
    assert (totals()["1"], QuarantinedRow.objects.get().status) == (1000, "replayed")


def test_a_replacement_that_was_sent_stays_out_of_stock(shop):
    first, _ = (shop.load(table("sku,stock", "TEE,5"), "products") for _ in range(2))
    amounts = {"amount_minor": 0, "currency": "USD", "unexplained_before_minor": 0}
    claim = Claim.objects.create(store=shop.store(), order_number="1", kind="exchange", **amounts)
    claim.units.create(store=shop.store(), name="1-1", replacement_sku="TEE")
    claims.complete(claim.pk, claim.amount_minor, simulated=False, is_paid_by_hand=False)
    revert(first)
    assert Product.objects.get().stock == 4


def test_a_limited_member_is_told_what_a_wider_file_keeps_but_not_its_name(shop):
    first = shop.load(JUNE)
    rows = ["A,2,2026-06-20,2.00", "B,3,2026-06-20,2.00"]
    shop.load(table("store,order_id,placed_at,total", *rows), store=None, name="secret.csv")
    api = shop.api("operator", ["A"])
    told = api.get(f"imports/{first.pk}/revert/").json()
    assert (told["orders_removed"], told["given_again_by"]) == (1, ["a file that spans stores"])
    assert shop.api("viewer").post(f"imports/{first.pk}/revert/").status_code == 403
    api.post(f"imports/{first.pk}/revert/")
    work()
    assert totals().keys() == {"2", "3"}
