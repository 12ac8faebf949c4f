"""The analyst's own check: an answer must rest on an observation, or on quotes from documents."""

import re
from calendar import month_name
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from agents.harness.context import PASSAGES, WAITS, shown_data
from agents.harness.evidence import Evidence
from agents.harness.figures import Figure, Kind, VagueFigure, plain
from agents.harness.grounds import (
    Grounds,
    Origin,
    Source,
    is_calculation,
    is_observed,
    steps_of,
    texts_in,
)
from agents.harness.premises import is_parameter
from agents.harness.quotes import is_a_copy, says_nothing, sentences_around, sentences_of
from agents.harness.trends import unseen_trend
from agents.harness.types import Ending, FinalResult, Step
from agents.harness.verifier import check_answer, rejected
from agents.harness.words import contradicts, stems_in
from agents.tools.groups import wrong_group
from agents.tools.mistakes import NOT_AS_ASKED

NO_EVIDENCE = "no_evidence"
_SEARCH = "search_knowledge"
_WORD, _LONG_WORD = re.compile(r"[^\W\d]+"), re.compile(r"\w{4,}")
_FILLERS = "a an the it our your we you is are of in to until and that yes no st nd rd th"
_OF_THE_RUN = "nothing proposed drafted saved made done"
_MALFORMED = (
    "invalid_arguments",
    "invalid_rules",
    "invalid_offer",
    "invalid_request",
    NOT_AS_ASKED,
)
_MOST_CITATIONS = 10
_NAMES_A_PASSAGE = ("document", "document_id", "passage")
_TITLES = ("document", "heading", "version")
_LOOK_FIRST = (
    "It rests on no tool's result. Call a tool that gives what was asked, and answer from its "
    "result. To ask the person something, call ask_clarification. If no tool can, call abstain."
)
_USE_THE_RESULT = (
    "It uses nothing from your results. Give the figure that answers, or call the tool that has it."
)
_AFTER_A_REFUSAL = (
    "Your call failed. If it was malformed, correct it as its error says. Otherwise do not change "
    "what was asked: call abstain, with the error as the reason."
)
_IN_WORDS = "Write no JSON. Answer in one plain sentence, with the figure from the result."
_CITE = (
    "Call answer_with_citations, and as the quote copy the passage's sentence that answers, word "
    "for word. Only if no passage answers, call abstain."
)

Passage = dict[str, Any]
Citation = dict[str, str]


def require_evidence(result: FinalResult, grounds: Grounds) -> FinalResult:
    result = _verdict(result, grounds)
    last = next(reversed(steps_of(grounds.history)), None)
    # A model that explains its malformed call has to mend the call, not the explanation.
    if result.advice and last and last.seen.error in _MALFORMED:
        advice = f"Write no text. Correct your call of {last.seen.tool} as its error says."
        return replace(result, advice=advice)
    if result.code == "not_an_answer" and not all(step.seen.error for step in grounds.steps):
        return replace(result, advice=_IN_WORDS)
    return result


def _verdict(result: FinalResult, grounds: Grounds) -> FinalResult:
    if result.ending is Ending.COMPLETED:
        result = _grounded(result, grounds)
    # A false figure or claim is the more exact fault, so it is the one that is reported.
    if not (result.by_model and (result := check_answer(result, grounds)).by_model):
        return result
    faults = (check(result, grounds) for check in (_against_its_quotes, unseen_trend, wrong_group))
    return next(filter(None, faults), result)


def _grounded(result: FinalResult, grounds: Grounds) -> FinalResult:
    passages = list(_passages(grounds.steps))
    citations = [_checked(cited, passages) for cited in result.citations]
    if not all(citations):
        fault = "it quotes words that no retrieved passage has."
        advice = _CITE if passages else f"Call {_SEARCH} first."
        return rejected("fabricated_quote", fault, advice)
    if citations:
        return _with(result, citations)
    if (said := sentences_of(result.answer)) and all(each.endswith("?") for each in said):
        return replace(result, ending=Ending.NEEDS_CLARIFICATION)

    own = [step for step in grounds.steps if not step.run]
    if {step.seen.tool for step in own} == {_SEARCH} and not any(_passages(own)):
        if all(step.seen.error for step in own):
            return _no_evidence("The shop's documents could not be searched. Ask again.")
        return _no_evidence("The shop's documents do not answer that.")
    if not (checked := check_answer(result, grounds)).by_model:
        return checked
    # A sentence that is copied from a passage cites itself. Any other needs grounds of its own.
    copies = {each: _copied(each, passages) for each in said}
    if citations := list(filter(None, copies.values())):
        copies = {each: copy for each, copy in copies.items() if not says_nothing(each)}
    own_words = [each for each, copy in copies.items() if not copy]
    return (own_words and _lack_of_grounds(own_words, grounds, own)) or _with(result, citations)


def _against_its_quotes(result: FinalResult, grounds: Grounds) -> FinalResult | None:
    if not (quotes := [cited["quote"] for cited in result.citations]):
        return None
    if contradicts(result.answer, quotes, grounds.brief.task):
        return rejected("uncited_answer", "it says the opposite of its own quote.", _CITE)
    # A figure may also come from a passage's title, a note or another tool.
    known = Evidence(grounds.minor_digits)
    known.add([[each.get(key) for key in _TITLES] for each in _passages(grounds.steps)])
    known.add_text(" ; ".join(quotes))
    for each in grounds.sources:
        if not _is_searched(each) and each.origin is not Origin.TASK:
            known.merge(each.evidence)
    for figure, source in grounds.trace(result.answer):
        if source and _is_searched(source) and not (figure.is_a_date or known.supports(figure)):
            return rejected("uncited_answer", f"no quote of its own has “{figure.text}”.", _CITE)
    return None


def _with(result: FinalResult, citations: list[Citation]) -> FinalResult:
    distinct = {cited["quote"]: cited for cited in citations}
    return replace(result, citations=list(distinct.values())[:_MOST_CITATIONS])


def _copied(sentence: str, passages: Sequence[Passage]) -> Citation:
    originals = ((each, passage) for passage in passages for each in sentences_of(passage["text"]))
    return next((_citation(*each) for each in originals if is_a_copy(sentence, each[0])), {})


def _lack_of_grounds(said: list[str], grounds: Grounds, own: list[Step]) -> FinalResult | None:
    readings = list(filter(_is_a_reading, own))
    sentences = {
        each: [source for figure, source in grounds.trace(each) if source and not figure.is_a_date]
        for each in said
    }
    sources = [source for each in sentences.values() for source in each]
    on_documents = (_is_on_documents(*each, own) for each in sentences.items())
    if any(on_documents) or (any(_passages(own)) and not readings):
        return rejected("uncited_answer", "it does not quote the documents that it uses.", _CITE)
    if not (
        any(map(_is_read, sources))  # The figure may be from an earlier run.
        or any(_bears_on(step, " ".join(said)) for step in readings)
        or all(_restates_the_brief(sentence, grounds) for sentence in said)
    ):
        refusal = next((f" {s.seen.data['detail']}" for s in reversed(own) if s.seen.error), "")
        answer = f"The agent gave no answer that rests on the shop's data.{refusal}"
        if readings and not refusal:
            return _no_evidence(answer, _USE_THE_RESULT)
        return _no_evidence(answer, _AFTER_A_REFUSAL if refusal else _LOOK_FIRST)
    if not any(map(is_observed, sources)) and _has_unchecked_premise(grounds):
        fault = "it does not check the figure in the task against one that a tool returned."
        return rejected("unsupported_figure", fault, "Give the tool's figure, or call abstain.")
    return None


def _restates_the_brief(sentence: str, grounds: Grounds) -> bool:
    """True if it has no word of its own. Today's date alone must not carry a claim."""

    def words(text: str) -> set[str]:
        return {word.rstrip("s") for word in _WORD.findall(text.lower())}

    told = " ".join([*grounds.texts[Origin.FACTS], *grounds.texts[Origin.NOTE]])
    said = words(sentence) - words(f"{_FILLERS} {' '.join(month_name)}")
    return bool(said) and said <= words(told)


def _is_a_reading(step: Step) -> bool:
    return not (step.seen.error or step.seen.tool == _SEARCH or is_calculation(step))


def _bears_on(reading: Step, answer: str) -> bool:
    """An answer with no figure needs a word in common with the result, unless it tells a status."""
    data, said = shown_data(reading.seen), set(stems_in(answer)) - set(stems_in(_OF_THE_RUN))
    read = stems_in(" ".join([reading.seen.tool, *data, *texts_in(data)]))
    return WAITS in reading.seen.data or "status" in data or not said or not said.isdisjoint(read)


def _is_searched(source: Source) -> bool:
    return bool(source.step and source.step.seen.tool == _SEARCH)


def _is_read(source: Source) -> bool:
    step = source.step
    return bool(step and is_observed(source) and not step.seen.error and step.seen.tool != _SEARCH)


def _is_on_documents(sentence: str, sources: list[Source], own: list[Step]) -> bool:
    """In a run that also read figures, only a sentence that draws on a passage needs a quote."""
    if any(map(_is_read, sources)):
        return False
    words = set(_LONG_WORD.findall(sentence.lower()))
    return any(map(_is_searched, sources)) or any(
        len(words.intersection(_LONG_WORD.findall(passage["text"].lower()))) > 1
        for passage in _passages(own)
    )


def _has_unchecked_premise(grounds: Grounds) -> bool:
    """A bare "Yes" would confirm such a figure without ever stating it."""
    task = grounds.brief.task
    return any(
        not (is_observed(source) or is_parameter(mention, plain(task), grounds.parameters))
        for mention, source in grounds.trace(task)
        if not (source and source.origin is Origin.ARGUMENT)
        if isinstance(mention, VagueFigure)
        or (isinstance(mention, Figure) and mention.kind is not Kind.NUMBER)
    )


def _no_evidence(answer: str, advice: str = _LOOK_FIRST) -> FinalResult:
    return FinalResult(Ending.ABSTAINED, answer, NO_EVIDENCE, by_model=False, advice=advice)


def _checked(cited: Citation, passages: Sequence[Passage]) -> Citation:
    """Returns the citation in the document's own words, or nothing if it is false."""
    named = cited["document"].strip().casefold()
    for passage in passages:
        is_that_document = named in ("", passage["document"].casefold())
        if is_that_document and (words := sentences_around(cited["quote"], passage["text"])):
            return _citation(words, passage)
    return {}


def _citation(quote: str, passage: Passage) -> Citation:
    named = {key: value for key, value in passage.items() if key in _NAMES_A_PASSAGE}
    return {**named, "quote": quote}


def _passages(steps: Sequence[Step]) -> Iterator[Passage]:
    for data in (step.seen.data for step in steps if step.seen.tool == _SEARCH):
        for passage, ids in zip_longest(data.get("passages", ()), data.get(PASSAGES, ())):
            yield passage | (ids or {})
