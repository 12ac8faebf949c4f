import pytest

from agents.models import Proposal, Receipt
from agents.proposals.staleness import CAUSES
from agents.runs.schedules import schedule_campaign, start_due_playbooks
from tenants.accounts.actors import COMMAND_LINE
from tests.support import campaigns
from tests.support.shop import work


@pytest.fixture
def campaign(shop):
    return campaigns.campaign(shop, campaigns.audience(shop, 10))


def url(shop, campaign, page="change"):
    return f"{shop.url}agents/campaign/{campaign.pk}/{page}/"


def test_the_page_leads_from_a_proposal_to_its_receipts_mails_and_results(shop, campaign):
    owner = shop.browser()
    assert "Propose a send now" in owner.get(url(shop, campaign)).text
    owner.post(url(shop, campaign, "propose"))
    assert "Review and approve" in owner.get(url(shop, campaign)).text
    assert "A send waits for approval" in owner.get(f"{shop.url}agents/campaign/").text

    execution = shop.approve(Proposal.objects.get())
    work()
    page = owner.get(url(shop, campaign)).text
    assert f'?execution={execution.pk}">9 done' in page
    assert "0 of 6 sent" in page
    assert "Did it pay?" in page

    owner.post(url(shop, campaign, "archive"))
    page = owner.get(url(shop, campaign)).text
    assert "proposes nothing more" in page
    assert "Propose a send now" not in page
    assert owner.get(url(shop, campaign, "edit")).status_code == 409


def test_a_run_that_proposed_nothing_is_shown_and_dismissed_on_the_page(shop, campaign):
    campaigns.send(shop, campaign)
    schedule = schedule_campaign(actor=COMMAND_LINE, campaign=campaign)
    start_due_playbooks()
    work()
    operator = shop.browser("operator")
    assert "Everyone is left out" in operator.get(url(shop, campaign)).text
    page = operator.post(f"{shop.url}agents/schedule/{schedule.pk}/dismiss/", follow=True).text
    assert "Everyone is left out" not in page
    assert "Propose a send now" in page


def test_a_viewer_gets_no_buttons_message_text_addresses_or_codes(shop, campaign):
    campaigns.send(shop, campaign)
    viewer = shop.browser("viewer")
    page = viewer.get(url(shop, campaign)).text
    assert "Five off" in page
    codes = Receipt.objects.exclude(code="").values_list("code", flat=True)
    for hidden in ("Come and see", "@example.com", *codes):
        assert hidden not in page
    for name in ("edit", "propose", "schedule", "standing-approval", "archive"):
        assert url(shop, campaign, name) not in page
        assert viewer.post(url(shop, campaign, name)).status_code == 403
    assert viewer.get(f"{shop.url}agents/campaign/new/").status_code == 403
    assert "Build a campaign" not in viewer.get(shop.url).text


@pytest.mark.parametrize("page", ["change", "standing-approval"])
def test_the_wait_that_is_shown_is_the_one_that_applies(shop, page):
    made = campaigns.campaign(shop, campaigns.audience(shop, 1), reentry_days=7)
    assert "enters again only after 31 days" in shop.browser().get(url(shop, made, page)).text


def test_an_archived_campaign_does_not_speak_of_further_sends(shop, campaign):
    campaigns.send(shop, campaign)
    schedule_campaign(actor=COMMAND_LINE, campaign=campaign)
    start_due_playbooks()
    work()
    owner = shop.browser()
    limits = {"version": 1, "max_recipients": 5, "monthly_minor": "9", "until": "2199-01-01"}
    owner.post(url(shop, campaign, "standing-approval"), limits)
    assert "Revoke it" in owner.get(url(shop, campaign)).text

    page = owner.post(url(shop, campaign, "archive"), follow=True).text
    assert "Proposed nothing" in page
    for untrue in ("waits for a person", "someone proposes it", "Try again later", "Dismiss the"):
        assert untrue not in page


def test_a_standing_approvals_past_last_day_is_marked_at_its_field(shop, campaign):
    limits = {"version": 1, "max_recipients": 5, "monthly_minor": "9", "until": "2020-01-01"}
    page = shop.browser().post(url(shop, campaign, "standing-approval"), limits).text
    assert 'id="id_until_error">Choose today or a later day.' in page


def test_a_member_of_another_store_finds_none_of_its_pages(shop, campaign):
    other = shop.browser("operator", ["B"])
    assert campaign.name not in other.get(f"{shop.url}agents/campaign/").text
    for name in ("change", "edit", "schedule", "archive"):
        assert other.get(url(shop, campaign, name)).status_code == 404
    assert other.post(url(shop, campaign, "propose")).status_code == 404


@pytest.mark.parametrize("form", ["schedule", "standing-approval", "archive", "edit"])
def test_an_archived_campaigns_forms_do_not_open(shop, campaign, form):
    shop.api().post(f"campaigns/{campaign.pk}/archive/")
    page = shop.browser().get(f"{shop.url}agents/campaign/{campaign.pk}/{form}/")
    assert (page.status_code, "This campaign is archived." in page.text) == (409, True)


def test_a_stale_proposal_names_the_causes_that_apply_and_no_other(shop, campaign):
    api, browser = shop.api(), shop.browser()

    def causes(proposal):
        found = api.get(f"proposals/{proposal.pk}/").json()["stale_because"]
        listed = {each["id"]: each for each in api.get("proposals/").json()["results"]}
        assert listed[str(proposal.pk)]["stale_because"] == found
        page = browser.get(f"{shop.url}agents/proposal/{proposal.pk}/change/").text
        said = [cause["detail"] for cause in found]
        assert [cause.detail for cause in CAUSES if cause.detail in page] == said
        assert not found or api.approve(proposal).json()["detail"].startswith(" ".join(said))
        return [cause["code"] for cause in found]

    first = campaigns.propose(shop, campaign)
    assert causes(first) == []
    api.post(f"campaigns/{campaign.pk}/", {"name": "Other"}, method="patch")
    assert causes(first) == ["campaign_changed"]
    second, approved = campaigns.propose(shop, campaign), campaigns.propose(shop, campaign)
    shop.approve(approved)
    assert (causes(second), causes(approved)) == (["proposal_superseded"], [])
    api.put("policy/", {"recent_offer_days": 3})
    api.post(f"campaigns/{campaign.pk}/archive/")
    assert causes(second) == ["policy_changed", "campaign_archived", "proposal_superseded"]
