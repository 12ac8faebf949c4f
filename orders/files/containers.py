"""Opens what is inside a file, judging by its bytes and never by its name."""

import errno
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

from orders.files import limits
from tenants.base.isolation import SharedFile
from tenants.base.refusals import Refusal

# A workbook is itself a zip, so a zipped one takes two, and a download may add a gzip.
_MAX_LAYERS = 3
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    NotImplementedError,
    UnicodeDecodeError,
)
_OTHER_FORMATS = {
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"PAR1": "a Parquet file",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!": "a RAR archive",
    b"\xfd7zXZ": "an xz archive",
    b"BZh9": "a bzip2 archive",
    b"\x28\xb5\x2f\xfd": "a Zstandard archive",
    b"SQLite format": "a database",
}
_GZIP, _ZIP = b"\x1f\x8b", (b"PK\x03\x04", b"PK\x05\x06")
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_WORKBOOKS = {"xl/workbook.xml": "xlsx", "content.xml": "ods"}
_OTHER_ZIPS = {
    "xl/workbook.bin": "a binary Excel workbook",
    "word/document.xml": "a Word document",
    "Index/Document.iwa": "a Numbers file",
}
_TABLE_ENDINGS = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".jsonl", ".ndjson", ".gz")


@dataclass(frozen=True)
class Content:
    file: SharedFile
    packed_size: int
    packing: str | None = None
    workbook: str = ""  # its format, if it is one
    # The name of the file inside a zip.
    member: str = ""


def unpack(path: Path) -> Content:
    """Archives are opened in a child process, since even a zip's index can exhaust the memory."""
    file = SharedFile(path)
    limits.check_file_size(file.size)
    content = Content(file, file.size)
    for _ in range(_MAX_LAYERS):
        if not content.workbook and _start_of(content).startswith((_GZIP, *_ZIP)):
            inner = SharedFile()
            unwrap = partial(_unwrap, content, inner)
            found = limits.run_limited(unwrap, content.packed_size, content.file, inner)
            content = replace(found, file=content.file if found.workbook else inner)
    start = _start_of(content)
    if start.startswith(_OLD_OFFICE):
        return replace(content, workbook="xls")
    if start[257:263] in (b"ustar\0", b"ustar "):
        raise _other_format("a tar archive")
    for magic, name in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise _other_format(name)
    return content


def _start_of(content: Content) -> bytes:
    with content.file.reader() as stream:
        return stream.read(512)


def _other_format(name: str) -> Refusal:
    return limits.unreadable(f"This is {name}. Export the table as CSV or xlsx instead.")


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, OSError) as error:
        # A damaged index makes zipfile seek to nowhere. Any other fault is the machine's.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise limits.unreadable(
            f"The archive is damaged or cut short ({error}). Download it again."
        ) from None


def _unwrap(outer: Content, inner: SharedFile) -> Content:
    """Copies what the archive holds to `inner`, unless the archive is itself a workbook."""
    with refusing_damage(), outer.file.reader() as stream:
        if _start_of(outer).startswith(_GZIP):
            _copy(gzip.open(stream), inner, outer.packed_size)  # noqa: SIM115
            return replace(outer, packing="gzip")
        return _unzip(zipfile.ZipFile(stream), outer, inner)


def _copy(source: gzip.GzipFile | IO[bytes], inner: SharedFile, packed_size: int) -> None:
    with source, inner.writer() as copy:
        while block := source.read(limits.MIB):
            copy.write(block)
            limits.check_unpacked_size(copy.tell(), packed_size)


def _unzip(archive: zipfile.ZipFile, outer: Content, inner: SharedFile) -> Content:
    members = [m for m in archive.infolist() if not _is_clutter(m.filename)]
    limits.check_unpacked_size(sum(m.file_size for m in members), outer.packed_size)
    if any(member.flag_bits & 1 for member in members):
        raise limits.unreadable("The zip has a password. Unpack it first.")
    for member in members:
        if member.filename in _WORKBOOKS:
            return replace(outer, workbook=_WORKBOOKS[member.filename])
        if member.filename in _OTHER_ZIPS:
            raise _other_format(_OTHER_ZIPS[member.filename])
    members = [m for m in members if m.filename.lower().endswith(_TABLE_ENDINGS)] or members
    if len(members) != 1:
        names = ", ".join(member.filename for member in members[:5]) or "nothing"
        raise limits.unreadable(f"The zip holds {names}. Import one CSV or xlsx file at a time.")
    _copy(archive.open(members[0]), inner, outer.packed_size)
    return replace(outer, packing="zip", member=members[0].filename)


def _is_clutter(name: str) -> bool:
    base = name.rpartition("/")[2].lower()
    is_folder = not base
    return (
        is_folder or name.startswith("__MACOSX/") or base.startswith((".", "readme", "thumbs.db"))
    )
