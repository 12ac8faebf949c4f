"""The inbox, with no model at all."""

import html
import re

import pytest

from agents.models import Conversation, Escalation, Proposal, SupportMessage
from agents.support.conversations import set_draft
from orders.models import Claim, Order
from tests.support.apparel import give, refund
from tests.support.shop import work

pytestmark = [pytest.mark.slow, pytest.mark.servers]

INBOX = "/t/acme/agents/conversation/"


class Thread:
    """Fills in the forms that the page really has."""

    def __init__(self, browser, pk):
        self.browser, self.url = browser, f"{INBOX}{pk}/change/"
        self.load()

    def load(self):
        self.text = self.browser.get(self.url).text
        return self.text

    def submit(self, ending, **typed):
        form = re.search(rf'action="([^"]*/{ending}/)".*?</form>', self.text, re.DOTALL)
        hidden = dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form[0]))
        self.text = self.browser.post(form[1], hidden | typed, follow=True).text
        return self.text

    def propose(self, button, order, **typed):
        pk = Order.objects.get(number=order).pk
        link = re.search(rf'href="([^"]*order={pk}&[^"]*)">{button}<', self.text)[1]
        self.text = self.browser.post(html.unescape(link), typed, follow=True).text


def listed(browser, query=""):
    return [str(row.pk) for row in browser.get(INBOX + query).context["cl"].result_list]


def status(pk):
    return Conversation.objects.get(pk=pk).status


def test_an_approver_settles_a_complaint_without_leaving_its_thread(apparel, write):
    pk, browser = write(), apparel.shop.browser("approver")
    thread = Thread(browser, pk)
    thread.propose("Refund an amount", "O130", amount_minor="4.00", reason="It was late.")
    assert "Approving gives the customer a partial refund of 4.00 USD" in thread.text
    assert listed(browser, "?needs=decision") == [pk]
    assert apparel.api.post(f"conversations/{pk}/close/").json()["code"] == "work_remains"

    assert "The tee came a week late." in thread.submit("approve")
    work()
    assert listed(browser, "?needs=shop") == [pk]
    assert "Refund 4.00 USD, for no item." in thread.load()
    thread.submit("done")
    outcome = SupportMessage.objects.last()
    assert outcome.actions[0]["amount_minor"] == 400
    assert outcome.text in html.unescape(thread.text)

    thread.submit("reply", text="Sorry <b>again</b>.", then="close")
    assert "Sorry &lt;b&gt;again" in thread.load()
    assert (listed(browser), listed(browser, "?status=done")) == ([], [pk])
    assert (listed(browser, "?q=week+late"), listed(browser, "?q=hoodie")) == ([pk], [])
    assert (Claim.objects.get().status, Escalation.objects.get().status) == ("done", "resolved")


def test_a_shop_with_no_model_hears_of_none_unless_its_settings_are_at_fault(
    apparel, write, settings
):
    plain, browser = write(), apparel.shop.browser()
    assert not re.search("Handed over|MODEL_PROVIDER", Thread(browser, plain).text)
    settings.MODEL_PROVIDER = "opnai"
    faulty = write(customer="C002")
    assert "MODEL_PROVIDER names no known provider" in Thread(browser, faulty).text
    assert listed(browser, "?needs=reply") == [plain]
    assert listed(browser, "?needs=escalation") == [faulty]


def test_the_shopper_never_hears_of_what_staff_proposed_and_dropped(apparel, write):
    pk = write()
    thread, told = Thread(apparel.shop.browser("approver"), pk), SupportMessage.objects.count()
    thread.propose("Give a coupon", "O100", amount_minor="50", valid_days=9, reason="A typo.")
    assert "The tee came a week late." in thread.submit("reject")
    assert (Proposal.objects.get().decision, status(pk)) == ("rejected", "open")
    assert SupportMessage.objects.count() == told


def test_a_draft_is_edited_and_nobody_answers_or_closes_past_an_unread_message(apparel, write):
    pk = write()
    set_draft(Conversation.objects.get(), "We owe you 950.00.", is_models=True)
    first, second, third = (Thread(apparel.shop.browser("operator"), pk) for _ in range(3))
    assert "nobody has checked it" in first.text

    first.submit("reply", text="We are looking into it.", then="wait")
    assert status(pk) == "waiting"
    assert "There is a newer message" in second.submit("reply", text="Mine.", then="wait")
    assert ">Mine.</textarea>" in second.text
    assert "There is a newer message" in third.submit("close")
    sent = SupportMessage.objects.filter(author="staff").values_list("text", flat=True)
    assert list(sent) == ["We are looking into it."]
    assert (write("Any news?"), status(pk)) == (pk, "open")


def test_the_longest_wait_comes_first_and_is_assigned_to_one_who_may_work_on_it(apparel, write):
    shop, older, newer = apparel.shop, write(), write(customer="C002")
    browser = shop.browser("operator")
    for member in (shop.member("viewer"), shop.member("operator", stores=["B"])):
        answer = apparel.api.post(f"conversations/{newer}/assign/", {"assignee": member.user.email})
        assert answer.json()["code"] == "unknown_assignee"
    Thread(browser, newer).submit("assign", assignee="operator@acme.test")

    assert listed(browser) == [older, newer]
    assert (listed(browser, "?assignee=me"), listed(browser, "?assignee=none")) == (
        [newer],
        [older],
    )
    found = apparel.api.get("conversations/", assignee="Operator@acme.test").json()["results"]
    assert [(each["id"], each["needs"]) for each in found] == [(newer, ["reply"])]
    assert listed(shop.browser("operator", stores=["B"])) == []


def test_a_thread_acts_only_on_its_own_shoppers_orders(apparel, write):
    pk, other = write(), Order.objects.get(number="O200")
    route = f"conversations/{pk}/proposals/"
    assert apparel.api.post(route, {"action": refund("O200-1-1")}).json()["code"] == "unknown_order"
    page = f"{INBOX}{pk}/propose/?kind=refund&order={other.pk}"
    assert apparel.shop.browser().get(page).status_code == 404
    coupon = {"action": give("goodwill_coupon", "O100", 500)}
    assert apparel.shop.api("operator").post(route, coupon).status_code == 403
    assert not Proposal.objects.exists()

    proposal = apparel.api.post(route, coupon).json()
    shown = apparel.api.get(f"conversations/{pk}/").json()
    assert (shown["proposals"][0]["id"], shown["orders"][0]) == (proposal["id"], "O100")


def test_an_old_order_is_shown_if_the_shopper_names_it_or_a_person_asks(apparel, write):
    pk, browser = write(), apparel.shop.browser()
    assert "O131" not in apparel.api.get(f"conversations/{pk}/").json()["orders"]
    for number, is_theirs in (("O131", True), ("O200", False)):
        page = browser.get(f"{INBOX}{pk}/change/", {"order": number}).text
        assert f"<strong>{number}</strong>" in page
        assert (f"order={Order.objects.get(number=number).pk}&" in page) == is_theirs

    write("I mean o131, not O200.")
    shown = apparel.api.get(f"conversations/{pk}/").json()["orders"]
    assert (shown[0], "O200" in shown) == ("O131", False)


def test_a_viewer_sees_the_queue_but_no_words_and_no_form(apparel, write):
    pk = write("Ottoline is away", customer="stranger@planted.test", ticket="ZD-1")
    apparel.api.put(f"conversations/{pk}/draft/", {"text": "Dear Ottoline"})
    api, browser = apparel.shop.api("viewer"), apparel.shop.browser("viewer")
    page = Thread(browser, pk).text
    seen = page + browser.get(INBOX).text + api.get(f"conversations/{pk}/").text
    assert listed(browser) == [pk]
    assert listed(browser, "?q=Ottoline") == listed(browser, "?q=planted") == []
    assert not re.search("Ottoline|planted", seen)
    assert f'action="{INBOX}' not in page
    for step, body in {"reply": {"text": "Hi"}, "close": {}, "assign": {"assignee": None}}.items():
        assert api.post(f"conversations/{pk}/{step}/", body).status_code == 403


def test_the_addresses_of_the_three_lists_lead_to_the_inbox(apparel, write):
    pk, browser = write(), apparel.shop.browser()
    Escalation.objects.update(code="needs_a_person")
    apparel.do(refund("O100-1-1"))
    task = str(Conversation.objects.get(channel="internal").pk)
    for address, threads in {
        "agents/supportmessage/": {pk, task},
        "agents/escalation/": {pk},
        "orders/claim/": {task},
    }.items():
        assert set(listed(browser, browser.get(f"/t/acme/{address}").url[len(INBOX) :])) == threads
    for record in (Escalation.objects.get(), SupportMessage.objects.first()):
        address = f"/t/acme/agents/{record._meta.model_name}/{record.pk}/change/"
        assert browser.get(address).url == f"{INBOX}{pk}/change/"
