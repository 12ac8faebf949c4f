"""Limits on a file, well above real use. docs/importing-files.md states them."""

from collections.abc import Callable
from typing import TypeVar

from tenants.base.isolation import LimitExceeded, SharedFile, run_isolated
from tenants.base.refusals import Refusal

T = TypeVar("T")

MIB = 2**20
MAX_FILE_BYTES = 2048 * MIB
MAX_UNPACKED_BYTES = 4096 * MIB
# Real exports pack 5 to 50 times. This applies only past RATIO_APPLIES_FROM.
MAX_PACKING_RATIO = 250
RATIO_APPLIES_FROM = 32 * MIB
MAX_ROW_BYTES = MIB
MAX_COLUMNS = 1000
# Callers hold a batch of rows at a time, so a run of rows has a limit too.
RUN_ROWS, MAX_RUN_BYTES = 5000, 128 * MIB
# Excel may write every row of a sheet. This many may be skipped, and ten for each row of data.
MAX_SKIPPED_ROWS = 1_100_000
# Excel 2003 XML is read from its start for each sheet.
MAX_XML_SHEETS = 100
MAX_XML_DEPTH = 100


def too_large(what: str, advice: str = "Split it into smaller files.") -> Refusal:
    return Refusal("too_large", f"{what}. {advice}")


def unreadable(why: str) -> Refusal:
    return Refusal("unreadable_file", why)


def run_limited(call: Callable[[], T], packed_size: int, *files: SharedFile) -> T:
    """Runs `call` in a child process, with memory and time in proportion to the upload."""
    memory = min(512 * MIB + 60 * packed_size, 4096 * MIB)
    seconds = min(5 + 20 * packed_size // MIB, 900)
    try:
        return run_isolated(call, memory_bytes=memory, seconds=seconds, files=files)
    except LimitExceeded:
        raise too_large(
            f"Reading the file takes more than {memory // MIB:,} MiB of memory or {seconds} s",
            "Delete any cells far outside the table, or save it as CSV.",
        ) from None


def check_row_length(length: int) -> None:
    if length > MAX_ROW_BYTES:
        raise too_large(
            f"A row, a tag or a line is longer than {MAX_ROW_BYTES:,} characters",
            "Export the table as CSV, with one row a line.",
        )


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise too_large(f"The file is larger than {MAX_FILE_BYTES // MIB:,} MiB")


def check_unpacked_size(unpacked: int, packed: int) -> None:
    if unpacked > MAX_UNPACKED_BYTES:
        raise too_large(f"The file unpacks to more than {MAX_UNPACKED_BYTES // MIB:,} MiB")
    if unpacked > max(RATIO_APPLIES_FROM, packed * MAX_PACKING_RATIO):
        raise too_large(
            f"The file unpacks to more than {MAX_PACKING_RATIO} times its size",
            "If it is a real export, unpack it first.",
        )


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise too_large(
            f"The file has {count:,} columns, and the limit is {MAX_COLUMNS:,}",
            "Remove those that you do not need.",
        )
