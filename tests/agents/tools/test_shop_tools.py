import io
import json
from typing import get_args

import pytest
from django.urls import reverse

from agents.campaigns.sending import propose_send
from agents.evals.grading import states
from agents.harness.context import PAGE, render
from agents.models import Campaign, Proposal
from agents.tools.base import summary_of
from agents.tools.catalogue import call_tool
from agents.tools.figures import Metric
from orders.ads.services import import_ads
from orders.models import Segment
from orders.segments.services import archive_segment
from tenants.accounts.actors import COMMAND_LINE
from tenants.web.middleware import TenantUrlconf
from tests.agents.harness.rig import step, verdict
from tests.agents.runs.helpers import asked
from tests.support.model_server import call
from tests.support.shop import FIXTURES, stored_state

ONCE = "order_count = 1"
ARM = {"offer": "5.00 off", "subject": "Come back", "body": "Hi {{first_name}}, use {{code}}."}
ADS = "Day,Campaign,Currency code,Cost,Impr.,Clicks\n" + "".join(
    f"2026-06-{day:02},Search,USD,17.00,900,30\n" for day in range(1, 31)
)


def use(tool, **arguments):
    """Fails if the result names a page that does not exist."""
    seen = call_tool(COMMAND_LINE, tool, json.dumps({"store": "A", **arguments}))
    if page := seen.data.get(PAGE):
        reverse(page["view"], TenantUrlconf("acme"), page["args"])
    return seen


@pytest.fixture
def roastery(shop):
    shop.load(FIXTURES / "roastery_customers.csv", "customers")
    shop.load(FIXTURES / "roastery_orders.csv")
    return shop


def test_every_metric_has_a_definition_a_page_and_no_person(roastery):
    report = io.BytesIO(ADS.encode())
    import_ads(actor=COMMAND_LINE, store=roastery.store(), file=report, name="ads.csv")
    for metric in get_args(Metric):
        seen = use("read_metric", metric=metric)
        shown = render(seen)
        assert not seen.error, shown
        assert {"definition", PAGE} <= seen.data.keys()
        assert summary_of("read_metric", seen.data) == seen.data["summary"]
        assert len(shown) < 1600
        assert not any(detail in shown for detail in ("@", "r0", "r1"))
        for nothing_there in ({"store": "B"}, {"month": "2020-01"}):
            error = use("read_metric", metric=metric, **nothing_there).error
            assert error in (None, "no_data", "too_little_history"), metric
    expected = use("count_customers", rules="chance_to_buy_percent >= 0").data["matching"]
    amount = expected["expected_spend"].partition(" in ")[0]
    assert amount in use("read_metric", metric="forecast").data["summary"]
    refunded = use("read_metric", metric="products").data["most_refunded"]
    assert refunded == ["Hand Grinder: 28.2%", "Swiss Water Decaf: 3.4%"]
    grinder = use("read_metric", metric="products", product="grinder").data
    assert grinder["summary"].startswith("Hand Grinder: 1,344.00 USD from 28 buyers")
    cost = use("read_metric", metric="acquisition_cost").data["summary"]
    assert cost == "A new customer cost 30.00 USD: 510.00 USD of ads for 17 customers."
    september = use("read_metric", metric="net_revenue", month="2026-09").data["summary"]
    assert september == "Net revenue in September 2026 (only up to 2026-09-01) was 14.00 USD."


def test_counting_and_pricing_save_nothing_and_agree_with_the_proposal(roastery):
    offer = {"rules": ONCE, "action": "2.00 off", "holdout_percent": 25}
    before = stored_state()
    counted, priced = use("count_customers", rules=ONCE).data, use("estimate_campaign", **offer)
    too_dear = use("estimate_campaign", rules=ONCE, action="6.00 off").data
    assert stored_state() == before
    assert (counted["matching"]["customers"], counted["consenting"]["customers"]) == (78, 40)
    assert "budget" in too_dear["would_be_refused"]
    made = use("propose_campaign", **offer).data
    assert (priced.data["recipients"], made["recipients"], made["total"]) == (30, 30, "60.00 USD")
    assert "at most 60.00 USD" in priced.data["summary"]
    use(
        "draft_campaign", name="N", rules=ONCE, arms=[{**ARM, "offer": "2 off"}], holdout_percent=25
    )
    plan = propose_send(actor=COMMAND_LINE, campaign=Campaign.objects.get()).lift_plan
    lift = priced.data["lift"]["smallest_detectable"]
    assert lift == f"+{plan.smallest_detectable_lift * 100:.1f} points"


def test_an_argument_that_a_result_repeats_is_no_finding(roastery):
    rules = "total_spent between 12.00 and 9876.00 and order_count < 4321 and tag != 'doubled'"
    offer = {"rules": rules, "action": "45% off", "holdout_percent": 37}
    calls = {
        "count_customers": {"rules": rules},
        "estimate_campaign": offer,
        "build_segment": {"rules": rules},
        "propose_campaign": {**offer, "action": "1.23 off"},
        "draft_campaign": {"name": "N", "rules": rules, "arms": [ARM], "holdout_percent": 37},
        "read_metric": {"window_days": 77},
    }
    steps = [step(use(tool, **given).data, given) for tool, given in calls.items()]
    assert not any("detail" in seen.data for _, seen in steps)
    for false in (
        *("Revenue was 9,876.00 USD.", "4,321 customers left.", "Revenue doubled."),
        *("The repeat rate is 45%.", "Churn is 37%.", "Profit is $1.23.", "77 customers left."),
    ):
        assert verdict(false, *steps).code == "unsupported_figure", false
    for true in (
        "These customers spent between $12 and $9,876, in fewer than 4,321 orders.",
        "I priced 45% off with a 37% holdout, and proposed 1.23 USD.",
        "The window is 77 days.",
        *(seen.data.get("summary", "None.") for _, seen in steps[1:]),
    ):
        assert verdict(true, *steps).code == "", true
    year = step(use("read_metric", metric="average_order_value").data)
    assert verdict("Over the last 12 months it was $33.07.", year).code == ""


def test_an_answer_may_count_a_drafts_arms(shop, lapsed):
    given = {"name": "N", "rules": ONCE, "arms": [ARM, {**ARM, "offer": "10% off"}]}
    drafted = step(use("draft_campaign", **given).data, given)
    for true in ("The campaign includes two arms.", "The draft has two offers, and waits."):
        assert verdict(true, drafted).code == "", true
    for false in ("The campaign includes three arms.", "Two customers left."):
        assert verdict(false, drafted).code == "unsupported_figure", false


def test_a_draft_is_corrected_made_once_and_proposes_nothing(shop, lapsed, model):
    def draft(*arms):
        return call("draft_campaign", store="A", name="Up 45%", rules=ONCE, arms=arms)

    segments, plain = Segment.objects.count(), {"offer": "none", "subject": "Hi", "body": "Hello."}
    faulty = {**ARM, "offer": "80.00 off"}
    model.say(draft(faulty), draft(ARM, plain), draft(ARM), "The draft waits for review.")
    assert asked(shop, "Draft a campaign.").status == "completed"
    assert model.last_result()["error"] == "already_proposed"
    first, second = Campaign.objects.get().parsed_arms
    assert (first.offer.amount_minor, first.message.body, second.offer) == (500, ARM["body"], None)
    assert (Proposal.objects.count(), Segment.objects.count()) == (0, segments + 1)

    model.say(call("abstain", reason="No."))
    asked(shop)
    assert "Up 45%" not in json.dumps(model.requests[-1])
    assert [each["name"] for each in use("read_campaigns").data["newest_campaigns"]] == ["Up 45%"]
    assert use("read_campaigns", campaign="up 45%").data["campaign"] == "Up 45%"
    assert use("read_campaigns", store="B", campaign="Up 45%").error == "not_found"


def test_the_listing_has_schedules_and_the_segments_that_people_keep(shop, lapsed):
    use("draft_campaign", name="Weekly", rules=ONCE, arms=[ARM])
    weekly = {"campaign": str(Campaign.objects.get().pk), "every_days": 7}
    next_on = shop.api().post("schedules/", weekly).json()["next_on"]
    listing = use("read_campaigns").data
    assert listing["newest_campaigns"][0]["schedules"] == [f"weekly, next on {next_on}"]
    assert [each["rules"] for each in listing["newest_segments"]] == [lapsed.segment.description]
    archive_segment(actor=COMMAND_LINE, segment=lapsed.segment)
    assert "newest_segments" not in use("read_campaigns").data


def test_the_figure_in_a_saved_segments_rule_is_no_finding(shop, lapsed):
    rules = {"field": "total_spent_minor", "op": "gt", "value": 77700}
    assert (
        shop.api().post("segments/", {"store": "A", "name": "Big", "rules": rules}).status_code
        == 201
    )
    listed = step(use("read_campaigns").data)
    assert verdict("Our campaigns earned 777.00 USD.", listed).code == "unsupported_figure"
    assert verdict("Big is for those who spent more than 777.00 USD.", listed).code == ""


def test_a_product_is_read_under_either_metric_and_an_unknown_one_is_said_to_be(roastery):
    decaf = use("read_metric", metric="products", product="decaf").data
    assert use("read_metric", metric="net_revenue", product="decaf").data == decaf
    assert use("read_metric", metric="products", product="tea cosy").error == "not_found"


def test_what_varies_between_runs_comes_last_and_a_snapshot_must_be_named(shop, lapsed, model):
    def first_request(task):
        model.say(call("abstain", reason="No."))
        asked(shop, task)
        request = model.requests[-1]
        tools = {t["function"]["name"]: t["function"]["parameters"] for t in request["tools"]}
        return request["messages"], tools

    today = str(shop.store().today())
    (system, first), tools = first_request("How are we doing?")
    assert not any(fact in system["content"] for fact in (today, "USD"))
    assert all(fact in first["content"] for fact in (today, "USD"))
    assert list(tools)[-1] == "read_campaigns"
    assert "snapshot" not in tools["propose_campaign"]["properties"]
    tools = first_request(f"Tag the snapshot {lapsed.pk}.")[1]
    assert "snapshot" in tools["propose_campaign"]["properties"]


@pytest.mark.parametrize(
    ("answer", "figure", "is_stated"),
    [
        ("It was $1,597.", 1597, True),
        ("About 59%.", 59.09, True),
        ("59.2%", 59.09, False),
        ("178 or 7.8", 78, False),
        ("On 2026-04-01.", 4, False),
    ],
)
def test_the_grader_finds_a_figure_only_as_a_whole_number(answer, figure, is_stated):
    assert states(answer, figure) == is_stated
