"""Time zones that are written as an abbreviation or an offset."""

import re
import tomllib
from datetime import timedelta, timezone
from pathlib import Path

from orders.files.cells import BadCell

_DATA = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
_HOURS = {name: hours for names, hours in _DATA["hours"].items() for name in names.split()}
_OFFSET = re.compile(r"\(?(?:utc|gmt)? ?([+-])([01]?\d)(?::?([0-5]\d))?(?:\).*)?")


def read_zone(text: str, store_zone: str) -> timezone | None:
    """`text` is in small letters. None if it is neither an abbreviation nor an offset."""
    if match := _OFFSET.fullmatch(text):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    places = _DATA["by_store"].get(text, {})
    hours = next((places[at] for at in places if store_zone.startswith(at)), _HOURS.get(text))
    if hours is None and places:
        raise BadCell(
            "invalid_date",
            f"“{text.upper()}” is the name of several time zones, and the store's own zone does "
            "not say which. Write an offset such as +08:00 in its place.",
        )
    return None if hours is None else timezone(timedelta(hours=hours))
