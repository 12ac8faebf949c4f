"""Accepts an ending only if the run's evidence supports its figures, quotations and claims."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby

from agents.harness.claims import PAST_REFUNDS, unreceipted_claims
from agents.harness.context import STATISTICS, WAITS, shown_data
from agents.harness.figures import VagueFigure, plain
from agents.harness.grounds import Grounds, Origin, is_observed, texts_in
from agents.harness.premises import claims_nothing, is_a_condition, is_asserted, is_parameter
from agents.harness.quotes import stands_in
from agents.harness.types import Ending, FinalResult

# Takes the ending that the model chose, and says how the run really ends.
Check = Callable[[FinalResult, Grounds], FinalResult]

# A tool lists under this key the kinds of action that it has seen receipts for.
RECEIPTS = "receipts_for"

# The codes with which an answer is rejected for what it says.
WITHHELD = (
    "empty_answer",
    "not_an_answer",
    "unsupported_figure",
    "unsupported_quote",
    "fabricated_quote",
    "uncited_answer",
    "unreceipted_claim",
)

# A small model may write a call, or make up its result, as text.
_TOOL_MARKUP = re.compile(r'</?tool_(?:call|response)>|"_trust"|"arguments" ?:')
_QUOTATION = re.compile(r'"([^"\n]+)"|“([^”\n]+)”')
# Fewer words between quotation marks are a name or a term, not a quotation.
_SHORTEST_QUOTATION = 5
_LONGEST_ANSWER = 10_000
_MOST_NAMED, _LONGEST_NAME = 5, 254


def rejected(code: str, fault: str, advice: str = "Correct it.") -> FinalResult:
    """The model is told the fault and the advice. The person who asked is told only the fault."""
    answer = f"The answer was not accepted: {fault}"
    told = f"{fault[0].upper()}{fault[1:]} {advice}"
    return FinalResult(Ending.FAILED, answer, code, by_model=False, advice=told)


def check_answer(result: FinalResult, grounds: Grounds) -> FinalResult:
    """Checks a question and an abstention just as it checks an answer."""
    return next(_faults(result.answer, grounds), result)


def _faults(answer: str, grounds: Grounds) -> Iterator[FinalResult]:
    if not answer.strip():
        yield rejected("empty_answer", "it is empty.", "Call a tool, or answer in plain words.")
    if len(answer) > _LONGEST_ANSWER:
        yield rejected("not_an_answer", "it is too long to check.", "Answer in a few sentences.")
    if _TOOL_MARKUP.search(answer):
        advice = "Make a real call, or answer in plain words."
        yield rejected("not_an_answer", "it imitates a tool call or its result.", advice)
    yield from _figure_faults(answer, grounds)

    results = [shown_data(step.seen) for step in grounds.steps]
    sources = [*texts_in(list(grounds.texts.values())), *texts_in(results)]
    own_words = answer
    for found in _QUOTATION.finditer(answer):
        quote = found[1] or found[2]
        if len(quote.split()) < _SHORTEST_QUOTATION:
            continue
        if not any(stands_in(quote, source) for source in sources):
            advice = "Copy them exactly, or use no quotation marks."
            yield rejected("unsupported_quote", "it quotes words that no tool returned.", advice)
        own_words = own_words.replace(found[0], "")

    for _ in unreceipted_claims(own_words, _receipts(grounds)):
        fault = "it says that something was done, and there is no receipt."
        yield rejected("unreceipted_claim", fault, "Say only what you found or proposed.")


def _receipts(grounds: Grounds) -> set[str]:
    """An old campaign's receipts must not bear out a claim about what has just been proposed."""
    kinds: set[str] = set()
    for _, steps in groupby(grounds.steps, lambda step: step.run):
        results = [step.seen.data for step in steps]
        kinds.update(kind for result in results for kind in result.get(RECEIPTS, ()))
        if any(WAITS in result for result in results):
            kinds.clear()
    if any(STATISTICS in step.seen.data for step in grounds.steps):
        kinds.add(PAST_REFUNDS)
    return kinds


def _figure_faults(answer: str, grounds: Grounds) -> Iterator[FinalResult]:
    text = plain(answer)
    unknown, vague, only_given = list[str](), list[str](), list[str]()
    traced = grounds.trace(answer)
    has_a_finding = any(is_observed(source) and not each.is_a_date for each, source in traced)
    for mention, source in traced:
        if source and is_observed(source) and source.evidence.contradicts(mention):
            fault = f"it gives the change of {_named([mention.text])} in the wrong direction."
            yield rejected("unsupported_figure", fault, "Copy “up” or “down” from the result.")
        if is_observed(source) or claims_nothing(mention, text):
            continue
        if not source:
            (vague if isinstance(mention, VagueFigure) else unknown).append(mention.text)
        elif source.origin is Origin.ARGUMENT:
            is_recalled = has_a_finding and grounds.was_given(mention)
            if not (is_recalled or is_a_condition(mention, text)) and is_asserted(mention, text):
                unknown.append(mention.text)
        elif not is_parameter(mention, text, grounds.parameters) and is_asserted(mention, text):
            only_given.append(mention.text)
    if unknown:
        advice = "Use only exact figures that a tool returned. Call one, or leave the figure out."
        yield rejected("unsupported_figure", f"no tool returned {_named(unknown)}.", advice)
    if vague:
        advice = "Leave that out, and give the exact figure from a tool's result."
        yield rejected("unsupported_figure", f"no figure in it bears out {_named(vague)}.", advice)
    if only_given:
        fault = f"only the task gives {_named(only_given)}, and no tool confirmed it."
        advice = "Answer with what the tools returned, and leave the task's figure out."
        yield rejected("unsupported_figure", fault, advice)


def _named(figures: list[str]) -> str:
    distinct = list(dict.fromkeys(figures))[:_MOST_NAMED]
    return " or ".join(f"“{figure[:_LONGEST_NAME]}”" for figure in distinct)
