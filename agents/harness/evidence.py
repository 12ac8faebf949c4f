"""The figures, dates and ids that some results or texts hold."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from agents.harness.figures import (
    Day,
    Figure,
    Kind,
    Mention,
    VagueFigure,
    blanked,
    mentions_in,
    plain,
)
from agents.harness.vague import Meaning, Measure, vague_figures

_DAY_OR_MONTH_FIRST = re.compile(r"\b(\d\d?)[/.](\d\d?)[/.](\d{4})\b")
_START_OF_AN_ID = re.compile(r"\b[0-9a-f]{8}\b(?!-[0-9a-f])")
# An interval's level stands in the name of its field, as in `ci95`. It is no figure of its own.
_LEVEL = re.compile(
    r"\b(\d\d) ?%(?= (?:CI\b|confiden|interval|Wilson|sure|certain))"
    r"|(?:CI|confidence|interval|level) (?:of |at |\()?(\d\d) ?%(?! ?(?:to|[-–]))",
    re.IGNORECASE,
)
_QUARTER = re.compile(r"\bQ[1-4]\b")
_CURRENCY_FAMILIES = (
    {"$", "dollar", "usd", "cad", "aud", "nzd", "sgd", "hkd"},
    {"€", "euro", "eur"},
    {"£", "pound", "gbp"},
    {"¥", "jpy", "cny"},
    {"₹", "inr"},
)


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
    meanings: set[Meaning] = field(default_factory=set)
    rates: dict[str, Decimal] = field(default_factory=dict)  # the first percentage of each field
    changes: list[Figure] = field(default_factory=list)  # These are said to be a rise or a fall.

    def add(self, value: Any, name: str = "") -> None:
        if isinstance(value, dict):
            self.names.update(value)
            named = vague_figures(" ; ".join(value).replace("_", " "))
            self.meanings.update(meaning for _, meaning in named)
            for key, inner in value.items():
                self.add(inner, name if name.endswith("_minor") else key)
        elif isinstance(value, list | tuple):
            for inner in value:
                self.add(inner, name)
        elif isinstance(value, str):
            self.add_mentions(mentions_in(plain(value)), name)
            if name == "currency":
                self.currencies.add(value.lower())
        elif isinstance(value, int | float) and not isinstance(value, bool):
            number = abs(Decimal(str(value)))
            if name.endswith("_minor"):
                self._learn(Kind.MINOR, number)
                self._learn(Kind.MONEY, number.scaleb(-self.minor_digits))
                return
            unit = Kind.COUNT if isinstance(value, int) else Kind.NUMBER
            self._learn(Kind.PERCENT if "percent" in name else unit, number, name)
            if isinstance(value, float) and number <= 1:
                self._learn(Kind.PERCENT, number * 100, name)

    def add_text(self, text: str) -> None:
        """Takes a text whose bare numbers may be amounts of money, as a person's may."""
        self.add_mentions(mentions_in(plain(text)), may_be_money=True)

    def add_mentions(
        self, mentions: Iterable[Mention], name: str = "", *, may_be_money: bool = False
    ) -> None:
        for mention in mentions:
            match mention:
                case Day(year=year, month=month, day=day):
                    self.dates.add((year, month, day))
                    self.values[Kind.NUMBER].update([Decimal(year)] if year else ())
                case VagueFigure(meaning=meaning):
                    self.meanings.add(meaning)
                case Figure(kind=kind, value=value, step=step, currency=currency):
                    self._learn(kind, value, name)
                    self.changes += [mention] * bool(mention.direction)
                    self.currencies.update([currency] if currency else ())
                    is_bare = kind is Kind.NUMBER and not (mention.is_points or mention.is_duration)
                    if is_bare and step >= 1:
                        self._learn(Kind.COUNT, value)
                    if is_bare and (may_be_money or step < 1):
                        self._learn(Kind.MONEY, value)
                case _:
                    self.ids.add(mention.text.lower())

    def merge(self, other: "Evidence") -> None:
        for name in ("ids", "names", "currencies", "dates", "meanings"):
            getattr(self, name).update(getattr(other, name))
        for kind, values in other.values.items():
            self.values[kind] |= values

    def supports(self, mention: Mention) -> bool:
        match mention:
            case Day(year=year, month=month, day=day):
                return any(
                    known == [month, day] and (year or y) == (y or year) for y, *known in self.dates
                )
            case VagueFigure(meaning=meaning):
                return meaning in self.meanings or any(map(meaning.covers, self._of(meaning)))
            case Figure(kind=kind):
                return any(map(mention.matches, self.values[kind]))
        return mention.text.lower() in self.ids

    def contradicts(self, mention: Mention) -> bool:
        """True if a known fall is told as a rise, or a rise as a fall."""
        if not (isinstance(mention, Figure) and mention.direction):
            return False
        same = (c for c in self.changes if c.kind is mention.kind and mention.matches(c.value))
        return {change.direction for change in same} == {-mention.direction}

    def holds_exactly(self, mention: Mention) -> bool:
        return isinstance(mention, Figure) and mention.value in self.values[mention.kind]

    def without_other_spellings(self, answer: str) -> str:
        """Blanks known values that are written another way, and would look unsupported."""

        def is_a_known_day(found: re.Match[str]) -> bool:
            first, second, year = map(int, found.groups())
            return bool({(year, first, second), (year, second, first)} & self.dates)

        tests: dict[re.Pattern[str], Callable[[re.Match[str]], bool]] = {
            _DAY_OR_MONTH_FIRST: is_a_known_day,
            _START_OF_AN_ID: lambda found: any(id.startswith(f"{found[0]}-") for id in self.ids),
            _LEVEL: lambda found: f"ci{found[1] or found[2]}" in self.names,
            _QUARTER: lambda found: any(f"Q{(m + 2) // 3}" == found[0] for _, m, _ in self.dates),
        }
        for pattern, is_known in tests.items():
            answer = blanked(answer, filter(is_known, pattern.finditer(answer)))
        return answer

    def is_foreign(self, currency: str) -> bool:
        """True only if every known amount is clearly in another currency. Pesos use $ too."""
        familiar = set[str]().union(*_CURRENCY_FAMILIES)
        family = next((names for names in _CURRENCY_FAMILIES if currency in names), familiar)
        return bool(self.currencies) and self.currencies <= familiar - family

    def _of(self, meaning: Meaning) -> Iterable[float]:
        """No value supports a share or a multiple. Any long table has one near "half"."""
        sizes = self.values[Kind.COUNT] | self.values[Kind.MONEY]
        return map(float, sizes) if meaning.measure is Measure.SIZE else ()

    def _learn(self, kind: Kind, value: Decimal, name: str = "") -> None:
        self.values[kind].add(value)
        if kind is not Kind.MINOR:
            self.values[Kind.NUMBER].add(value)
        if kind is Kind.PERCENT:
            self.rates.setdefault(name, value)
