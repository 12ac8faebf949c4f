from datetime import timedelta

import pytest

from orders.connectors.outcomes import Done, NotSent, Refused, Repeatable, Unknown
from orders.connectors.registry import mail_connector_of
from orders.sales.models import Customer
from tenants.base import outbound
from tests.orders.connectors.mailing import batch_of, send
from tests.support.klaviyo import KEY, RECORD_AND_HANG_UP

ANA, BEN, CY = (f"{name}@example.com" for name in ("ana", "ben", "cy"))


def test_each_person_gets_one_event_with_their_offer(connection, klaviyo):
    assert send(connection, ANA, BEN) == [Done(), Done()]
    assert klaviyo.recipients == [ANA, BEN]
    event = klaviyo.events[1]
    assert event["unique_id"] == "cf_1_mail"
    assert event["metric"]["data"]["attributes"] == {"name": "Counterfoil Campaign"}
    shown = [event["properties"][name] for name in ("code", "offer", "arm", "expires_on")]
    assert shown == ["CF1", "10% off", "Ten percent", "2027-01-31"]


@pytest.mark.parametrize("fault", [RECORD_AND_HANG_UP, 503])
def test_an_event_in_doubt_is_repeated_and_recorded_once(connection, klaviyo, fault):
    klaviyo.faults["events"] = [fault]
    (outcome,) = send(connection, ANA)
    assert (type(outcome), outcome.final) == (Unknown, False)
    assert mail_connector_of(connection).look_up(*batch_of(ANA)) == {0: Repeatable()}
    assert (send(connection, ANA), klaviyo.recipients) == ([Done()], [ANA])


def test_an_opt_out_since_the_last_sync_is_honoured_and_stored(shop, connection, klaviyo):
    rows = "".join(f"{n},{email},yes,2020-01-01\n" for n, email in enumerate((ANA, BEN, CY), 1))
    shop.load(f"customer_id,email,consent,consent_at\n{rows}", "customers")
    klaviyo.suppress(ANA.title(), "SPAM_COMPLAINT", ago=timedelta(days=2))
    klaviyo.set(ANA, "SUBSCRIBED")
    klaviyo.set(BEN, "UNSUBSCRIBED")
    instruction, items = batch_of(ANA, BEN, CY)
    customers = Customer.objects.order_by("email")
    items = [
        item._replace(customer_id=each.pk) for item, each in zip(items, customers, strict=True)
    ]

    outcomes = mail_connector_of(connection).perform(instruction, items)
    assert outcomes == {0: Refused("no_consent"), 1: Refused("no_consent"), 2: Done()}
    assert klaviyo.recipients == [CY]
    assert list(customers.values_list("consent", flat=True)) == ["no", "no", "yes"]


def test_a_test_mail_to_a_suppressed_address_makes_no_customer(connection, klaviyo):
    klaviyo.suppress(ANA)
    assert (send(connection, ANA), Customer.objects.count()) == ([Refused("no_consent")], 0)


def test_nothing_is_sent_while_consent_cannot_be_read(connection, klaviyo):
    klaviyo.faults["profiles"] = [500]
    assert send(connection, ANA) == [NotSent("http_500", 15)]
    klaviyo.suppress(ANA)
    del klaviyo.profiles[ANA]["subscriptions"]
    assert (send(connection, ANA), klaviyo.events) == ([NotSent("unreadable_reply", 15)], [])


def test_a_rate_limit_makes_the_rest_wait_as_long_as_it_asks(connection, klaviyo):
    klaviyo.faults["events"] = [None, 429]
    assert send(connection, ANA, BEN, CY) == [Done(), *[NotSent("rate_limited", 7, False)] * 2]


def test_the_guard_is_asked_before_each_event(connection, klaviyo):
    with outbound.sending_while(lambda: not klaviyo.events):
        assert send(connection, ANA, BEN) == [Done(), NotSent("withheld", tried=False)]


def test_a_bad_address_fails_alone_and_suppresses_nobody(connection, klaviyo):
    outcomes = send(connection, "ana@example", BEN)
    assert outcomes == [Refused("invalid_address", "Invalid email address"), Done()]


@pytest.mark.parametrize(
    ("status", "cause"), [(401, "key_refused"), (403, "missing_scope"), (400, "request_rejected")]
)
def test_our_own_fault_pauses_the_connection(connection, klaviyo, status, cause):
    klaviyo.faults["events"] = [status]
    assert {(type(each), each.reason) for each in send(connection, ANA, BEN)} == {(NotSent, cause)}
    assert (connection.paused, klaviyo.events) == (cause, [])


def test_the_check_says_whether_a_flow_would_send_the_mail(shop, connection, klaviyo):
    def check():
        return shop.api().post(f"connections/{connection.pk}/check/").json()["remarks"][-1]

    klaviyo.metrics, klaviyo.flows = set(), {}
    assert check()["code"] == "no_flow"
    assert (klaviyo.metrics, klaviyo.recipients) == ({"Counterfoil Campaign"}, [])
    klaviyo.flows["Win-back"] = "draft"
    assert "no mail until a live flow" in check()["detail"]
    klaviyo.flows["Win-back"] = "live"
    assert check()["code"] == "flow_live"
    klaviyo.scopes.remove("events:write")
    assert check()["code"] == "missing_scope"
    klaviyo.key = "pk_replaced"
    assert (check()["level"], check()["code"]) == ("error", "key_refused")


def test_the_key_is_never_shown_and_goes_only_to_klaviyo(shop):
    def post(**settings):
        return shop.api().post(
            "connections/", {"store": "A", "kind": "klaviyo", "settings": settings}
        )

    assert post(api_key="AbC123").json()["detail"].startswith("api_key:")
    assert (
        post(api_key=KEY, api_url="https://other.example").json()["detail"].startswith("api_url:")
    )
    made = post(api_key=KEY)
    assert (made.json()["role"], made.json()["address"]) == ("mail", "a.klaviyo.com")
    assert KEY not in made.text
