"""Turns bytes into lines. chardet names the encoding, and every byte must then decode."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from orders.files import limits
from orders.files.containers import Content
from tenants.base.refusals import Refusal, invalid

# Offered further code pages, chardet takes some Western exports for Cyrillic or Japanese: a few
# names among ids and amounts are too little evidence. So the others must be named.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_WITH_BOM = ("utf-8-sig", "utf-16", "utf-32")
_ASCII = 'az09,;"\t\r\n'
_BLOCK = 2**14
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
_UP_TO_FIRST_ACCENTED_LINE = re.compile(rb"[\0-\x7f]*.*\n?")
# One JSON document is often written on a single line. So is a web page or XML.
JSON_DOCUMENT = re.compile(r'\s*(?:\{\s*"\w+"\s*:\s*)?\[\s*\{\s*"')
MARKUP = re.compile(
    r"\s*<(?:!doctype|\?xml|!--|(?:html|head|meta|body|style|div|h[1-4]|table|workbook)[\s>])",
    re.IGNORECASE,
)
# Half a surrogate pair, which no valid text decodes to, marks the place of a bad byte.
_MARK, _BAD_BYTE = "counterfoil.mark", re.compile("\udc00")
codecs.register_error(_MARK, lambda error: ("\udc00", error.end))
# Nearly any bytes decode as cp1252, so what UTF-8 or another script turns into is refused too.
_NOT_WESTERN = re.compile(r"\udc00|[^\0-\x7f\xa0•–—…]{4}|[ÂÃ][\xa1-\xbf]|â€|ï»¿")


class WrongEncoding(Refusal):
    def __init__(self, line: int, encoding: str) -> None:
        super().__init__(
            "unreadable_file",
            f"Line {line} is damaged, or is not {encoding} text. Save the file as UTF-8, "
            "or name its code page with --encoding, such as cp1250, cp1251 or cp932.",
        )


@dataclass
class Text:
    content: Content
    encoding: str
    errors: str
    start: str = ""
    # Fixed-width exports pad with NUL, which no database can store.
    has_nul: bool = False
    ends_mid_line: bool = False

    @contextmanager
    def lines(self) -> Iterator[Iterator[str]]:
        with self.open() as lines:
            yield (line.replace("\0", "") for line in lines) if self.has_nul else lines

    def blocks(self) -> Iterator[str]:
        """For text that may have no line ends. No block is empty."""
        with self.open() as stream:
            blocks = iter(partial(stream.read, _BLOCK), "")
            yield from filter(None, (block.replace("\0", "") for block in blocks))

    def open(self, errors: str = "") -> io.TextIOWrapper:
        codec = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        return io.TextIOWrapper(self.content.file.reader(), codec, errors or self.errors)


def decode(content: Content, encoding: str | None = None, errors: str = "") -> Text:
    """Reads the whole content once, so that damage and excess are refused before any row is.

    `encoding` overrules chardet, unless the file has a BOM. `errors` is the handler for a stored
    upload. That may have been rewritten as UTF-8, so there Unicode wins even without a BOM.
    """
    named, found = encoding and code_page_named(encoding), _detect(content)
    if named and found not in _WITH_BOM and not (errors and found.startswith("utf")):
        if named in ("utf-16", "utf-32"):  # Python reads these only with a BOM.
            named += "-le"
        found = named
    text = Text(content, found.removesuffix("-sig") or "utf-8", errors or "strict")
    fault = _NOT_WESTERN if found == "cp1252" and not named and not errors else _BAD_BYTE
    line, line_length = 1, 0
    with text.open(errors or _MARK) as stream:
        while block := stream.read(limits.MAX_ROW_BYTES):
            start = text.start = text.start or block[:4096].lstrip("\ufeff")
            if len(_CONTROL.findall(start)) * 50 > len(start):
                raise limits.unreadable("This is not a text file. Export the table as CSV or xlsx.")
            if bad := fault.search(block):
                raise WrongEncoding(line + block.count("\n", 0, bad.start()), text.encoding)
            if not JSON_DOCUMENT.match(start) and not MARKUP.match(start):
                limits.check_row_length(line_length + len(block.partition("\n")[0]))
                line_length = len(block.rpartition("\n")[2]) + line_length * ("\n" not in block)
            text.has_nul |= "\0" in block
            line += block.count("\n")
    text.ends_mid_line = line_length > 0
    return text


def _detect(content: Content) -> str:
    """The first line that is not ASCII decides, so a refusal names the first that disagrees."""
    import chardet  # A child process never needs it.

    with content.file.reader() as stream:
        blocks = iter(partial(stream.read, _BLOCK), b"")
        telling = next((block for block in blocks if not block.isascii() or b"\0" in block), b"")
        sample = _UP_TO_FIRST_ACCENTED_LINE.findall(telling + stream.readline(_BLOCK))[0]
    found = chardet.detect(sample, include_encodings=_ENCODINGS, compat_names=False)["encoding"]
    return "" if found in (None, "ascii") else str(found)


def code_page_named(name: str) -> str:
    """Python's name for it. A code page must write ASCII as ASCII, as every one in use does."""
    with suppress(LookupError, ValueError):
        codec = codecs.lookup(name).name
        is_code_page = _ASCII.encode(codec) == _ASCII.encode() and b"\xe9a".decode(codec, "replace")
        if codec in _ENCODINGS or is_code_page:
            return codec
    raise invalid(f"“{name}” is not a code page. Use one such as cp1250, cp1251 or shift_jis.")
