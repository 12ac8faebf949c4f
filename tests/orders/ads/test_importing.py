from datetime import date

import pytest
import xlsxwriter
from django.core.management import call_command

from orders.ads.definitions import claimed, open_questions
from orders.models import AdReport
from tenants.base.refusals import Refusal
from tenants.lifecycle.services import files_folder
from tests.support.ads import GOOGLE, META, load_ads
from tests.support.shop import command, stored_state

WHERE = ("--tenant", "acme", "--store", "A")
MARCH = (date(2026, 3, 1), date(2026, 3, 31))


def test_googles_rows_are_added_up_and_its_own_total_is_explained(shop):
    _, report = command("import_ads", GOOGLE, *WHERE)
    assert (report["platform"], report["currency"]) == ("google", "USD")
    assert (report["rows"], report["spend_minor"], report["conversions"]) == (2, 101_401, 61.5)
    assert report["skipped"] == {"title": 2, "footer": 2}
    assert report["definition"]["period"] == {"value": "2026-03-01 to 2026-03-31", "source": "file"}
    assert list(report["questions"]) == ["timezone", "attribution_window", "conversion"]
    assert "says 1,014.00 USD. The difference is rounding." in report["notes"][0]
    assert AdReport.objects.get().path.read_bytes() == GOOGLE.read_bytes()


def test_metas_spend_is_rounded_once_and_reach_is_no_purchase(shop):
    report = load_ads(shop, META)
    assert (report.platform, report.rows, report.spend_minor) == ("meta", 3, 89_576)
    assert (report.purchases, report.conversion_kinds) == (49, ["purchase", "reach"])
    assert report.attribution_windows == ["1-day click", "7-day click or 1-day view"]
    assert list(open_questions(report)) == ["timezone"]


def test_the_same_file_again_adds_nothing_but_may_bring_answers(shop, capsys):
    first = load_ads(shop, GOOGLE)
    call_command(
        "import_ads", GOOGLE, *WHERE, conversion="purchase", attribution_window="30d_click"
    )
    said = capsys.readouterr().out
    assert f"{first.pk}, which was imported before" in said
    assert "Attribution window: 30-day click" in said
    assert claimed(AdReport.objects.get()) == (61_500_000, 3_215_100_000)


@pytest.mark.parametrize(
    "text",
    [
        'Campaign report\n"March 1, 2026 - March 31, 2026"\nCampaign,Currency code,Cost\n'
        'Total: clearance,EUR,"1,200.25"\nBrand,EUR,34.25\nTotal: Account,EUR,"1,234.50"\n',
        'Campaign report\n"March 1, 2026 - March 31, 2026"\nCampaign,Currency code,Cost\n'
        'Brand,EUR,"1,200.25"\nTotal: Clearance,EUR,34.25\nTotal: Account,EUR,"1,234.50"\n'
        "Total: Experiments,EUR,0.00\n",
        'Campaign report\n"March 1, 2026 - March 31, 2026"\nCampaign,Currency code,Cost\n'
        'Brand,EUR,"1,200.25"\n\nTotal: Clearance,EUR,34.25\n\nTotal: Account,EUR,"1,234.50"\n'
        "\nTotal: Experiments,EUR,5.00\n",
        "Campaign report\nMar 1, 2026-Mar 31, 2026\nDay,Campaign,Currency code,Cost\n"
        "2026-03-04,Brand,EUR,1200.25\n2026-03-05,Brand,EUR,34.25\n"
        "2026-03-04,Total: Account,EUR,1200.25\n2026-03-05,Total: Account,EUR,34.25\n"
        " --,Total: Account,EUR,1234.50\n",
        "Kampagnenbericht\n1. März 2026 - 31. März 2026\nKampagne;Währungscode;Kosten;Impr.\n"
        "Marke;EUR;1.200,25;30.500\nLeinen;EUR;34,25;12\nGesamt: Konto;EUR;1.234,50;30.512\n",
        "Reporting starts,Reporting ends,Campaign name,Ad name,Amount spent (EUR)\n"
        "01/03/2026,31/03/2026,,,1234.5\n01/03/2026,31/03/2026,Spring,Red,1200.25\n"
        "01/03/2026,31/03/2026,Spring,Blue,34.25\n",
    ],
    ids=[
        "a campaign called Total",
        "and as the last one",
        "blank rows",
        "by day",
        "in German",
        "Meta's summary row",
    ],
)
def test_totals_are_never_counted_as_campaigns(shop, text):
    report = load_ads(shop, text)
    assert (report.rows, report.spend_minor, report.currency) == (2, 123_450, "EUR")
    assert ((report.first_day, report.last_day), report.notes) == (MARCH, [])


def test_a_workbook_with_a_column_of_purchases(shop, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "meta.xlsx") as book:
        sheet = book.add_worksheet()
        header = ["Campaign name", "Amount spent (JPY)", "Purchases", "Purchases conversion value"]
        for at, row in enumerate([header, ["Spring", 1500, 3, 9000], ["Reach", 700]]):
            sheet.write_row(at, 0, row)
    report = load_ads(shop, tmp_path / "meta.xlsx")
    assert (report.spend_minor, claimed(report)) == (2200, (3_000_000, 9_000_000_000))
    assert list(open_questions(report)) == ["period", "timezone", "attribution_window"]


def test_nameless_rows_count_when_no_row_has_a_name_and_a_blank_spend_is_noted(shop):
    report = load_ads(
        shop, "Campaign name,Impressions,Amount spent （GBP）\n,10,2.50\n,9,n/a\n,8,1\n"
    )
    assert (report.rows, report.spend_minor, report.currency) == (3, 350, "GBP")
    assert report.notes == ["Rows that give no spend, and add none: 1, from line 3."]


def test_a_missing_currency_is_asked_for_and_the_answer_sets_the_minor_unit(shop):
    text = "Campaign,Impr.,Cost\nBrand,10,1500\nTotal: Account,20,4000\n"
    report = load_ads(shop, text)
    assert list(open_questions(report)) == ["period", "timezone", "currency"]
    assert "leaves some spend out" in report.notes[0]
    assert load_ads(shop, text, currency="jpy").spend_minor == 1500


@pytest.mark.parametrize(
    ("text", "answers", "code", "names"),
    [
        ("order_id,total\n1,5\n", {}, "missing_column", "Amount spent"),
        ("product,cost\ntea,5\n", {}, "unknown_platform", "Google Ads"),
        ("Campaign,Impr.,Cost\n", {}, "unreadable_file", "no rows"),
        ("Campaign,Impr.,Cost\nA,1,2.50\nB,1,lots\n", {}, "invalid_amount", "Line 3"),
        ("Campaign,Impr.,Cost\nA,1.5,2.50\n", {}, "invalid_number", "Impr."),
        ("Campaign,Impr.,Cost\nA,1,999999999999999\n", {}, "invalid_amount", "too large"),
        ("Campaign,Currency code,Cost\nA,USD,1\nB,EUR,2\n", {}, "mixed_currencies", "EUR and USD"),
        (META, {"currency": "EUR"}, "stated_by_file", "USD"),
        (GOOGLE, {"attribution_window": "a while"}, "invalid_request", "7-day click"),
        (GOOGLE, {"timezone": "Mars"}, "unknown_timezone", "Mars"),
    ],
)
def test_a_refused_file_names_the_cause_and_leaves_nothing(shop, text, answers, code, names):
    folder = files_folder(shop.tenant.pk)
    before, files = stored_state(), set(folder.glob("*"))
    with pytest.raises(Refusal) as refusal:
        load_ads(shop, text, **answers)
    assert (refusal.value.code, names in refusal.value.detail) == (code, True)
    assert (stored_state(), set(folder.glob("*"))) == (before, files)
