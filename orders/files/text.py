"""Turns bytes into lines: the BOM, then strict UTF-8, then the code page named, or cp1252.

Encoding detectors misread small cp1252 files, so none is used.
"""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from orders.files import limits
from orders.files.containers import Content, refusing_damage

_BOMS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_MIXED = "utf-8 with cp1252"
_ASCII = 'az09,;"\t\r\n'
_BLOCK = limits.MAX_ROW_BYTES
_MARKUP_BLOCK = 2**14
_CONTROL = re.compile(r"[\x01-\x08\x0e-\x19]")
# In bytes that are not UTF-8, each of which is then one replacement character.
_FOREIGN_RUN = re.compile(r"\ufffd{3,}")
_FOREIGN_WORD = re.compile(rb"[A-Za-z]{0,20}[\x80-\xff][A-Za-z\x80-\xff]{0,20}")
# One JSON document is often written on a single line. It has a limit of its own.
JSON_DOCUMENT = re.compile(r'\s*(?:\{\s*"\w+"\s*:\s*)?\[\s*\{\s*"')
# So is a web page or XML, whose rows are measured as they are read.
MARKUP = re.compile(
    r"\s*<(?:!doctype|\?xml|!--|(?:html|head|meta|body|style|div|h[1-4]|table|workbook)[\s>])",
    re.IGNORECASE,
)


def _as_windows_would(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    byte = error.object[error.start : error.start + 1]
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error("counterfoil.cp1252", _as_windows_would)


@dataclass(frozen=True)
class Guess:
    """The text was not Unicode, and has been taken for cp1252."""

    example: str
    # Western text has an accent here and there. In other scripts, whole words are beyond ASCII.
    is_unlikely: bool


@dataclass(frozen=True)
class Text:
    content: Content
    encoding: str
    size: int
    start: str
    # Fixed-width exports pad with NUL, which no database can store.
    has_nul: bool
    ends_mid_line: bool
    guess: Guess | None = None

    @contextmanager
    def lines(self) -> Iterator[Iterator[str]]:
        with self._open() as lines:
            yield (line.replace("\0", "") for line in lines) if self.has_nul else lines

    def blocks(self) -> Iterator[str]:
        """For text that may have no line ends. No block is empty."""
        with self._open() as stream:
            blocks = iter(partial(stream.read, _MARKUP_BLOCK), "")
            yield from filter(None, (block.replace("\0", "") for block in blocks))

    @contextmanager
    def _open(self) -> Iterator[io.TextIOWrapper]:
        codec = "utf-8-sig" if self.encoding.startswith("utf-8") else self.encoding
        with self.content.open() as stream:
            yield io.TextIOWrapper(stream, codec, errors="counterfoil.cp1252", newline=None)


def decode(content: Content, code_page: str | None = None) -> Text:
    """Reads the whole content once, so that damage and excess are refused before any row is."""
    with refusing_damage(), content.open() as stream:
        block = stream.read(_BLOCK)
        wide = _wide_encoding(block)
        decoder = codecs.getincrementaldecoder(wide or "utf-8")("strict" if wide else "replace")
        size = invalid = in_runs = accented = line_length = 0
        examples: list[bytes] = []
        start, has_nul, has_bom = "", False, block.startswith(codecs.BOM_UTF8)
        while True:
            size += len(block)
            limits.check_unpacked_size(size, content.packed_size)
            try:
                text = decoder.decode(block, final=not block)
            except UnicodeError:
                raise limits.unreadable(
                    f"The file starts as {wide} text but is damaged. Export it again."
                ) from None
            start = start or text[:4096].lstrip("\ufeff")
            if len(_CONTROL.findall(start)) * 50 > len(start):
                raise limits.unreadable("This is not a text file. Export the table as CSV or xlsx.")
            if not JSON_DOCUMENT.match(start) and not MARKUP.match(start):
                line_length = _check_line_length(text, line_length)
            has_nul = has_nul or "\0" in text
            if not wide and not text.isascii():
                invalid += text.count("\ufffd") - block.count("\ufffd".encode())
                if invalid > 0:
                    in_runs += sum(map(len, _FOREIGN_RUN.findall(text)))
                    examples = examples or _FOREIGN_WORD.findall(block)
                accented += len(text) - len(text.encode("ascii", "ignore"))
            if not block:
                break
            block = stream.read(_BLOCK)
    guess = None
    if wide or invalid <= 0:
        encoding = wide or "utf-8"
    elif code_page and not has_bom:
        encoding = code_page
    else:
        # Files get joined. Reading all of one as cp1252 would garble its UTF-8 part.
        encoding = _MIXED if has_bom or (accented - invalid) * 10 >= invalid else "cp1252"
        words = [word for word in examples[:1000] if word.decode(errors="ignore").encode() != word]
        example = max(words, key=len, default=b"").decode("cp1252", "replace")
        guess = Guess(example, is_unlikely=in_runs * 2 > invalid and not has_bom)
    return Text(content, encoding, size, start, has_nul, line_length > 0, guess)


def code_page_named(name: str) -> str:
    """Python's name for it. It must write ASCII as ASCII, as every code page in use does."""
    try:
        codec = codecs.lookup(name).name
        if _ASCII.encode(codec) == _ASCII.encode() and b"\xe9a".decode(codec, "replace"):
            return codec
    except (LookupError, ValueError):
        pass
    raise ValueError(f"“{name}” is not a code page. Use one such as cp1250, cp1251 or shift_jis")


def _wide_encoding(start: bytes) -> str | None:
    for bom, encoding in _BOMS.items():
        if start.startswith(bom):
            return encoding
    even, odd = start[:400:2], start[1:400:2]
    if odd.count(0) > len(odd) / 2 > even.count(0):
        return "utf-16-le"
    if even.count(0) > len(even) / 2 > odd.count(0):
        return "utf-16-be"
    return None


def _check_line_length(text: str, carried: int) -> int:
    """Returns the length of the line that is still open at the end of `text`."""
    ends = [at for at in (text.find("\n"), text.find("\r")) if at >= 0]
    if carried + min(ends, default=len(text)) > limits.MAX_ROW_BYTES:
        raise limits.too_large(
            f"A line is longer than {limits.MAX_ROW_BYTES:,} characters",
            "Check that the file has one row a line.",
        )
    return len(text) - 1 - max(text.rfind("\n"), text.rfind("\r")) if ends else carried + len(text)
