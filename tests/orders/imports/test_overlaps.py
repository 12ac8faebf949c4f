"""Files that overlap: two tills with no order ids, and older and newer exports of one shop."""

from unittest import mock

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from orders.imports import pipeline, runner
from orders.imports.reading.conventions import Options
from orders.imports.services import import_now
from orders.models import Import, Order, SavedMapping
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Refusal
from tests.orders.imports.helpers import order, outcome, table, totals
from tests.orders.imports.test_resuming import Killed, kill_on_call
from tests.orders.imports.test_revert import revert
from tests.support.shop import command, stored_state, work

pytestmark = [pytest.mark.slow, pytest.mark.servers]


def till(*amounts, day="2026-07-01"):
    return table("placed_at,total", *(f"{day},{amount}" for amount in amounts))


ONE, TWO = till("4.50", "4.50", "7.00"), till("4.50", "4.50", "9.00")
BOTH = till("4.50", "9.00", "4.50", "4.50", "7.00", "4.50")


def export(first, ends):
    head = "order_id,placed_at,status,total,refunded,shipped_at"
    return table(head, f"1,2026-07-01,{first}", f"{ends[:10]},{ends},paid,1.00,,")


OLD, NEW = export("paid,10.00,,", "2026-07-10"), export("paid,12.00,,", "2026-07-31")


def takings():
    return Order.objects.count(), sum(totals().values())


@pytest.fixture
def run(tmp_path):
    def import_orders(text, *flags):
        (path := tmp_path / "till.csv").write_text(text)
        return command("import_orders", path, "--tenant", "acme", "--store", "A", *flags)[1]

    return import_orders


def interrupt(run, *arguments):
    """Stops the import in its second batch."""
    with mock.patch.object(runner, "_quarantine", kill_on_call(2)), pytest.raises(Killed):
        run(*arguments)


@pytest.mark.parametrize(("answer", "expected"), [("new", (6, 3400)), ("same", (4, 2500))])
def test_a_second_tills_file_is_refused_until_it_is_said_what_it_is(shop, run, answer, expected):
    run(ONE)
    assert run(TWO, "--dry-run")["code"] == run(TWO)["code"] == "ambiguous_overlap"
    assert takings() == (3, 1600)
    tried = run(TWO, "--overlap", answer, "--dry-run")
    assert tried == {**run(TWO, "--overlap", answer), "id": None, "status": "dry_run"}
    assert takings() == expected

    before = stored_state("Import", "Job")
    for flags in ((), ("--dry-run",), ("--overlap", "new"), ("--overlap", "same")):
        assert [run(text, *flags)["duplicates"] for text in (ONE, TWO)] == [3, 3]
    assert stored_state("Import", "Job") == before


def test_a_file_that_repeats_every_stored_row_of_the_shared_days_has_duplicates(shop):
    shop.load(ONE + "2026-06-30,2.00\n")
    shop.load(TWO, overlap="new")
    longer = BOTH + "2026-07-01,4.50\n2026-07-02,4.50\n"
    assert outcome(shop.load(longer)) == {"duplicates": 6, "accepted": 2}
    assert takings() == (9, 4500)


def test_files_with_no_row_in_common_and_other_stores_need_no_answer(shop):
    shop.load(ONE)
    shop.load(till("3.00", day="2026-07-02"), store="B")
    assert [shop.load(till("3.00")).accepted, shop.load(TWO, store="B").accepted] == [1, 3]
    rows = ["B,2026-07-02,3.00", "A,2026-07-02,1.00"]
    source = shop.load(table("store,placed_at,total", *rows), store=None)
    assert outcome(source) == {"duplicates": 1, "accepted": 1}


def test_a_refund_stays_with_one_of_two_identical_orders(shop):
    head, paid, refunded = (
        "placed_at,total,status",
        "2026-07-01,4.50,paid",
        "2026-07-01,4.50,refunded",
    )
    shop.load(table(head, paid, refunded))
    assert outcome(shop.load(table(head, refunded, paid))) == {"duplicates": 2}


def test_an_interrupted_file_goes_on_as_it_began(shop, run, monkeypatch):
    monkeypatch.setattr(pipeline, "BATCH_ROWS", 1)
    run(ONE)
    for text, flags in ((TWO, ("--overlap", "new")), (BOTH + "2026-07-01,8.00\n", ())):
        interrupt(run, text, *flags)
        assert run(text, *flags)["status"] == "completed"
    assert (takings(), Import.objects.count()) == ((7, 4200), 3)


def test_a_till_that_loads_while_another_is_being_read_is_noticed(shop, monkeypatch):
    def rival_next(*arguments):
        monkeypatch.undo()
        series = pipeline.choose_series(*arguments)
        shop.load(ONE)
        return series

    monkeypatch.setattr(pipeline, "choose_series", rival_next)
    with pytest.raises(Refusal, match="--overlap new"):
        shop.load(TWO)


@pytest.mark.parametrize("reader", ["choose_series", "reopen"])
def test_no_whole_file_is_read_while_the_write_lock_is_held(shop, monkeypatch, reader):
    def noting(*arguments):
        depths.add(len(connection.atomic_blocks))
        return read(*arguments)

    shop.load(NEW)
    Import.objects.update(ends_at=None)  # as in release 0.1.0
    depths, read = set(), getattr(pipeline, reader)
    monkeypatch.setattr(pipeline, reader, noting)
    assert [shop.load(text).accepted for text in (OLD, ONE)] == [1, 3]
    assert depths == {len(connection.atomic_blocks)}


def test_a_stale_file_changes_neither_a_total_nor_the_refund_of_another_file(shop):
    newer = shop.load(NEW)
    shop.load(table("order_id,placed_at,event type,total", "1,2026-08-02,Refund,3.00"))
    assert outcome(shop.load(OLD)) == {"stale_update": 1, "accepted": 1}
    assert (order("1").total_minor, order("1").refunded_minor) == (1200, 300)
    revert(newer)
    assert (order("1").total_minor, order("1").refunded_minor) == (1000, 300)


def test_the_api_takes_the_answer(shop):
    def upload(**fields):
        file = SimpleUploadedFile("two.csv", TWO.encode())
        started = api.client.post("/api/v1/imports/", {"file": file, "store": "A", **fields})
        work()
        return api.get(f"imports/{started.json()['id']}/").json()

    shop.load(ONE)
    api = shop.api("operator")
    assert (upload()["code"], upload(overlap="new")["accepted"]) == ("ambiguous_overlap", 3)


def test_the_wizard_asks_and_does_not_remember_the_answer(shop):
    shop.load(ONE)
    browser, store = shop.browser("operator"), "A"
    fields = {"file": SimpleUploadedFile("two.csv", TWO.encode()), "kind": "orders", "store": store}
    wizard = browser.post(f"{shop.url}orders/import/upload/", fields).url
    assert "Are they the same sales?" in browser.get(wizard).text
    chosen = {"map-placed_at": "placed_at", "map-total": "total", "store": store, "remember": "on"}
    browser.post(wizard, {**chosen, "answer": "--overlap new", "import": "1"})
    work()
    assert (takings(), SavedMapping.objects.get().options["overlap"]) == ((6, 3400), None)


@pytest.mark.parametrize(
    ("row", "result"),
    [
        ("paid,10.00,,", "stale_update"),
        ("refunded,10.00,,", "stale_update"),
        ("refunded,12.00,,", "updated"),
        ("cancelled,12.00,,", "updated"),
        ("paid,12.00,4.00,", "updated"),
        ("paid,12.00,,2026-07-03", "updated"),
    ],
)
def test_an_older_export_may_only_move_an_order_forwards(shop, run, row, result):
    shop.load(NEW)
    older = export(row, "2026-07-10")
    assert run(older, "--dry-run")["updated"] == (result == "updated")
    assert outcome(shop.load(older)) == {result: 1, "accepted": 1}
    moved = Order.objects.values().get(number="1")
    assert moved["total_minor"] == 1200
    assert outcome(shop.load(NEW)) == {"duplicates": 2}
    assert "stale_update" in outcome(
        shop.load(export("refunded,11.00,5.00,2026-07-03", "2026-07-20"))
    )
    assert Order.objects.values().get(number="1") == moved


@pytest.mark.parametrize(
    ("ends", "total"),
    [
        ("2026-07-31 09:00", 1200),
        ("2026-07-31 18:00", 1000),
        ("2026-07-31", 1000),
        ("2099-01-01", 1200),
    ],
)
def test_ends_are_compared_as_finely_as_both_files_allow(shop, ends, total):
    shop.load(export("paid,12.00,,", "2026-07-31 18:00:30"))
    shop.load(export("paid,10.00,,", ends).replace("\n2026-07-31,", "\n2,"))
    assert order("1").total_minor == total


def test_a_files_end_counts_from_its_first_batch_and_after_an_interruption(shop, run, monkeypatch):
    monkeypatch.setattr(pipeline, "BATCH_ROWS", 1)
    for text in (OLD, NEW):
        interrupt(run, text)
        assert run(text)["quarantined"] == 0
    assert run(export("paid,11.00,,", "2026-07-20"))["reasons"] == {"stale_update": 1}


def test_the_newer_export_again_repairs_what_an_earlier_release_overwrote(shop, run):
    shop.load(NEW)
    Import.objects.update(ends_at="2026-07-01T00:00Z")
    shop.load(OLD)
    Import.objects.update(ends_at=None)  # Release 0.1.0 noted no ends, and let the last file win.
    before = stored_state()
    assert (run(NEW, "--dry-run")["updated"], stored_state()) == (1, before)
    assert outcome(shop.load(NEW)) == {"updated": 1, "duplicates": 1}
    assert (outcome(shop.load(OLD)), order("1").total_minor) == ({"duplicates": 2}, 1200)


def test_a_sync_is_never_stale_and_is_newer_than_any_file_before_it(shop, tmp_path):
    shop.load(NEW)
    (path := tmp_path / "sync.csv").write_text(OLD)
    arguments = {"kind": "orders", "path": path, "store": shop.store(), "options": Options()}
    assert import_now(actor=COMMAND_LINE, synced_from="Shopify", **arguments).updated == 1
    assert (outcome(shop.load(NEW)), order("1").total_minor) == ({"duplicates": 2}, 1000)


@pytest.mark.parametrize(("names", "is_noted"), [("ABCDE", True), ("AaBbC", False)])
def test_the_report_says_when_many_names_share_one_address(shop, names, is_noted):
    rows = [f"{n},2026-07-01,1.00,till@example.test,{name} Ruiz" for n, name in enumerate(names)]
    notes = " ".join(shop.load(table("order_id,placed_at,total,email,name", *rows)).notes)
    assert ("names share the e-mail address on line 2" in notes, "@" in notes) == (is_noted, False)
