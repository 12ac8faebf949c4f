"""Every command that reads a table can be told its encoding."""

import pytest

from orders.models import AdRow, Candidate
from tests.support.shop import command

WHERE = ("--tenant", "acme", "--store", "A")


@pytest.fixture
def run(shop, tmp_path):
    def run(name, text, *arguments, encoding="cp1251"):
        (path := tmp_path / "file.csv").write_bytes(text.encode(encoding))
        assert "--encoding" in command(name, path, *arguments)[1]["detail"]
        assert command(name, path, *arguments, "--encoding", "hex")[1]["code"] == "invalid_request"
        return command(name, path, *arguments, "--encoding", encoding)[1]

    return run


def test_an_ad_report(run):
    run("import_ads", "Campaign,Impr.,Cost\nРаспродажа,10,15.50\n", *WHERE)
    assert AdRow.objects.values_list("campaign", "spend_micros").get() == ("Распродажа", 15_500_000)


def test_pairs_with_a_full_width_score(shop, run):
    shop.load("customer_id,name\n顧客一号,Ken Sato\n顧客二号,Ken Satou\n", "customers")
    run(
        "import_matches", "left,right,score\n顧客一号,顧客二号,０．９７\n", *WHERE, encoding="cp932"
    )
    assert Candidate.objects.get().imported_score == 0.97


def test_lift(run):
    text = "arm,spend\nконтроль,1\nконтроль,3\nкупон,5\nкупон,9\n"
    (arm,) = run("lift", text, "--arm=arm", "--control=контроль", "--outcome=spend")["arms"]
    assert (arm["arm"], arm["difference"]) == ("купон", 5)


def test_did(run):
    text = "treated,after,выручка\n0,0,1\n0,1,2\n1,0,3\n1,1,9\n"
    assert (
        run("did", text, "--treated=treated", "--after=after", "--outcome=выручка")["estimate"] == 5
    )
