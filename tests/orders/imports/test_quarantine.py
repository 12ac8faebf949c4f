"""Correcting, replaying and dismissing rows, through the API."""

import csv
import io

import pytest

from orders.imports import quarantine, replay
from orders.imports.queries import import_is_running
from orders.models import Import, Order, Product, PurchaseSummary, QuarantinedRow
from tenants.jobs.services import MAX_ATTEMPTS
from tenants.models import Job
from tests.orders.imports.helpers import consents, lines, order, outcome, table, totals
from tests.support.shop import Shop, command, stored_state, work

HEAD = "order_id,customer_id,placed_at,status,total"
MIXED = table(
    HEAD,
    "1,c1,2026-07-01,paid,10.00",
    "2,c2,2026-07-02,squared away,20.00",
    "3,c3,2026-07-03, Squared Away,30.00",
    "4,c4,2026-07-04,squared away,lots",
    "5,c5,someday,paid,50.00",
)
MEANS_PAID = {"column": "status", "old": "squared away", "new": "paid"}
LINES = "order_id,placed_at,sku,unit_price"


@pytest.fixture
def api(shop):
    return shop.api("operator")


def held(line):
    return QuarantinedRow.objects.filter(line_number=line).latest("pk")


def act(api, action, line, **values):
    return api.post(f"quarantine/{held(line).pk}/{action}/", {"values": values} if values else None)


def statuses():
    return list(QuarantinedRow.objects.order_by("pk").values_list("status", flat=True))


def counts(source):
    """Its outcome now, once it is seen to agree with the file and with the rows that are held."""
    source.refresh_from_db()
    unresolved = QuarantinedRow.objects.filter(source=source)
    unresolved = unresolved.exclude(status__in=("replayed", "passed_over"))
    assert source.rows == source.rows_in_file
    assert sorted(unresolved.values_list("reason", flat=True)) == sorted(
        reason for reason, count in source.reasons.items() for _ in range(count)
    )
    return outcome(source)


def test_rows_are_listed_by_reason_as_they_came(shop, api):
    source = shop.load(MIXED)
    (row,) = api.get("quarantine/", reason="invalid_date", **{"import": source.pk}).json()[
        "results"
    ]
    assert (row["line"], row["status"], row["store"], row["corrected"]) == (6, "open", "A", None)
    assert list(row["raw"].values()) == ["5", "c5", "someday", "paid", "50.00"]


def test_a_corrected_row_is_imported_and_the_original_is_kept(shop, api):
    source = shop.load(MIXED)
    assert act(api, "fix", 6, placed_at="2026-07-05").json()["status"] == "open"
    row = act(api, "replay", 6).json()
    assert (row["status"], row["raw"]["placed_at"]) == ("replayed", "someday")
    assert counts(source) == {"accepted": 2, "unknown_status": 3}
    assert (source.orders_created, source.totals_minor) == (2, {"USD": 6000})
    assert PurchaseSummary.objects.count() == 2
    assert act(api, "replay", 6).json()["code"] == "row_not_open"


def test_a_correction_is_read_by_the_conventions_of_its_file(shop, api):
    shop.load(table("order_id;placed_at;total", "1;31/07/2026;1,50", "2;soon;lots"))
    act(api, "replay", 3, placed_at="01/02/2026", total="1.234,50")
    assert (str(order("2").placed_on), order("2").total_minor) == ("2026-02-01", 123450)


def test_a_correction_must_name_a_column_of_the_file(shop, api):
    source = shop.load(MIXED)
    assert act(api, "fix", 6, day="2026-07-05").status_code == 400
    wrong = {**MEANS_PAID, "column": "state"}
    assert api.post(f"imports/{source.pk}/replace/", wrong).status_code == 400


def test_many_rows_are_fixed_at_once_and_a_second_fault_gets_its_own_reason(shop, api):
    source = shop.load(MIXED)
    report = api.post(f"imports/{source.pk}/replace/", MEANS_PAID).json()
    assert (report["rows"], report["accepted"], report["quarantined"]) == (5, 3, 2)
    assert counts(source) == {"accepted": 3, "invalid_amount": 1, "invalid_date": 1}
    assert totals() == {"1": 1000, "2": 2000, "3": 3000}


def test_dismissed_rows_still_count_as_quarantined_and_are_never_replayed(shop, api):
    source = shop.load(MIXED)
    api.post(f"imports/{source.pk}/dismiss/", {"reason": "unknown_status"})
    api.post(f"imports/{source.pk}/replace/", MEANS_PAID)
    assert statuses() == ["dismissed"] * 3 + ["open"]
    assert counts(source) == {"accepted": 1, "unknown_status": 3, "invalid_date": 1}


def test_a_row_that_a_later_file_has_brought_meanwhile_is_a_duplicate(shop, api):
    source = shop.load(MIXED)
    shop.load(table(HEAD, "5,c5,2026-07-05,paid,50.00"))
    act(api, "replay", 6, placed_at="2026-07-05")
    assert counts(source) == {"accepted": 1, "duplicates": 1, "unknown_status": 3}


def test_a_replayed_row_does_not_bring_back_someone_who_has_opted_out_since(shop, api):
    shop.load(table("email,consent,consent_at", "a@example.test,yes,last spring"), "customers")
    shop.load(table("email,consent", "a@example.test,no"), "customers")
    assert act(api, "replay", 2, consent_at="2026-04-01").json()["status"] == "replayed"
    assert consents() == {"a@example.test": "no"}


def test_a_replayed_twin_in_a_file_without_ids_is_an_order_of_its_own(shop, api):
    source = shop.load(table("placed_at,total", "2026-07-01,4.00", "2026-07-01,four"))
    act(api, "replay", 3, total="4.00")
    assert (counts(source), Order.objects.count()) == ({"accepted": 2}, 2)


def test_replaying_a_conflict_unchanged_does_not_make_it_an_update(shop, api):
    rows = ["1,c1,2026-07-01,paid,10.00", "1,c1,2026-07-01,paid,99.00"]
    shop.load(table(HEAD, rows[0]))
    shop.load(table("sku,price", "TEE,1.00"), "products")
    for source in (
        shop.load(table(HEAD, *rows)),
        shop.load(table("sku,price", "TEE,1.00", "TEE,9.00"), "products"),
    ):
        api.post(f"imports/{source.pk}/replay/")
        assert counts(source) == {"duplicates": 1, "conflicting_duplicate": 1}
    assert (totals(), Product.objects.get().price_minor) == ({"1": 1000}, 100)


def test_a_conflict_with_an_order_that_has_been_reverted_can_be_replayed(shop, api):
    wrong = shop.load(table(HEAD, "1,c1,2026-01-07,paid,10.00"))
    right = shop.load(table(HEAD, "1,c1,2026-07-01,paid,10.00"))
    command("revert_import", wrong.pk, "--tenant", "acme", "--yes")
    api.post(f"imports/{right.pk}/replay/")
    assert (counts(right), str(order("1").placed_on)) == ({"accepted": 1}, "2026-07-01")


class TestOrdersStandOrFallTogether:
    BAD_LINE = ("1,2026-07-01,TEE,10.00", "1,2026-07-01,CAP,free")
    NO_ID = ",2026-07-01,BAG,7.00"

    def test_replaying_one_line_replays_its_order(self, shop, api):
        source = shop.load(table(LINES, *self.BAD_LINE))
        assert act(api, "replay", 2).json()["status"] == "open"
        act(api, "replay", 3, unit_price="5.00")
        assert (counts(source), totals()) == ({"accepted": 2}, {"1": 1500})

    def test_dismissing_one_line_dismisses_its_order(self, shop, api):
        shop.load(table(LINES, *self.BAD_LINE, self.NO_ID))
        act(api, "dismiss", 3)
        assert statuses().count("dismissed") == 2

    def test_a_line_given_the_id_of_a_held_order_waits_for_it(self, shop, api):
        source = shop.load(table(LINES, *self.BAD_LINE, self.NO_ID))
        act(api, "replay", 4, order_id="1")
        assert (counts(source), totals()) == ({"invalid_amount": 3}, {})
        act(api, "replay", 3, unit_price="5.00")
        assert (counts(source), totals()) == ({"accepted": 3}, {"1": 2200})

    @pytest.mark.parametrize("imported_before", [False, True])
    def test_a_line_never_replaces_the_lines_of_a_stored_order(self, shop, api, imported_before):
        tee = self.BAD_LINE[0]
        if imported_before:
            shop.load(table(LINES, tee))
        source = shop.load(table(LINES, tee, self.NO_ID))
        api.post(f"imports/{source.pk}/replace/", {"column": "order_id", "old": "", "new": "1"})
        assert act(api, "replay", 3).json()["reason"] == "incomplete_order"
        assert (counts(source)["incomplete_order"], lines("1")) == (1, [(1, "TEE", 1)])

    def test_a_line_never_stands_in_for_a_dismissed_order(self, shop, api):
        shop.load(table(LINES, *self.BAD_LINE, self.NO_ID))
        act(api, "dismiss", 2)
        assert act(api, "replay", 4, order_id="1").json()["reason"] == "incomplete_order"
        assert totals() == {}

    def test_lines_given_one_new_id_become_one_order(self, shop, api):
        source = shop.load(table(LINES, self.NO_ID, self.NO_ID))
        act(api, "fix", 2, order_id="9")
        act(api, "replay", 3, order_id="9")
        assert (counts(source), totals()) == ({"accepted": 2}, {"9": 1400})

    def test_a_line_moved_to_another_order_is_not_dismissed_with_its_first(self, shop, api):
        shop.load(table(LINES, *self.BAD_LINE))
        act(api, "fix", 2, order_id="2")
        act(api, "dismiss", 3)
        act(api, "replay", 2)
        assert totals() == {"2": 1000}

    def test_naming_an_unknown_store_updates_the_order_there(self, shop, api):
        shop.load(table(LINES, self.BAD_LINE[0]))
        source = shop.load(table(f"store,{LINES}", "Main,1,2026-07-01,TEE,12.00"), store=None)
        api.post(f"imports/{source.pk}/replace/", {"column": "store", "old": "Main", "new": "A"})
        assert (counts(source), totals()) == ({"updated": 1}, {"1": 1200})


class TestMalformedRows:
    SLIPPED = table(HEAD, "1,c1,2026-07-01,paid,10.00", "2,c2,2026-07-01,paid,1,200.00")

    def test_a_row_with_extra_cells_is_held_until_they_are_empty(self, shop, api):
        source = shop.load(self.SLIPPED)
        assert act(api, "replay", 3, total="1200.00").json()["status"] == "open"
        act(api, "replay", 3, **{"Extra cell 1": ""})
        assert (counts(source), totals()["2"]) == ({"accepted": 2}, 120000)

    def test_a_row_that_nobody_has_looked_at_stays_as_it_is(self, shop, api):
        source = shop.load(self.SLIPPED)
        before = QuarantinedRow.objects.values("status", "detail", "corrected").get()
        api.post(f"imports/{source.pk}/replace/", {"column": "status", "old": "paid", "new": "x"})
        api.post(f"imports/{source.pk}/replay/")
        assert QuarantinedRow.objects.values(*before).get() == before
        assert counts(source) == {"accepted": 1, "malformed_row": 1}


class TestLargeReplays:
    @pytest.fixture
    def source(self, shop, api, monkeypatch):
        monkeypatch.setattr(quarantine, "REPLAY_AT_ONCE", 2)
        monkeypatch.setattr(quarantine, "BATCH", 1)
        source = shop.load(MIXED)
        api.post(f"imports/{source.pk}/replace/", MEANS_PAID)
        return source

    @pytest.fixture
    def second_batch_fails(self, monkeypatch):
        calls = iter([replay.replay_batch, lambda *arguments: 1 / 0, *[replay.replay_batch] * 2])
        monkeypatch.setattr(quarantine, "replay_batch", lambda *arguments: next(calls)(*arguments))

    def test_a_worker_replays_them_and_figures_say_so_meanwhile(self, shop, source):
        assert statuses() == ["replaying"] * 3 + ["open"]
        assert (import_is_running(shop.store()), import_is_running(shop.store("B"))) == (
            True,
            False,
        )
        work()
        assert counts(source) == {"accepted": 3, "invalid_amount": 1, "invalid_date": 1}
        assert (import_is_running(shop.store()), PurchaseSummary.objects.count()) == (False, 3)

    def test_a_worker_that_fails_part_way_is_followed_by_another(self, source, second_batch_fails):
        with pytest.raises(ZeroDivisionError):
            work()
        assert counts(source)["accepted"] == 2
        work()
        assert (counts(source)["accepted"], PurchaseSummary.objects.count()) == (3, 3)

    def test_rows_are_opened_again_when_the_workers_give_up(self, source, second_batch_fails):
        with pytest.raises(ZeroDivisionError):
            work()
        Job.objects.update(attempts=MAX_ATTEMPTS)
        work()
        assert statuses() == ["replayed", "open", "open", "open"]
        assert PurchaseSummary.objects.count() == 2

    def test_a_revert_overtakes_the_worker(self, source):
        command("revert_import", source.pk, "--tenant", "acme", "--yes")
        work()
        assert (totals(), Import.objects.get().status) == ({}, "reverted")


def test_the_download_has_each_open_row_with_its_reason_and_no_formula(shop, api):
    source = shop.load(table(HEAD, "1,=1+1,never,paid,-5.00", "2,@c2,2026-07-01,+odd,1.00"))
    response = api.get(f"imports/{source.pk}/quarantined/")
    header, *rows = csv.reader(io.StringIO(response.getvalue().decode("utf-8-sig")))
    assert header == ["quarantine_line", "quarantine_reason", "quarantine_detail", *HEAD.split(",")]
    assert [row[:2] + row[3:] for row in rows] == [
        ["2", "invalid_date", "1", "'=1+1", "never", "paid", "-5.00"],
        ["3", "unknown_status", "2", "'@c2", "2026-07-01", "'+odd", "1.00"],
    ]


def test_the_download_can_be_corrected_and_imported(shop, api):
    text = api.get(f"imports/{shop.load(MIXED).pk}/quarantined/").getvalue()
    again = shop.load(text.replace(b",someday,", b",2026-07-05,"))
    assert (outcome(again), totals()["5"]) == ({"accepted": 1, "unknown_status": 3}, 5000)


class TestAccess:
    ROW_ACTIONS = ("fix", "replay", "dismiss")

    def test_a_viewer_reads_rows_without_their_cells_and_changes_nothing(self, shop, api):
        source = shop.load(table("placed_at,total,discount_code", "never,1.00,SECRET5"))
        viewer = shop.api("viewer")
        before = stored_state("ApiKey")
        assert viewer.get("quarantine/").json()["results"][0]["raw"]["discount_code"] == "[hidden]"
        assert api.get("quarantine/").json()["results"][0]["raw"]["discount_code"] == "SECRET5"
        refused = [act(viewer, action, 2) for action in self.ROW_ACTIONS]
        refused += [viewer.post(f"imports/{source.pk}/{a}/") for a in ("replay", "dismiss")]
        refused += [viewer.post(f"imports/{source.pk}/replace/", MEANS_PAID)]
        refused += [viewer.get(f"imports/{source.pk}/quarantined/")]
        assert {response.status_code for response in refused} == {403}
        assert stored_state("ApiKey") == before

    def test_a_member_limited_to_a_store_resolves_that_stores_rows_only(self, shop):
        shop.load(MIXED)
        assert act(shop.api("operator", ["B"]), "dismiss", 6).status_code == 404
        assert act(Shop.create().api(), "dismiss", 6).status_code == 404
        replayed = act(shop.api("operator", ["A"]), "replay", 6, placed_at="2026-07-05")
        assert replayed.json()["status"] == "replayed"

    def test_such_a_member_reads_but_cannot_resolve_rows_of_a_file_that_spans_stores(self, shop):
        rows = [f"{store},1,c1,never,paid,1.00" for store in "ABZ"]
        shop.load(table(f"store,{HEAD}", *rows), store=None)
        limited = shop.api("operator", ["A"])
        assert [row["line"] for row in limited.get("quarantine/").json()["results"]] == [2]
        for action in self.ROW_ACTIONS:
            response = act(limited, action, 2)
            assert (response.status_code, response.json()["code"]) == (403, "denied_scope")
        assert statuses() == ["open"] * 3
