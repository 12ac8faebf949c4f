"""JSON Lines, or one JSON array of objects. Nested objects become `parent.child` columns."""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from orders.files import limits
from orders.files.records import Layout, Malformed, Record
from orders.files.text import JSON_DOCUMENT, Text

_MAX_DEPTH = 10
_OBJECT = re.compile(r'\s*\{\s*"')
# Numbers stay as written, so that no float comes between the file and an amount.
_decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str).decode


def is_json(text: Text) -> bool:
    return bool(JSON_DOCUMENT.match(text.start) or _OBJECT.match(text.start))


def json_layouts(text: Text) -> list[Layout]:
    is_array = bool(JSON_DOCUMENT.match(text.start)) and _is_one_document(text)
    columns: dict[str, None] = {}
    for _, item in _objects(text, is_array):
        if isinstance(item, dict):
            columns.update(dict.fromkeys(item))
            limits.check_columns(len(columns))
    if not columns:
        raise limits.unreadable(
            "The file looks like JSON, but no line of it is a whole object. "
            "Write one object a line, or one array of objects."
        )
    records = partial(_records, text, is_array, list(columns))
    return [Layout(records, {"format": "json"}, has_native_numbers=True, is_keyed=True)]


def _is_one_document(text: Text) -> bool:
    """A line of JSON Lines may also start with a list, as in `{"items": [{`."""
    with text.lines() as lines:
        filled = (line for line in lines if line.strip())
        first, second = next(filled), next(filled, "")
    return not (first.rstrip().endswith("}") and second.startswith("{"))


def _records(text: Text, is_array: bool, columns: list[str]) -> Iterator[Record]:
    yield 0, columns
    for number, item in _objects(text, is_array):
        if isinstance(item, dict):
            yield number, [item.get(column, "") for column in columns]
        else:
            yield number, Malformed([item], "This is not a JSON object.") if item else []


def _objects(text: Text, is_array: bool) -> Iterator[tuple[int, dict[str, str] | str]]:
    """Each object, flattened, or the text that stood where one should."""
    with text.lines() as stream:
        if is_array:
            for number, item in enumerate(_array("".join(stream)), 1):
                yield number, _flatten(item) if isinstance(item, dict) else json.dumps(item)
            return
        for number, line in enumerate(stream, 1):
            try:
                item = _decode(line.lstrip("\ufeff").rstrip().removesuffix(","))
                yield number, _flatten(item) if isinstance(item, dict) else line.strip()
            except (ValueError, RecursionError):
                yield number, line.strip()


def _array(document: str) -> list[Any]:
    """The array itself, or the one that an API has wrapped, as in `{"orders": [...]}`."""
    try:
        found = _decode(document)
    except (ValueError, RecursionError) as error:
        raise limits.unreadable(f"The JSON is damaged: {error}. Export it again.") from None
    if isinstance(found, list):
        return found
    first, *others = found.values()
    return first if isinstance(first, list) and not others else [found]


def _flatten(item: dict[str, Any], prefix: str = "") -> dict[str, str]:
    cells: dict[str, str] = {}
    for key, value in item.items():
        name = _storable(prefix + key)
        if isinstance(value, dict) and prefix.count(".") < _MAX_DEPTH:
            cells.update(_flatten(value, f"{name}."))
        elif isinstance(value, str):
            cells[name] = _storable(value)
        else:
            cells[name] = "" if value is None else json.dumps(value)
    return cells


def _storable(text: str) -> str:
    """JSON can spell a NUL or half of a surrogate pair, and no database can store them."""
    return text if text.isprintable() else text.replace("\0", "").encode(errors="replace").decode()
