import pytest
import time_machine

from orders.files.cells import BadCell
from orders.files.dates import DateStyle, DateSurvey, read_time
from tenants.base.refusals import Refusal


def column(cells, told=None, elsewhere=(), usual=None):
    survey = DateSurvey("Date")
    survey.add(cells)
    style = survey.style(told=told, elsewhere=set(elsewhere), usual=usual)
    return [style.read(cell) for cell in cells]


@pytest.mark.parametrize(
    "cell",
    [
        *[
            "2026-07-31",
            "'2026-07-31",
            " 2026-7-31 ",
            "2026/07/31",
            "2026. 7. 31.",
            "2026年7月31日",
        ],
        *["20260731", "20260731.0", "31072026", "07312026", "２０２６－０７－３１", "2026‑07‑31"],
        *["31/07/2026", "7/31/2026", "31.7.2026", "31-07-26", "7/31/26", "46234", "46234.0"],
        *["31 Jul 2026", "31-Jul-26", "31JUL2026", "July 31st, 2026", "Friday, July 31, 2026"],
        *["31. Juli 2026", "31 juillet 2026", "31 de julio de 2026", "2026-Jul-31"],
    ],
)
def test_a_day_is_read_in_its_usual_spellings(cell):
    assert column([cell])[0].isoformat() == "2026-07-31T00:00:00"


@pytest.mark.parametrize(
    ("cell", "clock"),
    [
        ("2026-07-31 22:05", "22:05:00"),
        ("2026-07-31 10:05 PM", "22:05:00"),
        ("2026-07-31 10 PM", "22:00:00"),
        ("2026-07-31 10:05:00.1 PM", "22:05:00.100000"),
        ("2026-07-31 10:05:00 PM", "22:05:00"),
        ("2026-07-31 10:05 PM +0100", "22:05:00+01:00"),
        ("2026-07-31 12:05 am", "00:05:00"),
        ("2026-07-31T22:05:00Z", "22:05:00+00:00"),
        ("2026-07-31T22:05:00.000Z", "22:05:00+00:00"),
        ("2026-07-31 22:05:00 -0700", "22:05:00-07:00"),
        ("2026-07-31 22:05:00 UTC", "22:05:00+00:00"),
        ("2026-07-31 22:05:00 PDT", "22:05:00-07:00"),
        ("2026-07-31 22:05:00+00", "22:05:00+00:00"),
        ("2026-07-31 22:05 GMT-5", "22:05:00-05:00"),
        ("20260731T220500+0200", "22:05:00+02:00"),
        ("20260731220500", "22:05:00"),
        ("7/31/2026 10:05\u202fPM", "22:05:00"),
        ("31.07.2026 22.05", "22:05:00"),
        ("31.07.2026, 22:05 Uhr", "22:05:00"),
        ("22:05 31/07/2026", "22:05:00"),
        ("Jul 31, 2026 at 10:05 pm", "22:05:00"),
        ("Fri, 31 Jul 2026 22:05:00 +0200", "22:05:00+02:00"),
        ("Fri Jul 31 22:05:00 2026", "22:05:00"),
        ("Fri Jul 31 2026 22:05:00 GMT+0200 (Central European Summer Time)", "22:05:00+02:00"),
        ("31/Jul/2026:22:05:00 +0200", "22:05:00+02:00"),
        ("46234.75", "18:00:00"),
        ("46234,75", "18:00:00"),
        ("1785535500", "22:05:00+00:00"),
        ("1785535500000", "22:05:00+00:00"),
    ],
)
def test_a_time_and_an_offset_are_kept(cell, clock):
    assert column([cell])[0].isoformat() == f"2026-07-31T{clock}"


@pytest.mark.parametrize(
    "cell",
    [
        *["2026-07-32", "2026-02-29", "2026-07", "Jul-26", "July 31", "46234", "0026-07-31"],
        *["2026-07-31 25:00", "2026-07-31 10:00 XYZ", "yesterday", "########", "," * 5000],
    ],
)
def test_what_is_not_one_certain_date_is_a_bad_cell(cell):
    with pytest.raises(BadCell, match="not a date"):
        DateStyle().read(cell)


@pytest.mark.parametrize("cell", ["", " ", "NaT", "0000-00-00 00:00:00", "00/00/0000"])
def test_a_placeholder_is_no_date(cell):
    assert DateStyle().read(cell) is None


@pytest.mark.parametrize(
    ("cells", "context", "first"),
    [
        (["03/04/2026", "13/04/2026"], {}, "2026-04-03"),
        (["03/04/2026", "04/13/2026"], {}, "2026-03-04"),
        (["03/04/2026", "04/13/2026"], {"usual": "dmy"}, "2026-03-04"),
        (["03/04/2026"], {"usual": "mdy"}, "2026-03-04"),
        (["03/04/2026"], {"elsewhere": ["dmy"]}, "2026-04-03"),
        (["03/04/2026"], {"told": "dmy", "elsewhere": ["mdy"]}, "2026-04-03"),
        (["04/04/2026"], {}, "2026-04-04"),
        (["03/04/26", "20/04/26"], {}, "2026-04-03"),
        (["31/12/99"], {}, "1999-12-31"),
        (["26/07/02"], {"told": "ymd"}, "2026-07-02"),
    ],
)
def test_the_whole_column_decides_the_order(cells, context, first):
    assert str(column(cells, **context)[0].date()) == first


@pytest.mark.parametrize(
    ("cells", "why"),
    [
        (["03.04.2026", "05.04.2026"], "as in 03.04.2026"),
        (["03042026"], "as in 03042026"),
        (["13/04/2026", "04/13/2026"], "others with the month first"),
        (["26/07/02", "26/07/20"], "two-digit year"),
        (["26/07/02", "26/07/03"], "two-digit year"),
        (["26-07-31"], "two-digit year"),
    ],
)
def test_a_column_that_does_not_decide_it_is_refused_by_name(cells, why):
    with time_machine.travel("2026-09-01"), pytest.raises(Refusal, match=why) as refusal:
        column(cells)
    assert refusal.value.code == "ambiguous_dates"
    assert "“Date”" in refusal.value.detail
    assert "--date-order" in refusal.value.detail


def test_a_stray_number_among_dates_is_not_an_excel_day():
    with pytest.raises(BadCell):
        column(["2026-07-01", "2026-07-02", "46234"])


@pytest.mark.parametrize("cell", ["18:00", "6:00:00 PM", "6pm", "0.75", "1899-12-30T18:00:00"])
def test_a_time_may_stand_in_a_column_of_its_own(cell):
    assert read_time(cell).isoformat() == "18:00:00"


@pytest.mark.parametrize(
    ("zone", "store_zone", "hours"),
    [
        ("MESZ", "UTC", 2),
        ("ACST", "UTC", 9.5),
        ("PST", "UTC", -8),
        ("PST", "Asia/Manila", 8),
        ("CST", "America/New_York", -6),
        ("CST", "Asia/Shanghai", 8),
        ("IST", "Asia/Kolkata", 5.5),
        ("IST", "Europe/Dublin", 1),
    ],
)
def test_an_abbreviation_is_read_as_the_store_would_mean_it(zone, store_zone, hours):
    moment = DateStyle(store_zone=store_zone).read(f"2026-07-02 10:00 {zone}")
    assert moment.utcoffset().total_seconds() == hours * 3600


@pytest.mark.parametrize("zone", ["CST", "IST", "AST"])
def test_an_abbreviation_of_several_zones_is_not_guessed(zone):
    with pytest.raises(BadCell, match="several time zones"):
        DateStyle(store_zone="Europe/Berlin").read(f"2026-07-02 10:00 {zone}")
