"""Limits on a file, well above real use. docs/importing-files.md states them."""

from tenants.base.refusals import Refusal

MIB = 2**20
MAX_FILE_BYTES = 2048 * MIB
MAX_UNPACKED_BYTES = 4096 * MIB
# Real exports pack 5 to 50 times. This applies only past RATIO_APPLIES_FROM.
MAX_PACKING_RATIO = 250
RATIO_APPLIES_FROM = 32 * MIB
MAX_ROW_BYTES = MIB
MAX_COLUMNS = 1000
# A workbook's sheet and a JSON array are read whole, so they get limits of their own.
MAX_SHEET_CELLS = 50_000_000
MAX_JSON_ARRAY_BYTES = 100 * MIB
# Excel 2003 XML is read from its start for each sheet.
MAX_XML_SHEETS = 100
MAX_XML_DEPTH = 100


def too_large(what: str, advice: str = "Split it into smaller files.") -> Refusal:
    return Refusal("too_large", f"{what}. {advice}")


def unreadable(why: str) -> Refusal:
    return Refusal("unreadable_file", why)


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
