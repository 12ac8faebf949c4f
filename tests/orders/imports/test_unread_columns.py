"""Invented exports, in many languages and tools' habits, are read rightly or refused."""

import re
from collections import defaultdict

import pytest

from orders.imports.reading.conventions import options_from
from orders.models import Order
from tenants.base.refusals import Refusal
from tests.orders.imports.helpers import consents, order, outcome, table, totals
from tests.support.shop import FIXTURES

pytestmark = pytest.mark.slow

LINES = "order_id,date,sku,quantity,unit_price"


def orders(header, *cells):
    """An order of 50.00 for each of `cells`, which are its further columns."""
    rows = (f"{n},2026-07-01,50.00,{own}" for n, own in enumerate(cells, 1))
    return table(f"order_id,date,total,{header}", *rows)


def people(header, *cells):
    rows = (f"p{n}@example.test,{own}" for n, own in enumerate(cells, 1))
    return table(f"email,{header}", *rows)


def basket(header, *cells):
    """One order, of two tees at 10.00 and a cap at 5.00."""
    items = zip(("TEE,2,10.00", "CAP,1,5.00"), cells, strict=True)
    return table(f"{LINES},{header}", *(f"1,2026-07-01,{item},{own}" for item, own in items))


def question(shop, file, kind="orders", **options):
    with pytest.raises(Refusal) as refused:
        shop.load(file, kind, **options)
    assert refused.value.code == "unread_column"
    return refused.value


def answer(shop, file, words):
    """Imports the file with the flags that its refusal gives for the choice with these words."""
    choices = question(shop, file).detail.partition("Answer with ")[2].split(") or ")
    flags = defaultdict(list)
    for flag, pair in re.findall(r'--(\w+) "(.*?)"', next(c for c in choices if words in c)):
        flags[flag].append(pair)
    shop.load(file, **options_from(flags).model_dump())


def net():
    kept = Order.objects.filter(is_purchase=True)
    return sum(one.total_minor - one.refunded_minor for one in kept)


# The second order of each file is no sale. `field` is what the question offers.
@pytest.mark.parametrize(
    ("header", "sold", "lost", "field"),
    [
        ("Stan zamówienia", "Zrealizowane", "Anulowane", "status"),
        ("Статус заказа", "Выполнен", "Отменён", "status"),
        ("Sipariş Durumu", "Tamamlandı", "İptal Edildi", "status"),
        ("注文ステータス", "発送済み", "キャンセル", "status"),
        ("订单状态", "交易成功", "交易关闭", "status"),
        ("주문상태", "배송완료", "취소완료", "status"),
        ("حالة الطلب", "مكتمل", "ملغي", "status"),
        ("สถานะ", "สำเร็จ", "ยกเลิกแล้ว", "status"),
        ("Κατάσταση", "Ολοκληρώθηκε", "Ακυρώθηκε", "status"),
        ("Trạng thái", "Hoàn thành", "Đã hủy", "status"),
        ("Állapot", "Kész", "Elveszett", "status"),
        ("Ergebnis", "ok", "Vollstorno", "status"),
        ("state", "sale", "cancel", "status"),
        ("Payment", "Paid", "Not yet", "status"),
        ("Field 7", "", "Återbetald", "status"),
        ("Remarks", "gift", "CANCELLED by phone", "status"),
        ("How it went", "paid", "unpaid", "status"),
        ("status,Fase", "paid,Pronto", "paid,Annullato", "order_status"),
        ("status,Shipment state", "paid,Packed", "paid,Canceled", "fulfillment_status"),
        ("status,Zahlung", "shipped,bezahlt", "shipped,unbezahlt", "paid"),
        ("Opłacone", "tak", "nie", "paid"),
        ("Unpaid", "no", "yes", "paid"),
        ("Storniert am", "", "14.07.2026", "cancelled"),
        ("Geannuleerd?", "nee", "ja", "cancelled"),
        ("isVoided", "0", "1", "cancelled"),
        ("Motivo de cancelación", "", "No hay stock", "cancelled"),
        ("Not cancelled", "TRUE", "FALSE", "cancelled"),
        ("Montant remboursé", "0.00", "50.00", "refunded"),
        ("返金額", "0", "50", "refunded"),
        ("Сумма возврата", "", "-50.00", "refunded"),
        ("Data do reembolso", "0000-00-00", "2026-07-09", "fully_refunded"),
        ("status,Returned", "paid,N", "paid,Y", "fully_refunded"),
    ],
)
def test_an_order_that_was_taken_back_never_counts_unasked(shop, header, sold, lost, field):
    file, column = orders(header, sold, lost), header.rpartition(",")[2]
    asked = question(shop, file)
    assert f'--map "{field}={column}"' in asked.detail
    assert f'--map "{field}="' in asked.detail
    meanings = {sold.rpartition(",")[2]: "paid", lost.rpartition(",")[2]: "cancelled"}
    shop.load(file, map={field: column}, statuses=meanings if "status" in field else {})
    assert (Order.objects.count(), net()) == (2, 5000)
    assert outcome(shop.load(file, store="B", map={field: ""})) == {"accepted": 2}
    assert order("2", "B").is_purchase


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Outcome", ["paid", "Completed"]),
        ("Customer type", ["new", "returning"]),
        ("Return customer,State", ["yes,Ohio"]),
        ("Customer status", ["active", "blocked"]),
        ("Fulfillment Status", ["pending", "unfulfilled", "fulfilled"]),
        ("Payment method", ["Bank transfer", "Überweisung", "Deposit"]),
        ("Type", ["Cash", "Card", "Transfer"]),
        ("Transaction type", ["Online", "In store"]),
        ("Order type", ["Pickup", "Delivery"]),
        ("Return policy", ["30 days", "No returns"]),
        ("Refundable,Return deadline", ["yes,2026-08-01"]),
        ("Erstattet,Storniert am", ['"0,00 €",', "0,00.00.0000"]),
        ("Return status", ["NO_RETURN", "Not requested", "None"]),
        ("Artikel", ["Noise cancelling headphones", "Granulat"]),
        ("Notes", ["Not cancelled", "Asked us about the refund that her sister got"]),
        ("status,Cancel reason", ["paid,", "cancelled,customer"]),
        ("refunded,Refund date,Refund reason", ["0,,", "20.00,2026-07-09,Too small"]),
        ("status,Lieferstatus", ["paid,Offen", "refunded,Retourniert"]),
        ("Size,Währung der Zahlung", ["ALL,USD", "XL,USD"]),
        ("Rabatt %,Versand", ["10,4.90"]),
        ("Discount", ["0.50", "5.00"]),
        ("Discount", ["$0.50", "$0.20"]),
        ("Ort der Abholung", ["Void", *(f"Ort {n}" for n in range(70))]),
    ],
)
def test_an_ordinary_file_of_orders_is_not_refused(shop, header, cells):
    assert outcome(shop.load(orders(header, *cells))) == {"accepted": len(cells)}


def test_the_last_row_of_a_long_file_is_judged_too(shop):
    assert "“Retoure”" in question(shop, orders("Verlauf", *["fertig"] * 1500, "Retoure")).detail
    assert not Order.objects.exists()


def test_columns_that_raise_one_doubt_are_asked_about_together_and_then_in_turn(shop):
    file = orders("Fase,Esito", "Annullato,ok", "Pronto,Rimborsato")
    assert "“Fase” (with “Annullato”) or “Esito”" in question(shop, file).detail
    assert '"order_status=Esito"' in question(shop, file, map={"status": "Fase"}).detail


def test_a_second_status_that_may_take_an_order_back_is_not_passed_over(shop):
    file = orders("payment status,order status", "paid,Packing", "paid,Cancellation requested")
    assert outcome(shop.load(file)) == {"accepted": 1, "unknown_status": 1}


def test_one_cancelled_line_does_not_cancel_its_order(shop):
    file = basket("Delivery state", "Packing", "Cancelled")
    source = shop.load(file, map={"fulfillment_status": "Delivery state"})
    assert outcome(source) == {"conflicting_lines": 2}


@pytest.mark.parametrize(
    ("header", "sale", "other"),
    [
        ("Type", "charge", "payout"),
        ("Transaction type", "Sale", "Transfer to bank"),
        ("Buchungsart", "Verkauf", "Gebühr"),
        ("Tipo de operación", "Venta", "Retiro de dinero"),
        ("Тип операции", "Продажа", "Комиссия"),
        ("Omschrijving", "Betaling", "Uitbetaling"),
    ],
)
def test_a_ledgers_other_rows_are_not_sales(shop, header, sale, other):
    file = orders(header, sale, other, "Xyzzy")
    assert f'"event={header}"' in question(shop, file).detail
    assert outcome(shop.load(file, map={"event": header})) == {"accepted": 1, "unknown_status": 2}
    said = {other: "not_a_sale", "Xyzzy": "paid"}
    source = shop.load(file, store="B", map={"event": header}, statuses=said)
    assert (outcome(source), source.skipped["not_sales"]) == ({"accepted": 2}, 1)


@pytest.mark.parametrize(
    ("header", "cells", "words", "total"),
    [
        ("Discount", ("0.2", "0"), "rate, still", 2100),
        ("Discount", ("0.2", "0"), "already", 2500),
        ("Discount", ("0.2", "0"), "amount of", 2480),
        ("Discount", ("10%", "20%"), "rate, still", 2200),
        ("Remise (%)", ("10", ""), "in percent", 2300),
        ("Rabatt", ("3.00", "1.00"), "“discount”", 2100),
        ("Frais de port", ("4.00", ""), "shipping", 2900),
        ("KDV", ("2.00", "0.50"), "tax", 2750),
        ("Shipping", ("4.00", "4.00"), "once", 2900),
        ("Shipping", ("4.00", "4.00"), "every line", 3300),
    ],
)
def test_what_goes_into_a_total_is_asked_about(shop, header, cells, words, total):
    answer(shop, basket(header, *cells), words)
    assert totals() == {"1": total}


@pytest.mark.parametrize(
    ("header", "cells", "shipping"),
    [
        ("Order shipping", ("4.00", "4.00"), 400),
        ("Shipping,Tax", ("4.00,2.50", "4.00,2.50"), 400),
        ("Shipping,Total", ("4.00,29.00", "4.00,29.00"), 400),
        ("Shipping,Total", ("4.00,33.00", "4.00,33.00"), 800),
        ("Shipping,Shipping method,VAT rate", ("4.00,DHL 2,19", ",DHL 2,19"), 400),
    ],
)
def test_a_repeated_charge_that_the_file_decides_is_not_asked_about(shop, header, cells, shipping):
    shop.load(basket(header, *cells))
    assert order("1").shipping_minor == shipping


def test_tax_that_repeats_only_on_like_lines_is_asked_about(shop):
    rows = (f"{n},2026-07-01,{sku},1,{n}0.00,{n}.00" for n in (1, 2, 3) for sku in "AB")
    answer(shop, table(f"{LINES},tax", *rows), "every line")
    assert totals() == {"1": 2200, "2": 4400, "3": 6600}


def test_under_the_fields_own_names_a_repeated_charge_is_the_orders(shop):
    shop.load(basket("shipping", "4.00", "4.00").replace("date", "placed_at"))
    assert totals() == {"1": 2900}


def test_totals_show_that_whole_numbers_are_percent(shop):
    answer(shop, basket("Discount,Total", "10,18.00", "20,4.00"), "rate, still")
    assert totals() == {"1": 2200}


def test_rows_for_items_without_prices_are_asked_about(shop):
    file = table("order_id,date,product,amount", "1,2026-07-01,Tee,9.00", "1,2026-07-01,Cap,9.00")
    answer(shop, file, "each item")
    assert totals() == {"1": 1800}


def test_a_quantity_or_a_currency_is_not_left_unread(shop):
    file = table("id,date,price,Ilość,Waluta", "1,2026-01-02,5.00,3,PLN")
    assert '"currency=Waluta"' in question(shop, file).detail
    assert '"quantity=Ilość"' in question(shop, file, map={"currency": "Waluta"}).detail


# The second person of each file must not be mailed.
@pytest.mark.parametrize(
    ("header", "fine", "stopped", "field"),
    [
        ("Abgemeldet", "nein", "ja", "opted_out"),
        ("Date de désinscription", "", "2026-03-01", "opted_out"),
        ("配信停止", "0", "1", "opted_out"),
        ("Keine Werbung", "", "x", "opted_out"),
        ("Marketing excluded", "no", "yes", "opted_out"),
        ("Email and SMS opt out", "no", "yes", "opted_out"),
        ("Not unsubscribed", "yes", "no", "opted_out"),
        ("Never bounced", "true", "false", "opted_out"),
        ("Didn't unsubscribe", "yes", "no", "opted_out"),
        ("Bounce-free", "yes", "no", "opted_out"),
        ("Nicht abgemeldet", "1", "0", "opted_out"),
        ("Состояние", "Активен", "Отписался", "list_status"),
        ("Groep", "Aangemeld", "Uitgeschreven", "list_status"),
        ("Situação", "Ativo", "Descadastrado", "list_status"),
        ("Nieuwsbrief", "ja", "nee", "other_consent"),
        ("Согласие на рассылку", "да", "нет", "other_consent"),
    ],
)
def test_an_opt_out_is_never_left_unread_or_read_backwards(shop, header, fine, stopped, field):
    file = people(f"consent,{header}", f"yes,{fine}", f"yes,{stopped}")
    assert f'--map "{field}={header}"' in question(shop, file, "customers").detail
    assert not shop.load(file, "customers", map={field: header}).quarantined
    assert list(consents().values()) == ["yes", "no"]
    shop.load(file, "customers", store="B", map={field: ""})
    assert list(consents("B").values()) == ["yes", "yes"]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Accepts SMS Marketing", ["no"]),
        ("SMS subscriber status", ["Unsubscribed"]),
        ("Newsletter opens,Double opt-in", ["0,false"]),
        ("Abgemeldet,Not unsubscribed", ["nein,yes"]),
        ("Company,Segment", ["Bounce Castles Ltd,VIP"]),
        ("No. bounces", ["0"]),
    ],
)
def test_an_ordinary_file_of_customers_is_not_refused(shop, header, cells):
    shop.load(people(f"consent,{header}", *(f"yes,{own}" for own in cells)), "customers")
    assert set(consents().values()) == {"yes"}


def test_a_column_of_opt_outs_that_is_mapped_as_consent_gives_no_yes(shop):
    shop.load(people("Keine Werbung", "ja", "nein"), "customers", map={"consent": "Keine Werbung"})
    assert list(consents().values()) == ["no", "unknown"]


def test_a_list_status_that_may_be_an_opt_out_waits_for_its_meaning(shop):
    file = people("consent,status", "yes,active", "yes,cancelled")
    assert outcome(shop.load(file, "customers")) == {"accepted": 1, "unknown_status": 1}
    shop.load(file, "customers", statuses={"cancelled": "unsubscribed"})
    assert list(consents().values()) == ["yes", "no"]


def test_an_order_gives_no_yes_for_someone_whom_its_file_calls_unsubscribed(shop):
    file = orders("email,consent,Unsubscribed", "a@example.test,yes,yes")
    answer(shop, file, "yes")
    assert consents() == {"a@example.test": "unknown"}


@pytest.mark.parametrize(
    ("file", "kind"),
    [
        (FIXTURES / "exports/shopify_customers.csv", "customers"),
        (FIXTURES / "exports/mailchimp_unsubscribed.csv", "customers"),
        (FIXTURES / "reactivation_customers.csv", "customers"),
        (people("Date created,Orders count,Revenue", "2026-01-01,3,90.00"), "customers"),
        (FIXTURES / "apparel_products.csv", "products"),
    ],
)
def test_a_file_of_another_kind_is_not_imported_as_orders(shop, file, kind):
    with pytest.raises(Refusal, match=f"import_{kind}.*wrong_kind"):
        shop.load(file)


def test_orders_under_unknown_headers_are_not_taken_for_customers(shop):
    with pytest.raises(Refusal, match="missing_column"):
        shop.load(people("Wann,Wieviel", "2026-07-01,5.00"))
