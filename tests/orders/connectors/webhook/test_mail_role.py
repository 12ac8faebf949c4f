from datetime import timedelta

import pytest
from django.utils import timezone

from orders.connectors.models import Connection
from orders.connectors.outcomes import Done, Refused, Unknown
from orders.connectors.registry import connector_of, mail_connector_of
from tests.orders.connectors.mailing import UNSUBSCRIBE_URL, batch_of, send
from tests.support.connections import connect
from tests.support.mailings import drain_mails, mail_states, ready_to_mail
from tests.support.receiver import APPLY_AND_HANG_UP


@pytest.fixture
def connection(shop, receiver):
    """It is made on the pages, as an owner would."""
    browser, choice = shop.browser(), {"store": "A", "kind": "webhook:mail"}
    form = browser.post(f"{shop.url}orders/connection/new/", choice).url
    assert "The receiver can" not in browser.get(form).text
    values = {"after_lost_reply": "ask", "postal_address": "1 Mill Lane", "mails_per_minute": "30"}
    browser.post(form, {"url": receiver.url, **values})
    connection = Connection.objects.get(role="mail")
    receiver.secret = connection.secrets()["signing_secret"]
    return connection


def test_the_receiver_gets_each_finished_mail(connection, receiver):
    assert send(connection, "ana@example.com", "ben@example.com") == [
        Done("their-1"),
        Done("their-2"),
    ]
    event = receiver.events[1]
    assert event["type"] == "mail.send"
    assert event["data"] == {
        "id": "cf_1_mail",
        "receipt": "1",
        "store": "A",
        "customer": None,
        "to": "ben@example.com",
        "name": "Ana Silva",
        "first_name": "Ana",
        "subject": "We miss you",
        "text": "Your code is CF1.\n",
        "html": "<p>Your code is <b>CF1</b>.</p>\n",
        "unsubscribe_url": UNSUBSCRIBE_URL,
        "code": "CF1",
        "offer": "10% off",
        "expires_on": "2027-01-31",
        "campaign": "Win-back",
        "arm": "Ten percent",
    }
    connector = mail_connector_of(connection)
    assert (connector.postal_address, connector.mails_per_minute) == ("1 Mill Lane", 30)


@pytest.mark.parametrize(("answer", "was_sent"), [(APPLY_AND_HANG_UP, True), (503, False)])
def test_a_mail_in_doubt_is_asked_about(connection, receiver, answer, was_sent):
    receiver.script(answer)
    assert isinstance(send(connection, "ana@example.com")[0], Unknown)
    finding = connector_of(connection).look_up(*batch_of("ana@example.com"))[0]
    assert isinstance(finding, Done) == was_sent


def test_a_shops_webhook_is_never_sent_a_mail(shop, receiver):
    connection = connect(shop, receiver)
    assert send(connection, "ana@example.com") == [Refused("unsupported_action")]
    assert "postal_address" not in connection.settings


def test_a_campaign_reaches_the_receiver_once_for_each_shopper(shop, connection, receiver):
    receiver.script(APPLY_AND_HANG_UP)
    shop.api().put(f"connections/{connection.pk}/", {"settings": {"mails_per_minute": None}})
    ready_to_mail(shop)
    drain_mails()
    assert set(mail_states().values()) == {"sent"}
    assert list(receiver.applied.values()) == [1, 1, 1]
    assert all("1 Mill Lane" in event["data"]["text"] for event in receiver.events)


def test_a_mail_older_than_the_delivery_log_is_not_taken_for_unsent(connection):
    instruction, (item,) = batch_of("ana@example.com")
    old = item._replace(sent_at=timezone.now() - timedelta(days=31))
    assert connector_of(connection).look_up(instruction, [old]) == {
        0: Unknown("log_expired", final=True)
    }
