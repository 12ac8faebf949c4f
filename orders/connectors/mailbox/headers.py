"""What a mail's headers say. Anyone can write them, so none may be too long or odd to read."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.errors import HeaderParseError, InvalidHeaderDefect
from email.header import decode_header
from email.headerregistry import HeaderRegistry
from email.parser import BytesHeaderParser
from email.utils import parsedate_to_datetime
from functools import cached_property
from typing import Any

from orders.connectors.mailbox.decoding import decoded, one_line
from orders.connectors.smtp.addresses import wire_address

_MOST_BYTES, _LONGEST_VALUE, _LONGEST_FROM = 500_000, 8000, 1000
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,250}>")
_ADDRESS = re.compile(r"""[^\s"(),:;<>@\[\\\]]{1,64}@[\w.-]{1,253}""")
_ROBOT = re.compile(r"(mailer-daemon|postmaster|bounces?|(do.?not|no).?reply)([+._=-].*)?@")
_MARKS_OF_A_MACHINE = (
    *("list-id", "list-unsubscribe", "list-post", "mailing-list"),
    *("x-autoreply", "x-autorespond", "x-failed-recipients"),
)


class Headers:
    def __init__(self, raw: bytes) -> None:
        self._values: dict[str, list[str]] = {}
        for name, value in BytesHeaderParser().parsebytes(raw[:_MOST_BYTES]).raw_items():
            self._values.setdefault(name.lower(), []).append(value)

    def first(self, name: str) -> str:
        """The topmost, which is the one that was added last."""
        value = self._values.get(name, [""])[0][:_LONGEST_VALUE]
        return one_line(decoded(value.encode(errors="surrogateescape")), _LONGEST_VALUE)

    def is_cut(self, name: str) -> bool:
        return len(self._values.get(name, [""])[0]) > _LONGEST_VALUE

    @property
    def subject(self) -> str:
        return one_line(words_in(self.first("subject")), 255)

    @property
    def message_id(self) -> str:
        return next(iter(message_ids_in(self.first("message-id"))), "")

    @property
    def references(self) -> list[str]:
        """The thread's first mail and its latest ones, oldest first."""
        named = f"{self.first('references')} {self.first('in-reply-to')}"
        ids = list(dict.fromkeys(message_ids_in(named)))
        return ids[:1] + ids[1:][-19:]

    @cached_property
    def sender(self) -> str:
        """The address in From, in lower case. It is blank if there is none."""
        return self._certain_sender or self._last_address_in("from")

    @property
    def has_one_sender(self) -> bool:
        """False if another program, such as the mail server, could read From differently."""
        return bool(self._certain_sender)

    @property
    def reply_to(self) -> str:
        return self._last_address_in("reply-to")

    @property
    def received_at(self) -> datetime | None:
        """When the last server took it. Unlike the IMAP date, this survives a migration."""
        with suppress(ValueError, OverflowError):
            stamp = parsedate_to_datetime(self.first("received").rpartition(";")[2])
            return stamp.replace(tzinfo=stamp.tzinfo or UTC).astimezone(UTC)
        return None

    @property
    def is_automatic(self) -> bool:
        """Whether it is an automatic reply (RFC 3834), a bounce, or from a list."""
        submitted = [value.strip().lower() for value in self._values.get("auto-submitted", ())]
        return bool(
            any(not re.match(r"no\b(?!-)", value) for value in submitted)
            or self._values.keys() & _MARKS_OF_A_MACHINE
            or re.match("(?i)bulk|list|junk|auto.reply", self.first("precedence"))
            or re.search("(?i)all|oof|autoreply", self.first("x-auto-response-suppress"))
            or self.first("return-path").replace(" ", "").lower() in ("<>", "<mailer-daemon>")
            or self.first("content-type").lower().startswith("multipart/report")
            or _ROBOT.match(self.sender)
        )

    @cached_property
    def _certain_sender(self) -> str:
        if len(self._values.get("from", ())) != 1 or len(self.first("from")) > _LONGEST_FROM:
            return ""
        try:
            parsed: Any = HeaderRegistry()("from", self.first("from"))
            (only,) = parsed.addresses
        except Exception:  # Python's parser fails in many ways on malformed addresses.
            return ""
        is_faulty = any(isinstance(defect, InvalidHeaderDefect) for defect in parsed.defects)
        return "" if is_faulty else _usable(only.addr_spec)

    def _last_address_in(self, name: str) -> str:
        found = _ADDRESS.findall(self.first(name))
        return _usable(found[-1]) if found else ""


def message_ids_in(text: str) -> list[str]:
    return _MESSAGE_ID.findall(text)


def words_in(value: str) -> str:
    """Decodes encoded words (RFC 2047), and leaves those that are broken as they are."""

    def decode(words: re.Match[str]) -> str:
        with suppress(HeaderParseError):
            parts = decode_header(words[0])
            return "".join(
                part if isinstance(part, str) else decoded(part, charset) for part, charset in parts
            )
        return words[0]

    word = r"=\?[\w*.:-]+\?[bBqQ]\?[ ->@-~]*\?="
    return re.sub(rf"{word}(?: *{word})*", decode, value, flags=re.ASCII)


def _usable(address: str) -> str:
    # Lower case would turn a few letters of other alphabets, such as the kelvin sign, into ASCII.
    is_disguised = address.lower().isascii() and not address.isascii()
    fits = len(address.lower()) <= 254 and wire_address(address)
    return address.lower() if fits and not is_disguised else ""
