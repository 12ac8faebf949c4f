"""Finds a quote in a text. Case, line breaks, emphasis and quotation marks may differ."""

import re

_PLAIN_MARKS = str.maketrans("‘’“”", "''\"\"", "*`")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?![a-z])|(?<=[。！？])|\n\s*\n|\n(?=\s*[-*•|] )")
_CLAUSE_END = re.compile(r"[.!?;:,](?:\s|$)|\b(?:and|but)\b")
# Two clauses are the same without these: an article, a currency, or any punctuation.
_INCIDENTAL = re.compile(r"\b(?i:the|our|your|that)\b|(?<=\d )[A-Z]{3}\b|[^\w\s.]")
# These words only lead up to what a document says.
_LEAD_IN = re.compile(
    r"^(?:yes|no|according to(?: \S+){1,4}|(?:\S+ ){1,3}(?:says|states))$"
    r"|^(?:\S+ ){0,2}(?:manual|policy|document|guide) (?:says|states) "
)
_SHORTEST_COPY = 3


def sentences_of(text: str) -> list[str]:
    return [" ".join(part.split()) for part in _SENTENCE_END.split(text) if part.strip()]


def stands_in(quote: str, text: str) -> bool:
    return _find(quote, _normal(text)) is not None


def sentences_around(quote: str, text: str) -> str:
    """The whole sentences that hold the quote, so that it cannot drop a "not". Else nothing."""
    sentences = sentences_of(text)
    found = _find(quote, " ".join(map(_normal, sentences)))
    if not found:
        return ""
    touched, start = [], 0
    for sentence in sentences:
        end = start + len(_normal(sentence))
        if start < found.end() and found.start() < end:
            touched.append(sentence)
        start = end + 1
    return " ".join(touched)


def is_a_copy(sentence: str, original: str) -> bool:
    """True if the sentence is the original's first clauses, or all of them, and adds nothing."""
    said, written = _clauses(sentence), _clauses(original)
    return len(" ".join(said).split()) >= _SHORTEST_COPY and said == written[: len(said)]


def says_nothing(sentence: str) -> bool:
    return not _clauses(sentence)


def _find(quote: str, normal_text: str) -> re.Match[str] | None:
    quote = _normal(quote).strip(" .,\"'-•")
    # Neither "can" in "can't" nor "4" in "4.50" is a quote.
    pattern = rf"(?<!\w)(?<!\w')(?<!\d[.,]){re.escape(quote)}(?!'?\w|[.,]\d)"
    return re.search(pattern, normal_text) if quote else None


def _normal(text: str) -> str:
    return " ".join(text.translate(_PLAIN_MARKS).lower().split())


def _clauses(sentence: str) -> list[str]:
    parts = (_normal(_INCIDENTAL.sub("", part)) for part in _CLAUSE_END.split(sentence))
    return list(filter(None, (_LEAD_IN.sub("", part.rstrip(".")) for part in parts)))
