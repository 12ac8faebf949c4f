"""Composes the bytes of a mail. Whatever text it is given stays text.

Header values are encoded here and written as they are. The standard policy would fold a long
List-Unsubscribe into encoded words, which no mail program reads, and it parses every header that it
is given, which takes longer than sending the mail.
"""

import re
from binascii import b2a_qp
from collections.abc import Mapping
from email.header import Header
from email.message import Message
from email.policy import Compat32
from email.utils import formatdate, quote
from urllib import parse

# Quoted-printable text never holds "=_", so no part can contain this.
_BOUNDARY = "=_part"
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]+")
_LINE_BREAK = re.compile(r"\r\n?")
# With these limits, no header line passes SMTP's 998 characters.
_LONGEST_NAME, _LONGEST_PLAIN_TEXT = 100, 900


class _AsGiven(Compat32):
    def fold_binary(self, name: str, value: str) -> bytes:
        return f"{name}: {value}\r\n".encode()


_POLICY = _AsGiven(linesep="\r\n", mangle_from_=False)


def compose(headers: Mapping[str, str], text: str, html: str = "") -> bytes:
    """Make each header's value with one of the functions below."""
    message = Message(_POLICY)
    for name, value in {**headers, "Date": formatdate(usegmt=True), "MIME-Version": "1.0"}.items():
        message[name] = value
    if html:
        message["Content-Type"] = f'multipart/alternative; boundary="{_BOUNDARY}"'
        message.attach(_filled(Message(_POLICY), "plain", text))
        message.attach(_filled(Message(_POLICY), "html", html))
    else:
        _filled(message, "plain", text)
    return message.as_bytes()


def text_header(text: str) -> str:
    line = _one_line(text)
    return line if _is_plain(line) else _encoded(line)


def address_header(address: str, name: str = "") -> str:
    """`address` comes from `wire_address`."""
    if not (name := _one_line(name)[:_LONGEST_NAME]):
        return address
    return f'"{quote(name)}" <{address}>' if _is_plain(name) else f"{_encoded(name)} <{address}>"


def message_id(key: str, domain: str) -> str:
    return f"<{parse.quote(key, safe='')}@{domain}>"


def unsubscribe_headers(url: str) -> dict[str, str]:
    """One-click unsubscribing, as in RFC 8058."""
    return {
        "List-Unsubscribe": f"<{parse.quote(url, safe='%/:?#[]@!$&()*+,;=')}>",
        "List-Unsubscribe-Post": "List-Unsubscribe=One-Click",
    }


def _filled(part: Message, subtype: str, content: str) -> Message:
    part["Content-Type"] = f"text/{subtype}; charset=utf-8"
    part["Content-Transfer-Encoding"] = "quoted-printable"
    part.set_payload(b2a_qp(_LINE_BREAK.sub("\n", content).encode(errors="replace")).decode())
    return part


def _one_line(text: str) -> str:
    return _CONTROL_CHARACTERS.sub(" ", text).strip()


def _is_plain(line: str) -> bool:
    return line.isascii() and "=?" not in line and len(line) <= _LONGEST_PLAIN_TEXT


def _encoded(line: str) -> str:
    return Header(line, "utf-8", header_name="Subject").encode(linesep="\r\n")
