"""A campaign's results over several sends. The first runs from 1 September to 1 October."""

import csv
import io
from collections import defaultdict
from datetime import timedelta
from decimal import Decimal

import pytest
from pytest import approx  # noqa: PT013

from agents.actions.percent_coupon import PercentCoupon
from agents.models import Receipt, Recipient
from agents.results.queries import campaign_results
from orders.experiments.margin import set_margin
from tenants.accounts.actors import COMMAND_LINE
from tests.agents.results.test_results import buy, carry_out, people
from tests.support import campaigns
from tests.support.campaigns import NO_OFFER_MESSAGE, arm
from tests.support.shop import CASE_DAY, coupon

pytestmark = [pytest.mark.slow, pytest.mark.servers]

MAIL = arm("=Mail <b>only</b>", message=NO_OFFER_MESSAGE)
FIFTY = arm("Fifty cents", coupon(50))


def day(number):
    return CASE_DAY + timedelta(number)


def start(shop, size, arms, **more):
    """Returns the campaign, and each group's shoppers in its first send."""
    campaign = campaigns.campaign(shop, campaigns.audience(shop, size), arms, **more)
    return campaign, send(shop, campaign)


def send(shop, campaign):
    members = defaultdict(list)
    for ref, group in campaigns.groups(shop, campaigns.send(shop, campaign).proposal).items():
        members[group].append(ref)
    return members


def import_up_to(shop, move_to, number):
    """A guest's order shows how far the data runs."""
    move_to(day(number))
    shop.load(f"order_id,customer_id,placed_at,total\nguest{number},,{day(number)},1.00\n")


def redeem(shop, refs, on, total, discount):
    codes = dict(Receipt.objects.order_by("pk").values_list("customer__external_id", "code"))
    rows = "".join(f"={ref}-{on},{ref},{on},{total},{codes[ref]},{discount}\n" for ref in refs)
    shop.load("order_id,customer_id,placed_at,total,discount_code,discount\n" + rows)
    return [codes[ref] for ref in refs]


def rows_of(response):
    return list(csv.DictReader(io.StringIO(response.getvalue().decode())))


def total(rows, column, **where):
    chosen = [row for row in rows if where.items() <= row.items()]
    return len(chosen), int(sum(Decimal(row[column]) for row in chosen) * 100)


def test_two_arms_from_the_send_to_the_profit_and_the_lists_behind_it(shop, move_to):
    campaign, members = start(shop, 200, [FIFTY, MAIL], holdout_percent=20)
    import_up_to(shop, move_to, 31)
    codes = redeem(shop, members[0][:60], day(3), "19.50", "0.50")
    buy(shop, members[1][:8] + members[None][:4], day(30))
    buy(shop, members[0][:50], day(9), status="refunded")
    api, route = shop.api("viewer"), f"campaigns/{campaign.pk}/results/"

    results = api.get(route).json()
    assert (results["status"], results["finding"]) == ("measured", "more_revenue")
    assert results["arms"][0]["incremental_profit"] is None

    set_margin(actor=COMMAND_LINE, store=shop.store(), percent=33.3)
    results = api.get(route).json()
    (offer, mail), holdout = results["arms"], results["holdout"]
    assert [
        (g["customers"], g["purchasers"], g["revenue_minor"]) for g in (offer, mail, holdout)
    ] == [
        (80, 60, 117_000),
        (80, 8, 16_000),
        (40, 4, 8000),
    ]
    assert offer["incremental_revenue"]["amount_minor"] == 117_000 - 16_000
    # The goods of each order cost 66.7% of 20.00, with or without the code.
    profit = 60 * (1950 - 1334) - 8 * (2000 - 1334)
    assert offer["incremental_profit"]["amount_minor"] == profit
    assert results["summary"].startswith("It paid: “Fifty cents” brought in about 316.32 USD more")
    assert (offer["redemptions"]["issued"], offer["redemptions"]["cost_minor"]) == (80, 3000)
    assert mail["redemptions"] is None
    low, high = mail["lift"]["conversion"]["ci95"]
    assert low < 0 < high
    (pair,) = results["between_arms"]
    assert (pair["against"], results["comparisons"]) == ("Fifty cents", 6)
    assert pair["lift"]["conversion"]["difference"] == approx(-0.65)

    customers, orders, used = (
        rows_of(api.get(f"{route}{name}/")) for name in ("customers", "orders", "redemptions")
    )
    for group, label in ((offer, FIFTY.name), (mail, f"'{MAIL.name}"), (holdout, "holdout")):
        assert total(customers, "revenue", arm=label) == (
            group["customers"],
            group["revenue_minor"],
        )
        assert total(customers, "profit", arm=label)[1] == group["profit_minor"]
        assert total(orders, "revenue", arm=label) == (group["orders"], group["revenue_minor"])
    assert total(used, "cost") == (60, 3000)
    assert {(row["code"], row["order"][:2]) for row in used} == {("[hidden]", "'=")}
    assert {row["code"] for row in rows_of(shop.api().get(f"{route}redemptions/"))} == set(codes)

    viewer, url = shop.browser("viewer"), f"{shop.url}results/campaign/{campaign.pk}/"
    assert url in viewer.get(f"{shop.url}results/").text
    page = viewer.get(url).text
    assert "122 orders, 1,410.00 USD in all" in page
    assert '22 more, in the download</td><td class="cf-number">429.00 USD' in page
    assert [text for text in (codes[0], "<b>only", "@example.com") if text in page] == []
    assert rows_of(viewer.get(f"{url}rows/?list=orders")) == orders
    assert viewer.get(f"{url}rows/?list=passwords").status_code == 404

    of_the_send = api.get(f"proposals/{campaign.proposals.get().pk}/results/").json()
    assert of_the_send["arms"] == [offer, mail, holdout]


def test_later_sends_count_once_their_window_is_covered_and_no_order_counts_twice(shop, move_to):
    campaign, first = start(shop, 10, [MAIL], holdout_percent=50, reentry_days=10)
    move_to(day(20))
    campaigns.add_shoppers(shop, range(10, 14))
    newcomers = [ref for ref in send(shop, campaign)[0] if ref not in first[0]]
    import_up_to(shop, move_to, 30)
    buy(shop, [first[0][0], *newcomers], day(25))

    def seen():
        results = campaign_results(campaign)
        (mail,) = results.arms
        return results.status, results.sends, mail.customers, mail.revenue_minor

    assert seen() == ("too_early", 2, 7, 6000)
    move_to(day(60))
    buy(shop, first[0][1:2], day(45))
    assert seen() == ("measured", 1, 5, 2000)
    pending = campaign_results(campaign).pending
    assert (pending.sends, pending.customers, pending.next_window.last_day) == (1, 4, day(50))
    buy(shop, first[0][2:3], day(51))
    assert seen() == ("measured", 2, 7, 8000)
    results = campaign_results(campaign)
    assert (results.finding, results.pending, results.cautions) == ("too_little", None, [])
    assert results.summary == (
        "There is too little to tell: 4 of 14 customers purchased, with 7 held out."
    )


def test_an_effect_that_later_orders_drown_still_shows_in_first_windows(shop, move_to):
    campaign, members = start(shop, 40, [MAIL], holdout_percent=50)
    move_to(day(40))
    campaigns.add_shoppers(shop, range(40, 44))
    send(shop, campaign)
    import_up_to(shop, move_to, 71)
    buy(shop, members[0][:18] + members[None][:2], day(30))
    for size, first in ((10, 0), (400, 10)):
        buy(
            shop,
            members[0][first : first + 10] + members[None][first : first + 10],
            day(45),
            total=size,
        )
    set_margin(actor=COMMAND_LINE, store=shop.store(), percent=50)

    api, route = shop.api("viewer"), f"campaigns/{campaign.pk}/results/"
    results = api.get(route).json()
    low, high = results["arms"][0]["incremental_profit"]["ci95_minor"]
    assert low < 0 < high
    assert (results["finding"], results["comparisons"]) == ("paid", 4)
    assert results["summary"].startswith("It paid: the campaign brought in about 160.00 USD more")
    assert "in the window of each person's first send" in results["summary"]

    (mail,) = results["first_window"]["arms"]
    assert (mail["customers"], mail["purchasers"], mail["orders"]) == (22, 18, 18)
    customers, orders = (rows_of(api.get(f"{route}{name}/")) for name in ("customers", "orders"))
    label = f"'{MAIL.name}"
    assert total(customers, "first_window_revenue", arm=label) == (22, mail["revenue_minor"])
    assert total(customers, "first_window_profit", arm=label) == (22, mail["profit_minor"])
    assert total(orders, "revenue", arm=label, in_first_window="1") == (18, mail["revenue_minor"])
    page = shop.browser("viewer").get(f"{shop.url}results/campaign/{campaign.pk}/").text
    assert "What it added in each person" in page
    of_a_send = api.get(f"proposals/{campaign.proposals.first().pk}/results/").json()
    assert (
        of_a_send["lift"]["extra_revenue_ci95_minor"]
        == (results["arms"][0]["incremental_revenue"]["ci95_minor"])
    )


def test_a_discount_for_those_who_would_have_bought_anyway_loses_money(shop, move_to):
    offer = PercentCoupon(kind="percent_coupon", percent=25, allowance_minor=100)
    campaign, members = start(shop, 40, [arm("A quarter off", offer)], holdout_percent=50)
    import_up_to(shop, move_to, 31)
    redeem(shop, members[0][:19], day(3), "15.00", "5.00")
    buy(shop, members[None][:19], day(3))
    set_margin(actor=COMMAND_LINE, store=campaign.store, percent=40)
    results = campaign_results(campaign)
    assert results.redemptions.cost_minor == 9500
    assert results.arms[0].incremental_profit.amount_minor == -9500
    assert results.summary.startswith(
        "It did not pay: the campaign brought in about 95.00 USD less"
    )


@pytest.mark.parametrize(
    ("buyers", "finding", "words"),
    [
        ((8, 8), "unclear", "It is too close to call: the campaign may have lost up to"),
        ((18, 4), "more_buyers", "The campaign got about 14 more people to buy, but the money"),
    ],
)
def test_the_verdict_claims_no_more_than_the_intervals(shop, move_to, buyers, finding, words):
    campaign, members = start(shop, 40, [MAIL], holdout_percent=50)
    import_up_to(shop, move_to, 31)
    buy(shop, members[0][: buyers[0]] + members[None][: buyers[1]], day(3))
    buy(shop, members[None][:1], day(4), total=300)
    results = campaign_results(campaign)
    assert (results.finding, results.summary[: len(words)]) == (finding, words)


def test_orders_that_name_no_codes_cannot_show_that_a_coupon_paid(shop, move_to):
    campaign, members = start(shop, 40, [FIFTY], holdout_percent=50)
    import_up_to(shop, move_to, 31)
    buy(shop, members[0][:16], day(3))
    set_margin(actor=COMMAND_LINE, store=campaign.store, percent=40)
    results = campaign_results(campaign)
    assert results.finding == "more_revenue"
    assert results.summary.endswith("before the cost of its codes, which the orders do not show.")


def test_without_a_holdout_the_arms_are_still_compared(shop, move_to):
    campaign, members = start(shop, 40, [FIFTY, MAIL], holdout_percent=0)
    import_up_to(shop, move_to, 31)
    buy(shop, members[0][:16] + members[1][:2], day(3))
    results = campaign_results(campaign)
    assert (results.method, results.holdout, results.arms[0].lift) == ("between_arms", None, None)
    assert results.summary.startswith("“Fifty cents” brought in more revenue for its size than")
    assert results.summary.endswith("nobody was held out to tell whether the campaign paid.")


def test_a_campaign_that_has_not_sent_has_its_arms_and_no_lists(shop):
    campaign = campaigns.campaign(shop, campaigns.audience(shop, 4), [FIFTY])
    campaigns.propose(shop, campaign)
    api, route = shop.api(), f"campaigns/{campaign.pk}/results/"
    results = api.get(route).json()
    assert (results["status"], results["arms"][0]["name"]) == ("not_started", "Fifty cents")
    assert api.get(f"{route}orders/").json()["code"] == "not_started"
    assert (
        "Nobody has got it" in shop.browser().get(f"{shop.url}results/campaign/{campaign.pk}/").text
    )
    assert shop.api(stores=["B"]).get(route).status_code == 404


def test_moving_someone_to_another_arm_spoils_the_test(shop):
    campaign, members = start(shop, 8, [FIFTY, MAIL], holdout_percent=50)
    Recipient.objects.filter(customer__external_id=members[0][0]).update(arm=1)
    assert campaign_results(campaign).status == "not_identified"


def test_another_campaign_after_the_window_does_not_spoil_the_holdout(shop, move_to):
    buy(shop, people(10), "2026-07-01")
    campaign = campaigns.campaign(
        shop, shop.snapshot(campaigns.EVERYONE).segment, [MAIL], holdout_percent=50
    )
    campaigns.send(shop, campaign, as_of=CASE_DAY)
    move_to(day(35))
    assert carry_out(shop, coupon(50)).recipients == 10
    campaigns.add_shoppers(shop, range(4))
    move_to(day(90))
    send(shop, campaign)
    import_up_to(shop, move_to, 125)
    results = campaign_results(campaign)
    assert (results.status, results.sends, results.split[1].passed) == ("measured", 2, True)
