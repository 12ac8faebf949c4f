"""Tells an unconfirmed figure that is only repeated from one that is stated as a fact.

Asked whether the repeat rate is 45%, a model may say "it is 25%, not 45%", but not "it is 45%".
Having counted who spent over 200.00, it may name that bound, but not say "revenue was 200.00".
"""

import re

from agents.harness.evidence import Evidence
from agents.harness.figures import Figure, Kind, Mention, VagueFigure

_CLAUSE_END = re.compile(r"[.!?;:,](?=\s|$)|\n|[—()]|\b(?:but|so|and|because)\b(?! \d)")
_DOUBTED = re.compile(
    r"n['’]t\b|\b(?:no|not|never|cannot|nothing|nobody|whether|if|unless|assuming|suppose"
    r"|rather than|instead of)\b"
)
_SUPPOSED = re.compile(
    r"\b(?:would|target|goal|you (?:said|gave|mention(?:ed)?|asked|quoted|named|suggested))\b"
)
_SELECTS = re.compile(r"\b(?:last|past|next|previous|first|top) $")
_ONE_OF = re.compile(r"\ban? $")
_BOUND_BEFORE = re.compile(
    r"(?:\b(?:than|over|above|under|below|least|most|exactly|between|from|up to|exceed\w*)"
    r"|\d(?: [a-z]{3}|%)? ?(?:and|to|[-–])|[<>=≥≤])(?: the)? ?$"
)
_BOUND_AFTER = re.compile(
    r"\+| (?:or|and) (?:more|less|\w+er|above|below|up)\b| ?(?:to|[-–]) ?\W?\d"
)
_OF_PEOPLE = re.compile(r"\b(?:customer|buyer|spen[dt]|people|who|those|the[ym]|segment|audience)")
_OF_AN_OFFER = re.compile(
    r"\b(?:off|each|per|x|gets?|arms?|held|hold\w*|(?:coupon|discount|voucher|offer|minimum|threshold|cost"
    r"|limit|allow|propos|draft|reserv|giv)\w*)\b|×"
)
_LONGEST_RANKING = 10


def is_parameter(mention: Mention, text: str, parameters: Evidence) -> bool:
    """Says whether the mention only tells what is meant, as in "the last 30 days"."""
    if not isinstance(mention, Figure):
        return not isinstance(mention, VagueFigure)  # A date or an id only names something.
    before = text[: mention.start][-20:].lower()
    is_an_amount = mention.kind is Kind.MONEY or (mention.kind is Kind.NUMBER and mention.step < 1)
    return bool(
        _SELECTS.search(before)
        or (is_an_amount and _ONE_OF.search(before))
        or mention.is_a_date
        or (mention.kind is not Kind.COUNT and parameters.supports(mention))
    )


def is_a_condition(mention: Mention, text: str) -> bool:
    """Says whether a call's argument is told as what it was: part of a filter or of an offer."""
    if is_parameter(mention, text, Evidence()):
        return True
    if not isinstance(mention, Figure) or mention.kind is Kind.COUNT:
        return False
    before, after, _ = _clause_around(mention, text)
    is_a_bound = _BOUND_BEFORE.search(text[: mention.start][-20:].lower()) or _BOUND_AFTER.match(
        text, mention.end
    )
    return bool(
        mention.is_duration
        or (mention.kind is Kind.NUMBER and mention.value <= _LONGEST_RANKING)
        or (is_a_bound and _OF_PEOPLE.search(text.lower()))
        or _OF_AN_OFFER.search(f"{before} {after}")
    )


def is_asserted(mention: Mention, text: str) -> bool:
    """False if its clause denies it, supposes it, asks about it or says whose figure it is."""
    before, after, end = _clause_around(mention, text)
    return not (end == "?" or _DOUBTED.search(before) or _SUPPOSED.search(before + after))


def claims_nothing(mention: Mention, text: str) -> bool:
    """As in "the top three products", or "Do you mean 30 or 60 days?"."""
    if isinstance(mention, Figure) and text[: mention.start].lower().endswith(("top ", "#")):
        return mention.kind is Kind.NUMBER and mention.value in range(_LONGEST_RANKING + 1)
    rest = re.compile(r"[^.!?\n]*\?").match(text, mention.end)
    if not (isinstance(mention, Figure) and mention.is_duration and rest):
        return False
    return " or " in _clause_around(mention, text)[0] + rest[0]


def _clause_around(mention: Mention, text: str) -> tuple[str, str, str]:
    """Returns the clause's words before the mention and after it, and the mark that ends it."""
    ends = list(_CLAUSE_END.finditer(text))
    start = max((found.end() for found in ends if found.end() <= mention.start), default=0)
    end = next((found for found in ends if found.start() >= mention.end), None)
    after = text[mention.end : end.start() if end else None]
    return text[start : mention.start].lower(), after.lower(), end[0] if end else ""
