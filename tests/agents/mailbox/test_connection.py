import ssl

import pytest

from agents.models import Conversation, Escalation, SupportMessage
from tenants.base import outbound
from tests.support.dovecot import PASSWORD
from tests.support.letters import OUR_SERVER, letter
from tests.support.smtp_server import SmtpServer


def test_an_owner_connects_and_checks_a_mailbox_on_its_page(unconnected):
    browser, smtp = unconnected.shop.browser(), unconnected.smtp
    unconnected.account.deliver(letter())
    form = "/t/acme/orders/connection/connect/?store=A&kind=mailbox"
    page = browser.post(form, unconnected.settings | {"authserv_id": ""}, follow=True)
    checked = browser.post(page.request["PATH_INFO"].replace("change", "test"), follow=True).text
    assert "Signed in and opened the inbox" in checked
    assert f"The newest mail names {OUR_SERVER}" in checked
    assert "word" not in str(unconnected.listed("connections"))
    assert not smtp.envelopes


@pytest.mark.parametrize("security", ["tls", "starttls"])
def test_both_servers_are_verified_and_signed_in_to(unconnected, settings, monkeypatch, security):
    server = unconnected.account.server
    trusting, context = ssl.create_default_context(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.authority.issue_cert("127.0.0.1").configure_cert(context)
    with SmtpServer("starttls", context, (unconnected.account.name, PASSWORD)) as smtp:
        settings.OUTBOUND_ALLOWED_HOSTS += [smtp.host, f"127.0.0.1:{server.tls_port}"]
        port = server.tls_port if security == "tls" else server.port
        unconnected.connect(
            security=security, imap_port=port, smtp_port=smtp.port, smtp_security="starttls"
        )
        monkeypatch.setattr(outbound, "tls_context", lambda: trusting)
        assert unconnected.check() == ["bad_certificate"] * 2
        server.authority.configure_trust(trusting)
        assert unconnected.check() == ["connected"] * 2
        unconnected.receive(letter())
        assert smtp.recipients == ["c001@example.test"]


def test_the_address_guard_covers_both_servers_and_every_poll(unconnected, settings):
    allowed = settings.OUTBOUND_ALLOWED_HOSTS
    for only in allowed:
        settings.OUTBOUND_ALLOWED_HOSTS = [only]
        for security in ("none", "tls"):
            assert unconnected.connect(security=security)["code"] == "address_not_allowed"
    settings.OUTBOUND_ALLOWED_HOSTS = allowed
    unconnected.connect()
    settings.OUTBOUND_ALLOWED_HOSTS = []
    unconnected.receive(letter())
    assert not SupportMessage.objects.exists()
    assert "OUTBOUND_ALLOWED_HOSTS" in Escalation.objects.get().reason


def test_settings_that_would_leak_the_password_or_answer_twice_are_refused(mailbox, settings):
    settings.OUTBOUND_ALLOWED_HOSTS += [f"localhost:{mailbox.smtp.port}"]
    assert "password again" in mailbox.change(smtp_host="localhost")["detail"]
    assert "one line" in mailbox.change(username="a\r\nb LOGOUT")["detail"]
    assert mailbox.connect("B")["code"] == "already_connected"
    assert mailbox.change(authserv_id="MX.example")["settings"]["authserv_id"] == "mx.example"


def test_the_inbox_says_so_until_the_mailbox_can_be_read_again(mailbox):
    mailbox.change(password="wrong")
    mailbox.receive(letter())
    assert mailbox.check() == ["wrong_password", "connected"]
    alarm = Conversation.objects.get(status="open")
    assert "cannot be read" in alarm.subject
    mailbox.change(password=PASSWORD)
    mailbox.poll()
    assert Conversation.objects.get(pk=alarm.pk).status == "done"
    assert mailbox.left_because == [""]
