"""A client that knows only the routes runs a weekly campaign, and keeps its own books."""

from collections import Counter, defaultdict
from datetime import timedelta

import pytest

from tests.agents.campaigns.test_always_on import tick
from tests.agents.results.test_campaign_results import rows_of, total
from tests.support.campaigns import EVERYONE, add_shoppers, audience, campaign, propose, send
from tests.support.connections import connect

pytestmark = pytest.mark.slow

MESSAGE = {"subject": "{{offer}}", "body": "Hi {{first_name}}, use {{code}} by {{expires_on}}."}
OFFERS = {
    "Five": {"kind": "issue_coupon", "amount_minor": 500},
    "Tenth": {"kind": "percent_coupon", "percent": 10, "allowance_minor": 300},
    "Shipping": {"kind": "free_shipping", "allowance_minor": 400, "minimum_minor": 2000},
}
# Each order has 80.00 of goods and 6.00 of shipping.
REAL_COSTS = {"issue_coupon": 500, "percent_coupon": 800, "free_shipping": 600}
HEADER = "order_id,customer_id,order_date,total,shipping,discount_code,discount\n"


def test_seven_weeks_under_a_standing_approval_add_up(shop, wait):
    api = shop.api()
    add_shoppers(shop, range(20))
    segment = api.post("segments/", {"name": "All", "store": "A", "rules": EVERYONE}).json()["id"]
    arms = [
        {"name": name, "offer": offer | {"valid_days": 10}, "message": MESSAGE}
        for name, offer in OFFERS.items()
    ]
    body = {"name": "Weekly", "segment": segment, "arms": arms, "reentry_days": 35}
    made = api.post("campaigns/", body).json()
    route = f"campaigns/{made['id']}/"
    assert api.post("schedules/", {"campaign": made["id"], "every_days": 7}).status_code == 201
    limits = {"max_recipients": 30, "monthly_minor": 50_000, "until": "2026-12-31"}
    assert api.put(f"{route}standing-approval/", limits).status_code == 200

    kinds, costs, entries = defaultdict(set), Counter(), []
    for week in range(7):
        sent = api.get(f"proposals/{tick().pk}/").json()
        assert (sent["send_number"], sent["decided_by"]) == (week + 1, "standing_approval")
        entries.append(sent["recipients"] + sent["held_out"])
        receipts = api.get(f"executions/{sent['execution']['id']}/receipts/").json()["results"]
        assert len(receipts) == sent["recipients"]
        day, orders = shop.store().today() + timedelta(1), ""
        wait(7)
        for number, receipt in enumerate(receipts):
            kinds[receipt["customer_ref"]].add(receipt["kind"])
            if number % 2 == 0:
                cost = REAL_COSTS[receipt["kind"]]
                costs[receipt["kind"]] += cost
                paid = f"{86 - cost // 100},6,{receipt['code']},{cost // 100}"
                orders += f"W{week}-{number},{receipt['customer_ref']},{day},{paid}\n"
        shop.load(HEADER + orders)
        add_shoppers(shop, range(20 + 3 * week, 23 + 3 * week))
    assert entries == [20, 3, 3, 3, 3, 23, 6]
    assert {len(got) for got in kinds.values()} == {1}

    wait(7)
    shop.load(f"{HEADER}guest,,{shop.store().today()},1,0,,0\n")
    results = api.get(f"{route}results/").json()
    assert (results["status"], results["sends"], results["pending"]) == ("measured", 7, None)
    assert [arm["redemptions"]["cost_minor"] for arm in results["arms"]] == [
        costs[offer["kind"]] for offer in OFFERS.values()
    ]
    groups = [*results["arms"], results["holdout"]]
    assert sum(group["customers"] for group in groups) == 38
    assert total(rows_of(api.get(f"{route}results/redemptions/")), "cost")[1] == costs.total()
    offers = api.get("budgets/").json()["results"][0]
    standing = api.get(f"{route}standing-approval/").json()
    assert 0 < offers["spent_minor"] <= standing["used_this_month_minor"]


@pytest.mark.parametrize("is_connected", [False, True])
def test_a_send_with_everyone_held_out_ends_without_a_fault(shop, receiver, is_connected):
    if is_connected:
        connect(shop, receiver)
    segment = audience(shop, 1)
    drawn = (campaign(shop, segment, holdout_percent=90) for _ in range(20))
    made = next(each for each in drawn if not propose(shop, each).recipients)
    execution = send(shop, made)
    assert (execution.status, execution.cancelled_for) == ("committed", "")
    assert shop.api().get(f"campaigns/{made.pk}/results/").json()["holdout"]["customers"] == 1
