"""Making, changing and archiving a campaign."""

import pytest

from agents.models import Campaign
from tests.support.campaigns import audience

FIVE = {"kind": "issue_coupon", "amount_minor": 500}
MESSAGE = {"subject": "For you", "body": "Use {{code}}."}
ARMS = [
    {"name": "Five", "offer": FIVE, "message": MESSAGE, "weight": 2},
    {"name": "Mail", "message": {"subject": "News", "body": "Hello."}},
]


@pytest.fixture
def body(shop):
    return {"name": "Win-back", "segment": str(audience(shop, 10).pk), "arms": ARMS}


def test_a_campaign_is_made_proposed_and_archived(shop, body):
    api = shop.api("operator")
    assert shop.api("viewer").post("campaigns/", body).status_code == 403
    made = api.post("campaigns/", body).json()
    assert (made["holdout_percent"], made["reentry_days"], made["status"]) == (10, 90, "active")
    route = f"campaigns/{made['id']}/"
    assert api.post(f"{route}propose/", {"as_of": "2026-08-01"}).json()["code"] == "no_recipients"
    answer = api.post(f"{route}propose/")
    proposal = answer.json()
    assert (answer.status_code, proposal["held_out"], proposal["total_minor"]) == (201, 1, 3000)
    assert api.get("proposals/", campaign=made["id"]).json()["results"] == [proposal]
    assert api.post(f"{route}archive/").json()["status"] == "archived"
    assert api.get(f"proposals/{proposal['id']}/").json()["status"] == "stale"
    assert api.post(f"{route}propose/").json()["code"] == "campaign_archived"
    assert api.get("campaigns/", archived="false").json()["results"] == []


def test_bad_arms_and_numbers_are_refused_with_the_reason(shop, body):
    def one(**arm):
        return {"arms": [{"name": "A", **arm}]}

    api = shop.api()
    for wrong, words in (
        ({"arms": []}, "1 to 8 arms"),
        ({"arms": [ARMS[0], ARMS[0] | {"name": "FIVE"}]}, "a name of its own"),
        (one(name="Holdout", offer=FIVE), "a name of its own"),
        (one(), "needs an offer, a message or both"),
        (one(message=MESSAGE), "cannot use {{code}}"),
        (one(offer=FIVE, message=MESSAGE | {"body": "{{email}}"}), "unknown placeholder"),
        (one(offer={"kind": "apply_tag", "tag": "reactivation_candidate"}), "not an offer"),
        (one(offer=FIVE, weight=0), "needs a weight"),
        (one(offer=FIVE | {"amount_minor": 5001}), "up to 50.00 USD"),
        ({"holdout_percent": 91}, "holdout_percent"),
        ({"reentry_days": 0}, "reentry_days"),
    ):
        answer = api.post("campaigns/", body | wrong)
        assert answer.status_code == 400
        assert words in answer.text
    assert not Campaign.objects.exists()


def test_a_change_ends_waiting_proposals_and_after_a_send_the_experiment_is_fixed(shop, body):
    api = shop.api()
    route = f"campaigns/{api.post('campaigns/', body).json()['id']}/"

    def change(**values):
        return api.post(route, values, method="patch").json()

    def approve(proposal):
        body = {"digest": proposal["digest"]}
        return api.post(f"proposals/{proposal['id']}/approve/", body, key=proposal["id"])

    waiting = api.post(f"{route}propose/").json()
    assert change(name="Win-back", arms=ARMS)["version"] == 1
    assert change(holdout_percent=20)["version"] == 2
    assert approve(waiting).json()["code"] == "campaign_changed"
    sent = api.post(f"{route}propose/").json()
    assert approve(sent).status_code == 202

    for fixed in (
        {"holdout_percent": 10},
        {"arms": ARMS[::-1]},
        {"arms": [ARMS[0] | {"weight": 1}, ARMS[1]]},
        {"arms": [ARMS[0] | {"offer": FIVE | {"amount_minor": 400}}, ARMS[1]]},
        {"arms": [ARMS[0] | {"message": None}, ARMS[1]]},
    ):
        assert change(**fixed)["code"] == "campaign_has_sent"
    assert "another store" in change(segment=str(audience(shop, 1, "B").pk))["detail"]
    reworded = [ARMS[0] | {"message": MESSAGE | {"subject": "Again"}}, ARMS[1]]
    assert change(arms=reworded, name="Renamed", reentry_days=60)["version"] == 3
    assert api.get(f"proposals/{sent['id']}/").json()["arms"][0]["message"] == MESSAGE
