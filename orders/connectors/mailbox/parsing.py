"""Reads one mail. It never fails: what cannot be read is kept as a file, for a person to open."""

import hashlib
import logging
import mimetypes
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from email import message_from_bytes
from email.message import Message
from email.policy import Compat32
from email.utils import collapse_rfc2231_value
from typing import Any

from orders.connectors.mailbox.body import own_words, text_of_html, tidied, unflowed
from orders.connectors.mailbox.decoding import decoded, one_line
from orders.connectors.mailbox.headers import Headers, message_ids_in, words_in
from orders.connectors.mailbox.imap import MOST_BYTES_A_MAIL

logger = logging.getLogger(__name__)

LONGEST_TEXT = 90_000
# Beyond these, parsing would take too much time or memory.
_MOST_LINES, _MOST_PARTS, _MOST_TAGS = 600_000, 2000, 20_000
_LONGEST_BODY, _LONGEST_HEADER = 2_000_000, 4000


@dataclass(frozen=True)
class File:
    name: str
    content: bytes = field(repr=False)
    is_whole: bool = True


@dataclass(frozen=True)
class Bounce:
    about: list[str]  # the Message-IDs that it names
    detail: str


@dataclass
class ParsedMail:
    headers: Headers
    # This is the same for the same mail, whatever its UID and whichever servers it has passed.
    fingerprint: str
    text: str = ""
    own_words: str = ""
    files: list[File] = field(default_factory=list)
    is_incomplete: bool = False  # `text` may lack something that the sender wrote.
    bounce: Bounce | None = None


class _Bounded(Compat32):
    def header_fetch_parse(self, name: str, value: str) -> str:
        content = value[:_LONGEST_HEADER].encode(errors="surrogateescape")
        return one_line(decoded(content), _LONGEST_HEADER)


_POLICY = _Bounded()


def parse(raw: bytes) -> ParsedMail:
    headers, is_cut = Headers(raw), len(raw) >= MOST_BYTES_A_MAIL
    body = re.split(rb"(?:\A|\n)\r?\n", raw, maxsplit=1)[-1]
    fingerprint = _fingerprint(headers, body)
    if raw.count(b"\n") + raw.count(b"\r") < 2 * _MOST_LINES and raw.count(b"\n--") < _MOST_PARTS:
        try:
            return _read(raw, ParsedMail(headers, fingerprint, is_incomplete=is_cut))
        except Exception as error:  # No mail may hold up those behind it.
            logger.warning("A mail could not be parsed: %s", type(error).__name__)
    text = tidied(decoded(body[:LONGEST_TEXT]))
    original = File("original.eml", raw, is_whole=not is_cut)
    return ParsedMail(headers, fingerprint, text, text, [original], is_incomplete=True)


def _fingerprint(headers: Headers, body: bytes) -> str:
    """A Message-ID alone would not do: some programs repeat it, and anyone can copy one."""
    marks = [headers.first(name) for name in ("message-id", "date", "from", "subject")]
    if not any(marks[:2]):
        marks.append(headers.first("received"))
    content = body[: MOST_BYTES_A_MAIL // 2].replace(b"\r", b"").strip()
    return hashlib.sha256("\n".join([*marks, ""]).encode() + content).hexdigest()


def _read(raw: bytes, mail: ParsedMail) -> ParsedMail:
    message = message_from_bytes(raw, policy=_POLICY)
    cut_part = list(_leaves(message, every=True))[-1] if mail.is_incomplete else None
    texts = []
    for part in _leaves(message):
        if _is_body(part):
            texts.append(_text_of(part, mail))
        elif content := _content_of(part):
            mail.files.append(File(_name_of(part), content, is_whole=part is not cut_part))
    mail.text = tidied("\n\n".join(texts))
    is_long = len(mail.text) > LONGEST_TEXT
    if is_long:
        mail.files.insert(0, File("whole-text.txt", mail.text.encode()))
        mail.text = mail.text[:LONGEST_TEXT]
    mail.own_words = own_words(mail.text, is_reply=bool(mail.headers.references))
    mail.is_incomplete |= is_long
    mail.bounce = _bounce_in(message, raw)
    return mail


def _leaves(part: Message, *, every: bool = False) -> Iterator[Message]:
    """Of alternatives, plain text is taken if there is any. An attached mail is one leaf."""
    if not (part.is_multipart() and part.get_content_maintype() == "multipart"):
        yield part
        return
    children: Any = part.get_payload()
    groups = [list(_leaves(child, every=every)) for child in children]
    if part.get_content_subtype() == "alternative" and not every:
        chosen = next((group for group in groups if any(map(_has_text, group))), None)
        groups = [g if g is chosen else [p for p in g if not _is_body(p)] for g in groups]
    for group in groups:
        yield from group


def _has_text(part: Message) -> bool:
    return _is_body(part) and bool(_content_of(part).strip())


def _is_body(part: Message) -> bool:
    """A multipart that is a leaf has lost its boundary, and is shown as it stands."""
    kind = part.get_content_type()
    is_text = kind in ("text/plain", "text/html") or kind.startswith("multipart/")
    return is_text and part.get_content_disposition() != "attachment" and not part.get_filename()


def _content_of(part: Message) -> bytes:
    payload: Any = part.get_payload() if part.is_multipart() else part.get_payload(decode=True)
    if isinstance(payload, list):
        return b"".join(each.as_bytes(policy=Compat32(max_line_length=None)) for each in payload)
    return bytes(payload or b"")


def _text_of(part: Message, mail: ParsedMail) -> str:
    content = _content_of(part)
    start = b"<".join(content[:_LONGEST_BODY].split(b"<", _MOST_TAGS)[:_MOST_TAGS])
    if len(start) < len(content):
        mail.files.append(File(_name_of(part), content, is_whole=not mail.is_incomplete))
        mail.is_incomplete = True
    text = decoded(start, part.get_content_charset())
    if part.get_content_subtype() == "html":
        return decoded(text_of_html(text).encode(errors="replace"))
    if _parameter(part, "format") == "flowed":
        return unflowed(text, deletes_space=_parameter(part, "delsp") == "yes")
    return text


def _parameter(part: Message, name: str) -> str:
    return collapse_rfc2231_value(part.get_param(name, "")).lower()


def _name_of(part: Message) -> str:
    name = re.split(r"[/\\]", one_line(words_in(part.get_filename() or ""), 1000))[-1].strip(". ")
    return name[-200:] or f"unnamed{mimetypes.guess_extension(part.get_content_type()) or ''}"


def _bounce_in(message: Message, raw: bytes) -> Bounce | None:
    """Reads a report that a mail was given up on (RFC 3464). A notice of delay is none."""
    if message.get_content_type() != "multipart/report":
        return None
    for part in message.walk():
        if part.get("action", "").lower() == "failed":
            returned = re.findall(rb"(?im)^message-id:\s{0,9}(<[^>]{1,250}>)", raw)
            words = re.sub(r"\S*@\S*", "…", part.get("diagnostic-code", "")[:300])
            return Bounce(message_ids_in(decoded(b" ".join(returned[:5]))), words)
    return None
