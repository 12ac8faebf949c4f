"""All that a run has been told and has observed, and where each figure of an answer came from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from functools import cached_property
from itertools import combinations, permutations
from typing import Any

from agents.harness.admission import parse_arguments
from agents.harness.context import ECHOES, shown_data
from agents.harness.evidence import Evidence
from agents.harness.figures import Figure, Kind, Mention, VagueFigure, mentions_in, plain
from agents.harness.redaction import throughout
from agents.harness.types import Brief, Entry, Observation, Step, Turn
from agents.harness.vague import Measure

# A calculation's result has the first key. Only the values under the others count as observed.
_EXPRESSION, _CALCULATED = "expression", ("result", "as_percent")
# An answer's figures are compared in pairs, so only this many are.
_MOST_COMPARED = 40


class Origin(StrEnum):
    STEP = "step"
    FACTS = "facts"
    NOTE = "note"
    ARGUMENT = "argument"  # The model chose it for a call, whose result repeats it.
    TASK = "task"  # Someone said so in the conversation, which does not make it true.


@dataclass(frozen=True)
class Source:
    origin: Origin
    evidence: Evidence
    step: Step | None = None


Traced = list[tuple[Mention, Source | None]]


def steps_of(history: Sequence[Entry], run: str = "") -> list[Step]:
    calls = (call for entry in history if isinstance(entry, Turn) for call in entry.calls)
    observed = ((n, seen) for n, seen in enumerate(history, 1) if isinstance(seen, Observation))
    return [
        Step(number, call.arguments, seen, run)
        for call, (number, seen) in zip(calls, observed, strict=False)
    ]


def is_calculation(step: Step) -> bool:
    return _EXPRESSION in step.seen.data


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from texts_in(inner)


@dataclass(frozen=True)
class Grounds:
    brief: Brief
    history: Sequence[Entry]
    minor_digits: int = 2
    # The instructions state these, such as today's date.
    stated: tuple[str, ...] = ()

    @cached_property
    def steps(self) -> list[Step]:
        """The conversation's calls that ran, oldest first. An ending is the model's own words."""
        earlier = [step for past in self.brief.earlier for step in past.steps]
        steps = (*earlier, *steps_of(self.history))
        return [step for step in steps if step.seen.executed and not step.seen.conclusion]

    @cached_property
    def texts(self) -> dict[Origin, list[str]]:
        brief = self.brief
        earlier = [text for past in brief.earlier for text in (past.said, past.replied)]
        return {
            Origin.FACTS: [*brief.facts, *self.stated],
            Origin.NOTE: [note.text for note in brief.notes],
            Origin.TASK: [brief.task, *earlier],
        }

    @cached_property
    def sources(self) -> list[Source]:
        """The newest step comes first, and what was only said comes last."""
        sources = []
        for origin, texts in self.texts.items():
            sources.append(Source(origin, Evidence(self.minor_digits)))
            for text in texts:
                sources[-1].evidence.add_text(text)
        for step in self.steps:
            echo = Evidence(self.minor_digits)
            echo.add_text(" ; ".join(step.seen.data.get(ECHOES, ())))
            sources[:0] = self._source_of(step, sources), Source(Origin.ARGUMENT, echo, step)
        return sorted(sources, key=lambda source: not is_observed(source))

    @cached_property
    def evidence(self) -> Evidence:
        """Every figure that the run has seen, from any source."""
        whole = Evidence(self.minor_digits)
        for source in self.sources:
            whole.merge(source.evidence)
        return whole

    @cached_property
    def parameters(self) -> Evidence:
        """The numbers that tools were called with, such as a coupon's amount."""
        numbers = Evidence(self.minor_digits)
        for step in self.steps:
            numbers.add(_without_texts(parse_arguments(step.arguments)))
        return numbers

    def was_given(self, mention: Mention) -> bool:
        """True of an exact figure that the conversation has."""
        said = (source.evidence for source in self.sources if source.origin is Origin.TASK)
        return isinstance(mention, Figure) and any(each.supports(mention) for each in said)

    def trace(self, answer: str) -> Traced:
        """Pairs each mention in the `plain` answer with its source, if it has one."""
        mentions = mentions_in(self.evidence.without_other_spellings(plain(answer)))
        direct = [(mention, self._find(mention)) for mention in mentions]
        observed = [
            (mention, source)
            for mention, source in direct
            if isinstance(mention, Figure)
            and is_observed(source)
            and not (mention.is_duration or mention.is_a_date)
        ][:_MOST_COMPARED]
        return [
            (mention, source if is_observed(source) else self._derive(mention, observed) or source)
            for mention, source in direct
        ]

    def _source_of(self, step: Step, before: list[Source]) -> Source:
        evidence, data = Evidence(self.minor_digits), shown_data(step.seen)
        if step.seen.error:
            # A refusal may repeat the model's words, which must not turn them into evidence.
            echo = Evidence(self.minor_digits)
            echo.add_text(" ; ".join(texts_in(parse_arguments(step.arguments))))
            said = mentions_in(plain(" ; ".join(texts_in(data))))
            evidence.add_mentions(mention for mention in said if not echo.supports(mention))
        elif is_calculation(step):
            for name in _CALCULATED:
                evidence.add_text(str(data.get(name, "")))
            # Arithmetic proves nothing if it has only unconfirmed figures, or gives one back.
            operands = mentions_in(plain(str(data[_EXPRESSION])))
            observed = [source.evidence for source in before if is_observed(source)]
            given = [each for each in operands if not any(o.supports(each) for o in observed)]
            if given == operands or any(map(evidence.holds_exactly, given)):
                return Source(Origin.TASK, evidence, step)
        else:
            evidence.add(_without_echoes(step))
        return Source(Origin.STEP, evidence, step)

    def _find(self, mention: Mention) -> Source | None:
        if isinstance(mention, Figure) and self.evidence.is_foreign(mention.currency):
            return None
        found = [source for source in self.sources if source.evidence.supports(mention)]
        exact = (s for s in found if is_observed(s) and s.evidence.holds_exactly(mention))
        return next(exact, found[0] if found else None)

    def _derive(self, mention: Mention, stated: list[tuple[Figure, Any]]) -> Source | None:
        """Supports the little arithmetic that a reader can check: a change, a share, a multiple."""
        if isinstance(mention, Figure) and mention.is_points:
            changes = (
                source for change, source in self._changes(stated) if mention.matches(change)
            )
            return next(changes, None)
        if isinstance(mention, VagueFigure) and mention.meaning.measure is not Measure.SIZE:
            ratios = self._ratios(stated, mention.meaning.measure)
            return next((s for ratio, s in ratios if mention.meaning.covers(float(ratio))), None)
        return None

    def _changes(self, stated: list[tuple[Figure, Source]]) -> Iterator[tuple[Decimal, Source]]:
        """Between two rates in the answer, or between two readings of the same field."""
        rates = [(figure.value, source) for figure, source in stated if figure.kind is Kind.PERCENT]
        for (first, _), (second, source) in combinations(rates, 2):
            yield abs(first - second), source
        for newer, older in combinations((s for s in self.sources if s.origin is Origin.STEP), 2):
            for name in newer.evidence.rates.keys() & older.evidence.rates.keys():
                yield abs(newer.evidence.rates[name] - older.evidence.rates[name]), newer

    def _ratios(
        self, stated: list[tuple[Figure, Source]], measure: Measure
    ) -> Iterator[tuple[Decimal, Source]]:
        for (part, source), (whole, _) in permutations(stated, 2):
            if whole.value and _unit(part) is _unit(whole):
                yield part.value / whole.value, source
        for figure, source in stated:
            if figure.kind is Kind.PERCENT and measure is Measure.MULTIPLE:
                signs = [figure.direction] if figure.direction else [1, -1]
                yield from ((1 + sign * figure.value / 100, source) for sign in signs)
            elif figure.kind is Kind.PERCENT:
                yield figure.value / 100, source
        for source in self.sources:
            if is_observed(source) and source.step and is_calculation(source.step):
                numbers = source.evidence.values
                yield from ((n, source) for n in numbers[Kind.NUMBER] - numbers[Kind.PERCENT])


def is_observed(source: Source | None) -> bool:
    return source is not None and source.origin not in (Origin.ARGUMENT, Origin.TASK)


def _unit(figure: Figure) -> Kind:
    return Kind.NUMBER if figure.kind is Kind.COUNT else figure.kind


def _without_echoes(step: Step) -> Any:
    """What a call found out, without the phrases and the numbers that it was given."""
    data, asked = shown_data(step.seen), parse_arguments(step.arguments) or {}
    if not (phrases := step.seen.data.get(ECHOES)):
        return data
    figures = (each for phrase in phrases for each in mentions_in(phrase))
    amounts = [f.text for f in figures if isinstance(f, Figure) and _unit(f) is not Kind.NUMBER]
    echo = re.compile(rf"(?<![\d.,])(?:{'|'.join(map(re.escape, [*phrases, *amounts]))})")
    found = {name: value for name, value in data.items() if value != asked.get(name)}
    return throughout(found, lambda text: echo.sub(" ", text))


def _without_texts(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_texts(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_without_texts(inner) for inner in value]
    return None if isinstance(value, str) else value
