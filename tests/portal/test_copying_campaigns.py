import pytest

from agents.actions.message import Message
from agents.actions.percent_coupon import PercentCoupon
from agents.controls.policy import publish_policy
from agents.models import Campaign, Proposal, Schedule
from agents.runs.schedules import schedule_campaign
from orders.segments.services import create_segment
from tenants.accounts.actors import COMMAND_LINE
from tenants.models import AuditEntry, Tenant
from tests.support import campaigns
from tests.support.agency import DANA, text_of
from tests.support.shop import Shop, coupon, stored_state


def original(shop, rules=campaigns.EVERYONE, arms=None):
    segment = create_segment(actor=COMMAND_LINE, store=shop.store(), name="Best", rules=rules)
    return campaigns.campaign(shop, segment, arms, holdout_percent=25, reentry_days=45)


def url_of(shop, campaign, to):
    return f"{shop.url}agents/campaign/{campaign.pk}/copy/?to={to}"


def submit(browser, url, **changes):
    """Sends the form as it is shown, with these changes."""
    shown = {field.name: field.value() for field in browser.get(url).context["form"]}
    return browser.post(url, {n: v for n, v in (shown | changes).items() if v is not None})


def test_a_copy_in_another_tenant_is_a_draft_and_both_logs_have_it(shop):
    other, campaign = Shop.create("other", stores=["C"]), original(shop)
    schedule_campaign(actor=COMMAND_LINE, campaign=campaign)
    other.member("operator", email=DANA)
    browser = shop.browser("operator", email=DANA)
    assert "/copy/" in browser.get(f"{shop.url}agents/campaign/{campaign.pk}/change/").text
    landed = browser.get(submit(browser, url_of(shop, campaign, "other/C"), segment_name="X").url)
    assert "Nothing has been proposed yet" in landed.text
    left = AuditEntry.objects.get(action="campaign.copied_out")
    with other.scope():
        copy = Campaign.objects.get()
        assert (copy.arms, copy.segment.rules) == (campaign.arms, campaigns.EVERYONE)
        assert (copy.store.code, copy.holdout_percent, copy.reentry_days) == ("C", 25, 45)
        assert copy.segment.name == "X"
        assert copy.draw_seed != campaign.draw_seed
        assert (Schedule.objects.count(), Proposal.objects.count()) == (0, 0)
        arrived = AuditEntry.objects.get(action="campaign.copied_in")
    assert left.data == {"copy": str(copy.pk), "other_tenant": True}
    assert arrived.data == {"original": str(campaign.pk), "other_tenant": True}


def test_every_amount_is_asked_for_again_in_another_currency(shop):
    other = Shop.create("other", stores=["C"], currency="JPY")
    with other.scope():
        publish_policy(actor=COMMAND_LINE, largest_coupon_minor={"JPY": 1000})
    rules = {"not": {"field": "total_spent_minor", "op": "between", "value": [1000, 5000]}}
    arm = campaigns.arm("5.00 USD off", coupon(500, minimum_minor=2000))
    url = url_of(shop, original(shop, rules, [arm]), "other/C")
    other.member(email=DANA)
    browser = shop.browser(email=DANA)
    typed = {"rule0-0": 1500, "rule0-1": 7000, "arm0-amount_minor": 700, "arm0-minimum_minor": 3000}
    assert set(submit(browser, url).context["form"].errors) == set(typed)
    assert "the lower one first" in submit(browser, url, **typed | {"rule0-1": 1}).text
    assert submit(browser, url, **typed).status_code == 302
    with other.scope():
        copy = Campaign.objects.get()
        assert copy.parsed_arms == [campaigns.arm("700 JPY off", coupon(700, minimum_minor=3000))]
        assert copy.segment.rules["not"]["value"] == [1500, 7000]


@pytest.mark.parametrize("field", ["product", "first_product", "category", "tag", "country"])
def test_what_the_other_store_lacks_must_be_changed_or_kept_on_purpose(shop, field):
    rules = {"all": [{"field": field, "op": "in", "value": ["Tent"]}]}
    browser, url = shop.browser(), url_of(shop, original(shop, rules), "acme/B")
    header = "order_id,customer_id,placed_at,product,category,unit_price\n"
    shop.load(header + "1,a,2026-07-01,Tent,Tent,5.00\n")
    shop.load(header + "1,a,2026-07-01,Stove,Stove,5.00\n", store="B")
    assert "Nothing in B matches “Tent”" in text_of(browser.get(url))
    assert list(submit(browser, url).context["form"].errors) == ["rule0-0"]
    is_sold = field not in ("tag", "country")
    submit(browser, url, **({"rule0-0": "stove"} if is_sold else {"keep_missing": "on"}))
    (rule,) = Campaign.objects.get(store=shop.store("B")).segment.rules["all"]
    assert rule["value"] == ["stove" if is_sold else "Tent"]


def test_the_other_tenants_policy_applies_and_the_mail_is_there_to_check(shop):
    other = Shop.create("other", stores=["C"])
    with other.scope():
        publish_policy(actor=COMMAND_LINE, largest_percent=10)
    offer = PercentCoupon(kind="percent_coupon", percent=20, allowance_minor=500)
    mail = Message(subject="Hello", body="Use {{code}} at https://acme.test")
    url = url_of(shop, original(shop, arms=[campaigns.arm("Fifth", offer, mail)]), "other/C")
    other.member(email=DANA)
    browser = shop.browser(email=DANA)
    before, refused = stored_state("Submission"), submit(browser, url).text
    assert "The policy allows up to 10% off" in refused
    assert "It names acme. Write {{shop}} instead. It has a link" in refused
    assert "unknown placeholder" in submit(browser, url, **{"arm0-body": "{{x}}"}).text
    assert "holdout" in submit(browser, url, **{"arm0-percent": 5, "arm0-name": "holdout"}).text
    assert stored_state("Submission") == before
    assert submit(browser, url, **{"arm0-percent": 10}).status_code == 302


def test_it_needs_an_operator_of_both_stores_who_meets_the_other_tenants_rule(shop):
    campaign = original(shop)
    Shop.create("viewed").member("viewer", email=DANA)
    Shop.create("limited").member("operator", ["B"], DANA)
    Shop.create("strict").member("owner", email=DANA)
    Shop.create("foreign")
    Tenant.objects.filter(slug="strict").update(requires_second_factor=True)
    browser = shop.browser("operator", ["A"], DANA)
    offered = browser.get(url_of(shop, campaign, "").partition("?")[0]).context["form"]["to"]
    assert [option.data["value"] for option in offered] == ["", "acme/A", "limited/B"]
    for to in ("acme/B", "viewed/A", "limited/A", "strict/A", "foreign/A", "nowhere"):
        assert browser.post(url_of(shop, campaign, to), {"name": "x"}).status_code == 403
    assert shop.browser("viewer").get(url_of(shop, campaign, "acme/B")).status_code == 403
