"""A campaign's mails through Klaviyo, from approval on."""

import pytest

from agents.models import Receipt
from orders.sales.models import Customer
from tests.support.klaviyo import RECORD_AND_HANG_UP
from tests.support.mailings import drain_mails, mail_states, ready_to_mail


def test_each_shopper_gets_one_event_unless_klaviyo_knows_of_an_opt_out(shop, connection, klaviyo):
    ready_to_mail(shop, 4)
    klaviyo.suppress("c1@example.com")
    klaviyo.faults["events"] = [RECORD_AND_HANG_UP, 429]
    drain_mails()

    assert mail_states() == {"C0": "sent", "C1": "skipped no_consent", "C2": "sent", "C3": "sent"}
    codes = [event["properties"]["code"] for event in klaviyo.events]
    issued = Receipt.objects.exclude(customer__external_id="C1")
    expected = issued.values_list("customer__email", "code")
    assert sorted(zip(klaviyo.recipients, codes, strict=True)) == sorted(expected)


def test_mails_wait_until_a_flow_would_send_them(shop, connection, klaviyo):
    klaviyo.flows["Win-back"] = "draft"
    ready_to_mail(shop)
    drain_mails()
    connection.refresh_from_db()
    assert (connection.paused, klaviyo.events) == ("no_flow", [])
    assert set(mail_states().values()) == {"waiting"}

    klaviyo.flows["Win-back"] = "live"
    shop.api().post(f"connections/{connection.pk}/check/")
    drain_mails()
    assert sorted(klaviyo.recipients) == sorted(Customer.objects.values_list("email", flat=True))


@pytest.mark.parametrize("scope", ["metrics:read", "flows:read"])
def test_a_key_that_may_not_read_flows_still_sends(shop, connection, klaviyo, scope):
    klaviyo.scopes.remove(scope)
    remarks = shop.api().post(f"connections/{connection.pk}/check/").json()["remarks"]
    assert [(each["level"], each["code"]) for each in remarks] == [
        ("ok", "connected"),
        ("warning", "flows_not_read"),
    ]
    ready_to_mail(shop, 1)
    drain_mails()
    assert (mail_states(), klaviyo.recipients) == ({"C0": "sent"}, ["c0@example.com"])
