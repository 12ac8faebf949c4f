"""Opens what is inside a file, judging by its bytes and never by its name."""

import gzip
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from orders.files import limits

_DAMAGE = (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)
_OTHER_FORMATS = {
    b"%PDF": "a PDF",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"PAR1": "a Parquet file",
    b"7z\xbc\xaf": "a 7-Zip archive",
    b"Rar!": "a RAR archive",
    b"\xfd7zXZ": "an xz archive",
    b"BZh9": "a bzip2 archive",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file",
}


@dataclass(frozen=True)
class Content:
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    packed_size: int
    packing: str | None = None
    is_workbook: bool = False


def unpack(path: Path) -> Content:
    size = path.stat().st_size
    limits.check_file_size(size)
    content = Content(lambda: path.open("rb"), size)
    with refusing_damage():
        # Twice: a gzipped workbook is a zip inside a gzip.
        for _ in range(2):
            content = _unwrap(content)
        with content.open() as stream:
            start = stream.read(8)
    for magic, name in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise limits.unreadable(f"This is {name}. Export the table as CSV or xlsx instead.")
    return content


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise limits.unreadable(
            f"The archive is damaged or cut short ({error}). Download it again."
        ) from None


def _unwrap(outer: Content) -> Content:
    with outer.open() as stream:
        magic = stream.read(4)
    if magic[:2] == b"\x1f\x8b":
        return _gunzip(outer)
    if magic in (b"PK\x03\x04", b"PK\x05\x06") and not outer.is_workbook:
        return _unzip(outer)
    return outer


def _gunzip(outer: Content) -> Content:
    @contextmanager
    def open_inner() -> Iterator[IO[bytes]]:
        with outer.open() as stream, gzip.open(stream) as inner:
            yield inner  # type: ignore[misc]

    return Content(open_inner, outer.packed_size, "gzip")


def _unzip(outer: Content) -> Content:
    with outer.open() as stream, zipfile.ZipFile(stream) as archive:
        members = [m for m in archive.infolist() if not m.is_dir() and not _is_clutter(m.filename)]
    limits.check_unpacked_size(sum(m.file_size for m in members), outer.packed_size)
    if any(member.filename == "xl/workbook.xml" for member in members):
        return Content(outer.open, outer.packed_size, outer.packing, is_workbook=True)
    if len(members) != 1:
        names = ", ".join(member.filename for member in members[:5]) or "nothing"
        raise limits.unreadable(f"The zip holds {names}. Import one CSV or xlsx file at a time.")
    if members[0].flag_bits & 1:
        raise limits.unreadable("The zip has a password. Unpack it first.")

    @contextmanager
    def open_inner() -> Iterator[IO[bytes]]:
        with (
            outer.open() as stream,
            zipfile.ZipFile(stream) as archive,
            archive.open(members[0].filename) as inner,
        ):
            yield inner

    return Content(open_inner, outer.packed_size, "zip")


def _is_clutter(name: str) -> bool:
    base = name.rpartition("/")[2].lower()
    return name.startswith("__MACOSX/") or base.startswith((".", "readme", "thumbs.db"))
