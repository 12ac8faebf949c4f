from tests.support import campaigns
from tests.support.shop import coupon


def test_an_archived_segment_starts_nothing_until_it_is_brought_back(shop, lapsed):
    api, route = shop.api(), f"segments/{lapsed.segment_id}/"
    waiting, offer = shop.propose(lapsed), coupon().model_dump()
    arms = [{"name": "Five off", "offer": offer}]
    starts = [
        (f"{route}snapshots/", {}),
        ("proposals/", {"snapshot": str(lapsed.pk), "action": offer}),
        ("campaigns/", {"name": "New", "segment": str(lapsed.segment_id), "arms": arms}),
    ]
    assert shop.api("viewer").post(f"{route}archive/").status_code == 403
    assert api.post(f"{route}archive/").json()["status"] == "archived"
    assert {api.post(*start).json()["code"] for start in starts} == {"segment_archived"}
    assert api.get("segments/", archived="false").json()["results"] == []
    assert len(api.get("segments/").json()["results"]) == 1
    assert api.post(f"{route}unarchive/").json()["archived_at"] is None
    assert {api.post(*start).status_code for start in starts[:2]} == {201}
    api.post(f"{route}archive/")
    assert api.approve(waiting).json()["replayed"] is False


def test_an_archived_segment_leaves_the_list_and_the_builder(shop):
    segment, browser = campaigns.audience(shop, 2), shop.browser("operator")
    listing = f"{shop.url}orders/segment/"
    places = [listing, f"{shop.url}agents/campaign/new/", f"{listing}?status=archived"]

    def listed():
        return [str(segment.pk) in browser.get(place).text for place in places]

    assert "Bring it back" in browser.post(f"{listing}{segment.pk}/archive/", follow=True).text
    assert listed() == [False, False, True]
    assert browser.get(f"{listing}{segment.pk}/snapshot/").status_code == 409
    browser.post(f"{listing}{segment.pk}/unarchive/")
    assert listed() == [True, True, False]


def test_the_audience_of_an_active_campaign_cannot_be_archived(shop):
    segment, api = campaigns.audience(shop, 2), shop.api()
    campaign = campaigns.campaign(shop, segment)
    refusal = api.post(f"segments/{segment.pk}/archive/").json()
    assert (refusal["code"], "Win-back" in refusal["detail"]) == ("segment_in_use", True)
    api.post(f"campaigns/{campaign.pk}/archive/")
    assert api.post(f"segments/{segment.pk}/archive/").status_code == 200
