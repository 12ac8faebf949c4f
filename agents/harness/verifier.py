"""Accepts an answer only if each figure in it comes from the task or an observation."""

import json
import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal

from agents.harness.types import Observation

_ID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")
_FIGURE = re.compile(r"(\d+(?:,\d{3})*(?:\.\d+)?)(%?)")


def verify_figures(task: str, answer: str, observations: Sequence[Observation]) -> str | None:
    if not answer.strip():
        return "it is empty."
    evidence = " ".join(
        [task, *(json.dumps(seen.data, ensure_ascii=False) for seen in observations)]
    )
    if unknown := set(_ID.findall(answer)) - set(_ID.findall(evidence)):
        return f"no tool returned the id {min(unknown)}."
    known = {_value(text) for text, _ in _FIGURE.findall(_ID.sub("", evidence))}
    for text, percent in _FIGURE.findall(_ID.sub("", answer)):
        claimed = _value(text)
        candidates = known | {value * 100 for value in known} if percent else known
        step = Decimal(1).scaleb(-len(text.partition(".")[2]))
        if not any(
            (v / step).to_integral_value(ROUND_HALF_UP) * step == claimed for v in candidates
        ):
            return f"no tool returned the figure {text}{percent}."
    return None


def _value(text: str) -> Decimal:
    return Decimal(text.replace(",", ""))
