"""Matches a shop's own words, such as product names and tags, without regard to case.

Python compares a column's distinct values, and the query then names those that matched. Neither
database could do it: SQLite knows only the case of A to Z, and PostgreSQL depends on its locale.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from django.db.models import F, Q, QuerySet

from tenants.database.bulk import AnyOf
from tenants.database.masking import StoredValues, as_shown, unmasked

# Greek capitals are written without accents, and the Turkish İ folds to an i with a second dot.
_MARKS_LOST_WITH_CASE = re.compile("(?<=[\u03b1-\u03c9])[\u0300-\u036f]+|(?<=i)\u0307")
_DOTLESS_I = "\u0131"
# Letters that Unicode does not take apart into a plain letter and an accent.
PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "’": "'"}
)


def fold(text: str) -> str:
    """The spelling that a text shares with its capitals and small letters, in any script."""
    letters = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    plain = _MARKS_LOST_WITH_CASE.sub("", letters.replace(_DOTLESS_I, "i"))
    return " ".join(unicodedata.normalize("NFC", plain).split())


def split_labels(text: str) -> list[str]:
    """The tags in a cell such as `VIP, Wholesale`, each once. WooCommerce escapes some commas."""
    return list(dict.fromkeys(filter(None, map(str.strip, re.split(r"\\?[,;|]", text)))))


def split_categories(text: str) -> list[str]:
    """Every level of each path, as in `Clothing > Hoodies, Sale` or `Men/Tops`."""
    return split_labels(re.sub("[>/]", "|", text))


class TextMatch:
    """Holds for a text that equals one of `wanted`, or with `anywhere` for one that contains it."""

    def __init__(self, wanted: Iterable[str], *, anywhere: bool = False) -> None:
        self._wanted, self._anywhere = {fold(text) for text in wanted}, anywhere

    def __call__(self, text: str) -> bool:
        folded = fold(text)
        if self._anywhere:
            return any(part in folded for part in self._wanted)
        return folded in self._wanted


class LabelMatch(TextMatch):
    """For a list of tags. `Food, Drink` is one label to some shops, and two to most.

    So a wanted label may span several neighbours in the list.
    """

    _split = staticmethod(split_labels)

    def __init__(self, wanted: Iterable[str], *, anywhere: bool = False) -> None:
        self._edge = "" if anywhere else "|"
        super().__init__(map(self._joined, wanted), anywhere=True)

    def __call__(self, text: str) -> bool:
        return super().__call__(self._joined(text))

    def _joined(self, text: str) -> str:
        return f"{self._edge}{'|'.join(self._split(text)) or ','}{self._edge}"


class CategoryMatch(LabelMatch):
    _split = staticmethod(split_categories)


def matching(rows: QuerySet[Any], column: str, match: TextMatch) -> Q:
    """A filter for those of `rows` whose column matches. A viewer matches only what is shown."""
    with unmasked():
        stored = list(rows.values_list(column, flat=True).order_by().distinct())
    return one_of(column, (t for t in stored if t and match(as_shown(rows.model, column, t))))


def one_of(column: str, stored: Iterable[str]) -> Q:
    """A filter for values that were read from the database, and not typed by a user."""
    return Q(AnyOf(F(column), StoredValues(stored)))
