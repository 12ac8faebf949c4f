import pytest
from django.core.management import call_command
from pytest import approx  # noqa: PT013

from tests.journeys.test_public_data import DATA
from tests.support.shop import command

LIFT = ("--arm", "group", "--control", "none", "--outcome", "spend")
DID = ("--treated", "treated", "--after", "after", "--outcome", "bought")


def public(name):
    if not (DATA / name).exists():
        pytest.skip("Set COUNTERFOIL_TEST_DATA to a folder with the data set.")
    return DATA / name


@pytest.fixture
def file(tmp_path):
    def write(text):
        (tmp_path / "test.csv").write_text(text)
        return tmp_path / "test.csv"

    return write


def test_hillstroms_e_mail_test_gives_its_reference_figures():
    arms = (public("hillstrom.csv.gz"), "--arm", "segment", "--control", "No E-Mail")
    _, spend = command("lift", *arms, "--outcome", "spend", "--control-share", 1 / 3)
    mens = spend["arms"][0]
    assert (spend["rows"], mens["arm"], mens["n"]) == (64_000, "Mens E-Mail", 21_307)
    assert (mens["difference"], *mens["ci95"]) == approx((0.769827, 0.485140, 1.054515), abs=1e-6)
    assert spend["split"]["passed"]
    _, conversion = command("lift", *arms, "--outcome", "conversion")
    assert conversion["arms"][0]["difference"] == approx(0.006805, abs=1e-6)


def test_card_and_krueger_gives_its_reference_figures():
    columns = ("--treated", "nj", "--after", "d", "--outcome", "fte")
    _, result = command("did", public("card_krueger.csv"), *columns)
    assert result["n"] == 794
    assert (result["estimate"], result["standard_error"]) == approx((2.7536, 1.7955), abs=1e-4)


def test_from_20_to_25_against_18_to_20_is_three_points(file):
    cells = {"1,0": 20, "1,1": 25, "0,0": 18, "0,1": 20}
    rows = [f"{cell},{int(n < bought)}\n" for cell, bought in cells.items() for n in range(100)]
    _, result = command("did", file("treated,after,bought\n" + "".join(rows)), *DID)
    assert (result["estimate"], result["n"]) == (approx(0.03), 400)
    assert result["ci95"][0] < 0 < result["ci95"][1]

    rates = "treated,pre,20%\ntreated,post,25%\ncontrol,pre,18%\ncontrol,post,20%\n"
    _, result = command("did", file("Treated,After,Bought\n" + rates), *DID)
    assert (result["estimate"], result["ci95"]) == (approx(0.03), None)


def test_one_treated_store_gives_no_clustered_interval(file, capsys):
    rows = [f"{s},{int(s == 0)},{w // 2},{s + w * w % 3}\n" for s in range(4) for w in range(4)]
    call_command("did", file("store,treated,after,bought\n" + "".join(rows)), *DID, unit="store")
    assert "at least two units in each group" in capsys.readouterr().out


@pytest.mark.parametrize(
    "text",
    [
        "group,spend\nnone,1\nnone,3\nmail,1002.5\nmail,4\nmail,\n",
        'Test of May\n\nGroup;Spend\nNone;1\nnone. ;3,0\nmail;"1.002,50 €"\nMail;4\nmail;NA\n',
        "group\tspend\nnone\t1e0\nnone\t$3\nmail\t1,002.50\nmail\t4\n\t7\n",
    ],
)
def test_spellings_do_not_change_the_answer_and_blanks_are_counted_not_zeroed(file, text):
    _, result = command("lift", file(text), *LIFT)
    (mail,) = result["arms"]
    assert (mail["n"], mail["difference"]) == (2, 501.25)
    assert (result["rows"], result["incomplete_rows"]) == (5, 1)


def test_a_control_of_the_wrong_size_fails_the_split_check(file, capsys):
    path = file("group,spend\n" + "none,no\n" * 30 + "mail,yes\n" * 70)
    call_command("lift", path, *LIFT, control_share=0.5)
    assert "does not fit the plan" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "code", "names"),
    [
        ("group,total\nnone,1\n", "missing_column", "“total”"),
        ("group,spend,spend\nnone,1,2\n", "ambiguous_column", "“spend”"),
        ("group,spend\na,1\nb,2\n", "unknown_control", "“a”, “b”"),
        ("group,spend\nnone,1\nnone,2\n", "not_identified", "control"),
        ("group,spend\n", "not_identified", "No row"),
        ("group,spend\nnone,1\nmail,inf\n", "invalid_number", "Line 3"),
        ("group,spend\nnone,12\nmail,x\n", "invalid_number", "Line 3"),
        ("group,spend\nnone,£1\nmail,€2\n", "mixed_currencies", "Line 3"),
        ("group;spend\nnone;1.234\nmail;2.500\n", "ambiguous_amounts", "--decimal-mark"),
        ("group,spend\nnone,1\nnone,2\nmail,1,200\nmail,3\n", "unreadable_file", "Line 4"),
    ],
)
def test_a_file_that_cannot_answer_is_refused_with_the_cause(file, text, code, names):
    status, refusal = command("lift", file(text), *LIFT)
    assert (status, refusal["code"]) == (1, code)
    assert names in refusal["detail"]


def test_did_names_the_missing_group_and_a_missing_file(file, tmp_path):
    _, refusal = command("did", file("treated,after,bought\n1,0,1\n1,1,2\n0,0,1\n"), *DID)
    assert "comparison group has no outcome after" in refusal["detail"]
    assert command("did", tmp_path / "absent.csv", *DID)[1]["code"] == "unreadable_file"
