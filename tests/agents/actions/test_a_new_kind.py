"""A new kind of action is one class and one handler, and gets every check without asking."""

from datetime import timedelta
from typing import Literal

import pytest
from django import forms
from django.urls import clear_url_caches
from django.utils import timezone

from agents.actions.base import REGISTERED, CampaignAction, register
from agents.actions.codes import DiscountCode
from agents.controls.budgets import set_limit, standing
from agents.controls.policy import publish_policy
from agents.execution.coupons import codes_for_shop
from agents.models import Execution, Proposal, Receipt, Recipient
from orders.connectors.base import Handler
from orders.connectors.instructions import Item
from orders.connectors.local.connector import LocalConnector
from orders.connectors.outcomes import Done, Refused
from orders.connectors.registry import REMOTE_CONNECTORS, connector_of
from orders.models import Connection, Customer
from tenants.accounts.actors import COMMAND_LINE
from tenants.base.refusals import Refusal
from tests.agents.proposals.test_proposals import many_lapsed
from tests.support.connections import connect
from tests.support.shop import work

pytestmark = pytest.mark.slow


class SendGift(CampaignAction):
    kind: Literal["send_gift"]
    gift: str

    noun = "a gift"

    @property
    def cost_each_minor(self):
        return 300

    def describe(self, currency):
        return f"a free {self.gift}"

    @classmethod
    def form_fields(cls, currency, policy):
        return {"gift": forms.CharField()}


MUG = SendGift(kind="send_gift", gift="mug")


@pytest.fixture(autouse=True)
def registered():
    before = dict(REGISTERED)
    register(SendGift)
    clear_url_caches()
    yield
    REGISTERED.clear()
    REGISTERED.update(before)
    clear_url_caches()


@pytest.fixture
def sent(monkeypatch):
    """Gives the local connector a handler, and lists what that handler has sent."""
    gifts = []

    def send(connector, instruction, items):
        gifts.extend((instruction.gift, item.customer_id) for item in items)
        return {item.receipt_id: Done("parcel") for item in items}

    monkeypatch.setitem(LocalConnector.handlers, "send_gift", Handler(send))
    return gifts


def test_it_goes_from_its_form_to_a_receipt(shop, lapsed, sent):
    owner = shop.browser()
    assert "send_gift" in shop.api().get("stores/").json()["results"][0]["supported_actions"]
    links = owner.get(f"{shop.url}orders/snapshot/{lapsed.pk}/change/").context["links"]
    form = next(link.url for link in links if link.label == "Propose a gift")
    assert "This field is required" in owner.post(form, {"holdout_percent": 0}).text

    page = owner.post(form, {"gift": "mug", "holdout_percent": 0}, follow=True)
    assert "each get a free mug" in page.text
    proposal = Proposal.objects.get()
    work()
    assert (str(proposal), proposal.total_minor, sent) == ("A gift for 2 customers", 600, [])

    approval = {"digest": proposal.digest, "idempotency_key": "once"}
    execution = owner.post(f"{shop.url}agents/proposal/{proposal.pk}/approve/", approval).url
    assert standing("offers", "USD").reserved_minor == 600
    work()
    receipts = Receipt.objects.order_by("customer")
    assert sent == [("mug", receipt.customer_id) for receipt in receipts]
    facts = receipts.values_list("kind", "status", "amount_minor", "reference")
    assert list(facts) == [("send_gift", "committed", 300, "parcel")] * 2
    assert standing("offers", "USD").spent_minor == 600
    assert "a free mug" in owner.get(execution).text
    assert "Send gift" in owner.get(f"{shop.url}agents/receipt/{receipts[0].pk}/change/").text


def test_it_needs_consent_when_it_is_proposed_and_when_it_is_sent(shop, lapsed, sent):
    proposal = shop.propose(shop.snapshot(require_consent=False), MUG)
    assert (proposal.recipients, proposal.without_consent) == (2, 1)
    shop.approve(proposal)
    shop.load("customer_id,consent\np01,no\n", "customers")
    work()
    skipped = Receipt.objects.get(status="skipped")
    assert (skipped.customer.external_id, skipped.reason) == ("p01", "no_consent")
    assert sent == [("mug", Customer.objects.get(external_id="p04").pk)]


def test_it_is_refused_after_a_recent_offer(shop, lapsed, sent):
    publish_policy(actor=COMMAND_LINE, allow_overlapping_offers=False)
    waiting = shop.propose(lapsed, MUG)
    shop.execute(lapsed)
    with pytest.raises(Refusal, match="overlapping_offer"):
        shop.propose(lapsed, MUG)
    with pytest.raises(Refusal, match="overlapping_offer"):
        shop.approve(waiting)


def test_it_counts_as_a_recent_offer(shop, lapsed, sent):
    shop.approve(shop.propose(lapsed, MUG))
    assert shop.propose(lapsed).overlapping == 2
    work()
    assert shop.propose(lapsed).overlapping == 2


def test_it_does_not_reach_a_running_holdout(shop, sent):
    snapshot = many_lapsed(shop, 10)
    earlier = shop.propose(snapshot, MUG)
    shop.approve(shop.propose(snapshot, holdout_percent=50))
    assert shop.propose(snapshot, MUG).left_out["in_holdout"] == 5
    shop.approve(earlier)
    work()
    held_out = Recipient.objects.filter(held_out=True).values_list("customer", flat=True)
    assert len(sent) == 5
    assert not {customer for _, customer in sent} & set(held_out)


def test_it_needs_budget_when_it_is_proposed_and_when_it_is_approved(shop, lapsed, sent):
    waiting = shop.propose(lapsed, MUG)
    set_limit(actor=COMMAND_LINE, purpose="offers", currency="USD", limit_minor=599)
    with pytest.raises(Refusal, match="budget_exceeded"):
        shop.propose(lapsed, MUG)
    with pytest.raises(Refusal, match="budget_exceeded"):
        shop.approve(waiting)


def test_without_a_handler_it_is_neither_proposed_nor_approved(shop, lapsed, sent, receiver):
    waiting = shop.propose(lapsed, MUG)
    connect(shop, receiver)
    with pytest.raises(Refusal, match="unsupported_action"):
        shop.propose(lapsed, MUG)
    with pytest.raises(Refusal, match="unsupported_action"):
        shop.approve(waiting)


def test_approved_work_fails_if_its_handler_has_gone(shop, lapsed, sent, monkeypatch):
    shop.approve(shop.propose(lapsed, MUG))
    monkeypatch.delitem(LocalConnector.handlers, "send_gift")
    work()
    assert Execution.objects.get().status == "failed"
    assert set(Receipt.objects.values_list("reason", flat=True)) == {"unsupported_action"}
    assert standing("offers", "USD").left_minor == 10_000


@pytest.mark.parametrize("kind", REMOTE_CONNECTORS)
def test_a_connector_refuses_an_instruction_that_it_does_not_know(shop, kind):
    store = shop.store()
    connector = connector_of(Connection(store=store, kind=kind, settings={"actions": [MUG.kind]}))
    instruction, items = MUG.instruction("USD", store.today()), [Item(1, None, "", "key")]
    assert connector.perform(instruction, items) == {1: Refused("unsupported_action")}
    assert connector.look_up(instruction, items)[1].final


def test_a_new_discount_gets_codes_their_download_and_their_expiry(
    shop, lapsed, monkeypatch, time_machine
):
    @register
    class HalfPrice(DiscountCode):
        kind: Literal["half_price"]

        noun = "half price"

        @property
        def cost_each_minor(self):
            return 900

        def describe_discount(self, currency):
            return "50% off"

        def discount_columns(self, currency):
            return {"percent": 50}

    handler = Handler(lambda _, __, items: {item.receipt_id: Done() for item in items})
    monkeypatch.setitem(LocalConnector.handlers, "half_price", handler)
    execution = shop.execute(lapsed, HalfPrice(kind="half_price", valid_days=2))
    receipt, today = Receipt.objects.earliest("pk"), shop.store().today()
    with codes_for_shop(actor=COMMAND_LINE, execution=execution) as file:
        header, row, _ = file.read().decode("utf-8-sig").splitlines()
    assert header.startswith("code,percent,currency,minimum_order,expires_on")
    assert row.startswith(f"{receipt.code},50,USD,0.00,{today + timedelta(2)}")
    assert standing("offers", "USD").spent_minor == 1800

    time_machine.move_to(timezone.now() + timedelta(4))
    columns = "order_id,customer_id,placed_at,total,discount_code"
    shop.load(f"{columns}\nlater,p01,{today + timedelta(3)},9.00,{receipt.code}\n")
    assert Execution.objects.get().voided == 1


def test_two_kinds_cannot_share_a_name():
    class Another(SendGift):
        pass

    with pytest.raises(TypeError, match="send_gift"):
        register(Another)
