from email import message_from_bytes, policy
from email.header import decode_header, make_header

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orders.connectors.outcomes import Done, Refused
from orders.connectors.smtp.message import address_header, compose, text_header
from tests.orders.connectors.mailing import UNSUBSCRIBE_URL, mail_to, send
from tests.support.smtp_server import SmtpServer, connect_smtp


def test_a_mail_has_both_parts_and_the_headers_that_inboxes_want(shop, smtp_server):
    connection = connect_smtp(shop, smtp_server, reply_to="help@northfold.example")
    text = "Olá,\n.\n.hidden\nFrom here " + "long " * 400 + "\nend"
    assert send(connection, mail_to("ana@example.com", text=text)) == [
        Done("<cf_0_mail@northfold.example>")
    ]

    (mail,), (envelope,) = smtp_server.messages, smtp_server.envelopes
    assert mail["From"].addresses[0].display_name == shop.store().name
    assert (mail["To"], mail["Subject"]) == ("Ana Silva <ana@example.com>", "We miss you")
    assert mail["Reply-To"] == "help@northfold.example"
    assert mail["Message-ID"] == "<cf_0_mail@northfold.example>"
    assert mail["Date"].datetime.tzinfo
    plain, html = mail.iter_parts()
    assert plain.get_content().splitlines() == text.splitlines()
    assert html.get_content_type() == "text/html"
    assert "<b>CF1</b>" in html.get_content()
    assert not any(part.defects for part in mail.walk())
    lines = envelope.content.split(b"\r\n")
    assert f"List-Unsubscribe: <{UNSUBSCRIBE_URL}>".encode() in lines
    assert b"List-Unsubscribe-Post: List-Unsubscribe=One-Click" in lines
    assert envelope.content.isascii()


NASTY = st.sampled_from(
    [
        *'"\\<>,;:()@. \t\r\n\0é山\u2028',
        "\r\nBcc: x@example.com",
        "=?utf-8?q?x?=",
        "\r\n.\r\n",
        "--=_part",
    ]
)
TEXT = st.lists(NASTY | st.sampled_from(["Ana", "w" * 600]), min_size=1, max_size=8).map("".join)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(TEXT)
def test_any_text_stays_text(text):
    headers = {"To": address_header("ana@example.com", text), "Subject": text_header(text)}
    content = compose(headers, text, text)
    mail = message_from_bytes(content, policy=policy.default)

    assert mail.keys() == ["To", "Subject", "Date", "MIME-Version", "Content-Type"]
    assert [each.addr_spec for each in mail["To"].addresses] == ["ana@example.com"]
    assert all(len(line) <= 998 and not {10, 13} & set(line) for line in content.split(b"\r\n"))
    parts = [part.get_content().replace("\r\n", "\n") for part in mail.iter_parts()]
    assert parts == [text.replace("\r\n", "\n").replace("\r", "\n")] * 2


@pytest.mark.parametrize(
    "text", ['Ana "A" \\ Silva, <x>', "=?utf-8?q?x?=", "Zoë", "山田 " * 20 + "様"]
)
def test_a_name_and_a_subject_read_as_they_were_written(text):
    content = compose(
        {"To": address_header("a@example.com", text), "Subject": text_header(text)}, ""
    )
    mail = message_from_bytes(content, policy=policy.default)
    assert mail["Subject"] == text
    if len(text) < 30:
        assert mail["To"].addresses[0].display_name == text
    else:  # Python's newer parser keeps the space between encoded words in a name.
        to = message_from_bytes(content)["To"]
        assert str(make_header(decode_header(to))) == f"{text} <a@example.com>"


def test_international_addresses(connection, smtp_server):
    send(connection, "ana@straße.example", "josé@example.com")
    assert smtp_server.recipients == ["ana@xn--strae-oqa.example", "josé@example.com"]
    assert [each.mail_options for each in smtp_server.envelopes] == [[], ["SMTPUTF8"]]
    assert "<josé@example.com>".encode() in smtp_server.envelopes[1].content


def test_a_server_without_smtputf8_fails_only_the_mail_that_needs_it(shop, settings):
    with SmtpServer(enable_SMTPUTF8=False) as server:
        settings.OUTBOUND_ALLOWED_HOSTS = [server.host]
        first, _ = send(connect_smtp(shop, server), "josé@example.com", "ana@bücher.example")
    assert (first, server.recipients) == (Refused("needs_smtputf8"), ["ana@xn--bcher-kva.example"])


def test_what_is_not_one_address_never_reaches_the_server(connection, smtp_server):
    addresses = [
        "",
        "ana",
        "a@example.com, b@example.com",
        "a@example.com>\r\nRSET",
        "a b@c.example",
    ]
    assert set(send(connection, *addresses)) == {Refused("invalid_address")}
    assert smtp_server.connections == 0
