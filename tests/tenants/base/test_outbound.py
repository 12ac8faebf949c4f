"""The resolver is a stub, and a socket opens only to a server that the test has started."""

import socket
import threading
import time
from contextlib import contextmanager, suppress

import pytest

from tenants.base import outbound
from tenants.base.refusals import Refusal

PUBLIC = "93.184.216.34"


@pytest.fixture
def network(monkeypatch):
    """Names resolve to `answers` in turn. Nothing is dialled: the attempts are only listed."""
    answers, dialled = [], []

    def resolve(host, port, *arguments, **options):
        if not answers:
            raise socket.gaierror
        address = answers.pop(0)
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        return [(family, socket.SOCK_STREAM, 6, "", (address, port))]

    def dial(address, *arguments):
        dialled.append(address)
        raise ConnectionRefusedError

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(socket, "create_connection", dial)
    return answers, dialled


@contextmanager
def server(settings, *chunks, pause=0.0):
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def answer():
            with suppress(OSError), listener.accept()[0] as line:
                line.recv(65536)
                for chunk in chunks:
                    line.sendall(chunk)
                    time.sleep(pause)

        threading.Thread(target=answer, daemon=True).start()
        host = f"127.0.0.1:{listener.getsockname()[1]}"
        settings.OUTBOUND_ALLOWED_HOSTS = [host]
        yield host


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "127.9.9.9", "10.1.2.3", "172.16.0.9", "192.168.1.1", "169.254.7.7"),
        *("100.64.0.1", "0.0.0.0", "224.0.0.9", "240.0.0.1"),
        *("::1", "::", "fd00::1", "fe80::1", "fec0::1", "::ffff:10.1.2.3", "64:ff9b::a01:203"),
        "2002:a01:203::1",
    ],
)
def test_a_name_that_leads_to_a_private_address_is_never_dialled(network, address):
    answers, dialled = network
    answers += [address, address]
    with pytest.raises(Refusal, match="address_not_allowed"):
        outbound.check_address("https://hooks.example.test/")
    with pytest.raises(outbound.NotDelivered, match="address_not_allowed"):
        outbound.request("POST", "https://hooks.example.test/")
    assert dialled == []


def test_the_address_that_was_checked_is_the_one_dialled_and_each_request_checks_again(network):
    answers, dialled = network
    answers += [PUBLIC, "127.0.0.1"]
    for reason in ("unreachable", "address_not_allowed"):
        with pytest.raises(outbound.NotDelivered, match=reason):
            outbound.request("POST", "https://hooks.example.test/")
    assert dialled == [(PUBLIC, 443)]


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("http://hooks.example.test/", "address_not_allowed"),
        ("http://allowed.test:81/", "address_not_allowed"),
        ("https://ana:pw@hooks.example.test/", "invalid_address"),
        ("https://hooks.example.test:99999/", "invalid_address"),
        ("https://hooks.example.test/a\r\nb", "invalid_address"),
        ("https://[bad/", "invalid_address"),
        ("https://a..b/", "invalid_address"),
        ("hooks.example.test", "invalid_address"),
        ("https://nowhere.example.test/", "unknown_host"),
    ],
)
def test_addresses_that_are_refused(network, settings, url, code):
    settings.OUTBOUND_ALLOWED_HOSTS = ["allowed.test:80"]
    with pytest.raises(Refusal, match=code):
        outbound.check_address(url)


def test_a_redirect_is_handed_back_and_not_followed(settings):
    reply = b"HTTP/1.1 302 Found\r\nLocation: /next\r\nContent-Length: 0\r\n\r\n"
    with server(settings, reply) as host:
        assert outbound.request("GET", f"http://{host}/").headers["location"] == "/next"


@pytest.mark.parametrize(
    "chunks",
    [[], [b"nonsense\r\n"], [b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf"]],
)
def test_a_broken_reply_is_a_lost_one(settings, chunks):
    with server(settings, *chunks) as host, pytest.raises(outbound.ReplyLost):
        outbound.request("GET", f"http://{host}/")


def test_a_reply_that_drips_is_cut_off(settings, monkeypatch):
    monkeypatch.setattr(outbound, "TIMEOUT_SECONDS", 0.3)
    drips = [b"HTTP/1.1 200 OK\r\n\r\n", *[b"."] * 200]
    with server(settings, *drips, pause=0.05) as host, pytest.raises(outbound.ReplyLost):
        outbound.request("GET", f"http://{host}/")


def test_a_failed_handshake_sent_nothing(settings):
    with (
        server(settings, b"not TLS at all\r\n") as host,
        pytest.raises(outbound.NotDelivered, match="tls_failed"),
    ):
        outbound.request("GET", f"https://{host}/")


def test_nothing_leaves_after_the_deadline(network):
    with (
        outbound.sending_until(time.time() - 1),
        pytest.raises(outbound.NotDelivered, match="out_of_time"),
    ):
        outbound.request("GET", "https://hooks.example.test/")
