"""Spells each detail one way, and splits names and addresses into the parts that are compared."""

import re
import tomllib
import unicodedata
from functools import lru_cache
from pathlib import Path

from orders.sales.search_terms import without_country_code
from orders.sales.text_match import PLAIN_LETTERS

VOCABULARY = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text("utf-8"))

_TITLES, _GENERATIONS, _PARTICLES, _NO_NAME, _NO_MAILBOX = (
    frozenset(VOCABULARY[name].split())
    for name in ("titles", "generations", "particles", "no_name", "no_mailbox")
)
_STREET_WORDS = {
    word: short for short, words in VOCABULARY["street_words"].items() for word in words.split()
}
_LONGEST = 120  # Comparing costs the square of the length, and no real detail is longer.

_WORD = re.compile(r"[^\W_]+")
_NOT_DIGIT = re.compile(r"[^0-9]")
_EXTENSION = re.compile(r"(?i)(?<=\d)\s*(?:x|ext|#).*")
_UNIT_WORDS = "|".join(VOCABULARY["unit_words"].split())
_UNIT = re.compile(rf"(?:\b(?:{_UNIT_WORDS})\b[.\s#]*|#\s*)(\d+\w?|[a-z]\d*)\b")
_HOUSE_NUMBER = re.compile(r"(?<!\d)\d+(?:[a-z]\b|(?!\d|(?:st|nd|rd|th)\b))")
_STRASSE = re.compile(r"str(?:asse)?\b")  # German streets are one word
_ZIP_PLUS_FOUR = re.compile(r"(\d{5})-\d{4}")


def fold(text: str) -> str:
    """Lower-cases the text, and removes accents and apostrophes."""
    text = text[:_LONGEST].casefold()
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text).translate(PLAIN_LETTERS)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return text.replace("'", "")


def email(text: str) -> tuple[str, str]:
    """The address, and the part of it before the @."""
    mailbox, _, domain = text.strip().lower().rpartition("@")
    mailbox = mailbox.partition("+")[0]
    if domain in ("gmail.com", "googlemail.com"):
        mailbox, domain = mailbox.replace(".", ""), "gmail.com"
    if not mailbox or mailbox.replace("-", "").replace(".", "") in _NO_MAILBOX:
        return "", ""
    return f"{mailbox}@{domain}", mailbox


def phone(text: str) -> str:
    """The national number, since most shops do not say which country a number is in."""
    if not text:
        return ""
    digits = _NOT_DIGIT.sub("", _EXTENSION.sub("", text))
    if text.lstrip(" (").startswith(("+", "00")):
        digits = without_country_code(digits.lstrip("0"))
    elif len(digits) == 11:
        digits = digits.removeprefix("1")
    digits = digits.lstrip("0")
    is_filler = len(set(digits)) == 1 or digits in "1234567890"
    return "" if len(digits) < 7 or is_filler else digits


def name(text: str) -> tuple[str, str, str, str, str]:
    """The first, second and last words, all of them run together, and "jr" or the like.

    A name of one word has only a first.
    """
    text = fold(text)
    if "," in text:
        before, _, after = text.partition(",")
        text = text if after.strip(" .") in _GENERATIONS else f"{after} {before}"
    words = _WORD.findall(text)
    if _NO_NAME.issuperset(word for word in words if not word.isdigit()):
        return "", "", "", "", ""
    while len(words) > 1 and words[0] in _TITLES:
        del words[0]
    generation = ""
    if len(words) > 2 and words[-1] in _GENERATIONS:
        generation = {"junior": "jr", "senior": "sr"}.get(words[-1], words[-1])
        del words[-1]
    while len(words) > 2 and words[-2] in _PARTICLES:
        words[-2:] = [words[-2] + words[-1]]
    second = words[1] if len(words) > 2 else ""
    return words[0], second, words[-1] if len(words) > 1 else "", "".join(words), generation


def address(first_line: str, second_line: str) -> tuple[str, str, str, str]:
    """The house number, the flat, the street, and what else the second line says."""
    number, unit, street = _line(first_line)
    other_number, other_unit, other = _line(second_line)
    if number and other_number and not other:  # a second line of just "4B"
        other_unit = other_unit or other_number
    return number or other_number, unit or other_unit, street or other, other if street else ""


@lru_cache(50_000)
def place(text: str) -> str:
    return "".join(_STREET_WORDS.get(word, word) for word in _WORD.findall(fold(text)))


@lru_cache(50_000)
def postcode(text: str) -> str:
    """Normalises a postcode, without the leading zeros that spreadsheets drop."""
    if longer := _ZIP_PLUS_FOUR.fullmatch(text):
        text = longer[1]
    return "".join(_WORD.findall(fold(text))).lstrip("0")


def _line(text: str) -> tuple[str, str, str]:
    if not text:
        return "", "", ""
    text, number, unit = _STRASSE.sub(" st", fold(text)), "", ""
    if found := _UNIT.search(text):
        unit, text = found[1], f"{text[: found.start()]} {text[found.end() :]}"
    if found := _HOUSE_NUMBER.search(text):
        number, text = found[0], f"{text[: found.start()]} {text[found.end() :]}"
    return number, unit, place(text)
