"""Reads figures that have no digits, such as "half" and "doubled". It reads English only."""

import math
import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple


class Measure(Enum):
    SHARE = auto()
    MULTIPLE = auto()
    SIZE = auto()


class Meaning(NamedTuple):
    """The values that would make the words true."""

    measure: Measure
    low: float
    high: float

    def covers(self, value: float) -> bool:
        return self.low <= value <= self.high


_LEEWAY = 0.12  # So "half" is from 44% to 56%.
_NUMBERS = {
    word: n for n, word in enumerate("one two three four five six seven eight nine ten".split(), 1)
}
_PARTS = {"third": 3, "quarter": 4, "fifth": 5, "tenth": 10}
_MULTIPLES = {"doubl": 2, "twice": 2, "tripl": 3, "trebl": 3, "quadr": 4, "halve": 0.5}
_SIZES = {"dozens": 12, "hundreds": 100, "thousands": 1000, "millions": 1_000_000}
_NUMBER = "|".join(_NUMBERS)
_TIME = r"(?: of)?(?: an?| the| last| this)?[ -](?:hour|day|week|month|year|\d{4})"
_VAGUE = re.compile(
    r"\b(?:(?P<over>more than|over|at least) |(?P<under>less than|fewer than|under) )?"
    r"(?:(?P<multiple>(?:doubl|tripl|trebl|quadrupl)(?:ed?|es|ing)(?![ -](?:check|count|opt))"
    r"|halved?|twice(?= (?:as|the|that|what)\b))"
    r"|(?<!first )(?<!second )(?<!last )(?<!other )(?<!and a )"
    rf"(?P<half>half)(?!{_TIME})"
    # "A third purchase" and "once a quarter" are no shares.
    r"|(?<!once )(?<!twice )(?<!per )"
    rf"(?P<parts>a|{_NUMBER})[ -](?P<part>{'|'.join(_PARTS)})s?"
    r"(?= (?:of|off|are|were|have|had|did|do|\w+ed|bought|came)\b|[.,;)]|$)"
    rf"|(?P<some>{_NUMBER}) (?:in|out of)(?: every)? (?P<every>{_NUMBER})(?!{_TIME})"
    r"|(?<!the )(?<!at )(?P<most>most(?= (?:of|customers|people|buyers|orders)\b))"
    r"|(?P<majority>majority)"
    rf"|(?P<size>{'|'.join(_SIZES)})(?= of\b))\b",
    re.IGNORECASE,
)


def vague_figures(text: str) -> Iterator[tuple[re.Match[str], Meaning]]:
    return ((found, _meaning(found)) for found in _VAGUE.finditer(text))


def _meaning(found: re.Match[str]) -> Meaning:
    words = {name: text.lower() for name, text in found.groupdict("").items()}
    if size := _SIZES.get(words["size"]):
        return Meaning(Measure.SIZE, 2 * size, 20 * size if size < 1000 else 1000 * size)
    if words["most"] or words["majority"]:
        return Meaning(Measure.SHARE, 0.5, 1)
    measure, value, top = Measure.SHARE, 0.5, 1.0
    if words["multiple"]:
        measure, value, top = Measure.MULTIPLE, _MULTIPLES[words["multiple"][:5]], math.inf
    elif words["part"]:
        value = _NUMBERS.get(words["parts"], 1) / _PARTS[words["part"]]
    elif words["every"]:
        value = _NUMBERS[words["some"]] / _NUMBERS[words["every"]]
    if words["over"] or words["under"]:
        # To "more than halve" is to fall below a half.
        is_above = bool(words["over"]) != (measure is Measure.MULTIPLE and value < 1)
        return Meaning(measure, value, top) if is_above else Meaning(measure, 0, value)
    return Meaning(measure, value * (1 - _LEEWAY), value * (1 + _LEEWAY))
