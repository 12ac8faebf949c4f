"""Every refusal of a proposal or an approval: its status, its code, and that nothing changed."""

import re
from datetime import timedelta

import pytest
from django.utils import timezone

from agents.controls.budgets import set_limit
from agents.controls.policy import publish_policy
from agents.controls.write_stop import set_platform_write_stop, set_write_stop
from agents.execution import approval
from agents.models import Policy, Proposal, Recipient
from orders.models import Customer
from tenants.accounts.actors import COMMAND_LINE
from tenants.models import AuditEntry
from tests.support.connections import connect, receiver
from tests.support.shop import ROOT, stored_state

pytestmark = pytest.mark.slow

__all__ = ["receiver"]

A_DAY = timedelta(days=1, seconds=1)


def assert_refused(send, status, code):
    before = stored_state()
    response = send()
    assert (response.status_code, response.json()["code"]) == (status, code)
    assert response["Content-Type"] == "application/problem+json"
    assert stored_state() == before
    entry = AuditEntry.objects.latest("sequence")
    assert (entry.action, entry.data["code"]) == ("refused", code)
    assert f"`{code}`" in (ROOT / "docs/api.md").read_text()


def proposing(api, snapshot, **action):
    body = {
        "snapshot": str(snapshot.pk),
        "action": action or {"kind": "issue_coupon", "amount_minor": 500},
    }
    return lambda: api.post("proposals/", body)


def set_offer_budget(limit_minor):
    set_limit(actor=COMMAND_LINE, purpose="offers", currency="USD", limit_minor=limit_minor)


class TestProposing:
    def test_a_tag_that_the_policy_does_not_list(self, shop, lapsed):
        send = proposing(shop.api(), lapsed, kind="apply_tag", tag="vip")
        assert_refused(send, 400, "tag_not_allowed")

    def test_a_coupon_a_cent_over_the_limit(self, shop, lapsed):
        api = shop.api()
        send = proposing(api, lapsed, kind="issue_coupon", amount_minor=5001)
        assert_refused(send, 400, "amount_over_limit")
        assert proposing(api, lapsed, kind="issue_coupon", amount_minor=5000)().status_code == 201

    def test_as_a_viewer(self, shop, lapsed):
        assert_refused(proposing(shop.api("viewer"), lapsed), 403, "forbidden")

    def test_from_a_snapshot_made_over_a_day_ago(self, shop, lapsed, time_machine):
        time_machine.move_to(timezone.now() + A_DAY)
        assert_refused(proposing(shop.api(), lapsed), 409, "stale_snapshot")

    def test_a_cent_more_than_the_budget(self, shop, lapsed):
        set_offer_budget(999)
        assert_refused(proposing(shop.api(), lapsed), 409, "budget_exceeded")

    def test_with_no_policy_at_all(self, shop, lapsed):
        Policy.objects.all().delete()
        assert_refused(proposing(shop.api(), lapsed), 409, "unknown_policy")

    def test_a_coupon_in_a_currency_that_the_policy_does_not_know(self, shop, lapsed):
        publish_policy(actor=COMMAND_LINE, largest_coupon_minor={"EUR": 5000})
        assert_refused(proposing(shop.api(), lapsed), 400, "amount_over_limit")

    def test_a_coupon_when_nobody_consents(self, shop, lapsed):
        Customer.objects.update(consent="unknown")
        assert_refused(proposing(shop.api(), lapsed), 409, "no_recipients")

    def test_what_the_stores_connector_cannot_do(self, shop, lapsed, receiver):
        connect(shop, receiver, actions=["apply_tag"])
        assert_refused(proposing(shop.api(), lapsed), 400, "unsupported_action")

    def test_naming_a_store_outside_the_keys_scope(self, shop):
        api, body = shop.api(stores=["B"]), {"name": "x", "store": "A", "rules": {"all": []}}
        assert_refused(lambda: api.post("segments/", body), 403, "denied_scope")


class TestApproving:
    @pytest.fixture
    def proposal(self, shop, lapsed):
        return shop.propose(lapsed)

    @pytest.fixture
    def api(self, shop):
        return shop.api("approver")

    @pytest.mark.parametrize("key", [None, "", " "])
    def test_without_a_key(self, api, proposal, key):
        assert_refused(lambda: api.approve(proposal, key), 400, "idempotency_key_required")

    def test_as_an_operator(self, shop, proposal):
        operator = shop.api("operator")
        assert_refused(lambda: operator.approve(proposal), 403, "forbidden")

    def test_ones_own_proposal_above_the_threshold_even_with_another_key(self, shop, lapsed, api):
        publish_policy(actor=COMMAND_LINE, second_person_above_minor={"USD": 999})
        proposing(shop.api("operator", email="dana@acme.test"), lapsed)()
        proposal, danas = Proposal.objects.get(), shop.api("owner", email="dana@acme.test")
        assert_refused(lambda: danas.approve(proposal), 403, "second_person_required")
        assert api.approve(proposal).status_code == 202

    def test_ones_own_proposal_at_the_threshold_is_allowed(self, lapsed, api):
        publish_policy(actor=COMMAND_LINE, second_person_above_minor={"USD": 1000})
        proposing(api, lapsed)()
        assert api.approve(Proposal.objects.get()).status_code == 202

    def test_when_another_approval_has_taken_the_budget(self, shop, lapsed, api, proposal):
        set_offer_budget(1999)
        shop.approve(shop.propose(lapsed))
        assert_refused(lambda: api.approve(proposal), 409, "budget_exceeded")

    def test_with_another_digest(self, api, proposal):
        assert_refused(lambda: api.approve(proposal, digest="0" * 64), 409, "digest_mismatch")

    @pytest.mark.parametrize(
        "tamper",
        [
            lambda: Proposal.objects.update(action={"kind": "issue_coupon", "amount_minor": 900}),
            lambda: Proposal.objects.update(total_minor=1),
            lambda: Proposal.objects.update(expires_at=timezone.now() + 9 * A_DAY),
            lambda: Recipient.objects.first().delete(),
            lambda: Recipient.objects.update(held_out=True),
        ],
    )
    def test_a_proposal_that_was_changed_in_the_database(self, api, proposal, tamper):
        tamper()
        assert_refused(lambda: api.approve(proposal), 409, "digest_mismatch")

    def test_after_the_policy_has_changed_even_for_the_looser(self, api, proposal):
        publish_policy(actor=COMMAND_LINE, largest_coupon_minor={"USD": 9000})
        assert_refused(lambda: api.approve(proposal), 409, "policy_changed")
        assert api.get(f"proposals/{proposal.pk}/").json()["status"] == "stale"

    def test_after_a_day(self, api, proposal, time_machine):
        time_machine.move_to(timezone.now() + A_DAY)
        assert_refused(lambda: api.approve(proposal), 409, "proposal_expired")
        assert api.get(f"proposals/{proposal.pk}/").json()["status"] == "expired"

    def test_a_second_time_with_a_new_key(self, api, proposal):
        api.approve(proposal)
        assert_refused(lambda: api.approve(proposal, "key-2"), 409, "already_approved")
        reject = f"proposals/{proposal.pk}/reject/"
        assert_refused(lambda: api.post(reject, {"reason": "No"}), 409, "already_approved")

    def test_after_it_was_rejected(self, api, proposal):
        rejected = api.post(f"proposals/{proposal.pk}/reject/", {"reason": "Too soon"}).json()
        assert (rejected["status"], rejected["rejection_reason"]) == ("rejected", "Too soon")
        assert_refused(lambda: api.approve(proposal), 409, "proposal_rejected")

    def test_while_the_first_request_with_that_key_is_running(self, api, proposal, monkeypatch):
        approve = approval._approve

        def with_a_retry_slipped_in(*arguments):
            assert_refused(lambda: api.approve(proposal), 409, "request_in_flight")
            assert api.get("requests/key-1/").json()["code"] == "request_in_flight"
            return approve(*arguments)

        monkeypatch.setattr(approval, "_approve", with_a_retry_slipped_in)
        assert api.approve(proposal).status_code == 202

    def test_with_a_key_that_was_used_for_another_request(self, shop, lapsed, api, proposal):
        api.approve(shop.propose(lapsed))
        assert_refused(lambda: api.approve(proposal), 422, "idempotency_conflict")

    @pytest.mark.parametrize("switch", [set_write_stop, set_platform_write_stop])
    def test_during_a_write_stop_which_does_not_use_up_the_key(self, api, proposal, switch):
        switch(actor=COMMAND_LINE, stopped=True)
        assert_refused(lambda: api.approve(proposal), 423, "writes_stopped")
        assert api.get("requests/key-1/").json()["code"] == "unknown_request"
        switch(actor=COMMAND_LINE, stopped=False)
        assert api.approve(proposal).json()["replayed"] is False

    def test_the_admin_gives_the_same_refusal(self, shop, proposal):
        browser, page = shop.browser(), f"{shop.url}agents/proposal/{proposal.pk}/"
        form = dict(
            re.findall(
                r'name="(digest|idempotency_key)" value="(.+?)"', browser.get(f"{page}change/").text
            )
        )
        set_write_stop(actor=COMMAND_LINE, stopped=True)
        before = stored_state()
        response = browser.post(f"{page}approve/", form)
        assert (response.status_code, "writes_stopped" in response.text) == (423, True)
        assert stored_state() == before
        assert AuditEntry.objects.latest("sequence").data["code"] == "writes_stopped"
