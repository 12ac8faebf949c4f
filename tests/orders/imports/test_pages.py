"""An import's report, its quarantine and its revert, in the admin."""

import pytest

from orders.models import Import, QuarantinedRow
from tests.orders.imports.helpers import outcome, table, totals
from tests.support.shop import work

HEAD = "store,order_id,placed_at,status,total,discount_code"
MIXED = table(
    HEAD,
    "A,1,2026-07-01,paid,10.00,",
    "A,2,2026-07-02,squared away,20.00,SECRET5",
    "A,3,2026-07-03,squared away,30.00,",
    "B,4,someday,paid,40.00,",
)


@pytest.fixture
def source(shop):
    return shop.load(MIXED, store=None)


@pytest.fixture
def browser(shop):
    return shop.browser("operator")


@pytest.fixture
def rows(shop):
    return f"{shop.url}orders/quarantinedrow/"


def held(line):
    return QuarantinedRow.objects.get(line_number=line)


def now(source):
    return outcome(Import.objects.get(pk=source.pk))


def test_the_report_groups_waiting_rows_by_reason(shop, source, browser):
    page = browser.get(f"{shop.url}orders/import/{source.pk}/change/")
    groups = [(group["reason"], group["count"]) for group in page.context["reasons"]]
    assert groups == [("unknown_status", 2), ("invalid_date", 1)]
    assert "1 accepted, 3 quarantined" in browser.get(f"{shop.url}orders/import/").text


@pytest.mark.parametrize(
    ("row", "suspects"),
    [
        ("A,1,someday,paid,lots,", ["placed_at", "total"]),
        ("A,,2026-07-01,,1.00,", ["order_id"]),
        ("Z,1,2026-07-01,paid,1.00,", ["store"]),
        ("A,1,2026-07-01,paid,-1.00,", ["total"]),
    ],
)
def test_the_cells_at_fault_are_marked(shop, browser, rows, row, suspects):
    shop.load(table(HEAD, row), store=None)
    form = browser.get(f"{rows}{held(2).pk}/change/").context["form"]
    assert [field.label for field in form if "cf-suspect" in str(field)] == suspects


def test_a_row_is_saved_then_replayed(source, browser, rows):
    row = f"{rows}{held(5).pk}/"
    still_bad = browser.post(f"{row}replay/", {"cell-2": "tomorrow"}, follow=True)
    assert "still cannot be imported: 1" in still_bad.text
    assert browser.post(f"{row}correct/", {"cell-2": "2026\x0007"}).status_code == 400
    browser.post(f"{row}correct/", {"cell-2": "2026-07-04"})
    assert "4" not in totals()
    assert "Rows imported: 1" in browser.post(f"{row}replay/", follow=True).text
    assert totals()["4"] == 4000


def test_fixing_many_starts_from_the_value_at_fault(source, browser, rows):
    url = f"{rows}{source.pk}/replace/?reason=unknown_status"
    suggested = browser.get(url).context["form"].initial
    assert suggested == {"column": "status", "old": "squared away"}
    assert "Rows imported: 2" in browser.post(url, {**suggested, "new": "paid"}, follow=True).text
    assert now(source) == {"accepted": 3, "invalid_date": 1}


def test_selected_rows_are_dismissed_and_leave_the_list(source, browser, rows):
    action = {"action": "dismiss_selected", "_selected_action": [held(3).pk, held(4).pk]}
    page = browser.post(rows, action, follow=True)
    assert list(page.context["cl"].result_list) == [held(5)]
    assert len(browser.get(rows, {"status": "dismissed"}).context["cl"].result_list) == 2


def test_all_rows_are_replayed_or_dismissed_from_the_report(source, browser, rows):
    browser.post(f"{rows}{held(5).pk}/correct/", {"cell-2": "2026-07-04"})
    browser.post(f"{rows}{source.pk}/replay-all/")
    assert "Rows waiting: 2" in browser.get(f"{rows}{source.pk}/dismiss-all/").text
    page = browser.post(f"{rows}{source.pk}/dismiss-all/", follow=True)
    assert "2 of the quarantined rows have been dismissed" in page.text
    assert now(source) == {"accepted": 2, "unknown_status": 2}


def test_the_rows_can_be_downloaded(shop, source, browser):
    download = browser.get(f"{shop.url}orders/import/{source.pk}/download/")
    assert len(download.getvalue().splitlines()) == 1 + 3


def test_a_viewer_sees_a_row_but_neither_its_cells_nor_a_way_to_change_it(shop, source, rows):
    viewer = shop.browser("viewer")
    page = viewer.get(f"{rows}{held(3).pk}/change/")
    assert ("Unknown status" in page.text, page.context["form"]) == (True, None)
    listed = viewer.get(rows).text
    assert "SECRET5" not in page.text + listed
    assert "[hidden]" not in listed
    viewer.post(rows, {"action": "dismiss_selected", "_selected_action": [held(3).pk]})
    assert viewer.post(f"{rows}{held(3).pk}/dismiss/").status_code == 403
    assert held(3).status == "open"


def test_a_limited_member_reads_only_their_rows_of_a_file_that_spans_stores(shop, source, rows):
    limited = shop.browser("operator", ["B"])
    assert list(limited.get(rows).context["cl"].result_list) == [held(5)]
    assert "a file that spans stores" in limited.get(f"{rows}{held(5).pk}/change/").text
    assert limited.post(f"{rows}{held(5).pk}/replay/", {"cell-2": "x"}).status_code == 403
    assert limited.get(f"{rows}{held(3).pk}/change/").status_code == 404
    assert limited.get(f"{shop.url}orders/import/{source.pk}/download/").status_code == 404


def test_an_import_is_reverted_after_a_preview(shop, source, browser):
    url = f"{shop.url}orders/import/{source.pk}/revert/"
    assert browser.get(url).context["preview"].effects() == [(1, "Orders removed")]
    assert totals() == {"1": 1000}
    assert "being taken back" in browser.post(url, follow=True).text
    work()
    assert (totals(), browser.get(url).status_code) == ({}, 409)
