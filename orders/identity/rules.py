"""The matcher's findings about a pair, and their wording. They hold no personal details."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, NamedTuple

FIELDS = {
    "email": "e-mail address",
    "phone": "phone number",
    "given": "first name",
    "family": "surname",
    "address": "address",
}


class Level(IntEnum):
    """How well one detail agrees. These numbers are stored."""

    MISSING = 0
    SAME = 1
    TYPO = 2
    SHORT = 3
    INITIAL = 4
    ALIKE = 5
    DIFFERENT = 6
    SHARED = 7


class Record(NamedTuple):
    """All that the matcher is told about a customer."""

    id: int
    store_id: int = 0
    email: str = ""
    phone: str = ""
    name: str = ""
    address: str = ""
    address2: str = ""
    city: str = ""
    postcode: str = ""
    region: str = ""


class Finding(NamedTuple):
    level: int
    weight: float  # in bits: each one doubles the odds


class Suggestion(NamedTuple):
    left_id: int
    right_id: int
    score: float
    findings: tuple[Finding, ...]  # in the order of FIELDS
    household: bool
    bridged: bool
    is_offered: bool  # False for a pair that was judged only because it was asked for


_SENTENCES = {
    Level.SAME: "The {} is the same.",
    Level.TYPO: "The {} differs only slightly, as by a typo.",
    Level.SHORT: "One {} is a short or other form of the other.",
    Level.INITIAL: "One {} is only an initial, which fits the other.",
    Level.ALIKE: "The {} is similar, but may be someone else's.",
    Level.DIFFERENT: "The {} is different.",
    Level.SHARED: "The {} is ignored, because many people's records have it.",
}
_API_NAMES = {"given": "first_name", "family": "last_name"}
HOUSEHOLD = (
    "Possible household: they share a home or a contact, but their names do not show one person."
)
BRIDGED = "Each of them closely matches a third record."


def rank(score: float, candidate_id: int) -> int:
    return round((1 - score) * 10_000) << 44 | candidate_id


def explain(
    findings: Sequence[Sequence[Any]], *, household: bool, bridged: bool
) -> list[dict[str, Any]]:
    """The evidence, strongest first. A detail that either record lacks is no evidence."""
    evidence = [
        _item(_API_NAMES.get(name, name), Level(level).name.lower(), weight, sentence.format(label))
        for (name, label), (level, weight) in zip(FIELDS.items(), findings, strict=True)
        if (sentence := _SENTENCES.get(level))
    ]
    evidence.sort(key=lambda item: -item["weight"])
    if bridged:
        evidence.append(_item("other_records", "bridged", 0, BRIDGED))
    if household:
        evidence.append(_item("household", "possible", 0, HOUSEHOLD))
    return evidence


def _item(field: str, agreement: str, weight: float, text: str) -> dict[str, Any]:
    return {"field": field, "agreement": agreement, "weight": weight, "text": text}
