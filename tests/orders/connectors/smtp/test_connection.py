import ssl
from contextlib import ExitStack

import pytest
import trustme

from orders.connectors.outcomes import Done, NotSent
from tenants.base import outbound
from tests.orders.connectors.mailing import send
from tests.support.smtp_server import SmtpServer, connect_smtp

LOGIN = ("shop", " pässword ")


@pytest.fixture
def secure_server(settings, monkeypatch):
    authority, trusting = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(trusting)

    def start(security, name="127.0.0.1", trusted=True, **options):
        if trusted:
            monkeypatch.setattr(outbound, "tls_context", lambda: trusting)
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(context)
        server = servers.enter_context(SmtpServer(security, context, LOGIN, **options))
        settings.OUTBOUND_ALLOWED_HOSTS = [server.host]
        return server

    with ExitStack() as servers:
        yield start


def check(shop, connection):
    remarks = shop.api().post(f"connections/{connection.pk}/check/", {}).json()["remarks"]
    return [remark["code"] for remark in remarks]


@pytest.mark.parametrize(("security", "without"), [("starttls", "LOGIN"), ("tls", "PLAIN")])
def test_it_signs_in_over_an_encrypted_connection(shop, secure_server, settings, security, without):
    settings.COUNTERFOIL_URL = "https://portal.example"
    server = secure_server(security, auth_exclude_mechanism=[without])
    connection = connect_smtp(shop, server)
    assert (check(shop, connection), server.recipients) == (["connected"], [])
    assert isinstance(send(connection, "ana@example.com")[0], Done)
    assert server.recipients == ["ana@example.com"]


@pytest.mark.parametrize(
    ("security", "server_has", "settings_have", "cause"),
    [
        ("starttls", {}, {"password": "wrong"}, "wrong_password"),
        ("starttls", {}, {"username": "", "password": ""}, "sign_in_needed"),
        ("starttls", {"trusted": False}, {}, "bad_certificate"),
        ("tls", {"name": "other.example"}, {}, "bad_certificate"),
        ("starttls", {}, {"security": "tls"}, "tls_failed"),
        ("none", {}, {"security": "starttls"}, "tls_failed"),
    ],
)
def test_a_wrong_setting_is_named_and_nothing_is_sent(
    shop, secure_server, security, server_has, settings_have, cause
):
    server = secure_server(security, **server_has)
    connection = connect_smtp(shop, server, **settings_have)
    assert check(shop, connection) == [cause]
    assert send(connection, "ana@example.com") == [NotSent(cause, tried=False)]
    assert (connection.paused, server.recipients) == (cause, [])


def test_the_right_password_ends_the_pause(shop, secure_server):
    connection = connect_smtp(shop, secure_server("starttls"), password="wrong")
    send(connection, "ana@example.com")
    body = {"settings": {"password": LOGIN[1], "mails_per_minute": 60}}
    saved = shop.api("owner").put(f"connections/{connection.pk}/", body)
    assert (saved.json()["status"], saved.json()["settings"]["mails_per_minute"]) == (
        "connected",
        60,
    )
    assert "ssword" not in saved.text  # neither the secret nor the remark about it
    assert isinstance(send(connection, "ana@example.com")[0], Done)


def test_a_stored_password_goes_to_no_other_server(shop, secure_server, settings):
    server = secure_server("starttls")
    connection = connect_smtp(shop, server)
    settings.OUTBOUND_ALLOWED_HOSTS += [f"localhost:{server.port}"]

    def put(**values):
        return shop.api("owner").put(f"connections/{connection.pk}/", {"settings": values})

    assert put(from_name="Northfold").status_code == 200
    assert put(host="localhost").json()["detail"].startswith("password:")


def test_a_server_that_is_not_listed_is_never_reached(shop, smtp_server, connection, settings):
    settings.OUTBOUND_ALLOWED_HOSTS = []
    for security in ("none", "starttls"):
        values = smtp_server.settings | {"security": security}
        body = {"store": "B", "kind": "smtp", "settings": values}
        assert shop.api("owner").post("connections/", body).json()["code"] == "address_not_allowed"
    assert send(connection, "ana@example.com") == [NotSent("address_not_allowed", tried=False)]
    assert smtp_server.connections == 0


def test_only_a_listed_server_may_go_unencrypted(settings, monkeypatch):
    settings.OUTBOUND_ALLOWED_HOSTS = []
    monkeypatch.setattr(outbound, "_connect", lambda target: "a socket")
    assert outbound.open_socket("smtp.example", 587, plain=False) == "a socket"
    with pytest.raises(outbound.NotDelivered, match="address_not_allowed"):
        outbound.open_socket("smtp.example", 587, plain=True)


@pytest.mark.parametrize(
    "wrong",
    [
        {"host": "smtp://smtp.example"},
        {"host": "smtp.example:587"},
        {"port": 70000},
        {"from_address": "Shop <hello@northfold.example>"},
        {"postal_address": " "},
        {"mails_per_minute": 0},
        {"username": "shop"},
    ],
    ids=str,
)
def test_bad_settings_are_refused(shop, smtp_server, wrong):
    body = {"store": "A", "kind": "smtp", "settings": smtp_server.settings | wrong}
    answer = shop.api("owner").post("connections/", body).json()
    assert answer["code"] == ("invalid_address" if "host" in wrong else "invalid_request")


def test_the_check_warns_of_what_would_go_unnoticed(shop, smtp_server, connection):
    smtp_server.on_rcpt = lambda address: "550 5.1.1 No such user"
    assert check(shop, connection) == ["connected", "replies_refused", "no_public_address"]
