"""An answer as its page shows it, with a link from each figure and quote to where it came from."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.urls import reverse
from django.utils.http import urlencode

from agents.harness.context import SERIES
from agents.harness.figures import mentions_in, plain
from agents.harness.grounds import Origin
from agents.harness.types import Entry, Observation
from agents.runs.models import Run
from agents.runs.timeline import title_of
from tenants.base.money import format_money, to_decimal
from tenants.database.masking import is_masked
from tenants.web.charts import Series, bar_chart, number, short

_MONTH = re.compile(r"^([A-Z][a-z]{2})[a-z]*(?= \d{4}$)")
_NOT_FROM_A_STEP = {
    Origin.FACTS: "From the store's settings and dates",
    Origin.NOTE: "From a note",
    Origin.TASK: "From the conversation. No tool confirmed it",
}


@dataclass(frozen=True)
class Words:
    text: str
    source: str = ""
    url: str = ""


@dataclass(frozen=True)
class Chart:
    title: str
    drawing: str
    footnotes: list[str]


def answer_in_parts(run: Run) -> Iterator[Words]:
    sources = {source["figure"]: source for source in run.sources}
    text, start = plain(run.answer), 0
    for mention in mentions_in(text):
        if mention.start >= start and (source := sources.get(mention.text)):
            yield Words(text[start : mention.start])
            yield _figure(source, run)
            start = mention.end
    yield Words(text[start:])


def quotes_of(run: Run) -> Iterator[Words]:
    """A citation that 0.1.0 stored names no passage, and a viewer is not told which it is."""
    for cited in run.citations:
        url = ""
        if (passage := cited.get("passage", "")).isdecimal():
            document = reverse(
                "tenant:agents_knowledgedocument_change", args=[cited["document_id"]]
            )
            url = f"{document}?{urlencode({'passage': passage})}#passage-{passage}"
        yield Words(cited["quote"], cited["document"], url)


def charts_of(entries: Sequence[Entry]) -> Iterator[Chart]:
    """A viewer gets none, since the labels are hidden."""
    found = [e.data[SERIES] for e in entries if isinstance(e, Observation) and SERIES in e.data]
    for position, series in enumerate(found):
        if len(series["points"]) > 1 and series not in found[:position] and not is_masked():
            yield _chart(**series)


def _figure(source: dict[str, Any], run: Run) -> Words:
    if "step" not in source:
        return Words(source["figure"], _NOT_FROM_A_STEP[source["origin"]])
    is_earlier = source["run"] != str(run.pk)
    page = reverse("tenant:agents_run_change", args=[source["run"]]) if is_earlier else ""
    told = f"From “{title_of(source['tool'])}”" + ", earlier in the conversation" * is_earlier
    return Words(source["figure"], told, f"{page}#step-{source['step']}")


def _chart(title: str, unit: str, currency: str, points: list[list[Any]]) -> Chart:
    def show(value: Any) -> str:
        if unit == "money":
            return format_money(value, currency)
        return f"{value:.1f}%" if unit == "percent" else number(value)

    def tick(value: Any) -> str:
        if unit == "money":
            return short(to_decimal(value, currency))
        return short(value) + "%" * (unit == "percent")

    # A label's aside, such as the day that a month runs to, would not fit under the axis.
    asides = [label for label, _ in points if " (" in label]
    labels = [
        _MONTH.sub(r"\1", label.partition(" (")[0]) + "*" * (label in asides) for label, _ in points
    ]
    heading = f"{title}, in {currency}" if currency else title
    values = [Series(title, [value for _, value in points])]
    return Chart(heading, bar_chart(heading, labels, values, show=show, tick=tick), asides)
