"""Writes the zip file of a backup or a tenant's export: a manifest, JSON lines and stored files."""

import base64
import json
import os
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import IO, Any
from uuid import UUID

from django.utils.duration import duration_iso_string

from tenants.base.refusals import Conflict, Refusal

MANIFEST = "manifest.json"
Row = dict[str, Any]


@contextmanager
def new_file(path: Path, *, overwrite: bool) -> Iterator[IO[bytes]]:
    """Opens a file that only its owner can read. It gets its name once it is complete."""
    if path.exists() and not (overwrite and path.is_file()):
        raise Conflict("file_exists", f"{path} exists. Name a new file, or add --overwrite.")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".unfinished-") as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise Refusal("unwritable_file", f"{path} was not written: {error}.") from None


def new_archive(file: IO[bytes]) -> zipfile.ZipFile:
    return zipfile.ZipFile(
        file, "w", zipfile.ZIP_DEFLATED, compresslevel=3, strict_timestamps=False
    )


def write_table(archive: zipfile.ZipFile, table: str, rows: Iterable[Row]) -> int:
    count, encode = 0, json.JSONEncoder(default=plain, separators=(",", ":")).encode
    with archive.open(f"tables/{table}.jsonl", "w", force_zip64=True) as member:
        for row in rows:
            member.write(f"{encode(row)}\n".encode())
            count += 1
    return count


def read_table(archive: zipfile.ZipFile, table: str) -> Iterator[Row]:
    with archive.open(f"tables/{table}.jsonl") as member:
        yield from map(json.loads, member)


def plain(value: Any) -> str:
    """Encodes a value for JSON. Django's encoder drops microseconds, which audit hashes cover."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, timedelta):
        return duration_iso_string(value)
    if isinstance(value, bytes | memoryview):
        return base64.b64encode(value).decode()
    if isinstance(value, Decimal | UUID):
        return str(value)
    raise TypeError(f"{type(value).__name__} has no form in an archive.")


def files_in(folder: Path) -> set[Path]:
    """Leaves out the scratch folders of uploads that are still arriving."""
    found = set()
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith("tmp")]
        found |= {Path(parent, name) for name in names if not name.startswith("tmp")}
    return found
