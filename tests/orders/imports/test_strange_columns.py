"""A column whose header means nothing to Counterfoil is judged by what it holds."""

import pytest

from tests.orders.imports.helpers import consents
from tests.orders.imports.test_unread_columns import answer, basket, net, orders, people, question


def abroad(header, cells):
    """Orders of 50.00, under headers that are not in English."""
    return orders(header, *cells.split("|")).replace("order_id,date,", "Bestellnummer,Datum,")


@pytest.mark.parametrize(
    ("header", "cells", "words", "kept"),
    [
        ("Godtgjort", "0.00|10.00", "refunded amount", 90),
        ("लौटाई गई राशि", "|10.00", "refunded amount", 90),
        ("Renunțat la", "|20.07.2026", "is cancelled", 50),
        ("Ingetrokken", "nee|ja", "is cancelled", 50),
        ("Motivo recesso", "|Taglia errata", "is cancelled", 50),
    ],
)
def test_an_amount_or_a_mark_on_some_orders_is_asked_about(shop, header, cells, words, kept):
    answer(shop, abroad(header, cells), words)
    assert net() == kept * 100


@pytest.mark.parametrize(
    ("header", "sold", "lost"),
    [
        ("Läge", "2", "8"),
        ("Kz", "A", "S"),
        ("Pozn.", "Vyřízeno", "Nevyzvednuto"),
        ("Итог", "Выдан", "Не выкуплен"),
        ("สถานะคำสั่งซื้อ", "S", "C"),
    ],
)
def test_codes_and_unknown_words_may_be_a_status(shop, header, sold, lost):
    file = abroad(header, f"{sold}|{lost}")
    assert f'"status={header}"' in question(shop, file).detail
    shop.load(file, map={"status": header}, statuses={sold: "paid", lost: "cancelled"})
    assert net() == 5000


@pytest.mark.parametrize(
    "file", [abroad("Açıklama", "Satış|Bankaya aktarım"), orders("category", "charge", "fee")]
)
def test_other_rows_beside_sales_show_a_ledger(shop, file):
    assert '--map "event=' in question(shop, file).detail


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Land", "DE|AT"),
        ("Cidade,Estado", "Santos,SP|Niterói,RJ"),
        ("Descuento", "0.00|5.00"),
        ("Uwagi", "|Nie dzwonić"),
        ("Betaalmethode", "iDEAL|Overboeking"),
        ("Телефон", "+79001234567|"),
        ("Vendedor", "Ana|Luis"),
    ],
)
def test_an_ordinary_column_raises_no_question(shop, header, cells):
    shop.load(abroad(header, cells))
    assert net() == 10_000


@pytest.mark.parametrize(
    ("file", "words", "kept"),
    [
        (basket("VAT", "3.33", "0.83"), "add nothing", 2500),
        (basket("VAT", "3.33", "0.83"), "on top", 2916),
        (basket("discount", "20", "10"), "still to be taken off", 2050),
        (basket("Savings", "20%", "10%"), "in percent", 2050),
    ],
)
def test_a_charge_is_judged_against_the_prices(shop, file, words, kept):
    answer(shop, file, words)
    assert net() == kept


def test_returned_pieces_are_not_offered_as_a_refund(shop):
    asked = question(shop, basket("Qty returned", "1", "0")).detail
    assert "cannot be worked out from pieces" in asked
    assert "=Qty returned" not in asked
    shop.load(basket("Qty returned,Refunded", "1,10.00", "0,"))
    assert net() == 1500


@pytest.mark.parametrize(
    ("header", "cells"), [("Sprzeciw", ["nie", "tak"]), ("Robinson", ["", "2026-02-14"])]
)
def test_an_unknown_mark_on_customers_may_be_an_opt_out(shop, header, cells):
    shop.load(people("consent", "yes", "yes"), "customers")
    assert f'"opted_out={header}"' in question(shop, people(header, *cells), "customers").detail
    shop.load(people(header, *cells), "customers", map={"opted_out": header})
    assert list(consents().values()) == ["yes", "no"]


@pytest.mark.parametrize("other", ["enabled", "blocklisted", "paused"])
def test_an_unknown_status_in_listmonks_export_is_asked_about(shop, other):
    shop.load(people("consent", "yes"), "customers")
    file = people("uuid,attributes,status", "u1,{},paused", f"u2,{{}},{other}")
    assert '"list_status=status"' in question(shop, file, "customers").detail
    shop.load(file, "customers", map={"list_status": "status"}, statuses={"paused": "unsubscribed"})
    assert next(iter(consents().values())) == "no"
