"""Finds the figures, dates and ids in an answer that the run's evidence does not support."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal
from enum import Enum, auto
from typing import Any, NamedTuple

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
_DAY_OR_MONTH_FIRST = re.compile(r"\b(\d\d?)[/.](\d\d?)[/.](\d{4})\b")
_START_OF_AN_ID = re.compile(r"\b[0-9a-f]{8}\b(?!-[0-9a-f])")
# An interval's level stands in the name of its field, as in `ci95`. It is no figure of its own.
_LEVEL = re.compile(
    r"\b(\d\d) ?%(?= (?:CI\b|confiden|interval|Wilson|sure|certain))"
    r"|(?:CI|confidence|interval|level) (?:of |at |\()?(\d\d) ?%(?! ?(?:to|[-–]))",
    re.IGNORECASE,
)
_ID = re.compile(
    r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
    r"|\b(?![A-Z]{3}\d+\.\d)[A-Za-z_]+/?\d[\w-]*"
)
_QUARTER = re.compile(r"\bQ[1-4]\b")
_CURRENCY_FAMILIES = (
    {"$", "dollar", "usd", "cad", "aud", "nzd", "sgd", "hkd"},
    {"€", "euro", "eur"},
    {"£", "pound", "gbp"},
    {"¥", "jpy", "cny"},
    {"₹", "inr"},
)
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
    r"|(?P<people>(?= (?:[a-z]+(?:ed|ing|ble) )?(?:customers|people|recipients|buyers)\b)))?"
)


class Kind(Enum):
    NUMBER = auto()
    PERCENT = auto()
    MONEY = auto()
    MINOR = auto()
    COUNT = auto()  # It counts people.


class Figure(NamedTuple):
    text: str
    kind: Kind
    value: Decimal
    step: Decimal  # The value was rounded to a multiple of this.
    currency: str = ""  # This is a sign, a name or a code.

    def matches(self, known: Decimal) -> bool:
        if known == self.value:
            return True
        rounded = (known / self.step).to_integral_value(ROUND_HALF_UP) * self.step
        # A share of 0.4 is not "0", nor 0.6 "1".
        return rounded == self.value and known >= self.step


@dataclass
class Evidence:
    """The known figures, kept by unit so that one cannot support a figure in another unit.

    A count of 30 does not support "30%" or "$30", and 1000 minor units do not support "$1,000".
    """

    minor_digits: int = 2
    ids: set[str] = field(default_factory=set)
    names: set[str] = field(default_factory=set)  # of fields
    currencies: set[str] = field(default_factory=set)
    dates: set[tuple[int | None, int, int]] = field(default_factory=set)
    values: dict[Kind, set[Decimal]] = field(default_factory=lambda: {k: set() for k in Kind})

    def add(self, value: Any, name: str = "") -> None:
        if isinstance(value, dict):
            self.names.update(value)
            for key, inner in value.items():
                self.add(inner, name if name.endswith("_minor") else key)
        elif isinstance(value, list | tuple):
            for inner in value:
                self.add(inner, name)
        elif isinstance(value, str):
            self.add_text(value)
            if name == "currency":
                self.currencies.add(value.lower())
        elif isinstance(value, int | float) and not isinstance(value, bool):
            number = abs(Decimal(str(value)))
            if name.endswith("_minor"):
                self._learn(Kind.MINOR, number)
                self._learn(Kind.MONEY, number.scaleb(-self.minor_digits))
                return
            plain = Kind.COUNT if isinstance(value, int) else Kind.NUMBER
            self._learn(Kind.PERCENT if "percent" in name else plain, number)
            if isinstance(value, float) and number <= 1:
                self._learn(Kind.PERCENT, number * 100)

    def add_text(self, text: str, *, may_be_money: bool = False) -> None:
        ids, dates, figures = _read(text)
        self.ids.update(found.lower() for found in ids)
        self.dates.update(day for _, day in dates)
        self.values[Kind.NUMBER].update(Decimal(year) for _, (year, *_) in dates if year)
        for figure in figures:
            self._learn(figure.kind, figure.value)
            self.currencies.update([figure.currency] if figure.currency else ())
            if figure.kind is Kind.NUMBER and figure.step >= 1:
                self._learn(Kind.COUNT, figure.value)
            if figure.kind is Kind.NUMBER and (may_be_money or figure.step < 1):
                self._learn(Kind.MONEY, figure.value)

    def unsupported(self, answer: str) -> Iterator[str]:
        ids, dates, figures = _read(self._without_other_spellings(answer))
        yield from (found for found in ids if found.lower() not in self.ids)
        for text, (year, *day) in dates:
            if not any(known == day and (year or y) == (y or year) for y, *known in self.dates):
                yield text
        for figure in figures:
            is_known = any(map(figure.matches, self.values[figure.kind]))
            if not is_known or self._is_foreign(figure.currency):
                yield figure.text

    def _without_other_spellings(self, answer: str) -> str:
        """Removes known values that are written another way, and would look unsupported."""

        def is_a_known_day(found: re.Match[str]) -> bool:
            first, second, year = map(int, found.groups())
            return bool({(year, first, second), (year, second, first)} & self.dates)

        tests: dict[re.Pattern[str], Callable[[re.Match[str]], bool]] = {
            _DAY_OR_MONTH_FIRST: is_a_known_day,
            _START_OF_AN_ID: lambda found: any(id.startswith(f"{found[0]}-") for id in self.ids),
            _LEVEL: lambda found: f"ci{found[1] or found[2]}" in self.names,
            _QUARTER: lambda found: any(f"Q{(m + 2) // 3}" == found[0] for _, m, _ in self.dates),
        }
        answer = answer.replace("*", "")
        for pattern, is_known in tests.items():
            for found in reversed(list(filter(is_known, pattern.finditer(answer)))):
                answer = f"{answer[: found.start()]} {answer[found.end() :]}"
        return answer

    def _is_foreign(self, currency: str) -> bool:
        """True only if every known amount is clearly in another currency. Pesos use $ too."""
        familiar = set[str]().union(*_CURRENCY_FAMILIES)
        family = next((names for names in _CURRENCY_FAMILIES if currency in names), familiar)
        return bool(self.currencies) and self.currencies <= familiar - family

    def _learn(self, kind: Kind, value: Decimal) -> None:
        self.values[kind].add(value)
        if kind is not Kind.MINOR:
            self.values[Kind.NUMBER].add(value)


_Dates = list[tuple[str, tuple[int | None, int, int]]]


def _read(text: str) -> tuple[list[str], _Dates, list[Figure]]:
    ids = _ID.findall(text)
    text = _without_list_marks(_ID.sub(" ", text))
    dates: _Dates = []
    for pattern in _DATES:
        for found in pattern.finditer(text):
            month = found["month"]
            number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
            year = int(found["year"]) if found["year"] else None
            dates.append((found[0], (year, number, int(found["day"]))))
        text = pattern.sub(" ", text)
    text = _IN_WORDS.sub(_in_digits, text.replace("*", ""))
    return ids, dates, [_figure(found) for found in _FIGURE.finditer(text)]


def _without_list_marks(text: str) -> str:
    """Removes list numbers, but only if they count up from 1. "42. That is all" is a figure."""
    last = 0

    def drop(mark: re.Match[str]) -> str:
        nonlocal last
        if int(mark[1]) not in (1, last + 1):
            return mark[0]
        last = int(mark[1])
        return ""

    return _LIST_MARK.sub(drop, text)


def _in_digits(words: re.Match[str]) -> str:
    return str(sum(_WORDS.get(word, 1) for word in re.split("[- ]", words[0].lower())))


def _figure(found: re.Match[str]) -> Figure:
    number = re.sub(r",(\d\d)$", r".\1", found["number"]).replace(",", "")
    whole, _, fraction = number.partition(".")
    places = -len(fraction)
    if found["roughly"] and not fraction:
        places = len(whole) - len(whole.rstrip("0") or "0")
    scale = _SCALES[found["scale"].lower()] if found["scale"] else 0
    currency = (found["currency"] or found["symbol"] or "").strip().removesuffix("s").lower()
    if found["percent"] or found["minor"]:
        kind = Kind.PERCENT if found["percent"] else Kind.MINOR
    elif currency:
        kind = Kind.MONEY
    else:
        kind = Kind.NUMBER if found["people"] is None else Kind.COUNT
    value, step = Decimal(number[:100]).scaleb(scale), Decimal(1).scaleb(max(places, -100) + scale)
    return Figure(found[0].strip(), kind, value, step, currency)
