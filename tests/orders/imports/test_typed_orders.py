import pytest

from orders.models import Customer, Import, Order
from tests.support.shop import stored_state, work

MIRA = {"customer_id": "c1", "email": "Mira@Example.test", "name": 'Zoë "M", 岡本'}
LAMP = {"sku": "L-1", "product": "Total", "quantity": 2, "unit_price_minor": 1000}
WOOL = {"sku": "W-1", "quantity": 0.125, "unit_price_minor": 8000, "line_discount_minor": 10}


def order(number="1001", **fields):
    return {"order_id": number, "placed_at": "2026-07-01T10:00:00Z", "total_minor": 2000} | fields


@pytest.fixture
def send(shop):
    api = shop.api("operator")

    def send(*orders, store="A"):
        queued = api.post("orders/", {"store": store, "orders": orders})
        assert queued.status_code == 202, queued.json()
        work()
        report = api.get(f"imports/{queued.json()['id']}/").json()
        assert report["status"] == "completed", report["detail"]
        return report

    return send


def test_orders_are_stored_as_sent_and_sending_them_again_changes_nothing(shop, send):
    charges = {"total_minor": 3590, "shipping_minor": 500, "tax_minor": 300, "discount_minor": 200}
    whole = order(**charges, customer=MIRA | {"consent": "yes"}, lines=[LAMP, WOOL])
    in_yen = order("1002", currency="JPY", placed_at="2026-07-02T23:30:00.123456-02:00")
    twins = order("1003", placed_at="2026-07-04", tax_minor=20, lines=[LAMP, LAMP])
    report = send(whole, in_yen, twins)
    assert (report["orders_created"], report["customers_created"], report["rows"]) == (3, 1, 5)
    assert report["totals_minor"] == {"USD": 5590, "JPY": 2000}
    assert report["detected"]["notes"] == []

    stored = {o["order_id"]: o for o in shop.api().get("orders/").json()["results"]}
    assert stored["1001"].items() >= (charges | {"customer_ref": "c1", "status": "paid"}).items()
    lines = [
        (x["quantity"], x["gross_minor"], x["discount_minor"]) for x in stored["1001"]["lines"]
    ]
    assert lines == [(2, 2000, 0), (0.125, 1000, 10)]
    assert (stored["1002"]["placed_on"], stored["1002"]["lines"]) == ("2026-07-03", [])
    assert (stored["1003"]["total_minor"], stored["1003"]["tax_minor"]) == (2000, 20)
    mira = Customer.objects.get()
    assert (mira.name, mira.email, mira.consent) == (MIRA["name"], "mira@example.test", "yes")

    before = {name: stored_state()[name] for name in ("Order", "OrderLine", "Customer")}
    for orders in ([whole, in_yen, twins], [twins], [in_yen], [whole]):
        again = send(*orders)
        assert again["duplicates"] == again["rows"]
    assert stored_state().items() >= before.items()


@pytest.mark.parametrize("amount", [1, 10, 20, 50, 333])
def test_no_amount_is_taken_for_a_rate_or_for_a_lines_own(send, amount):
    line = {"sku": "L-1", "unit_price_minor": 2000, "line_discount_minor": amount}
    charges = {"discount_minor": amount, "tax_minor": amount, "total_minor": 2000 - amount}
    send(*(order(str(n), **charges, lines=[line] * n) for n in range(1, 5)))
    assert list(Order.objects.values(*charges).distinct()) == [charges]


@pytest.mark.parametrize("currency", ["JPY", "KWD", "EUR"])
def test_every_line_is_in_its_orders_currency(shop, send, currency):
    line = {"unit_price_minor": 1234, "line_discount_minor": 234}
    send(order(currency=currency, lines=[line | {"sku": sku} for sku in "ABC"]))
    (stored,) = shop.api().get("orders/").json()["results"]
    assert [(x["gross_minor"], x["discount_minor"]) for x in stored["lines"]] == [(1234, 234)] * 3


@pytest.mark.parametrize("currencies", [("JPY", ""), ("", "JPY"), ("KWD", "")])
def test_so_is_every_line_of_a_file_in_minor_units(shop, currencies):
    header = "order_id,placed_at,currency,sku,quantity,unit_price_minor\n"
    rows = (f"1,2026-07-01,{code},S{n},1,1234\n" for n, code in enumerate(currencies))
    shop.load(header + "".join(rows) + "2,2026-07-01,,S0,1,1234\n")
    stored = {o["currency"]: o["lines"] for o in shop.api().get("orders/").json()["results"]}
    amounts = {code: [x["gross_minor"] for x in lines] for code, lines in stored.items()}
    assert amounts == {max(currencies): [1234, 1234], "USD": [1234]}


def test_a_change_back_without_a_time_is_left_to_a_person(shop, send):
    send(order())
    send(order(total_minor=1500))
    assert send(order())["reasons"] == {"stale_update": 1}
    api = shop.api()
    (row,) = api.get("quarantine/", reason="stale_update").json()["results"]
    api.post(f"quarantine/{row['id']}/choose/")
    assert (Order.objects.get().total_minor, send(order())["duplicates"]) == (2000, 1)


def test_the_newest_version_wins_and_a_revert_brings_the_earlier_one_back(shop, send):
    first = order(updated_at="2026-07-01T10:00:00Z")
    send(first, order("1002", placed_at="2026-08-01"))
    edit = send(order(total_minor=1500, updated_at="2026-07-02T10:00:00Z"))
    assert (edit["updated"], send(first)["duplicates"]) == (1, 1)
    assert Order.objects.get(number="1001").total_minor == 1500
    shop.api().post(f"imports/{edit['id']}/revert/")
    work()
    assert Order.objects.get(number="1001").total_minor == 2000


def test_an_order_in_doubt_is_quarantined_and_corrected_in_minor_units(shop, send):
    send(order("old", refunded_minor=500))
    report = send(
        order(),
        order("old"),
        order("late", placed_at="2090-01-01"),
        order("who", customer={"email": "mira"}),
        order("minus", total_minor=-5),
    )
    assert report["accepted"] == 1
    reasons = ("stale_update", "future_date", "invalid_email", "negative_amount")
    assert report["reasons"] == dict.fromkeys(reasons, 1)
    api = shop.api()
    (row,) = api.get("quarantine/", reason="negative_amount").json()["results"]
    api.post(f"quarantine/{row['id']}/replay/", {"values": {"total_minor": "5"}})
    assert Order.objects.get(number="minus").total_minor == 5


def test_a_later_version_keeps_the_lines_and_the_customer_that_it_leaves_out(send):
    send(order(customer=MIRA, lines=[LAMP]))
    assert send(order(status="partially_refunded", refunded_minor=500))["updated"] == 1
    stored = Order.objects.get()
    assert (stored.refunded_minor, stored.customer.ref, stored.lines.count()) == (500, "c1", 1)


def test_erasure_reaches_the_stored_request(shop, send):
    report = send(order(customer=MIRA, lines=[LAMP, WOOL], tracking="ZX123456"))
    shop.api().post(f"customers/{Customer.objects.get().pk}/erase/", {"confirm": "erase"})
    work()
    kept = Import.objects.get(pk=report["id"]).path.read_text().lower()
    assert "w-1" in kept
    assert not any(detail in kept for detail in ("mira", "zo", "zx123456"))


def test_negative_quantities_make_a_credit_note_and_tiny_ones_are_read(send):
    credit = order(total_minor=-2000, lines=[LAMP | {"quantity": -2}])
    assert send(credit, order("2", lines=[LAMP | {"quantity": 0.00001}]))["accepted"] == 2
    assert Order.objects.get(is_credit_note=True).total_minor == -2000


@pytest.mark.parametrize(
    ("orders", "named"),
    [
        ([], "orders:"),
        ([order(), order("1001.0")], "0 and 1 have the same order_id"),
        ([order(" ")], "orders.0.order_id"),
        ([order("null")], "orders.0.order_id"),
        ([order(total_minor=20.5)], "orders.0.total_minor"),
        ([order(status="Complete")], "orders.0.status"),
        ([order(placed_at="01/07/2026")], "orders.0.placed_at"),
        ([order(lines=[{"sku": "L-1"}])], "orders.0.lines.0.unit_price_minor"),
        ([order(lines=[LAMP | {"quantity": float("nan")}])], "orders.0.lines.0.quantity"),
        ([order(customer={"consent": "no"})], "orders.0.customer.consent"),
    ],
)
def test_a_malformed_request_starts_no_import(shop, orders, named):
    api = shop.api()
    before = stored_state()
    refused = api.post("orders/", {"store": "A", "orders": orders})
    assert (refused.status_code, stored_state()) == (400, before)
    assert named in refused.json()["detail"]


def test_it_needs_an_operator_of_that_store(shop):
    body = {"store": "A", "orders": [order()]}
    assert shop.api("viewer").post("orders/", body).json()["code"] == "forbidden"
    assert shop.api("operator", ["B"]).post("orders/", body).json()["code"] == "denied_scope"
    limited = shop.api("operator", ["A"])
    assert limited.get(f"imports/{limited.post('orders/', body).json()['id']}/").status_code == 200
