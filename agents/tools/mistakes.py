"""Compares the analyst's call with the task's words, and hands back one that asks something else.

Such a call gives a true result, so no check of the answer could tell that it is the wrong one.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from agents.harness.admission import Tool, ToolRefusal
from agents.harness.evidence import Evidence
from agents.harness.figures import Figure, Kind, mentions_in, plain
from agents.tools.arguments import offer_of, segment_of
from agents.tools.campaigns import DraftArguments
from agents.tools.figures import WITH_A_WINDOW, MetricArguments
from orders.segments.rules import FIELDS, Condition, conditions, parse_rules
from tenants.accounts.models import Store
from tenants.base.money import DIGITS
from tenants.base.refusals import Refusal

NOT_AS_ASKED = "not_as_asked"

# Each sign has the words that say it before a figure, and those that say it after one.
_BOUNDS = {
    ">=": (r"at least|no fewer than|no less than", r"\+|(?: [a-z]+)? or more(?! than)"),
    "<=": (r"at most|no more than|up to", r"(?: [a-z]+)? or (?:fewer|less)(?! than)"),
    ">": (r"more than|over|above", r"(?!)"),
    "<": (r"less than|fewer than|under|below", r"(?!)"),
}
# The opposite sign fits too, since the task may speak of those who did not do something.
_FITTING = {">=": ("gte", "lt"), "<": ("gte", "lt"), ">": ("gt", "lte"), "<=": ("gt", "lte")}
_NOT_BY_DAYS = (
    "That metric goes by calendar months, and takes no `window_days`. For customers who are "
    "described by days, call count_customers."
)
_A_SIZE = r"(?:coupon|discount|voucher) (?:of|worth)", r" (?:off|coupon|discount|voucher)s?\b"
_LEAVES_THE_SIZE_OPEN = re.compile(
    r"\b(?:(?:bigger|larger|smaller|cheaper|different) (?:one|amount|offer|coupon|discount|voucher)"
    r"|of your choice)\b",
    re.IGNORECASE,
)
_OF_AN_OFFER = {"percent": Kind.PERCENT, "amount_minor": Kind.MONEY, "minimum_minor": Kind.MONEY}


@dataclass(frozen=True)
class Task:
    text: str
    store: Store
    seen: Callable[[], Evidence]  # Every figure that the run has been told or has observed.

    def checked(self, tool: Tool) -> Tool:
        def parse(raw: str) -> Any:
            arguments = self._without_fillers(tool.parse(raw))
            try:
                mistake = next(self._mistakes(arguments), None)
            except Refusal:
                return arguments  # The tool will meet the same refusal, and say how to correct it.
            if mistake:
                raise ToolRefusal(NOT_AS_ASKED, mistake)
            return arguments

        return replace(tool, parse=parse)

    def _without_fillers(self, arguments: Any) -> Any:
        """A small model fills in every argument. With old data, today would be the wrong day."""
        today = self.store.today()
        fillers = {"window_days": 0} | ({} if str(today) in self.text else {"as_of": today})
        unmeant = [name for name, each in fillers.items() if getattr(arguments, name, None) == each]
        return arguments.model_copy(update=dict.fromkeys(unmeant))

    def _mistakes(self, arguments: Any) -> Iterator[str]:
        figures = [each for each in mentions_in(plain(self.text)) if isinstance(each, Figure)]
        if isinstance(arguments, MetricArguments) and arguments.metric not in WITH_A_WINDOW:
            days = [each.value for each in figures if each.is_duration]
            if arguments.window_days in days:
                yield _NOT_BY_DAYS
        if rules := getattr(arguments, "rules", None):
            for condition in conditions(parse_rules(segment_of(self.store, rules).rules)):
                yield from self._wrong_bound(condition, figures)
        if isinstance(arguments, DraftArguments):
            for arm in arguments.arms:
                if arm.has_offer:
                    yield from self._other_figures(arm.offer, figures)
        elif action := getattr(arguments, "action", None):
            yield from self._other_figures(action, figures)

    def _wrong_bound(self, condition: Condition, figures: list[Figure]) -> Iterator[str]:
        """Only a number that stands once in the task is sure to be the one in the rule."""
        if not isinstance(condition.value, int):
            return
        is_money = FIELDS[condition.field].kind == "money"
        value = self._amount(condition.value) if is_money else condition.value
        if len(same := [each for each in figures if each.value == value]) != 1:
            return
        if same[0].is_duration and not condition.field.startswith("days_"):
            return
        for sign, words in _BOUNDS.items():
            if self._stands_by(same[0], *words):
                if condition.op not in _FITTING[sign]:
                    field = condition.field.removesuffix("_minor")
                    yield f"The task's bound is {field} {sign} {value}. Call it again with that."
                return

    def _other_figures(self, action: Any, figures: list[Figure]) -> Iterator[str]:
        """A model may choose an offer's size only where the task gives none, or asks it to."""
        if _LEAVES_THE_SIZE_OPEN.search(self.text):
            return
        sizes = [each.text for each in figures if self._stands_by(each, *_A_SIZE)]
        offer = offer_of(self.store, action)
        for name, kind in _OF_AN_OFFER.items():
            if sizes and (number := getattr(offer, name, None)):
                value = self._amount(number) if kind is Kind.MONEY else number
                if value not in self.seen().values[kind]:
                    yield (
                        "The offer has a figure that nobody gave. Call it again with just the "
                        f"offer that the task asks for. Its figures are {' and '.join(sizes)}."
                    )

    def _stands_by(self, figure: Figure, before: str, after: str) -> bool:
        text = plain(self.text)
        return bool(
            re.search(rf"\b(?:{before}) $", text[: figure.start], re.IGNORECASE)
            or re.match(after, text[figure.end :], re.IGNORECASE)
        )

    def _amount(self, minor: int) -> Decimal:
        return Decimal(minor).scaleb(-DIGITS[self.store.currency])
