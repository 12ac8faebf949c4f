import re

from agents.models import Proposal
from orders.models import Claim, Delivery, Order
from tests.support.apparel import cancel, refund
from tests.support.connections import connect, receiver
from tests.support.shop import work

__all__ = ["receiver"]

SHOPIFY_LIKE = (
    "order_id,customer_id,placed_at,shipped_at,sku,unit_price\n"
    "#1,C9,2026-09-01,2026-09-02,TEE-M,25.00\n#2,C9,2026-10-20,2026-10-21,TEE-S,25.00\n"
)


def propose(browser, kind, number, data):
    order = Order.objects.get(number=number)
    return browser.post(f"/t/acme/agents/proposal/{order.pk}/propose-{kind}/", data)


def approve_newest(apparel):
    execution = apparel.shop.approve(Proposal.objects.latest("created_at"))
    work()
    return execution


def test_staff_do_all_three_from_the_orders_page_and_tick_them_off(apparel):
    browser = apparel.shop.browser("approver")
    assert "sale item" in propose(browser, "refund", "O100", {"units": ["O100-2-1"]}).text
    for asked in [
        ("refund", "O131", {"units": ["O131-1-1"], "exception_reason": "A day late."}),
        ("exchange", "O100", {"piece_O100-2-1": "HOOD-L"}),
        ("cancellation", "O400", {}),
    ]:
        assert propose(browser, *asked).status_code == 302
        execution = approve_newest(apparel)
        page = browser.get(f"/t/acme/agents/execution/{execution.pk}/change/").text
        assert "approved and recorded" in page

    tasks = apparel.api.get("shop-tasks/").json()["results"]
    assert [task["task"] for task in reversed(tasks)] == [
        "Refund 25.00 USD for O131-1-1.",
        "Send HOOD-L for O100-2-1.",
        "Cancel the order, and refund 65.00 USD.",
    ]
    browser.post(f"/t/acme/orders/claim/{tasks[1]['id']}/done/")
    apparel.update("O400", "2026-11-03", "65.00", status="cancelled")
    assert Claim.objects.get(status="to_do").order_number == "O131"


def test_the_receipt_of_an_exchange_shows_the_difference_in_price(apparel):
    browser = apparel.shop.browser()
    propose(browser, "exchange", "O100", {"piece_O100-2-1": "HOOD-L"})
    (receipt,) = apparel.api.get(f"executions/{approve_newest(apparel).pk}/receipts/").json()[
        "results"
    ]
    assert (receipt["amount_minor"], receipt["price_difference_minor"]) == (0, 2400)
    assert "24.00 USD higher" in browser.get(f"/t/acme/agents/receipt/{receipt['id']}/change/").text


def test_a_guests_order_can_be_refunded(apparel):
    apparel.shop.load("order_id,placed_at,delivered_at,unit_price\nG1,2026-11-01,2026-11-02,9.00\n")
    browser = apparel.shop.browser()
    propose(browser, "refund", "G1", {"units": ["G1-1-1"]})
    execution = approve_newest(apparel)
    (receipt,) = apparel.api.get(f"executions/{execution.pk}/receipts/").json()["results"]
    assert (receipt["status"], receipt["amount_minor"]) == ("committed", 900)
    for page in (f"execution/{execution.pk}", f"receipt/{receipt['id']}"):
        assert browser.get(f"/t/acme/agents/{page}/change/").status_code == 200


def test_without_delivery_dates_a_person_decides_or_enters_them(apparel):
    apparel.shop.load(SHOPIFY_LIKE)

    def doubts(unit):
        return [d["code"] for d in apparel.propose(refund(unit), "C9").json()["terms"]["doubts"]]

    assert doubts("#2-1-1") == ["delivery_unknown"]
    browser, url = apparel.shop.browser("operator"), "/t/acme/orders/delivery/new/"
    for days, fault in [
        ("#1, 2026-09-03\n#2, 22.10.2026", "line 2"),
        ("#1, 2026-09-03\n#3, 2026-10-22", "no order #3"),
        ("#1, 2026-11-05", "needs a date"),
        ("O100, 2026-11-01", "has a date"),
    ]:
        assert fault in browser.post(url, {"store": "A", "days": days}).text
    assert not Delivery.objects.exists()

    browser.post(url, {"store": "A", "days": "#1, 2026-09-03\r\n\r\n2\t2026-10-22"})

    assert doubts("#2-1-1") == []
    assert apparel.do(refund("#1-1-1"), "C9") == "outside_window"
    dates = [{"order": "#1", "delivered_on": "2026-10-30"}]
    assert apparel.api.post("deliveries/", {"store": "A", "deliveries": dates}).status_code == 200
    assert apparel.do(refund("#1-1-1"), "C9") == 2500
    listed = apparel.api.get("deliveries/").json()["results"]
    assert [entry["delivered_on"] for entry in listed] == ["2026-10-30", "2026-10-22"]


def test_a_source_without_shipping_dates_does_not_prove_an_order_unshipped(apparel):
    apparel.shop.load("order_id,customer_id,placed_at,total\nS1,C9,2026-01-01,9.00\n")
    (doubt,) = apparel.propose(cancel("S1"), "C9").json()["terms"]["doubts"]
    assert doubt["code"] == "shipping_unknown"


def test_an_owner_sets_each_stores_policy(apparel):
    change = {"store": "A", "window_days": 31, "refund_sale_items": True}
    assert apparel.shop.api("approver").put("returns-policy/", change).status_code == 403
    assert apparel.api.put("returns-policy/", change).json()["auto_approve_up_to_minor"] == 0
    assert [apparel.do(refund(unit)) for unit in ("O131-1-1", "O100-2-1")] == [2500, 3600]
    assert apparel.api.get("returns-policy/", store="B").json()["window_days"] == 30


def test_the_pages_of_an_order_and_a_proposal_say_what_really_happened(apparel):
    browser = apparel.shop.browser()
    rejected = apparel.propose(refund("O100-1-1")).json()["id"]
    apparel.api.post(f"proposals/{rejected}/reject/")
    assert (
        "was not given a refund" in browser.get(f"/t/acme/agents/proposal/{rejected}/change/").text
    )

    def top(number):
        page = browser.get(f"/t/acme/orders/order/{Order.objects.get(number=number).pk}/change/")
        shown = re.findall(r"<dt>(?:Status|Refunded)</dt><dd>(?:<span.*?>)?([^<]*)", page.text)
        return [each.strip() for each in shown]

    apparel.approve(apparel.propose(refund("O100-1-1")).json())
    apparel.approve(apparel.propose(cancel("O400")).json())
    assert top("O100") == top("O400") == ["paid", "0.00 USD"]
    work()
    assert (top("O100"), top("O400")) == (
        ["partially refunded", "25.00 USD"],
        ["cancelled", "65.00 USD"],
    )
    apparel.update(refunded="25.00")
    assert top("O100")[1] == "25.00 USD"


def test_an_order_offers_only_what_the_connector_can_do(apparel, receiver):
    connect(apparel.shop, receiver, actions=["refund", "issue_coupon"])
    url = f"/t/acme/orders/order/{Order.objects.get(number='O100').pk}/change/"
    offered = re.findall(r"/propose-([\w-]+)/", apparel.shop.browser().get(url).text)
    assert offered == ["refund", "goodwill-coupon"]
