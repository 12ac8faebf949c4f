"""A correction is made once: what was decided about a row holds in the store's later files."""

import csv
import io
import re
from importlib import import_module

import pytest
from django.apps import apps

from orders.imports import carry_over, pipeline
from orders.models import Import, Order, Product, QuarantinedRow
from tests.orders.imports.helpers import consents, order, outcome, table, totals
from tests.orders.imports.test_quarantine import HEAD, LINES, act, counts, held
from tests.orders.imports.test_resuming import Killed, kill_on_call
from tests.orders.imports.test_wizard import Wizard
from tests.support.shop import FIXTURES, Shop, command, stored_state

pytestmark = [pytest.mark.slow, pytest.mark.servers]

BAD, NEXT, SEPTEMBER, NOVEMBER = (
    (FIXTURES / "steps" / f"{name}.csv").read_text()
    for name in ("bad", "bad_next", "odd_sep", "odd_nov")
)
MEANS_PAID = {"column": "Status", "old": "squared away", "new": "paid"}
REJOINED = {"Name": "Smith, John", "Total": "90.00", "Status": "paid", "Extra cell 1": ""}
TOTALS = {f"Q-{n}": n * 1000 for n in (1, 2, 3, 4, 5, 7, 9)} | {"Q-8": 8800}
CARRIED = {"fixed": 4, "status": 3, "dismissed": 2}


@pytest.fixture
def api(shop):
    return shop.api("operator")


@pytest.fixture
def decided(shop, api):
    source = shop.load(BAD)
    act(api, "replay", 3, Date="2026-11-30")
    api.post(f"imports/{source.pk}/replace/", MEANS_PAID)
    act(api, "dismiss", 7)
    act(api, "replay", 8, Email="q7@example.test")
    act(api, "choose", 10)
    act(api, "replay", 11, **REJOINED)
    assert (waiting(), totals()) == ([], TOTALS)
    source.refresh_from_db()
    assert source.totals_minor == {"USD": sum(TOTALS.values())}
    return source


def waiting():
    return sorted(row.cells[0] for row in QuarantinedRow.objects.filter(status="open"))


def revert(source):
    assert command("revert_import", source.pk, "--tenant", "acme", "--yes")[0] == 0


def written(rows, delimiter=","):
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    return text.getvalue()


def reordered(text):
    rows = list(csv.reader(text.splitlines()))
    return written([[*row[3:-2], row[-1], row[2], row[0], row[-2], row[1]] for row in rows])


def saved_by_excel(text, date=r"\2/\3/\1", delimiter=","):
    """Excel pads every row to the widest, and rewrites what it takes for a date or a number."""
    text = re.sub(r"(2026)-(\d\d)-0?(\d)\b", date, text.replace(".00", ""))
    return written([[*row, ""][:7] for row in csv.reader(text.splitlines())], delimiter)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (NEXT, {}),
        (reordered(NEXT), {}),
        (table(NEXT.splitlines()[0], *NEXT.splitlines()[:0:-1]), {}),
        (saved_by_excel(NEXT), {"date_order": "mdy"}),
        (saved_by_excel(NEXT, r"\3.\2.\1", ";"), {"date_order": "dmy", "decimal_mark": ","}),
    ],
    ids=["as it is", "other columns", "newest first", "American Excel", "German Excel"],
)
def test_every_decision_holds_in_the_next_file(shop, decided, text, options):
    source = shop.load(text, **options)
    assert (counts(source), source.carried_over) == ({"accepted": 1, "duplicates": 10}, CARRIED)
    assert (waiting(), totals()) == ([], TOTALS | {"Q-10": 10000})
    assert counts(decided) == {"accepted": 8, "updated": 1, "negative_amount": 1}


def test_decisions_are_applied_a_few_rows_at_a_time(shop, decided, monkeypatch):
    monkeypatch.setattr(carry_over, "_ROWS_AT_ONCE", 1)
    assert (shop.load(NEXT).carried_over, totals()) == (CARRIED, TOTALS | {"Q-10": 10000})


def test_a_dry_run_and_the_wizard_report_the_same_and_write_nothing(shop, decided, tmp_path):
    (path := tmp_path / "next.csv").write_text(NEXT)
    before = stored_state()
    _, report = command("import_orders", path, "--tenant", "acme", "--store", "A", "--dry-run")
    assert (report["duplicates"], report["carried_over"], stored_state()) == (10, CARRIED, before)
    wizard = Wizard(shop, NEXT)
    assert "4 corrected or chosen" in wizard.page.text
    assert not wizard.page.context["form"].statuses()
    assert wizard.finish() == {"accepted": 1, "duplicates": 10}


def test_decisions_hold_when_the_orders_have_moved_on(shop, decided):
    source = shop.load(BAD.replace(",paid", ",refunded"))
    assert (counts(source), totals()) == ({"updated": 5, "duplicates": 5}, TOTALS)
    assert Order.objects.filter(status="refunded").count() == 5


@pytest.mark.parametrize(
    ("old", "new", "number"),
    [
        ("2026-11-31", "2026-11-32", "Q-2"),
        ("Q-2,", "Q-22,", "Q-22"),
        ("-60.00", "-61.00", "Q-6"),
        ("Q-6,2026-11-06", "Q-6,2026-11-16", "Q-6"),
        ("Q-7,", "Q-77,", "Q-77"),
        ("80.00", "99.00", "Q-8"),
        ("John,90.00", "John,95.00", "Q-9"),
    ],
)
def test_a_row_that_only_looks_alike_is_judged_afresh(shop, decided, old, new, number):
    source = shop.load(BAD.replace(old, new))
    assert (counts(source)["duplicates"], waiting(), totals()) == (9, [number], TOTALS)


def test_a_dismissed_row_that_the_shop_has_corrected_is_imported(shop, decided):
    assert shop.load(BAD.replace("-60.00", "60.00")).accepted == 1


def test_nothing_carries_to_another_store_or_tenant(shop, decided):
    for source in (shop.load(BAD, store="B"), Shop.create().load(BAD)):
        assert (source.quarantined, source.carried_over) == (8, {})


def test_in_a_file_that_spans_stores_each_keeps_its_own_decisions(shop, api):
    rows = [f"{store},{n},c,never,paid,5" for n in (1, 2) for store in "AB"]
    text = table(f"store,{HEAD}", *rows, "Main,3,c,2026-07-01,paid,5", "A,4,c,2026-07-01,boxed,5")
    shop.load(table(HEAD, "9,c,2026-07-01,boxed,5"), statuses={"boxed": "paid"})
    shop.load(text, store=None)
    act(api, "replay", 2, placed_at="2026-07-01")
    act(api, "dismiss", 5)
    act(api, "replay", 6, store="B")
    source = shop.load(text, store=None)
    assert source.carried_over == {"fixed": 2, "dismissed": 1, "still_open": 2, "status": 1}
    assert shop.load(table(HEAD, "4,c,2026-07-01,boxed,5"), store="B").quarantined == 1


def test_a_revert_forgets_the_decisions_of_its_import(shop, decided):
    revert(decided)
    assert shop.load(BAD).quarantined == 8


def test_a_later_file_then_holds_those_rows_itself(shop, decided):
    later = shop.load(NEXT)
    told = command("revert_import", decided.pk, "--tenant", "acme")[1]
    assert [told[f"orders_{n}"] for n in ("removed", "given_again", "changed_since")] == [3, 5, 0]
    revert(decided)
    assert waiting() == ["Q-2", "Q-7", "Q-8", "Q-9"]
    assert counts(later)["invalid_date"] == 1


def test_reverting_another_file_leaves_the_carried_decisions_in_force(shop, api):
    early = shop.load(table(HEAD, "1,c,2026-07-01,paid,5"))
    shop.load(bad := table(HEAD, "1,c,never,paid,5"))
    act(api, "replay", 2, placed_at="2026-07-01")
    shop.load(bad.replace("paid", "refunded"))
    revert(early)
    assert (waiting(), order("1").status) == ([], "refunded")


def test_decisions_outlive_the_stored_upload(shop, decided):
    decided.path.unlink()
    assert shop.load(NEXT).carried_over == CARRIED


def test_a_carried_fix_never_brings_back_an_erased_shopper(shop, decided):
    for who in ("q2@example.test", "q7@example.test", "q8@example.test"):
        command("erase_shopper", "--tenant", "acme", "--customer", who, "--confirm")
    shop.load(NEXT)
    assert not re.search("q[278]@|Quade|Quo Seven|Quay", str(stored_state()))
    assert (waiting(), totals()["Q-8"]) == (["Q-7"], 8800)


def test_a_fix_is_respelled_for_the_later_file_and_kept_beside_a_new_fault(shop, api):
    shop.load(table(HEAD.replace(",", ";"), "1;c;31/07/2026;paid;1,50", "2;c;soon;paid;lots"))
    act(api, "replay", 3, placed_at="01/02/2026", total="1.234,50")
    shop.load(table(HEAD, "1,c,07/31/2026,paid,1.50", "2,c,soon,lost,lots"))
    assert (held(3).reason, held(3).cells[2:]) == ("unknown_status", ["soon", "lost", "lots"])
    act(api, "replay", 3, status="refunded")
    stored = order("2")
    assert (str(stored.placed_on), stored.total_minor) == ("2026-02-01", 123450)
    assert stored.status == "refunded"


def test_without_ids_a_decision_serves_one_row(shop, api):
    rows = ["placed_at,total", "2026-07-01,4.00", "2026-07-01,four"]
    shop.load(table(*rows))
    act(api, "replay", 3, total="4.00")
    source = shop.load(table(*rows, rows[2], "2026-07-02,four"))
    assert counts(source) == {"duplicates": 2, "invalid_amount": 2}


def test_an_import_starts_again_if_a_fix_regroups_its_rows_meanwhile(shop, api, monkeypatch):
    text = table(HEAD, *(f"{n},c,2026-07-01,paid,5" for n in ("", 1, 2, 3)))
    api.post(f"imports/{shop.load(text).pk}/dismiss/")
    monkeypatch.setattr(pipeline, "BATCH_ROWS", 1)
    monkeypatch.setattr(pipeline.StagedFile, "merge", kill_on_call(2, pipeline.StagedFile.merge))
    with pytest.raises(Killed):
        shop.load(text)
    act(api, "restore", 2)
    act(api, "replay", 2, order_id="4")
    source = shop.load(text)
    assert (counts(source), source.carried_over) == ({"duplicates": 4}, {"fixed": 1})


class TestStatuses:
    NEW = table(HEAD, "7,c,2026-07-07,Squared away,5.00")

    def test_a_meaning_given_in_quarantine_covers_new_orders(self, shop, decided):
        assert outcome(shop.load(self.NEW)) == {"accepted": 1}

    def test_so_does_one_given_on_import_until_another_is_given(self, shop):
        shop.load(self.NEW, statuses={"squared away": "pending"})
        shop.load(self.NEW.replace("7,c", "8,c"))
        shop.load(self.NEW.replace("7,c", "9,c"), statuses={"SQUARED AWAY": "cancelled"})
        shop.load(self.NEW.replace("7,c", "10,c"))
        assert [order(n).status for n in ("8", "10")] == ["pending", "cancelled"]

    def test_a_code_carries_only_to_the_same_export(self, shop):
        shop.load(table(HEAD, "1,c,2026-07-01,3,5"), statuses={"3": "paid"})
        assert shop.load(table(HEAD, "2,c,2026-07-01,3,5")).accepted == 1
        assert shop.load(table("Order,Date,Status,Total", "4,2026-07-01,3,5")).quarantined == 1

    def test_correcting_one_row_says_nothing_about_the_word(self, shop, api):
        shop.load(self.NEW)
        act(api, "replay", 2, status="paid")
        source = shop.load(self.NEW + "8,c,2026-07-07,Squared away,5.00")
        assert counts(source) == {"duplicates": 1, "unknown_status": 1}

    def test_a_dismissed_row_stays_out_once_its_status_is_known(self, shop, api):
        source = shop.load(BAD)
        act(api, "dismiss", 4)
        api.post(f"imports/{source.pk}/replace/", MEANS_PAID)
        shop.load(NEXT)
        assert "Q-3" not in totals()

    def test_a_saved_mapping_does_not_take_a_meaning_to_another_store(self, shop):
        Wizard(shop, self.NEW).finish(**{"status-squaredaway": "paid"}, remember="on")
        assert Wizard(shop, self.NEW, store="B").finish() == {"unknown_status": 1}

    def test_a_meaning_given_under_the_first_release_is_recovered(self, shop, decided):
        Import.objects.update(options={"map": {}})
        migration = next(FIXTURES.parent.glob("orders/migrations/*_carried_decisions.py"))
        import_module(f"orders.migrations.{migration.stem}").recover_statuses(apps, None)
        assert outcome(shop.load(self.NEW)) == {"accepted": 1}


class TestOpenRows:
    def test_they_are_listed_once_under_the_latest_file_with_their_saved_fix(self, shop, api):
        first = shop.load(BAD)
        act(api, "fix", 3, Date="2026-11-30")
        listed = waiting()
        source = shop.load(NEXT.replace("-60.00", "-61.00"))
        assert (waiting(), source.carried_over) == (listed, {"still_open": 8})
        assert (counts(first)["unknown_status"], counts(source)["unknown_status"]) == (3, 3)
        assert act(api, "replay", 3).json()["status"] == "replayed"

    @pytest.mark.parametrize("reverted", [[2], [1], [1, 2], [2, 1]])
    def test_a_revert_leaves_them_listed_once(self, shop, reverted):
        sources = [shop.load(table(LINES, "1,2026-07-01,TEE,5", "1,never,CAP,5")) for _ in range(3)]
        for at in reverted:
            revert(sources[at])
        latest = sources[max({0, 1, 2} - {*reverted})]
        assert [row.source for row in QuarantinedRow.objects.filter(status="open")] == [latest] * 2


class TestDismissals:
    def test_one_that_is_undone_no_longer_carries(self, shop, api, decided):
        assert act(shop.api("viewer"), "restore", 7).status_code == 403
        assert act(api, "restore", 7).json()["status"] == "open"
        assert act(api, "restore", 7).json()["code"] == "row_not_dismissed"
        assert (shop.load(NEXT).quarantined, waiting()) == (1, ["Q-6"])

    def test_one_of_a_reverted_import_cannot_be_undone(self, api, decided):
        revert(decided)
        assert act(api, "restore", 7).json()["code"] == "import_not_finished"

    def test_the_whole_order_stays_out_until_its_bad_line_changes(self, shop, api):
        text = table(LINES, "1,2026-07-01,TEE,10.00", "1,2026-07-01,CAP,free")
        shop.load(text)
        act(api, "dismiss", 2)
        assert (counts(shop.load(text + "1,2026-07-01,BAG,1")), totals()) == ({"duplicates": 3}, {})
        assert counts(shop.load(text.replace("free", "0"))) == {"accepted": 2}

    def test_a_dismissed_version_does_not_win_by_coming_first(self, shop, api):
        rows = ["1,c,2026-07-01,paid,10.00", "1,c,2026-07-01,paid,99.00"]
        shop.load(table(HEAD, *rows))
        act(api, "dismiss", 3)
        source = shop.load(table(HEAD, *rows[::-1]))
        assert (counts(source), totals()) == ({"duplicates": 2}, {"1": 1000})

    def test_a_no_to_marketing_is_never_hidden(self, shop, api):
        head, bad = "email,name,consent,consent_at", "a@example.test,Al,no,last spring"
        slipped = "b@example.test,Bo,Jr,no,2026-07-01"
        for row in (bad.replace("no", "yes"), slipped):
            api.post(f"imports/{shop.load(table(head, row), 'customers').pk}/dismiss/")
        shop.load(table("email,consent", "a@example.test,yes"), "customers")
        shop.load(table(head, bad, slipped), "customers")
        assert consents() == {"a@example.test": "no"}
        assert waiting() == ["a@example.test", "b@example.test"]

    def test_nor_does_a_fix_turn_a_no_into_a_yes(self, shop, api):
        text = table("email,consent,consent_at", "a@example.test,no,last spring")
        shop.load(text, "customers")
        act(api, "replay", 2, email="b@example.test", consent="yes", consent_at="2026-04-01")
        shop.load(text, "customers", name="again.csv")
        assert (consents()["a@example.test"], waiting()) == ("no", [])


class TestChoosing:
    OLD = table(HEAD, "1,c1,2026-07-01,paid,10.00")

    @pytest.mark.parametrize(
        ("row", "reason"),
        [
            ("1,c1,2026-07-01,paid,12.00", "stale_update"),
            ("1,c1,2026-07-01,pending,10.00", "stale_update"),
            ("1,c1,2026-07-02,paid,10.00", "conflicting_duplicate"),
            ("1,c2,2026-07-01,paid,10.00", "conflicting_duplicate"),
        ],
    )
    def test_the_choice_holds_until_its_import_is_reverted(self, shop, api, row, reason):
        def stored():
            one = order("1")
            return f"1,{one.customer.ref},{one.placed_on},{one.status},{one.total_minor / 100:.2f}"

        shop.load(self.OLD + "2,c1,2026-08-01,paid,1.00")
        source = shop.load(table(HEAD, row))
        assert counts(source) == {reason: 1}
        assert act(api, "choose", 2).json()["status"] == "replayed"
        assert (counts(source), stored()) == ({"updated": 1}, row)
        later = shop.load(self.OLD + "3,c1,2026-09-01,paid,1.00")
        assert (counts(later), stored()) == ({"accepted": 1, "duplicates": 1}, row)
        revert(later)
        revert(source)
        assert stored() == self.OLD.splitlines()[1]

    def test_the_shop_can_still_change_the_order_to_the_version_that_lost(self, shop, api):
        def export(total, month):
            return table(
                HEAD, f"1,c1,2026-07-01,paid,{total}", f"m{month},c1,2026-{month}-02,paid,1"
            )

        shop.load(export(10, "08"))
        shop.load(export(12, "07"))
        act(api, "choose", 2)
        shop.load(export(15, "09"))
        shop.load(export(10, "10"))
        assert totals()["1"] == 1000

    def test_so_can_a_newer_time_of_change(self, shop, api):
        head, row = f"{HEAD},updated_at", "1,c1,2026-07-01,paid,{},2026-07-0{}".format
        shop.load(table(head, row(10, 2), row(12, 2)))
        act(api, "choose", 3)
        assert counts(shop.load(table(head, row(10, 3)))) == {"updated": 1}

    def test_a_products_row_can_be_chosen_too(self, shop, api):
        text = table("sku,price", "TEE,1.00", "TEE,9.00")
        shop.load(text, "products")
        act(api, "choose", 3)
        assert counts(shop.load(text, "products")) == {"duplicates": 2}
        assert Product.objects.get().price_minor == 900

    def test_only_a_version_can_be_chosen_and_only_by_an_operator(self, shop, api):
        shop.load(BAD)
        assert act(api, "choose", 3).json()["code"] == "not_a_version"
        assert act(shop.api("viewer"), "choose", 10).status_code == 403

    def test_the_pages_choose_and_undo(self, shop):
        shop.load(BAD)
        browser, rows = shop.browser("operator"), f"{shop.url}orders/quarantinedrow/"
        assert "80.00" in browser.get(f"{rows}{held(10).pk}/change/").text
        browser.post(f"{rows}{held(10).pk}/choose/")
        browser.post(f"{rows}{held(7).pk}/dismiss/")
        assert "open again: 1" in browser.post(f"{rows}{held(7).pk}/restore/", follow=True).text
        assert (totals()["Q-8"], held(7).status) == (8800, "open")


class TestSavedMappings:
    COLUMNS = {"map-order_id": "Slip", "map-placed_at": "When", "map-total": "Took"}
    COLUMNS |= {"map-email": "Reach at", "map-status": "How it went"}

    @pytest.fixture(params=["", "dmy"], ids=["worked out", "told"], autouse=True)
    def september(self, shop, request):
        wizard = Wizard(shop, SEPTEMBER)
        assert wizard.finish(**self.COLUMNS, date_order=request.param, remember="on")

    def test_the_date_order_and_decimal_mark_are_kept(self, shop):
        assert Wizard(shop, NOVEMBER.replace("7,00", "1.200").replace("8,00", "8")).finish()
        assert (str(order("S-106").placed_on), order("S-106").total_minor) == ("2026-11-02", 120000)

    def test_a_file_may_prove_otherwise_and_then_the_next_is_asked_about(self, shop):
        Wizard(shop, NOVEMBER.replace("05/11", "02/25").replace(",00", ".50")).finish()
        assert (str(order("S-106").placed_on), order("S-106").total_minor) == ("2026-02-11", 750)
        assert "day or the month first" in Wizard(shop, NOVEMBER).page.text
