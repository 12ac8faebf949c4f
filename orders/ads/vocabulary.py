"""What Google Ads and Meta call their columns, totals and conversions, in English and German."""

import re
from collections.abc import Sequence

from orders.files.amounts import currency_code
from orders.files.cells import NOTHING, narrow, squash

PURCHASE = "purchase"

# Where a file has several columns for a field, the first named here is read.
_HEADERS = {
    "campaign": "campaign, campaign name, kampagne, kampagnenname",
    "group": "ad group, ad set name, anzeigengruppe, name der anzeigengruppe",
    "ad": "ad name, keyword, search keyword, search term, name der anzeige, anzeigenname",
    "day": "day, date, tag",
    "first_day": "reporting starts, berichtsstart, berichtsbeginn",
    "last_day": "reporting ends, berichtsende",
    "currency": "currency code, currency, währungscode, währung",
    "timezone": "time zone, account time zone, zeitzone",
    "spend": "cost, amount spent, kosten, ausgegebener betrag",
    "impressions": "impr, impressions, impressionen",
    "clicks": "clicks, link clicks, klicks, link-klicks",
    "conversions": "conversions, results, ergebnisse",
    "conversion_kind": "result indicator, result type, conversion category, ergebnisindikator",
    "purchases": "purchases, website purchases, käufe",
    "value": "conv value, conversion value, total conv value, conv-wert",
    "purchase_value": (
        "purchases conversion value, purchase conversion value, website purchases conversion value"
    ),
    "attribution": "attribution setting, attributionseinstellung",
}
_NAMES = {field: [squash(name) for name in names.split(",")] for field, names in _HEADERS.items()}
_KNOWN = {name for names in _NAMES.values() for name in names}
_META_SPEND = ("amountspent", "ausgegebenerbetrag")
# These headers identify Google. “Cost” alone does not, since many other files have it.
_GOOGLE_SIGNS = {"impr", "currencycode", "wahrungscode", "convvalue", "costconv", "campaignstatus"}
_BRACKETS = re.compile(r"(.*)[(\[](.*)[)\]]")

_TOTAL = re.compile(r"(?:total|gesamt|summe) ?: ?(.*)", re.IGNORECASE)
_TOTAL_OF = re.compile(
    r"account|konto|search|display|shopping|video|app|smart|performance max|demand gen"
    r"|.*(?:campaigns|kampagnen|ad groups|keywords|ads|search terms)(?: in .*)?",
    re.IGNORECASE,
)
_PURCHASES = re.compile(
    r"(?:actions:)?(?:\w+\.)?(?:\w+_)?purchase|(?:website |meta |in-app )?purchases?(?:/sale)?"
    r"|(?:website-)?käufe",
    re.IGNORECASE,
)
_WINDOW = re.compile(r"(\d{1,3})[ -]?(?:days?|d)[ _-]?(click|engaged[ _-]?view|view)s?")
_BETWEEN_WINDOWS = re.compile(r"(?:[\s,;+/&]|or|and)*")


def known_headers(cells: Sequence[str]) -> int:
    return len(_KNOWN.intersection(split_header(cell)[0] for cell in cells))


def split_header(header: str) -> tuple[str, str | None]:
    """“Amount spent (USD)” is a name and a currency, but “Clicks (all)” is all name."""
    if (match := _BRACKETS.fullmatch(narrow(header))) and (currency := currency_code(match[2])):
        return squash(match[1]), currency
    return squash(header), None


def find_fields(header: Sequence[str]) -> dict[str, int]:
    names = [split_header(cell)[0] for cell in header]
    return {
        field: names.index(present[0])
        for field, spellings in _NAMES.items()
        if (present := [name for name in spellings if name in names])
    }


def platform_of(header: Sequence[str], titles: Sequence[str]) -> str | None:
    names = {split_header(cell)[0] for cell in header}
    if names.intersection(_META_SPEND):
        return "meta"
    is_titled = any(squash(title) in ("campaignreport", "kampagnenbericht") for title in titles)
    return "google" if is_titled or names & _GOOGLE_SIGNS else None


def is_total_label(cell: str, *, may_be_a_name: bool) -> bool:
    """A campaign may be called “Total: clearance”."""
    match = _TOTAL.fullmatch(cell)
    return bool(match and (not may_be_a_name or _TOTAL_OF.fullmatch(match[1])))


def conversion_kind(indicator: str) -> str:
    if indicator.lower() in NOTHING:
        return ""
    return PURCHASE if _PURCHASES.fullmatch(indicator) else indicator.removeprefix("actions:")


def attribution_window(text: str) -> str | None:
    """Normalises a window's spelling, so that equal windows compare equal. None for other text."""
    text = text.lower()
    found = {
        ("engaged view" if kind.startswith("engaged") else kind, int(days))
        for days, kind in _WINDOW.findall(text)
    }
    if not found or not _BETWEEN_WINDOWS.fullmatch(_WINDOW.sub("", text)):
        return None
    return " or ".join(f"{days}-day {kind}" for kind, days in sorted(found))
