from html.parser import HTMLParser

import pytest

from agents.actions.free_shipping import FreeShipping
from agents.actions.percent_coupon import PercentCoupon
from agents.builder.forms import WITH_AN_OFFER, WITHOUT_AN_OFFER
from agents.campaigns.services import change_campaign
from agents.models import Campaign, Proposal
from orders.models import Segment
from tenants.accounts.actors import COMMAND_LINE
from tests.support import campaigns
from tests.support.shop import coupon
from tests.support.smtp_server import connect_smtp

pytestmark = pytest.mark.slow


class Fields(HTMLParser):
    """What a browser would send from a page."""

    def __init__(self, html):
        super().__init__()
        self.values, self._name, self._in_text = {}, None, False
        self.feed(html[html.index('<form id="builder"') :].partition("</form>")[0])

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        self._name, self._in_text = attrs.get("name", self._name), tag == "textarea"
        is_off = attrs.get("type") in ("radio", "checkbox") and "checked" not in attrs
        if (tag == "input" and not is_off and "disabled" not in attrs) or "selected" in attrs:
            self.values[self._name] = attrs.get("value", "on" if "checked" in attrs else "")

    def handle_data(self, data):
        if self._in_text:
            self.values[self._name], self._in_text = data[1:].replace("\n", "\r\n"), False


class Form:
    def __init__(self, shop, path="new/", browser=None):
        self.browser = browser or shop.browser("operator")
        self.open(f"{shop.url}agents/campaign/{path}")

    def open(self, url):
        return self._show(self.browser.get(url, follow=True))

    def press(self, button, **typed):
        """`arm0_kind` stands for the field `arm0-kind`."""
        typed = {n.replace("_", "-", n.startswith("arm")): value for n, value in typed.items()}
        sent = {**self.values, **typed, "go": button}
        return self._show(self.browser.post(self.url, sent, follow=True))

    def _show(self, response):
        assert response.status_code == 200
        self.text, self.url = response.text, response.context.get("here")
        self.step = response.context.get("step")
        self.values = Fields(self.text).values if self.step else {}
        return self

    def error_at(self, name):
        return self.text.partition(f'id="id_{name}_error">')[2].partition("</p>")[0]


@pytest.fixture
def segment(shop):
    return campaigns.audience(shop, 20)


@pytest.fixture
def form(shop, segment):
    return Form(shop, f"new/?segment={segment.pk}")


def test_the_defaults_make_a_campaign_and_nothing_is_saved_before_the_last_button(shop, segment):
    form = Form(shop).press("", audience="one-time:A")
    assert '<span class="cf-figure">20</span> of 20' in form.text
    form.press("offer").press("message").press("review")
    assert "about 20 customers" in form.text
    assert "90.00 USD" in form.text
    assert "Smallest detectable lift" in form.text
    assert "is an estimate" not in form.text
    assert (Campaign.objects.count(), Segment.objects.count()) == (0, 1)

    form.press("propose")
    made = Campaign.objects.get()
    assert (made.name, made.holdout_percent, made.reentry_days) == ("One-time buyers", 10, 90)
    assert made.parsed_arms == [campaigns.arm("5.00 USD off", coupon(), WITH_AN_OFFER)]
    assert Proposal.objects.get().total_minor == 9000

    Form(shop).press("review", audience="one-time:A").press("save")
    assert (Campaign.objects.count(), Segment.objects.count()) == (2, 2)


def test_going_back_and_removing_an_arm_lose_nothing_else(form):
    first_page = form.url
    form.press("offer", name="Autumn").press("add").press("add", arm1_kind="percent_coupon")
    form.press("message", arm2_kind="none", arm2_weight="3", arm1_percent="15")
    form.press("offer", arm1_subject="Mine {{oops}}").press("remove:0")
    assert form.open(first_page).values["name"] == "Autumn"
    assert form.press("review").step == "message"
    assert form.values["arm0-subject"] == "Mine {{oops}}"
    assert "is an estimate" in form.press("review", arm0_subject="Mine").text
    form.press("save")
    percent, plain = Campaign.objects.get().parsed_arms
    assert (percent.name, percent.offer.percent, percent.message.subject) == ("15% off", 15, "Mine")
    assert plain == campaigns.arm("No discount", None, WITHOUT_AN_OFFER, 3)


def test_a_default_message_follows_the_offer_and_equal_arms_get_their_own_names(form):
    form.press("message").press("offer").press("add", arm0_kind="none")
    form.press("review", arm1_kind="none").press("save")
    assert [(arm.name, arm.message) for arm in Campaign.objects.get().parsed_arms] == [
        ("No discount", WITHOUT_AN_OFFER),
        ("No discount (2)", WITHOUT_AN_OFFER),
    ]


def test_each_error_stands_beside_its_field(form):
    assert form.press("review", holdout_percent="95", audience="x").step == "audience"
    assert "90" in form.error_at("holdout_percent")
    assert "Choose one" in form.error_at("audience")

    form.press("offer", holdout_percent="10", audience="one-time:A").press("add").press("add")
    form.press("review", arm0_amount_minor="9999", arm1_kind="percent_coupon", arm1_percent="80")
    assert "The policy allows coupons" in form.error_at("arm0-amount_minor")
    assert "The policy allows up to 30%" in form.error_at("arm1-percent")
    form.press("review", arm0_amount_minor="5", arm1_percent="5", arm1_name="A", arm2_name="a")
    assert "Another variation" in form.error_at("arm2-name")

    # A field of another kind of offer is out of sight, so it cannot stand in the way.
    form.press("message", arm2_name="", arm2_kind="none", arm0_percent="x")
    form.press("review", arm0_subject="{{nope}}", arm0_body="", arm2_body="Use {{code}}")
    assert "unknown placeholder" in form.error_at("arm0-subject")
    assert "required" in form.error_at("arm0-body")
    assert "has no discount" in form.error_at("arm2-body")


def test_a_test_mail_has_the_typed_text_and_goes_to_oneself_once(shop, form, smtp_server):
    assert "add a mail connection" in form.press("message").press("test:0").text
    connect_smtp(shop, smtp_server)
    sent = {**form.values, "arm0-subject": "{{offer}} for you", "go": "test:0"}
    for _ in range(2):
        form.browser.post(form.url, sent)
    assert smtp_server.recipients == ["operator@acme.test"]
    assert smtp_server.messages[0]["Subject"] == "[Test] 5.00 USD off for you"


def test_the_review_leaves_out_those_whom_a_send_would(shop, segment, form):
    campaigns.send(shop, campaigns.campaign(shop, segment, [campaigns.arm(offer=coupon())]))
    campaigns.add_shoppers(shop, range(20, 30))
    assert "about 10 customers" in form.press("review").text
    form.press("propose")
    newest = Proposal.objects.latest("created_at")
    assert newest.recipients + newest.held_out == 10


def test_a_campaign_is_kept_if_its_send_is_refused(shop):
    form = Form(shop).press("review").press("propose")
    assert "This list is empty" in form.text
    assert (Campaign.objects.count(), Proposal.objects.count()) == (1, 0)


def test_a_saved_form_cannot_be_saved_again(form):
    review = form.press("review").url
    form.press("save")
    form.url = review
    assert "has been saved or has expired" in form.press("save").text
    assert Campaign.objects.count() == 1


def test_editing_changes_only_what_was_changed(shop, segment):
    terms = {"allowance_minor": 725, "minimum_minor": 2050, "code_prefix": "FALL"}
    arms = [
        *campaigns.three_arms(),
        campaigns.arm("Tenth", PercentCoupon(kind="percent_coupon", percent=12, **terms), weight=4),
        campaigns.arm("Free shipping", FreeShipping(kind="free_shipping", **terms), WITH_AN_OFFER),
    ]
    made = campaigns.campaign(shop, segment, arms, holdout_percent=0, reentry_days=45)
    form = Form(shop, f"{made.pk}/edit/").press("offer").press("message").press("review")
    form.press("save")
    assert Campaign.objects.get().version == 1

    campaigns.send(shop, made)
    form = Form(shop, f"{made.pk}/edit/").press("offer", holdout_percent="50").press("remove:0")
    form.press("message").press("review", arm0_subject="New").press("save")
    made.refresh_from_db()
    assert (made.version, made.holdout_percent) == (2, 0)
    assert made.parsed_arms[0].message.subject == "New"
    assert made.parsed_arms[1:] == arms[1:]


def test_an_edit_does_not_undo_someone_elses(shop, segment):
    made = campaigns.campaign(shop, segment)
    form = Form(shop, f"{made.pk}/edit/").press("review", reentry_days="30")
    change_campaign(actor=COMMAND_LINE, campaign=made, name="Theirs")
    assert "has been changed since" in form.press("save").text
    assert Campaign.objects.values_list("name", "reentry_days").get() == ("Theirs", 90)


def test_another_stores_segment_cannot_be_chosen(shop, segment):
    form = Form(shop, f"new/?segment={segment.pk}", shop.browser("operator", ["B"]))
    assert "Purchasers" not in form.text
    assert form.press("review", audience="lapsed:A").step == "audience"
