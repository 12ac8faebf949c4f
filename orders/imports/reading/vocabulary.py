"""Loads the data files beside this one."""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from orders.files.cells import clean, squash
from tenants.base.time_zones import zone_names

_SECTIONS = {
    "orders": ("shared", "orders", "people"),
    "customers": ("shared", "people", "customers"),
    "products": ("shared", "products"),
}

# The fields whose words a person can give a meaning.
STATUS_FIELDS = (
    "status",
    "order_status",
    "line_status",
    "fulfillment_status",
    "paid",
    "event",
    "list_status",
)
# The fields of a customer file that say whether, and when, an address must no longer be mailed.
OPT_OUT_FLAGS = ("opted_out", "list_status", "suppressed", "bounced", "complained")
OPT_OUT_DATES = ("opted_out_at", "suppressed_at", "bounced_at", "complained_at")


@dataclass(frozen=True)
class Preset:
    name: str = ""
    requires: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    ignore: list[str] = field(default_factory=list)
    fixed: dict[str, str] = field(default_factory=dict)
    per_line: list[str] = field(default_factory=list)
    date_order: str | None = None
    guest_ids: list[str] = field(default_factory=list)
    patterns: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    statuses: dict[str, str] = field(default_factory=dict)
    events: dict[str, str] = field(default_factory=dict)
    tax_added_in: list[str] | None = None
    has_summary_rows: bool = False
    unless_named: list[str] = field(default_factory=list)


@cache
def load(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))


def _words(listed: str) -> list[str]:
    return [squash(word) for word in listed.split(",")]


@cache
def synonyms(kind: str) -> dict[str, list[str]]:
    """Each field of a kind of file, with its squashed headers, best first."""
    found: dict[str, list[str]] = {}
    for section in _SECTIONS[kind]:
        for name, listed in load("vocabulary.toml")["headers"][section].items():
            found.setdefault(name, []).extend(_words(listed))
    return found


@cache
def presets(kind: str) -> list[Preset]:
    return [Preset(**preset) for preset in load("presets.toml").get(kind, [])]


@cache
def statuses() -> dict[str, str]:
    listed = load("vocabulary.toml")["statuses"]
    return {word: status for status, words in listed.items() for word in _words(words)}


def packed_pattern(header: str) -> str:
    return str(load("vocabulary.toml")["packed"].get(squash(header), ""))


def status_key(value: str) -> str:
    """A status may be only a sign, such as a tick, of which squashing leaves nothing."""
    return squash(value) or clean(value)


def label(name: str) -> str:
    """What a person calls a field."""
    return str(load("labels.toml").get(name, name.replace("_", " ")))


@cache
def time_zones() -> dict[str, str]:
    """Zones by their full name, by their city, and by the names that exports use."""
    names = zone_names()
    return {
        **{squash(name.rpartition("/")[2]): name for name in names},
        **{squash(name): name for name in names},
        **{squash(alias): name for alias, name in load("vocabulary.toml")["time_zones"].items()},
    }
