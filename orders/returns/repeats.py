"""Tells a request for a further piece from the same request, made again."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from orders.returns.evidence import normalised, noun_of, words_of
from orders.returns.units import Unit

_NEGATION = re.compile(r"\b(?:not|never|keep|keeping|except)\b|n't\b|\bdont\b")
# These words ask for the next piece. The key is how many pieces came before.
_NEXT = {1: "second|2nd|other|both", 2: "third|3rd", 3: "fourth|4th", 4: "fifth|5th"}
_ANY_NEXT = "another|one more|remaining|further|additional"


@dataclass(frozen=True)
class Earlier:
    """An identical piece that has been dealt with, or waits for a person."""

    order_number: str
    message: str


def is_vague_repeat(
    message: str, unit: Unit, order_number: str, earlier: Sequence[Earlier]
) -> bool:
    text = normalised(message)
    if not earlier or _mentions(text, unit.name):
        return False
    if in_this_order := [piece for piece in earlier if piece.order_number == order_number]:
        earlier = in_this_order
    elif _mentions(text, order_number):
        return False
    if any(words_of(piece.message) == words_of(message) for piece in earlier):
        return True
    clauses = re.split(r"[.!?;,]| but ", text)
    further = _further_piece(unit, len(earlier))
    return not any(further.search(c) and not _NEGATION.search(c) for c in clauses)


def is_a_plain_yes(message: str) -> bool:
    return bool(re.fullmatch(r"yes(,? (please|i do|thanks|thank you))*[.!]*", normalised(message)))


def _mentions(text: str, reference: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(normalised(reference).lstrip('#'))}(?!\w)", text))


def _further_piece(unit: Unit, before: int) -> re.Pattern[str]:
    """ "The second tee" and "the other one", but not "a second time" or "the other day"."""
    line = unit.line
    which = "|".join(filter(None, (_NEXT.get(before), _ANY_NEXT)))
    own = ("of", "the", "my", "identical", *words_of(f"{line.product} {line.variant}"))
    nouns = ("one", "piece", "unit", "item", "pair", noun_of(line), line.sku.lower())
    between, noun = ("|".join(map(re.escape, filter(None, words))) for words in (own, nouns))
    return re.compile(
        rf"\b(?:{which}) (?:(?:{between}) )*(?:{noun})(?:e?s)?\b"
        rf"|\b(?=the other|both)(?:the )?(?:{which})(?: of them)?(?: too| as well| please)?\s*$"
    )
