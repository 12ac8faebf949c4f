"""Turns a record's text into search terms, and what someone typed into prefixes of such terms.

Punctuation starts a word and is otherwise ignored. So `AB-1001` has the terms `ab1001` and `1001`,
and typing `ab-1` looks for a term that starts with `ab1`. A change here needs a migration that
rebuilds the index.
"""

import re
import unicodedata
from collections.abc import Callable

from phonenumbers import COUNTRY_CODE_TO_REGION_CODE

from orders.sales.models.search import LONGEST_TERM
from orders.sales.text_match import PLAIN_LETTERS, fold
from tenants.base.refusals import invalid

LONGEST_QUERY = 200
MOST_WORDS = 12

# Prefixes that one record must all have. What was typed can often be understood in several ways.
Prefixes = frozenset[str]

_MOST_TERMS_A_FIELD = 24
# A phone is stored forwards and backwards. These marks keep its terms apart from other numbers.
_PHONE_START, _PHONE_END = "+", "<"
_COUNTRY_CODES = frozenset(map(str, COUNTRY_CODE_TO_REGION_CODE))
_TYPED_PHONE = re.compile(
    r"(?<![\w@#.+(-])(?P<number>[+(]*\d(?:[^\w@]{0,3}\d){2,})(?: ?(?:x|ext)\W*\d+)?(?![\w@-])"
)
_LAST_NUMBER = re.compile(r"[1-9][0-9]*$")
_HYPHEN_IN_NAME = re.compile(r"(?<=[^\W\d]{2})-(?=[^\W\d]{2})(?!\S*@)")
# The accents of Latin, Greek and Cyrillic, and the optional vowels of Hebrew and Arabic. In other
# scripts a mark makes another letter, so it stays.
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670]")
_WRITTEN_WITHOUT_SPACES = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "THAI", "LAO", "KHMER")


class _Spellings(dict[int, str]):
    """A table for `str.translate` that fills itself. A hyphen marks where a word starts."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        kind = unicodedata.category(character)
        if character.isspace() or character in ",;、":
            spelling = " "
        elif character == "@":
            spelling = "@-"
        elif kind == "Nd":
            spelling = str(unicodedata.digit(character))
        elif kind[0] == "C":
            return ""
        elif kind[0] not in "LMN" or character == "\u02bc":  # That letter is an apostrophe.
            spelling = "-"
        else:
            plain = _ACCENTS.sub("", unicodedata.normalize("NFD", fold(character)))
            spelling = unicodedata.normalize("NFC", plain).translate(PLAIN_LETTERS)
            if unicodedata.name(character, "").startswith(_WRITTEN_WITHOUT_SPACES):
                spelling = "-" * (kind[0] == "L") + spelling
        self[code] = spelling
        return spelling


_SPELLINGS = _Spellings()


def _spelt(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_SPELLINGS)


def _terms(spelt: str) -> list[str]:
    """Each term runs from the start of a word to the next space."""
    terms = []
    for chunk in spelt[: LONGEST_TERM * MOST_WORDS].split():
        rest = chunk.replace("-", "")
        for word in chunk.split("-"):
            if word:
                terms.append(rest[:LONGEST_TERM])
                rest = rest[len(word) :]
    return terms[:_MOST_TERMS_A_FIELD]


def word_terms(text: str) -> list[str]:
    return _terms(_spelt(text))


def code_terms(text: str) -> list[str]:
    """For an id or a postcode, in which spaces do not count. `SO001001` is also `1001`."""
    spelt = _spelt(text).replace(" ", "-")
    return [*_terms(spelt), *_LAST_NUMBER.findall(spelt[-LONGEST_TERM:])]


def email_terms(text: str) -> list[str]:
    """The ending, such as `com`, is no word of its own: it would find almost everyone."""
    return word_terms("".join(text.rsplit(".", 1)))


def phone_terms(text: str) -> list[str]:
    """For a phone as imports store it. Its last digits find it with any prefix, or with none."""
    digits = text.removeprefix("+")
    starts = (digits.lstrip("0"), _national(text))
    terms = [*(_PHONE_START + start for start in starts), _PHONE_END + digits[::-1]]
    return [term[:LONGEST_TERM] for term in terms]


def without_country_code(digits: str) -> str:
    return next((digits[n:] for n in (1, 2, 3) if digits[:n] in _COUNTRY_CODES), digits)


def _national(number: str) -> str:
    """Some people leave out the plus, so a long number is taken to have a country code too."""
    digits = number.lstrip("+0")
    has_code = number.startswith(("+", "00")) or (len(digits) > 10 and digits == number)
    return (without_country_code(digits) if has_code else digits).lstrip("0")


TermsOf = Callable[[str], list[str]]


def prefixes_for(query: str) -> list[Prefixes]:
    """Each way to understand the query. There is none if it has no letter or digit."""
    if len(query) > LONGEST_QUERY or len(query.split()) > MOST_WORDS:
        raise invalid(f"Search for at most {MOST_WORDS} words and {LONGEST_QUERY} characters.")
    text = unicodedata.normalize("NFKC", query).lower()
    words = _typed_words(text)
    # People type `SW1A 1AA` for `SW1A1AA`, and `Jean-Luc` for `Jean Luc`.
    ways = [words, ["".join(words)], _typed_words(_HYPHEN_IN_NAME.sub(" ", text))]
    if phone := _TYPED_PHONE.search(text):
        others = _typed_words(text.replace(phone[0], " "))
        ways += [[*others, prefix] for prefix in _phone_prefixes(phone["number"])]
    found = (frozenset(word[:LONGEST_TERM] for word in way if word) for way in ways)
    return list(dict.fromkeys(filter(None, found)))


def _typed_words(text: str) -> list[str]:
    return [word.lstrip("@") for word in _spelt(text).replace("-", "").split()]


def _phone_prefixes(typed: str) -> list[str]:
    digits = "".join(_typed_words(typed.replace("(0)", "")))
    national = _national("+" * ("+" in typed) + digits)
    starts = [start for start in (digits.lstrip("0"), national) if len(start) >= 3]
    # In a whole number a leading zero is a prefix, but in `0123` it is one of the last digits.
    end = national if len(digits) > 7 else digits
    return [_PHONE_START + start for start in starts] + [_PHONE_END + end[::-1]] * (len(end) >= 4)
