"""Reads the figures, dates and ids in a text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from enum import Enum, auto

from agents.harness.redaction import CONTACT
from agents.harness.vague import Meaning, vague_figures

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = (
    r"(?P<month>Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_DAY, _YEAR = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?", r"(?:,? (?P<year>\d{4})\b)?"
_DATES = (
    re.compile(r"\b(?P<year>\d{4})[-/](?P<month>\d\d)[-/](?P<day>\d\d)(?:T[\d:.+Z-]+)?"),
    re.compile(rf"\b{_DAY} (?:of )?{_MONTH}{_YEAR}"),
    re.compile(rf"\b{_MONTH}\.? {_DAY}\b{_YEAR}"),
)
# A contact detail is read whole. Redaction and erasure would not find a part of one.
_ID = re.compile(
    rf"{CONTACT}|"
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|\b(?![A-Z]{3}\d+\.\d)[A-Za-z_]+/?\d[\w-]*"
)
_BARE_YEAR = re.compile(r"(?:19|20)\d\d")
_LIST_MARK = re.compile(r"^[ \t*#]*(\d{1,2})[.)]\**\s", re.MULTILINE)
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
_WORDS = {word: n for n, word in enumerate(_SMALL)} | {w: 20 + 10 * n for n, w in enumerate(_TENS)}
_WORDS["dozen"] = 12
_SCALES = {"hundred": 2, "k": 3, "thousand": 3, "m": 6, "million": 6, "billion": 9}
_SCALE = "|".join(_SCALES)
# "One" alone is more often a pronoun than a figure.
_IN_WORDS = re.compile(
    rf"\b(?:(?:{'|'.join(_TENS)})[- ](?:{'|'.join(_SMALL[1:10])})"
    rf"|(?:one|a)(?= (?:{_SCALE})\b)|(?!one\b)(?:{'|'.join(_WORDS)}))\b",
    re.IGNORECASE,
)
_FIGURE = re.compile(
    r"(?P<roughly>(?i:about|around|roughly|nearly|almost|approximately|some) |~ ?)?"
    r"(?P<symbol>[$€£¥₹] ?|\b[A-Z]{3} ?(?=\d+\.\d))?"
    r"(?P<number>\d+(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+|,\d\d(?!\d))?|(?<!\w)\.\d+)"
    rf"(?: ?(?P<scale>(?i:{_SCALE}))\b)?"
    r"(?: ?(?P<percent>%|per ?cent\b)| (?P<minor>cents?|pence|minor)\b"
    r"| ?(?P<currency>[A-Z]{3}\b|[€£]|(?:dollar|euro|pound)s?\b)"
    r"|(?P<points>[ -](?:percentage[ -])?points?\b| ?(?:pp|pts?)\b)"
    r"|(?P<people>(?= (?:[a-z]+(?:ed|ing|ble) )?(?:customers|people|recipients|buyers)\b)))?"
)
_DIRECTION_BEFORE = re.compile(
    r"\b(?:(?P<up>up|rose|risen|rise|grew|grown|increased?|growth|climbed|jumped|gain(?:ed)?)"
    r"|down|fell|fallen|fall|drop(?:ped)?|declined?|decreased?|slipped|shrank|dip(?:ped)?)"
    r"(?: by| of)? $",
    re.IGNORECASE,
)
_DIRECTION_AFTER = re.compile(
    r" (?:(?P<up>higher|rise|increase|growth|gain)|lower|fall|drop|decrease|decline)\b"
)
_DURATION = re.compile(r"(?:,? ?(?:to|or|and|[-–])? ?\d+){0,3}[ -](?:day|week|month|year)s?\b")


class Kind(Enum):
    NUMBER = auto()
    PERCENT = auto()
    MONEY = auto()
    MINOR = auto()
    COUNT = auto()  # It counts people.


@dataclass(frozen=True)
class Mention:
    """Words that need support. On its own, a mention is an id."""

    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def is_a_date(self) -> bool:
        """True of a day or a year, which says when something held and is no evidence for it."""
        is_bare = isinstance(self, Figure) and self.kind is Kind.NUMBER
        return isinstance(self, Day) or bool(is_bare and _BARE_YEAR.fullmatch(self.text))


@dataclass(frozen=True)
class Day(Mention):
    year: int | None
    month: int
    day: int


@dataclass(frozen=True)
class Figure(Mention):
    kind: Kind
    value: Decimal
    step: Decimal  # The value was rounded to a multiple of this.
    currency: str  # This is a sign, a name or a code.
    is_points: bool
    is_duration: bool
    direction: int  # This is 1 for a rise, -1 for a fall, and otherwise 0.

    def matches(self, known: Decimal) -> bool:
        if known == self.value:
            return True
        rounded = (known / self.step).to_integral_value(ROUND_HALF_UP) * self.step
        # A share of 0.4 is not "0", nor 0.6 "1".
        return rounded == self.value and known >= self.step


@dataclass(frozen=True)
class VagueFigure(Mention):
    meaning: Meaning


def plain(text: str) -> str:
    """Removes emphasis. A mention's position is counted in the text that this returns."""
    return re.sub(r"\*(?! )|(?<=\S)\*", "", text)


def blanked(text: str, found: Iterable[re.Match[str]]) -> str:
    """Overwrites what has been read, so that everything else keeps its position."""
    characters = list(text)
    for each in found:
        characters[each.start() : each.end()] = " " * len(each[0])
    return "".join(characters)


def mentions_in(text: str) -> list[Mention]:
    """Takes text that is already `plain`, and returns its mentions in order."""
    ids = list(_ID.finditer(text))
    mentions = [Mention(found[0], found.start()) for found in ids]
    rest = blanked(text, [*ids, *_list_marks(text)])
    for pattern in _DATES:
        dates = list(pattern.finditer(rest))
        mentions += map(_day, dates)
        rest = blanked(rest, dates)
    vague = list(vague_figures(rest))
    mentions += [VagueFigure(found[0], found.start(), meaning) for found, meaning in vague]
    rest = _IN_WORDS.sub(_in_digits, blanked(rest, (found for found, _ in vague)))
    mentions += (_figure(found, text) for found in _FIGURE.finditer(rest))
    return sorted(mentions, key=lambda mention: mention.start)


def _list_marks(text: str) -> Iterator[re.Match[str]]:
    """Finds list numbers, but only if they count up from 1. "42. That is all" is a figure."""
    last = 0
    for mark in _LIST_MARK.finditer(text):
        if int(mark[1]) in (1, last + 1):
            last = int(mark[1])
            yield mark


def _day(found: re.Match[str]) -> Day:
    month = found["month"]
    number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
    year = int(found["year"]) if found["year"] else None
    return Day(found[0], found.start(), year, number, int(found["day"]))


def _in_digits(words: re.Match[str]) -> str:
    """Leading zeros make the digits as long as the words were."""
    value = sum(_WORDS.get(word, 1) for word in re.split("[- ]", words[0].lower()))
    return str(value).zfill(len(words[0]))


def _figure(found: re.Match[str], text: str) -> Figure:
    number = re.sub(r",(\d\d)$", r".\1", found["number"]).replace(",", "")
    whole, _, fraction = number.partition(".")
    places = -len(fraction)
    if found["roughly"] and not fraction:
        places = len(whole.lstrip("0")) - len(whole.strip("0"))
    scale = _SCALES[found["scale"].lower()] if found["scale"] else 0
    currency = (found["currency"] or found["symbol"] or "").strip().removesuffix("s").lower()
    if found["percent"] or found["minor"]:
        kind = Kind.PERCENT if found["percent"] else Kind.MINOR
    elif currency:
        kind = Kind.MONEY
    else:
        kind = Kind.NUMBER if found["people"] is None else Kind.COUNT
    start = found.end("roughly") if found["roughly"] else found.start()
    return Figure(
        text[start : found.end()],
        start,
        kind,
        value=Decimal(number[:100]).scaleb(scale),
        step=Decimal(1).scaleb(max(places, -100) + scale),
        currency=currency,
        is_points=bool(found["points"]),
        is_duration=bool(_DURATION.match(found.string, found.end())),
        direction=_direction(found),
    )


def _direction(figure: re.Match[str]) -> int:
    text, start = figure.string, figure.start()
    before = _DIRECTION_BEFORE.search(text, max(start - 20, 0), start)
    words = before or _DIRECTION_AFTER.match(text, figure.end())
    return (1 if words["up"] else -1) if words else 0
