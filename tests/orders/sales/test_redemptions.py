"""Our codes are FIVE (5.00 off), TEN (10% off, allowance 8.00) and SHIP (allowance 6.00)."""

from datetime import date

from orders.models import Customer, Order
from orders.sales.offers import add_coupons
from orders.sales.redemptions import redemptions_in

ESTIMATE, SURE = True, False
# The codes, total, discount and shipping of an order, and what each code cost.
CASES = [
    ("FIVE", "15.00", "5.00", "0", {"FIVE": (500, SURE)}),
    ("five", "0.50", "3.00", "0.50", {"FIVE": (300, SURE)}),
    ("FIVE SALE", "60.00", "40.00", "0", {"FIVE": (500, SURE)}),
    ("FIVE", "15.00", "0", "0", {"FIVE": (500, ESTIMATE)}),
    ("TEN", "270.00", "30.00", "0", {"TEN": (3000, SURE)}),
    ("TEN", "64.00", "40.00", "4.00", {"TEN": (1000, ESTIMATE)}),  # beside an automatic discount
    ("TEN", "17.99", "2.01", "0", {"TEN": (201, SURE)}),
    ("TEN;TEN", "18.00", "2.00", "0", {"TEN": (200, SURE)}),
    ("TEN;SALE", "64.00", "40.00", "4.00", {"TEN": (1000, ESTIMATE)}),
    ("TEN", "270.00", "0", "0", {"TEN": (3000, ESTIMATE)}),
    ("TEN", "18.00", "0", "0", {"TEN": (800, ESTIMATE)}),
    ("SHIP", "40.00", "9.00", "9.00", {"SHIP": (900, SURE)}),
    ("SHIP", "40.00", "9.00", "0", {"SHIP": (900, SURE)}),
    ("SHIP", "40.00", "0", "0", {"SHIP": (600, ESTIMATE)}),
    ("SHIP|SALE", "40.00", "24.00", "4.00", {"SHIP": (400, SURE)}),
    ("SHIP|TEN", "90.00", "10.00", "0", {"SHIP": (600, ESTIMATE), "TEN": (1000, SURE)}),
    ("SHIP|FIVE", "90.00", "5.00", "0", {"SHIP": (600, ESTIMATE), "FIVE": (500, SURE)}),
    (
        "TEN SHIP FIVE",
        *("85.00", "19.00", "4.00"),
        {"FIVE": (500, SURE), "SHIP": (400, SURE), "TEN": (1000, SURE)},
    ),
    ("SALE", "60.00", "40.00", "0", {}),
]


def test_each_code_costs_its_share_of_the_orders_discount(shop):
    rows = [
        f"{number},c1,2026-09-01,{','.join(case[:4])},USD,paid" for number, case in enumerate(CASES)
    ]
    header = "order_id,customer_id,placed_at,discount_code,total,discount,shipping,currency,status"
    shop.load("\n".join([header, *rows, "gone,c1,2026-09-01,TEN,90.00,10.00,0,USD,cancelled"]))
    store, holder = shop.store(), Customer.objects.get().pk
    for code, kind, amount, percent in [
        ("FIVE", "issue_coupon", 500, None),
        ("TEN", "percent_coupon", 800, 10),
        ("SHIP", "free_shipping", 600, None),
    ]:
        terms = {"amount_minor": amount, "percent": percent, "minimum_minor": 0}
        add_coupons(store, {code: holder}, kind=kind, expires_on=date(2026, 9, 9), **terms)

    numbers = dict(Order.objects.values_list("pk", "number"))
    costs = {number: {} for number in numbers.values()}
    for each in redemptions_in(store, Order.objects.all()):
        costs[numbers[each.order_id]][each.code] = (each.cost_minor, each.is_estimate)
    assert costs == {"gone": {}} | {str(number): case[4] for number, case in enumerate(CASES)}
