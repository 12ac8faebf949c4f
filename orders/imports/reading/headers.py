"""What a header says: its name without spelling, its unit, and the order of its dates."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache

from orders.files.cells import narrow, squash
from tenants.base.money import DIGITS

_UNIT = re.compile(r"(.+?)[\s_(\[]+(?:in )?([A-Za-z]{3}|[$€£¥])([)\]]?)")
_SUBUNIT = re.compile(r"(.+?)[\s_(\[]+(?:in[ _])?(cents|pence|minor)(?:[ _]units)?[)\]]?", re.I)
_UNIT_NAMES = {"€": "EUR", "£": "GBP", "GMT": "UTC"}
# Currency codes that are more often words, unless they stand in brackets.
_WORDS = {"ALL", "TOP", "CUP", "PEN"}
_DATE_PATTERN = re.compile(r"[\s(\[]*\b([dmyjt]{1,4}[-/.][dm]{1,2}[-/.][dyjt]{1,4})[)\]]?$", re.I)


def unit_in(header: str) -> tuple[str, str]:
    """Splits `Total (EUR)` or `Created (UTC)` into its name and its unit."""
    if len(header) < 100 and (match := _SUBUNIT.fullmatch(narrow(header))):
        return match[1], "minor" if match[2].lower() == "minor" else "cents"
    if len(header) < 100 and (match := _UNIT.fullmatch(narrow(header))):
        unit = _UNIT_NAMES.get(match[2].upper(), match[2].upper())
        if (unit in DIGITS or unit in ("UTC", "$", "¥")) and (match[3] or unit not in _WORDS):
            return match[1], unit
    return header, ""


def date_order_in(header: str) -> str | None:
    """What a header such as `Date (DD/MM/YYYY)` says about its column."""
    match = _DATE_PATTERN.search(header[-100:])
    return {"d": "dmy", "t": "dmy", "m": "mdy"}.get(match[1][0].lower()) if match else None


@lru_cache(maxsize=4096)
def header_key(header: str) -> str:
    if len(header) >= 100:
        return ""
    # “Discount %” is not an amount, and must not pass for “Discount”.
    return squash(unit_in(_DATE_PATTERN.sub("", header))[0].replace("%", "percent"))


def header_keys(*headers: str) -> list[str]:
    """Of a preset's headers, each of which may be several."""
    return [header_key(name) for header in headers for name in header.split("|")]


def distinct_names(header: Sequence[str]) -> list[str]:
    """A name for every column, so that a blank or repeated header can still be chosen."""
    seen: Counter[str] = Counter()
    names = []
    for number, name in enumerate(header, 1):
        seen[squash(name)] += 1
        count = seen[squash(name)]
        names.append(
            f"Column {number}" if not name else name if count == 1 else f"{name} ({count})"
        )
    return names
