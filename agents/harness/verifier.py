"""Accepts an answer only if the run's evidence supports its figures, quotations and claims."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from agents.harness.claims import unreceipted_claims
from agents.harness.context import shown_data
from agents.harness.figures import Evidence
from agents.harness.types import Brief, Ending, FinalResult, Observation

# A tool lists under this key the kinds of action that it has seen receipts for.
RECEIPTS = "receipts_for"

# The codes with which an answer is rejected for what it says.
WITHHELD = (
    "not_an_answer",
    "unsupported_figure",
    "unsupported_quote",
    "fabricated_quote",
    "unreceipted_claim",
)

# A small model may write a call, or make up its result, as text.
_TOOL_MARKUP = re.compile(r'</?tool_(?:call|response)>|"_trust"|"arguments" ?:')
_QUOTATION = re.compile(r'"([^"\n]+)"|“([^”\n]+)”')
# Fewer words between quotation marks are a name or a term, not a quotation.
_SHORTEST_QUOTATION = 5
_PLAIN_MARKS = str.maketrans("‘’“”", "''\"\"", "*`")


def stands_in(quote: str, text: str) -> bool:
    """Says whether the quote is in the text. Line breaks, emphasis and quote marks may differ."""
    quote, text = (" ".join(t.translate(_PLAIN_MARKS).split()) for t in (quote, text))
    return bool(quote and re.search(rf"(?<![\w']){re.escape(quote)}(?![\w'])", text))


def rejected(code: str, fault: str, advice: str = "Correct it.") -> FinalResult:
    """The model is told the fault and the advice. The person who asked is told only the fault."""
    answer = f"The answer was not accepted: {fault}"
    told = f"{fault[0].upper()}{fault[1:]} {advice}"
    return FinalResult(Ending.FAILED, answer, code, by_model=False, advice=told)


def results_in(observations: Sequence[Observation]) -> list[dict[str, Any]]:
    # A refusal may echo the model, and a conclusion is the model's own words.
    return [shown_data(seen) for seen in observations if seen.executed and not seen.conclusion]


@dataclass(frozen=True)
class AnswerVerifier:
    brief: Brief
    # What the application told the model for a fact, such as today's date.
    facts: tuple[str, ...] = ()
    minor_digits: int = 2

    def __call__(self, result: FinalResult, observations: Sequence[Observation]) -> FinalResult:
        for code, fault in self._faults(result.answer, results_in(observations)):
            # A question may offer figures to choose from, but it may not claim an action either.
            if result.ending is Ending.COMPLETED or code == "unreceipted_claim":
                return rejected(code, fault)
        return result

    def _faults(self, answer: str, results: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
        if not answer.strip():
            yield "empty_answer", "it is empty."
        if _TOOL_MARKUP.search(answer):
            yield "not_an_answer", "it imitates a tool call or its result."
        given = [self.brief.task, *(note.text for note in self.brief.notes), *self.facts]
        given += self.brief.facts
        given += [text for past in self.brief.earlier for text in (past.said, past.replied)]
        evidence = Evidence(self.minor_digits)
        evidence.add(results)
        for text in given:
            evidence.add_text(text, may_be_money=True)
        for figure in evidence.unsupported(answer):
            yield "unsupported_figure", f"“{figure}” comes from neither a tool nor the task."

        sources = [*given, *texts_in(results)]
        own_words = answer
        for found in _QUOTATION.finditer(answer):
            quote = (found[1] or found[2]).strip(" .,")
            if len(quote.split()) < _SHORTEST_QUOTATION:
                continue
            if not any(stands_in(quote.lower(), source.lower()) for source in sources):
                yield "unsupported_quote", "it quotes words that no tool returned."
            own_words = own_words.replace(found[0], "")

        receipts = {kind for result in results for kind in result.get(RECEIPTS, ())}
        for _ in unreceipted_claims(own_words, receipts):
            yield "unreceipted_claim", "it says that something was done, and there is no receipt."


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts_in(inner)
