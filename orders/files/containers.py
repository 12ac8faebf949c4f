"""Opens what is inside a file, judging by its bytes and never by its name."""

import errno
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

from orders.files import limits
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
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    packed_size: int
    packing: str | None = None
    workbook: str = ""  # its format, if it is one
    # The name of the file inside a zip.
    member: str = ""


def unpack(path: Path) -> Content:
    size = path.stat().st_size
    limits.check_file_size(size)
    content = Content(lambda: path.open("rb"), size)
    with refusing_damage():
        for _ in range(_MAX_LAYERS):
            content = _unwrap(content)
        with content.open() as stream:
            start = stream.read(512)
        if start.startswith(_OLD_OFFICE):
            _check_unpacked_size(content)
            return replace(content, workbook="xls")
    if start[257:263] in (b"ustar\0", b"ustar "):
        raise _other_format("a tar archive")
    for magic, name in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise _other_format(name)
    return content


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


def _unwrap(outer: Content) -> Content:
    with outer.open() as stream:
        magic = stream.read(4)
    if magic[:2] == b"\x1f\x8b":
        return _gunzip(outer)
    if magic in (b"PK\x03\x04", b"PK\x05\x06") and not outer.workbook:
        return _unzip(outer)
    return outer


def _gunzip(outer: Content) -> Content:
    @contextmanager
    def open_inner() -> Iterator[IO[bytes]]:
        with outer.open() as stream, gzip.open(stream) as inner:
            yield inner  # type: ignore[misc]

    return Content(open_inner, outer.packed_size, "gzip", member=outer.member)


def _check_unpacked_size(content: Content) -> None:
    size = 0
    with content.open() as stream:
        while block := stream.read(limits.MIB):
            size += len(block)
            limits.check_unpacked_size(size, content.packed_size)


def _unzip(outer: Content) -> Content:
    if outer.packing:
        _check_unpacked_size(outer)  # A zip's index is at its end, so all of it gets unpacked.
    with outer.open() as stream, zipfile.ZipFile(stream) as archive:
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

    @contextmanager
    def open_inner() -> Iterator[IO[bytes]]:
        with (
            outer.open() as stream,
            zipfile.ZipFile(stream) as archive,
            archive.open(members[0].filename) as inner,
        ):
            yield inner

    return Content(open_inner, outer.packed_size, "zip", member=members[0].filename)


def _is_clutter(name: str) -> bool:
    base = name.rpartition("/")[2].lower()
    is_folder = not base
    return (
        is_folder or name.startswith("__MACOSX/") or base.startswith((".", "readme", "thumbs.db"))
    )
