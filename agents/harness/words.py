"""Compares texts by their words, and finds a plain contradiction. It reads English only."""

import re
from collections.abc import Sequence

_CLAUSE_END = re.compile(r"[.!?;:,](?:\s|$)|[\n—()]|\b(?:and|but|so|because)\b")
_NEGATION = re.compile(
    r"n['’]t\b|\b(?:no|not|never|cannot|non|nor|neither|without|avoid|exclu\w+)\b"
)
_LIMITED = re.compile(r"\b(?:after|before|beyond|once|only|unless|until|if|when|within|except)\b")
_WORD = re.compile(r"[^\W\d_]{3,}")
# These say nothing of what a sentence is about.
_COMMON = frozenset(
    "the and are was were been being has have had can may will does did not yes you your our its "
    "they them their there this that these those with for from any all ever also very some "
    "get customer customers store shop".split()
)
_STEM = 5


def stems_in(text: str) -> list[str]:
    words = (word for word in _WORD.findall(text.lower()) if word not in _COMMON)
    return [re.sub("(?<=...)(?:ing|ed|es|e|s)$", "", word)[:_STEM] for word in words]


def contradicts(answer: str, quotes: Sequence[str], question: str) -> bool:
    """True if the answer states what the quotes deny, or flatly denies what they state."""
    said = _clauses(answer)
    if said[:1] == ["yes"] and len(asked := _clauses(question)) == 1:
        said += [clause for clause in asked if not _NEGATION.search(clause)]
    written = [clause for quote in quotes for clause in _clauses(quote)]
    denied = {stem for clause in written for stem in _denied(clause)}
    stated = {stem for clause in written for stem in _stated(clause)}
    # "Not after 30 days" and "within 30 days" agree, so a rule with a limit is not judged.
    is_limited = any(map(_LIMITED.search, written))

    def is_opposed(clause: str) -> bool:
        stems = set(stems_in(_NEGATION.sub(" ", clause)))
        if not _NEGATION.search(clause):
            return bool(stems & (denied - stated))
        return bool(_denied(clause)) and not denied and stems <= stated

    return not is_limited and any(map(is_opposed, said))


def _clauses(text: str) -> list[str]:
    return list(filter(None, map(str.strip, _CLAUSE_END.split(text.lower()))))


def _stated(clause: str) -> list[str]:
    return stems_in(_NEGATION.split(clause)[0])


def _denied(clause: str) -> list[str]:
    """The first word that follows each negation, as "returned" does in "cannot be returned"."""
    return [stem for rest in _NEGATION.split(clause)[1:] for stem in stems_in(rest)[:1]]
