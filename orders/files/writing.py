"""Every CSV that leaves the product is written here."""

import csv
import re
import tempfile
from collections.abc import Iterable, Sequence
from io import TextIOWrapper
from typing import IO, Any

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_PLAIN_NUMBER = re.compile(r"-\d+(\.\d+)?")


def as_text(value: Any) -> str:
    """A leading apostrophe keeps a spreadsheet from running a cell. Our reader takes it off."""
    text = "" if value is None else str(value)
    return f"'{text}" if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def write_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> IO[bytes]:
    """A temporary file, ready to read. It is complete before the caller's scope ends."""
    text = TextIOWrapper(tempfile.TemporaryFile(), encoding="utf-8", newline="")  # noqa: SIM115
    writer = csv.writer(text)
    writer.writerow(map(as_text, header))
    writer.writerows(map(as_text, row) for row in rows)
    file = text.detach()
    file.seek(0)
    return file
