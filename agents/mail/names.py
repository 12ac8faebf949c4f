"""Finds the name to greet a shopper by. Shops store one name, as the shopper typed it."""

import unicodedata

_TITLES = frozenset(
    ("mr", "mrs", "ms", "miss", "mx", "dr", "prof", "rev", "sir", "herr", "frau", "mme", "mlle")
)
_SUFFIXES = frozenset(("jr", "sr", "ii", "iii", "iv", "phd", "md", "esq"))
_NO_NAMES = frozenset(("guest", "customer", "unknown", "anonymous", "none", "null", "the", "and"))
_COMPANY_ENDINGS = frozenset(("ltd", "limited", "llc", "inc", "gmbh", "plc", "corp"))
_JOINERS = "-'\N{RIGHT SINGLE QUOTATION MARK}"
_LONGEST = 30


def first_name_in(name: str) -> str:
    """Blank when in doubt. It is one word of letters, so it cannot carry a link into a mail."""
    words = [_plain(word) for word in name.split()]
    if not words or words[-1] in _COMPANY_ENDINGS:
        return ""
    before_comma, _, after_comma = name.partition(",")
    is_inverted = after_comma.strip() and _plain(after_comma) not in _SUFFIXES
    given = (after_comma if is_inverted else before_comma).split()
    if given and _plain(given[0]) in _TITLES:
        # "Mrs Okafor" has a surname only.
        given = given[1:] if is_inverted or len(given) > 2 else []
    first = given[0] if given else ""
    if not _is_a_name(first):
        return ""
    return first.title() if first.islower() or (first.isupper() and len(first) > 2) else first


def _plain(word: str) -> str:
    return word.strip(" .,").casefold()


def _is_a_name(word: str) -> bool:
    return (
        1 < len(word) <= _LONGEST
        and word[0].isalpha()
        and word.casefold() not in _NO_NAMES
        and all(unicodedata.category(sign)[0] in "LM" or sign in _JOINERS for sign in word)
    )
