import socket
import threading
import time
from contextlib import suppress

import pytest

from orders.connectors.mail import ADDRESS_REFUSED
from orders.connectors.outcomes import Done, NotSent, Refused, Unknown
from orders.connectors.registry import mail_connector_of
from orders.connectors.smtp import failures
from orders.connectors.smtp.failures import Stage, failure_of
from tenants.base import outbound
from tests.orders.connectors.mailing import batch_of, send
from tests.support.mailings import mail_states, ready_to_mail
from tests.support.shop import work
from tests.support.smtp_server import HANG_UP, KEEP_AND_HANG_UP, connect_smtp

ANA, BEN, CY = (f"{name}@example.com" for name in ("ana", "ben", "cy"))

# Answers to RCPT TO, in the manner of common servers.
REPLIES = {
    (failures.Rejected, ADDRESS_REFUSED): [
        "550 5.1.1 <spam.quota@relay.example>: Recipient address rejected: User unknown",
        "550 5.1.1 Recipient address rejected: User unknown in relay recipient table",
        "550 5.1.1 The email account that you tried to reach does not exist.",
        "550 5.1.10 RESOLVER.ADR.RecipientNotFound; Recipient not found by SMTP address lookup",
        "550 5.5.0 Requested action not taken: mailbox unavailable",
        "550 No such user here",
        "553 5.1.3 Bad recipient address syntax",
    ],
    (failures.Rejected, "mailbox_full"): ["552 5.2.2 Over quota", "552 Mailbox is full"],
    (failures.Rejected, "mail_rejected"): ["550 Unrouteable address", "550 No", "550 At 5.1.1.9"],
    (failures.Misconfigured, "relaying_denied"): [
        "554 5.7.1 <ana@example.com>: Relay access denied",
        "550 5.1.1 Relaying denied, no such user here",
        "553 sorry, that domain isn't in my list of allowed rcpthosts (#5.7.1)",
    ],
    (failures.Misconfigured, "sender_refused"): [
        "550 5.1.1 <hello@northfold.example>: Sender address rejected: User unknown",
        "550 Verification failed\nNo such user\nSender verify failed",
        "553 5.1.8 Domain does not exist",
        "554 Message rejected: Email address is not verified.",
    ],
    (failures.Misconfigured, "sign_in_needed"): ["530 5.7.0 No", "550 SMTP AUTH is required"],
    (failures.Misconfigured, "quota_exceeded"): [
        "550 5.4.5 Daily user sending limit exceeded.",
        "550 5.4.5 Daily user sending quota exceeded.",
        "550 User has exceeded its 24-hour sending quota",
        "550 Domain has exceeded the max emails per hour",
    ],
    (failures.Misconfigured, "blocked"): [
        "550 5.7.1 Mailbox unavailable",
        "550 Mailbox unavailable. Client host is listed by an RBL",
        "554 5.7.1 <ana@example.com>: Recipient address rejected: Access denied",
        "550 Your account is disabled",
    ],
    (failures.Deferred, "deferred"): ["450 4.1.1 User unknown", "452 4.2.2 Over quota"],
    (failures.Unavailable, "rate_limited"): ["454 Throttling failure", "451 Too many messages"],
    (failures.Unavailable, "server_busy"): ["421 4.3.2 Shutting down"],
}


@pytest.mark.parametrize(
    ("reply", "meaning"), [(reply, key) for key, replies in REPLIES.items() for reply in replies]
)
def test_only_a_refusal_of_the_address_is_blamed_on_the_address(reply, meaning):
    code, text = int(reply[:3]), reply[4:].encode()
    failure = failure_of(Stage.RECIPIENT, code, text)
    assert (type(failure), failure.reason) == meaning
    assert "@" not in failure.reply
    for stage in (Stage.GREETING, Stage.SIGN_IN, Stage.SENDER):
        assert isinstance(
            failure_of(stage, code, text), failures.Misconfigured | failures.Unavailable
        )


def test_one_recipients_trouble_leaves_the_others_alone(connection, smtp_server):
    smtp_server.on_rcpt = {ANA: "550 5.1.1 No such user", BEN: "451 4.7.1 Greylisted"}.get
    refused, later, sent = send(connection, ANA, BEN, CY)
    assert refused == Refused(ADDRESS_REFUSED, "550 5.1.1 No such user")
    assert (later, type(sent)) == (NotSent("deferred"), Done)
    assert (smtp_server.recipients, smtp_server.connections, connection.paused) == ([CY], 1, "")


@pytest.mark.parametrize(
    ("hook", "reply", "cause"),
    [
        ("on_mail", "550 5.1.1 User unknown", "sender_refused"),
        ("on_rcpt", "554 5.7.1 Relay access denied", "relaying_denied"),
        ("on_data", "550 5.4.5 Daily sending quota exceeded", "quota_exceeded"),
        ("on_data", "554 5.7.1 This looks like spam", "blocked"),
    ],
)
def test_our_own_fault_pauses_the_connection_and_loses_nobody(
    shop, connection, smtp_server, hook, reply, cause
):
    asked = []
    setattr(smtp_server, hook, lambda address: asked.append(address) or reply)
    outcomes = send(connection, ANA, BEN) + send(connection, CY)

    assert {(type(each), each.reason) for each in outcomes} == {(NotSent, cause)}
    assert (len(asked), connection.paused) == (1, cause)
    page = shop.browser().get(f"{shop.url}orders/connection/{connection.pk}/change/").text
    assert reply in page


@pytest.mark.parametrize(
    ("reply", "most"), [("554 No", 5), (KEEP_AND_HANG_UP, 5), ("550 5.1.1 Unknown", 25)]
)
def test_a_run_of_failures_pauses_it_even_at_one_mail_a_turn(connection, smtp_server, reply, most):
    smtp_server.on_data = lambda address: None if address == ANA else reply
    send(connection, *[BEN] * (most - 1), ANA)
    outcomes = [send(connection, BEN)[0] for _ in range(most + 1)]
    assert [isinstance(each, NotSent) for each in outcomes] == [False] * most + [True]
    assert connection.paused == "many_failures"


def test_a_rule_about_one_recipient_does_not_hold_up_a_campaign(shop, connection, smtp_server):
    smtp_server.on_rcpt = {"c0@example.com": "550 5.7.133 Sender may not write to this group"}.get
    ready_to_mail(shop)
    work()
    assert not smtp_server.recipients
    shop.api().post(f"connections/{connection.pk}/check/")
    work()
    assert mail_states() == {"C0": "waiting sender_refused", "C1": "sent", "C2": "sent"}


def test_a_lost_reply_is_unknown_and_the_mail_is_not_sent_again(connection, smtp_server):
    smtp_server.on_data = {BEN: KEEP_AND_HANG_UP}.get
    _, lost, after = send(connection, ANA, BEN, CY)
    assert lost == Unknown("no_reply", reference="<cf_1_mail@northfold.example>", final=True)
    assert (type(after), smtp_server.recipients) == (Done, [ANA, BEN, CY])
    (finding,) = mail_connector_of(connection).look_up(*batch_of(BEN)).values()
    assert (type(finding), finding.final) == (Unknown, True)


def test_a_hang_up_before_the_content_has_sent_nothing(connection, smtp_server):
    smtp_server.on_rcpt = {ANA: HANG_UP}.get
    assert send(connection, ANA, BEN) == [
        NotSent("connection_lost", 15),
        NotSent("connection_lost", 15, tried=False),
    ]
    assert (smtp_server.recipients, connection.paused) == ([], "")


def test_batches_share_a_connection_and_a_dropped_one_is_opened_again(connection, smtp_server):
    connector = mail_connector_of(connection)
    with connector.kept_open():
        connector.perform(*batch_of(ANA))
        connector.perform(*batch_of(BEN))
        assert smtp_server.connections == 1
        smtp_server.hang_up()
        connector.perform(*batch_of(CY))
    assert (smtp_server.recipients, smtp_server.connections) == ([ANA, BEN, CY], 2)


def test_the_guard_is_asked_before_each_mail(connection, smtp_server):
    with outbound.sending_while(lambda: not smtp_server.envelopes):
        _, *rest = send(connection, ANA, BEN, CY)
    assert (rest, smtp_server.recipients) == ([NotSent("withheld", tried=False)] * 2, [ANA])


def test_no_content_leaves_once_the_lease_has_run_out(connection, smtp_server, monkeypatch):
    smtp_server.on_rcpt = lambda address: monkeypatch.setattr(outbound, "seconds_left", lambda: 0)
    assert send(connection, ANA) == [NotSent("out_of_time", tried=False)]
    assert smtp_server.recipients == []


def test_a_server_that_never_ends_its_greeting_is_cut_off(shop, smtp_server, settings, monkeypatch):
    def drip():
        with suppress(OSError), listener.accept()[0] as line:
            while True:
                line.sendall(b"220-wait\r\n")
                time.sleep(0.02)

    monkeypatch.setattr(outbound, "TIMEOUT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        settings.OUTBOUND_ALLOWED_HOSTS = [f"127.0.0.1:{port}"]
        threading.Thread(target=drip, daemon=True).start()
        connection = connect_smtp(shop, smtp_server, port=port)
        assert send(connection, ANA) == [NotSent("connection_lost", 15)]
