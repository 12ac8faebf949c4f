"""Checks a rise or a fall that an answer states in words. It reads English only."""

import re
from calendar import month_name
from collections.abc import Iterable, Iterator
from itertools import pairwise

from agents.harness.context import shown_data
from agents.harness.figures import Figure, Mention, mentions_in, plain
from agents.harness.grounds import Grounds, is_observed, texts_in
from agents.harness.premises import is_asserted
from agents.harness.quotes import sentences_of
from agents.harness.types import FinalResult
from agents.harness.verifier import rejected

_TREND = re.compile(
    r"\b(?:(?P<up>rose|risen|rising|grew|grown|growing|increas(?:ed|ing)|soar(?:ed|ing)"
    r"|(?:is|are|was|were|went|gone|going|trending) up(?! to))"
    r"|fell|fallen|falling|dropp(?:ed|ing)|(?:declin|decreas|collaps)(?:ed|ing)|shr[au]nk|shrinking"
    r"|(?:is|are|was|were|went|gone|going|trending) down)\b",
    re.IGNORECASE,
)
_FROM, _TO = re.compile(r"(?: \w+ly)? from "), re.compile(r"(?: in \w+(?: \d{4})?)? to ")
_ADVICE = "Read the figure that shows it, and copy its “up” or “down”. Or leave it out."


def unseen_trend(result: FinalResult, grounds: Grounds) -> FinalResult | None:
    """A trend needs a result or a quote that shows one, or figures that a reader can compare."""
    quoted = {way for cited in result.citations for _, way in _trends(cited["quote"])}
    kinds = [figure.kind for figure in _observed(result.answer, grounds)]
    has_a_pair = len(set(kinds)) < len(kinds)
    for sentence in sentences_of(plain(result.answer)):
        for words, way in _trends(sentence):
            figures = _observed(sentence, grounds)
            if stated := _from_to(sentence, words, figures):
                is_borne_out = way == stated
            elif has_a_pair or way in quoted or _directions(figures):
                is_borne_out = True
            else:
                seen = _seen(sentence, grounds)
                is_borne_out = way in seen if seen else bool(figures)
            if not is_borne_out:
                fault = f"no result bears out “{words.text}”."
                return rejected("unsupported_figure", fault, _ADVICE)
    return None


def _trends(text: str) -> Iterator[tuple[Mention, int]]:
    """Gives the words that state a rise, with 1, and those that state a fall, with -1."""
    for found in _TREND.finditer(text):
        if is_asserted(words := Mention(found[0], found.start()), text):
            yield words, 1 if found["up"] else -1


def _observed(text: str, grounds: Grounds) -> list[Figure]:
    traced = (each for each, source in grounds.trace(text) if is_observed(source))
    return [each for each in traced if isinstance(each, Figure) and not each.is_a_date]


def _from_to(sentence: str, words: Mention, figures: list[Figure]) -> int:
    """The way that the figures go in "fell from 30 to 20". It is 0 for any other wording."""
    for old, new in pairwise(figures):
        is_first = _FROM.fullmatch(sentence, words.end, old.start)
        if is_first and _TO.fullmatch(sentence, old.end, new.start):
            return (new.value > old.value) - (new.value < old.value)
    return 0


def _seen(sentence: str, grounds: Grounds) -> set[int]:
    """A table has both rises and falls, so the month that is named decides, or else the summary."""
    results = [shown_data(step.seen) for step in grounds.steps if not step.seen.error]
    texts, months = list(texts_in(results)), [name for name in month_name[1:] if name in sentence]
    of_the_month = [text for text in texts if any(name in text for name in months)]
    summaries = [str(each.get("summary", "")) for each in results]
    readings = (mentions_in(" ; ".join(each)) for each in (of_the_month, summaries, texts))
    return next(filter(None, map(_directions, readings)), set())


def _directions(mentions: Iterable[Mention]) -> set[int]:
    return {each.direction for each in mentions if isinstance(each, Figure) and each.direction}
