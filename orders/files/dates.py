"""Dates. Whether 03/04 is March or April is decided from a whole column, never cell by cell."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache

from orders.files.cells import NOTHING, BadCell, narrow, quoted, squash
from orders.files.zones import read_zone
from tenants.base.refusals import Refusal

DATE_ORDERS = ("dmy", "mdy", "ymd")

_MONTH_NAMES = (
    "january januar janvier janv enero ene gennaio gen januari janeiro",
    "february februar fevrier fevr febrero febbraio februari fevereiro fev",
    "march marz mrz mars marzo maart mrt marco",
    "april avril avr abril abr aprile",
    "may mai mayo maggio mag mei maio",
    "june juni juin junio giugno giu junho",
    "july juli juillet juil julio luglio lug julho",
    "august aout agosto ago augustus",
    "september sept septembre septiembre settembre set setembro",
    "october oktober okt octobre octubre ottobre ott outubro out",
    "november novembre noviembre novembro",
    "december dezember dez decembre diciembre dic dicembre dezembro",
)
_MONTHS = {
    name: number
    for number, names in enumerate(_MONTH_NAMES, 1)
    for name in (names[:3], *names.split())
}

_TIME = re.compile(
    r"(?:^|(?<=\d)t|(?<=\d{4}):|[\s,_]+(?:at\s+|-\s+)?)(?P<hour>\d{1,2})"
    r"(?:[:h](?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?|(?=\s*[ap]\.?m))"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?"
    r"\s*(?P<zone>z|[a-z]{3,4})?\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
    r"(?:\s*(?:\(.*\)|utc))?(?P<year>\s\d{4})?$"
)
# This is how Excel writes a time. Searching for `_TIME` takes several times as long.
_DAY_AND_TIME = re.compile(r"([\d/.-]+) (\d\d?):(\d\d)(?::(\d\d))?")
_DOTTED_TIME = re.compile(r"(?<=\d{4} )\d\d?\.\d\d(?:\.\d\d)?$")
_TIME_FIRST = re.compile(r"(\d\d?:\d\d(?::\d\d)?(?: ?[ap]m)?),? (.*\d{4})$")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+")
_YEAR_FIRST = re.compile(r"(\d{4})[-/. 年년] ?(\d\d?)[-/. 月월] ?(\d\d?)[.日일]?")
_NUMERIC = re.compile(r"(\d\d?)[-/. ] ?(\d\d?)[-/. ] ?(\d{4}|\d\d)(?!\d)\.?")
# No month is 19 or 20, so 20072026 cannot be mistaken for a day in 2007.
_COMPACT_YEAR_LAST = re.compile(r"(\d\d)(\d\d)((?:19|20)\d\d)(?!\d)")
_COMPACT = re.compile(
    r"((?:19|20)\d\d)([01]\d)(\d\d)"
    r"(?:[t _-]?(\d\d)(\d\d)(\d\d)?(?:\.\d+)? ?(z|[+-]\d\d:?\d\d)?|[.,]0+)?"
)
_NO_DATE = re.compile(r"0+[-/.]0+[-/.]0+(?:[ t][0:.]+)?")
_ISO_LENGTHS = frozenset({10, 16, 19, 20, 23, 24, 25, 26, 27})
_MAX_LENGTH = 100
_NUMBER = re.compile(r"(\d{5}|\d{10}|\d{13})(?:[.,](\d+))?")
_WORD_OR_NUMBER = re.compile(r"(\d+)(?:st|nd|rd|th|er)?|([^\W\d_]+)")
_EXCEL_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
_EXCEL_DAYS = range(25569, 73051)  # 1970 to 2099


@dataclass(frozen=True)
class DateStyle:
    order: str | None = None
    # Excel day numbers and Unix times. A stray number in a column of dates is an error instead.
    numbers: bool = False
    store_zone: str = ""  # This decides what an abbreviation such as CST means.

    def read(self, cell: str) -> datetime | None:
        """None for a blank. The result is naive when the cell gives no offset."""
        if len(cell) in _ISO_LENGTHS and cell[4] == cell[7] == "-" and "19" <= cell < "21":
            try:
                return datetime.fromisoformat(cell)
            except ValueError:
                pass
        text = _tidy(cell)
        if text in NOTHING or _NO_DATE.fullmatch(text):
            return None
        try:
            if len(text) <= _MAX_LENGTH and 1900 <= (moment := self._read(text)).year < 2100:
                return moment
        except BadCell:
            raise
        except (ValueError, OverflowError, KeyError):
            pass
        raise BadCell("invalid_date", f"{quoted(cell)} is not a date. Write it like 2026-07-31.")

    def _read(self, text: str) -> datetime:
        if match := _COMPACT.fullmatch(text):
            year, month, day, hour, minute, second = (int(n or 0) for n in match.groups()[:6])
            zone = time.fromisoformat(f"00:00{match[7].upper()}").tzinfo if match[7] else None
            return datetime(year, month, day, hour, minute, second, tzinfo=zone)
        if self.numbers and (match := _NUMBER.fullmatch(text)):
            return _from_number(match[1], match[2] or "0")
        if match := _DAY_AND_TIME.fullmatch(text):
            clock = time(int(match[2]), int(match[3]), int(match[4] or 0))
            return datetime.combine(_day(match[1], self.order), clock)
        clock = time()
        if match := _TIME.search(text):
            clock = _clock(match, self.store_zone)
            text = text[: match.start()] + (match["year"] or "")
        return datetime.combine(_day(text, self.order), clock)


def _tidy(cell: str) -> str:
    """Lower-cases the cell, drops a weekday, and puts any time last, written with colons."""
    text = " ".join(narrow(cell).lower().split()).removesuffix(" uhr").removesuffix(" hs.")
    if " " not in text:
        return text
    if match := _TIME_FIRST.match(text):
        text = f"{match[2]} {match[1]}"
    if "." in text[-3:]:
        text = _DOTTED_TIME.sub(lambda match: match[0].replace(".", ":"), text)
    return _WEEKDAY.sub("", text)


@lru_cache(8192)
def _day(text: str, order: str | None) -> date:
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        return date(*map(int, match.groups()[:3]))
    if match := _NUMERIC.fullmatch(text) or _COMPACT_YEAR_LAST.fullmatch(text):
        if order is None and int(match[1]) != int(match[2]):
            raise ValueError("The column's order of day and month is not known.")
        return _numeric_day(match.groups(), order or "dmy")
    return _named_day(text)


def read_time(cell: str, store_zone: str = "") -> time | None:
    """For files that keep the time of day in a column of its own."""
    text = _tidy(cell)
    if text in NOTHING:
        return None
    try:
        # A workbook may put a day before the time, often the day that its calendar starts on.
        if len(text) <= _MAX_LENGTH and (match := _TIME.search(text)):
            return _clock(match, store_zone)
        if re.fullmatch(r"0([.,]\d+)?", text):
            return _from_number(str(_EXCEL_DAYS.start), text[2:] or "0").time()
    except BadCell:
        raise
    except ValueError:
        pass
    raise BadCell("invalid_date", f"{quoted(cell)} is not a time. Write it like 14:30.")


def _clock(match: re.Match[str], store_zone: str) -> time:
    hour = int(match["hour"])
    if match["half"]:
        if hour > 12 and match["half"] == "a":
            raise ValueError("A morning hour is at most 12.")
        hour = hour % 12 + (12 if match["half"] == "p" else 0)
    zone: tzinfo | None = None
    if match["sign"]:
        offset = timedelta(hours=int(match["hours"]), minutes=int(match["minutes"] or 0))
        zone = timezone(-offset if match["sign"] == "-" else offset)
    elif match["zone"] and not (zone := read_zone(match["zone"], store_zone)):
        raise ValueError("The letters after the time are not a zone.")
    microseconds = int((match["fraction"] or "")[:6].ljust(6, "0"))
    return time(hour, int(match["minute"] or 0), int(match["second"] or 0), microseconds, zone)


def _from_number(whole: str, fraction: str) -> datetime:
    if len(whole) >= 10:
        return datetime.fromtimestamp(int(whole[:10]), UTC)
    if int(whole) not in _EXCEL_DAYS:
        raise ValueError("Not a day that Excel would have written.")
    return _EXCEL_EPOCH + timedelta(int(whole), round(float(f"0.{fraction}") * 86400))


def _full_year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError("A year has two digits or four.")
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < 70 else 1900)


def _numeric_day(parts: tuple[str, ...], order: str) -> date:
    named = dict(zip(order, parts, strict=True))
    return date(_full_year(named["y"]), int(named["m"]), int(named["d"]))


def _named_day(text: str) -> date:
    tokens = [token for token in _WORD_OR_NUMBER.findall(text) if token[1] not in ("of", "de")]
    (month,) = (_MONTHS[squash(word)] for _, word in tokens if word)
    first, last = (number for number, _ in tokens if number)
    day, year = (last, first) if len(first) == 4 else (first, last)
    return date(_full_year(year), month, int(day))


@dataclass
class DateSurvey:
    """Gathers what a column shows about how its dates are written."""

    column: str
    cells: int = 0
    numbers: int = 0
    # Each date whose order is in question, in parts and as it was written.
    numeric: dict[tuple[str, ...], str] = field(default_factory=dict)
    # In a workbook, the days that are stored as dates and not as text.
    is_in_workbook: bool = False
    native: set[str] = field(default_factory=set)

    def add(self, cells: Iterable[str]) -> None:
        cells = list(filter(None, cells))
        not_iso = [cell for cell in cells if cell[7:8] != "-" or cell[4] != "-"]
        self.cells += len(cells) - len(not_iso)
        if self.is_in_workbook:
            self.native.update(cell[:10] for cell in cells if cell[4:5] == cell[7:8] == "-")
        for cell, count in Counter(not_iso).items():
            if (text := _tidy(cell)) not in NOTHING:
                self.cells += count
                if match := _NUMERIC.match(text) or _COMPACT_YEAR_LAST.match(text):
                    self.numeric[match.groups()] = match[0]
                elif _NUMBER.fullmatch(text):
                    self.numbers += count

    def readings(self, order: str) -> dict[tuple[str, ...], date]:
        days = {}
        for parts in self.numeric:
            with suppress(ValueError):
                days[parts] = _numeric_day(parts, order)
        return days

    def proven_orders(self) -> set[str]:
        """The orders that some date in the column can only be read in."""
        dmy, mdy = self.readings("dmy").keys(), self.readings("mdy").keys()
        return {order for order, only in (("dmy", dmy - mdy), ("mdy", mdy - dmy)) if only}

    def style(self, *, told: str | None, elsewhere: set[str], usual: str | None) -> DateStyle:
        """`elsewhere` is what the file's other date columns prove; `usual` is a preset's habit."""
        numbers = self.numbers * 2 >= self.cells > 0
        if self._is_half_converted():
            raise Refusal(
                "ambiguous_dates",
                f"A spreadsheet seems to have swapped day and month in the column “{self.column}”, "
                f"and kept as text only dates such as {next(iter(self.numeric.values()))}, where "
                "it could not. Import the export as the shop gave it, or retype the dates.",
            )
        if told or not self.numeric:
            return DateStyle(told, numbers)
        orders = self.proven_orders() or elsewhere or ({usual} if usual else set())
        if len(orders) > 1:
            raise self._ambiguous("has dates with the day first and others with the month first")
        unclear = [parts for parts in self.readings("dmy") if int(parts[0]) != int(parts[1])]
        if unclear and not orders:
            example = self.numeric[min(unclear)]
            raise self._ambiguous(f"could have the day or the month first, as in {example}")
        order = next(iter(orders), None)
        if self._year_may_be_first(order or "dmy"):
            raise self._ambiguous("could start with a two-digit year", "dmy, mdy or ymd")
        return DateStyle(order, numbers)

    def _is_half_converted(self) -> bool:
        """An American Excel makes 7 January of 01/07/2026, and leaves 13/07/2026 as text."""
        orders = self.proven_orders() if self.native else set()
        if len(orders) != 1 or any(max(int(p[0]), int(p[1])) <= 12 for p in self.numeric):
            return False
        try:
            stored = [date.fromisoformat(text) for text in self.native]
            swapped = [day.replace(month=day.day, day=day.month) for day in stored]
        except ValueError:
            return False
        texts = list(self.readings(orders.pop()).values())
        months, if_swapped = ({(d.year, d.month) for d in days} for days in (stored, swapped))
        in_texts = {(day.year, day.month) for day in texts}
        # Swapped back, the dates fall in the same months as the text.
        return len(months - in_texts) > len(if_swapped - in_texts) + 1

    def _year_may_be_first(self, order: str) -> bool:
        """26/07/02 and 26/07/20 are more likely one month than eighteen years, and 26/07/31 is
        more likely in 2026 than in a year that has not come."""
        as_ymd, as_order = self.readings("ymd").values(), self.readings(order).values()
        if not as_order or len(as_ymd) < len(as_order):
            return False
        span = (max(as_order) - min(as_order)).days
        if span >= 365 and span > 4 * (max(as_ymd) - min(as_ymd)).days:
            return True
        return max(as_order).year > datetime.now(UTC).year + 1 >= max(as_ymd).year

    def _ambiguous(self, why: str, choices: str = "dmy or mdy") -> Refusal:
        return Refusal(
            "ambiguous_dates",
            f"The column “{self.column}” {why}. Say which with --date-order {choices}.",
        )
