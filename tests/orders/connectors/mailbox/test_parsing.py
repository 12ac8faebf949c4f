import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orders.connectors.mailbox import parsing
from orders.connectors.mailbox.headers import Headers
from orders.connectors.mailbox.parsing import parse
from orders.connectors.mailbox.vouching import is_vouched_for
from tests.support.letters import OUR_SERVER, PASSED, bounce, letter

QUOTED = "> We can refund the hoodie.\n> Shall we?\n"
WROTE = "On Tue, 3 Nov 2026 at 09:12, Northfold <help@northfold.example> wrote:\n"
OUTLOOK = "From: Northfold <help@northfold.example>\nSent: 3 November 2026\nTo: Ann\n\nShall we?"


def raw(body, *headers):
    return b"\r\n".join([b"From: a@example.test", *headers, b"", body])


@pytest.mark.parametrize(
    "text",
    [
        f"Yes please.\n\n{WROTE}\n{QUOTED}",
        f"Yes please.\n\n{WROTE.replace('> wrote', '>' + chr(10) + 'wrote')}{QUOTED}",
        f"{WROTE}{QUOTED}\nYes please.",
        f"Yes please.\n\nAm 03.11.2026 um 09:12 schrieb Northfold:\n{QUOTED}",
        f"Yes please.\n\n-----Original Message-----\n{OUTLOOK}",
        f"Yes please.\n\n{'_' * 32}\n{OUTLOOK}",
        f"Yes please.\n\n{OUTLOOK}",
        "> Shall we?\nYes please.",
        pytest.param(f"{WROTE}{QUOTED * 400}\nYes please.", id="below a long quote"),
        pytest.param(f"Yes please.\n\n{OUTLOOK}" + "\nTo: x" * 9000, id="above a long one"),
    ],
)
def test_quoted_text_is_taken_out_and_the_whole_is_kept(text):
    mail = parse(letter(text, In_Reply_To="<1@northfold.example>"))
    assert mail.own_words == "Yes please."
    assert "Shall we?" in mail.text


def test_answers_between_quotes_and_words_that_only_look_like_quoting_stay():
    long = "Am I " + "schrieb <a@b " * 3000 + "end"
    between = f"{WROTE}> Which?\nThe tee.\n> Why?\n{long}"
    assert parse(letter(between)).own_words == f"The tee.\n{long}"
    for own in ("On the label you wrote:\nwash cold", f"Hello\n{'_' * 32}\nIt is torn."):
        assert parse(letter(own)).own_words == own


def test_html_is_read_as_text():
    html = f"""<html><head><title>x</title><style>p {{}}</style><meta charset=utf-16></head>
    <p>The caf&eacute;
    mug is <b>broken</b>.<br>See <a href="https://example.test/1">this</a><script>run()</script>
    {"<div>" * 3000}Deep.{"</div>" * 3000}
    <div>{WROTE.replace("<", "&lt;")}</div><blockquote><p>Shall we?</p></blockquote>Thanks"""
    mail = parse(raw(html.encode(), b"Content-Type: text/html"))
    own = "The café mug is broken.\nSee this (https://example.test/1)\n\nDeep.\n\nThanks"
    assert mail.own_words == own
    assert "> Shall we?" in mail.text


def test_of_alternatives_the_first_with_text_is_read_and_their_pictures_are_kept():
    def alternatives(plain):
        body = (
            b"--a\r\n\r\n%s\r\n--a\r\nContent-Type: multipart/related; boundary=r\r\n\r\n"
            b"--r\r\nContent-Type: text/html\r\n\r\n<p>Rich</p>\r\n"
            b"--r\r\nContent-Type: image/png\r\n\r\nPNG\r\n--r--\r\n--a--"
        )
        return parse(raw(body % plain, b"Content-Type: multipart/alternative; boundary=a"))

    assert [alternatives(plain).text for plain in (b"Plain", b" ")] == ["Plain", "Rich"]
    assert [file.name for file in alternatives(b"Plain").files] == ["unnamed.png"]


GERMAN, RUSSIAN = "Die Größe paßt nicht, 20 € bitte zurück", "Здравствуйте, где мой заказ? Я жду."


@pytest.mark.parametrize(
    ("content", "charset", "text"),
    [
        (GERMAN.encode(), "iso-8859-1", GERMAN),
        (GERMAN.encode("cp1252"), "iso-8859-1", GERMAN),
        (GERMAN.encode("cp1252"), "utf-8", GERMAN),
        (GERMAN.encode("cp1252"), "no-such-set", GERMAN),
        (GERMAN.encode() + b"\xff", "utf-8", GERMAN + "\ufffd"),
        (RUSSIAN.encode("koi8-r"), "koi8-r", RUSSIAN),
        (RUSSIAN.encode("cp1251"), "us-ascii", RUSSIAN),
        ("返品します".encode("iso-2022-jp"), "iso-2022-jp", "返品します"),
        (b"a\0b\\ud800", "unicode_escape", "ab\\ud800"),
        (b"plain", "zlib", "plain"),
        (b"It is \r\ntorn.\r\nBye", "utf-8; format=flowed", "It is torn.\nBye"),
    ],
)
def test_text_is_decoded_whatever_its_label(content, charset, text):
    assert parse(raw(content, f"Content-Type: text/plain; charset={charset}".encode())).text == text


@pytest.mark.parametrize(
    ("value", "subject"),
    [
        (b"=?utf-8?q?Gr=C3?=\r\n =?utf-8?q?=B6=C3=9Fe?= M", "Größe M"),
        ("Größe M".encode(), "Größe M"),
        (b"=?utf-8?q?a=0D=0ABcc:_b=00?=", "a Bcc: b"),
        (b"=?utf-8?b?a?= x", "=?utf-8?b?a?= x"),
    ],
)
def test_a_subject_is_one_line_of_text(value, subject):
    assert Headers(raw(b"", b"Subject: " + value)).subject == subject


def test_what_cannot_be_read_is_kept_as_a_file():
    nested = b"".join(
        b"Content-Type: multipart/mixed; boundary=%d\r\n\r\n--%d\r\n" % (n, n) for n in range(1200)
    )
    for odd in (nested + b"\r\nHelp", raw(b"--b\r\n\r\nx\r\n" * 3000)):
        mail = parse(odd)
        assert (mail.is_incomplete, [file.content for file in mail.files]) == (True, [odd])
    tags = parse(raw(b"Help" + b"<b>" * 30_000, b"Content-Type: text/html"))
    assert (tags.text, [file.name for file in tags.files]) == ("Help", ["unnamed.html"])
    long = parse(letter("word " * 30_000 + "end"))
    assert long.is_incomplete
    assert long.files[0].content.endswith(b"end")
    assert parse(raw(b"Help", b"Content-Type: multipart/mixed; boundary=lost")).text == "Help"
    assert parse(b"No headers at all").text == "No headers at all"


def test_a_mail_that_is_cut_off_keeps_its_text_and_its_whole_files(monkeypatch):
    whole = letter(files=[("../..\\a.txt", b"a"), ("film.mov", b"b" * 9000)])
    monkeypatch.setattr(parsing, "MOST_BYTES_A_MAIL", 5000)
    mail = parse(whole[:5000])
    assert (mail.text, mail.is_incomplete) == ("Hello there.", True)
    assert [(f.name, f.is_whole) for f in mail.files] == [("a.txt", True), ("film.mov", False)]


PIECES = [
    *letter(files=[("ä.png", b"x")]).split(b"\n")[6:8],
    *bounce(b"Subject: x\r\n\r\nx").split(b"\n"),
    *(b"From: " + odd for odd in (b'"', b"<", b"a@", b":;", b"\xff@\xfe", b"=?x?q?=ff?= <a@b.c>")),
    b"Content-Type: text/html; charset*=x''%ff",
    b"Content-Disposition: attachment; filename*0*=\xff'; filename*=1",
    b"Content-Transfer-Encoding: base64",
    b"Received: x; 1 Jan 0001 00:00 +2359",
    b"Subject: =?utf-7?q?+2AA-?=",
    b"<p>&#0;&#xd800;",
    base64.b64encode(b"\0\xed\xa0\x80"),
]


@given(st.lists(st.lists(st.sampled_from(PIECES) | st.binary(), max_size=12), max_size=6))
def test_any_bytes_give_text_that_can_be_stored(mails):
    for lines in mails:
        mail = parse(b"\n".join(lines))
        headers = mail.headers
        texts = [mail.text, mail.own_words, headers.subject, headers.sender, headers.reply_to]
        assert b"\0" not in "".join([*texts, *(file.name for file in mail.files)]).encode()
        assert not is_vouched_for(headers, OUR_SERVER)
        assert headers.received_at is None or headers.received_at.tzinfo


@pytest.mark.parametrize(
    ("header", "is_automatic"),
    [
        (b"Auto-Submitted: auto-replied", True),
        (b"Auto-Submitted: no\r\nAuto-Submitted: auto-generated", True),
        (b"Auto-Submitted: No (a person)", False),
        (b"Precedence: Bulk", True),
        (b"List-Id: <news.example.test>", True),
        (b"Return-Path: <>", True),
        (b"Return-Path: <a@example.test>", False),
        (b"X-Auto-Response-Suppress: All", True),
        (b"Content-Type: multipart/report; boundary=b", True),
        (b"From: No-Reply@example.test", True),
        (b"From: noreen@example.test", False),
    ],
)
def test_automatic_mail_is_recognised(header, is_automatic):
    assert Headers(header + b"\r\n\r\n").is_automatic == is_automatic


FAILED = f"{OUR_SERVER}; dmarc=fail header.from=example.test"
PASS = "dmarc=pass header.from=example.test"
ANN = "Ann <Ann@Example.test>"


@pytest.mark.parametrize(
    ("results", "sender", "is_vouched"),
    [
        ([PASSED], ANN, True),
        ([PASSED, FAILED], '"Müller, Ann" <ann@example.test>', True),
        (
            [f"{OUR_SERVER} 1;\r\n arc=pass (i=1 dmarc=fail); DMARC = pass (p=REJECT) {PASS[11:]}"],
            ANN,
            True,
        ),
        ([], ANN, False),
        ([FAILED, PASSED], ANN, False),
        ([f"{OUR_SERVER}; spf=pass", PASSED], ANN, False),
        ([f"{OUR_SERVER}.example.org; {PASS}"], ANN, False),
        ([f"other.example; {PASS}", PASSED], ANN, False),
        ([PASSED], "ann@sub.example.test", False),
        ([f"{OUR_SERVER}; dmarc=pass"], ANN, False),
        ([f"{OUR_SERVER}; dmarc=bestguesspass header.from=example.test"], ANN, False),
        ([f"{OUR_SERVER}; spf=pass (; {PASS} )"], ANN, False),
        ([f'{OUR_SERVER}; spf=pass smtp.mailfrom="; {PASS} "@example.org'], ANN, False),
        ([f"{OUR_SERVER}; spf=none smtp.helo=x; {PASS} (; dmarc=fail"], ANN, False),
        ([f"{PASSED}; dmarc=fail"], ANN, False),
        ([f"{PASSED}{' ' * 8000}; dmarc=fail"], ANN, False),
        ([PASSED], "ann@example.test, bob@example.test", False),
        ([PASSED], "ann@example.test <bob@example.test>", False),
        ([PASSED], "ann@example.test\r\nFrom: bob@example.test", False),
        ([PASSED], "\u212aim@example.test", False),
    ],
)
def test_only_our_own_servers_pass_for_that_sender_vouches(results, sender, is_vouched):
    lines = [*(f"Authentication-Results: {each}" for each in results), f"From: {sender}", "", ""]
    headers = Headers("\r\n".join(lines).encode())
    assert is_vouched_for(headers, OUR_SERVER) == is_vouched
    assert not is_vouched_for(headers, "")
