"""Reads Markdown, text and PDF into passages, or says why it cannot."""

import io
import re
import unicodedata
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath

from agents.knowledge.passages import Section, cut, markdown_sections, paragraphs
from orders.files.containers import Content
from orders.files.limits import MIB, too_large, unreadable
from orders.files.text import WrongEncoding, decode
from tenants.base.isolation import LimitExceeded, SharedFile, run_isolated
from tenants.base.refusals import Refusal

MAX_FILE_BYTES = 20 * MIB
MAX_CHARACTERS = 2_000_000
MAX_PASSAGES = 5_000
MAX_PAGES = 500
MAX_PDF_SECONDS = 30
MAX_PDF_MEMORY = 512 * MIB

MARKDOWN_SUFFIXES = (".md", ".markdown")
SUFFIXES = (*MARKDOWN_SUFFIXES, ".txt", ".text", ".pdf")

_SPLIT_IT = "Split it into several documents."
# Control characters, soft hyphens, and the invisible ones that could hide words from a reviewer.
_UNSEEN = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u202a-\u202e\ufeff\ud800-\udfff\U000e0000-\U000e007f]"
)
_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_OTHER_FORMAT = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"{\\rtf", b"\x89PNG", b"\xff\xd8\xff")


@dataclass(frozen=True)
class ParsedDocument:
    passages: list[Section]
    pages_without_text: list[int]


def read_document(file_name: str, content: bytes, encoding: str | None = None) -> ParsedDocument:
    if len(content) > MAX_FILE_BYTES:
        raise too_large(f"The file is larger than {MAX_FILE_BYTES // MIB} MiB", _SPLIT_IT)
    suffix = PurePath(file_name).suffix.lower()
    pages: list[str] = []
    if content.lstrip().startswith(b"%PDF-") or (suffix == ".pdf" and content):
        pages = _pdf_pages(content)
        sections = [Section(f"Page {number}", page) for number, page in enumerate(pages, 1)]
    elif suffix not in ("", *SUFFIXES) or content.startswith(_OTHER_FORMAT):
        raise Refusal(
            "unsupported_format",
            "Only Markdown, plain text and PDF can be read. Save the document as one of those.",
        )
    else:
        text = _tidy(_text(content, encoding))
        _check_length(len(text))
        sections = list((markdown_sections if suffix in MARKDOWN_SUFFIXES else paragraphs)(text))

    passages = [passage for section in sections for passage in cut(section)]
    if not passages:
        advice = (
            "If it is a scan, run text recognition (OCR) on it." if pages else "Choose another."
        )
        raise Refusal("no_text", f"The file has no text. {advice}")
    if len(passages) > MAX_PASSAGES:
        raise too_large(f"The document has more than {MAX_PASSAGES:,} passages", _SPLIT_IT)
    return ParsedDocument(passages, [number for number, page in enumerate(pages, 1) if not page])


def _text(content: bytes, encoding: str | None) -> str:
    file = SharedFile()
    with file.writer() as stream:
        stream.write(content)
    try:
        with decode(Content(file, len(content)), encoding).lines() as lines:
            return "".join(lines)
    except WrongEncoding as refusal:
        raise unreadable(refusal.detail.replace("with --encoding", "as `encoding`")) from None
    except Refusal as refusal:  # The original message gives advice about tables, so it is replaced.
        if refusal.code == "too_large":
            raise too_large("A line is longer than a million characters", _SPLIT_IT) from None
        raise unreadable("The file is not text, or is damaged. Save it again as UTF-8.") from None


def _pdf_pages(content: bytes) -> list[str]:
    extract = partial(_extract_pages, content, MAX_PAGES)
    try:
        pages = run_isolated(extract, memory_bytes=MAX_PDF_MEMORY, seconds=MAX_PDF_SECONDS)
    except LimitExceeded:
        limits = f"{MAX_PDF_SECONDS} s or {MAX_PDF_MEMORY // MIB} MiB of memory"
        raise too_large(f"The PDF takes more than {limits} to read", _SPLIT_IT) from None
    _check_length(sum(map(len, pages)))
    return pages


def _extract_pages(content: bytes, max_pages: int) -> list[str]:
    """Runs in a child process."""
    from pypdf import PdfReader

    pages, length = [], 0
    try:
        reader = PdfReader(io.BytesIO(content))
        # A PDF that only restricts editing opens with the empty password.
        if reader.is_encrypted and not reader.decrypt(""):
            raise unreadable("The PDF needs a password. Save a copy without one.")
        if len(reader.pages) > max_pages:
            raise too_large(f"The PDF has more than {max_pages} pages", _SPLIT_IT)
        for page in reader.pages:
            text = _tidy(page.extract_text())
            _check_length(length := length + len(text))
            # A PDF's line ends only show where the page was full, and would break a quote in two.
            pages.append(" ".join(text.translate(_LIGATURES).split()))
    except (Refusal, MemoryError):
        raise
    except Exception:  # On a damaged file, pypdf raises many errors besides its own.
        raise unreadable("The file is not a PDF, or is damaged. Export it again.") from None
    return pages


def _tidy(text: str) -> str:
    text = text.replace("\xa0", " ")  # After a #, a no-break space would hide a heading.
    return unicodedata.normalize("NFC", _UNSEEN.sub("", "\n".join(text.splitlines())))


def _check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise too_large(f"The document has more than {MAX_CHARACTERS:,} characters", _SPLIT_IT)
