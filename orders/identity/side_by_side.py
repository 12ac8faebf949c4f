"""Two records' details in rows, with the letters that differ marked."""

from dataclasses import dataclass
from difflib import SequenceMatcher

from orders.sales.models import Customer

_DETAILS = {
    "name": "Name",
    "email": "E-mail",
    "phone": "Phone",
    "address": "Address",
    "address2": "Address, line 2",
    "city": "Town",
    "postcode": "Postcode",
    "region": "Region",
    "country": "Country",
}
_LONGEST = 300

Pieces = list[tuple[str, bool]]  # text, and whether it differs


@dataclass(frozen=True)
class Row:
    label: str
    sides: tuple[Pieces, Pieces]


def side_by_side(left: Customer, right: Customer) -> list[Row]:
    values = {label: (getattr(left, n), getattr(right, n)) for n, label in _DETAILS.items()}
    return [Row(label, _marked(*texts)) for label, texts in values.items() if any(texts)]


def _marked(one: str, other: str) -> tuple[Pieces, Pieces]:
    if one == other or not (one and other):
        return [(one, False)] * bool(one), [(other, False)] * bool(other)
    matcher = SequenceMatcher(None, one, other, autojunk=False)
    # Between two unlike values, the letters that happen to agree would only distract.
    if max(len(one), len(other)) > _LONGEST or matcher.ratio() < 0.65:
        return [(one, True)], [(other, True)]
    steps = matcher.get_opcodes()
    return (
        [(one[start:end], step != "equal") for step, start, end, _, _ in steps if start < end],
        [(other[start:end], step != "equal") for step, _, _, start, end in steps if start < end],
    )
