"""Finds the words of `signs.toml` in a header or a cell."""

import re
from functools import cache, lru_cache

from orders.files.cells import squash
from orders.imports.reading.vocabulary import load

_BETWEEN_WORDS = re.compile(r"[\s_\-–./:,;()\[\]|?\"]+|(?<=[a-z])(?=[A-Z])")


@lru_cache(4096)
def words_of(text: str) -> str:
    # In “No. bounces”, the first word is short for number.
    text = re.sub(r"(?i)\bno\.(?= ?\w)", "nr ", text[:200]).replace("%", " percent ")
    parts = _BETWEEN_WORDS.split(text)
    return " ".join(filter(None, map(squash, parts)))


@cache
def _pattern(sign: str, then: str = "") -> re.Pattern[str]:
    terms = [
        r"\b" * (term[0] != "*") + words_of(term).replace(" ", " ?") + r"\b" * (term[-1] != "*")
        for term in map(str.strip, load("signs.toml")["signs"][sign].split(","))
    ]
    return re.compile(f"(?:{'|'.join(terms)}){then}")


@lru_cache(20_000)
def says(sign: str, text: str) -> bool | None:
    """None if the text has no such word, and False if it denies it, as “Not cancelled” does."""
    words = words_of(text)
    if not (found := _pattern(sign).search(words)):
        return None
    before, after = words[: found.start()].strip(), words[found.end() :].strip()
    is_denied = before == "un" or _pattern("not", "(?: hard| marked as)?$").search(before)
    return not (is_denied or _pattern("not_after").match(after))


def mentions(text: str, *signs: str) -> bool:
    return any(says(sign, text) is not None for sign in signs)


def is_only(sign: str, text: str) -> bool:
    """Whether the whole text is one of the sign's words."""
    return bool(_pattern(sign, r"\w*$").match(words_of(text)))


def yes_stops_mail(header: str) -> bool | None:
    """True for “Unsubscribed” and “No newsletter”, and False for their opposites."""
    if (stops := says("opt_out", header)) is not None:
        return stops
    agrees = says("consent", header)
    return None if agrees is None else not agrees or mentions(header, "stop")


def is_of_a_list(cell: str) -> bool:
    """Whether the cell is a known word for being on a mailing list, or off it."""
    return mentions(cell, "listed", "consent", "opt_out", "left", "gone", "cancelled")
