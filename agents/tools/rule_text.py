"""Reads segment rules that are written like a WHERE clause, which is easier for a model than JSON.

The text is only translated. `orders.segments.rules` still decides what is a valid rule.
"""

import re
from typing import Any

from orders.segments.rules import FIELDS, MAX_DEPTH
from tenants.base.money import to_minor
from tenants.base.refusals import Refusal

# Money is written as people write it, so its fields lose their suffix.
_NAMES = {name.removesuffix("_minor"): name for name in FIELDS}
_SIGNS = {"=": "eq", "==": "eq", "is": "eq", ">=": "gte", "<=": "lte", ">": "gt", "<": "lt"}
_NOT_EQUAL = ("!=", "<>")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d+)?")
_TOKEN = re.compile(rf"""'(?:[^']|'')*'|"[^"]*"|[<>=!]+|{_GROUPED.pattern}|[^\s<>=!(),\[\]]+|\S""")
# Anything else without quotes may be meant as a list, a pattern or the lack of a value.
_BARE_TEXT = re.compile(r"(?!(?:null|none|empty|blank|any|set|true|false)$)\w[\w./-]*", re.I)
_CLOSING = {"(": ")", "[": "]"}
# A small model copies what it is shown, so each example has one condition.
RULE_EXAMPLES = (
    '"order_count = 2", "order_count >= 5", "days_since_last_order > 45" or '
    '"days_since_last_order between 60 and 120"'
)


def rule_text_help() -> str:
    def named(*kinds: str) -> str:
        return ", ".join(short for short, name in _NAMES.items() if FIELDS[name].kind in kinds)

    return (
        f"Only the conditions asked for, like {RULE_EXAMPLES}. "
        "Use =, >, <, >=, <=, between, and, or, not. "
        f"Whole numbers: {named('count', 'days', 'percent')}; from 1 to 5: {named('score')}. "
        f"Money, as in 50.00: {named('money')}. "
        f"Text, as the shop spells it, as in product contains 'hat': {named('text')}. "
        "How many times they bought is order_count. For N or more, write >= N. "
        "For all customers write: everyone. Never filter by consent: that is done for you."
    )


def rules_from_text(text: str, currency: str) -> dict[str, Any]:
    if text.strip().casefold() in ("everyone", "all"):
        return {"all": []}
    parser = _Parser(_TOKEN.findall(text), currency)
    rules = parser.alternatives(depth=0)
    if parser.peek():
        raise _invalid("Join conditions with `and` or `or`, and put text in 'quotes'.")
    return rules if "all" in rules else {"all": [rules]}


class _Parser:
    def __init__(self, tokens: list[str], currency: str) -> None:
        self._tokens, self._currency = tokens, currency

    def peek(self) -> str:
        return self._tokens[0].casefold() if self._tokens else ""

    def alternatives(self, depth: int) -> dict[str, Any]:
        parts = [self._requirements(depth)]
        while self._skip("or"):
            parts.append(self._requirements(depth))
        return {"any": parts} if parts[1:] else parts[0]

    def _requirements(self, depth: int) -> dict[str, Any]:
        parts = [self._term(depth)]
        while self._skip("and"):
            parts.append(self._term(depth))
        return {"all": parts} if parts[1:] else parts[0]

    def _term(self, depth: int) -> dict[str, Any]:
        if depth > MAX_DEPTH:
            raise _invalid(f"Nest rules at most {MAX_DEPTH} deep.")
        if self._skip("not"):
            return {"not": self._term(depth + 1)}
        if self._skip("("):
            inner = self.alternatives(depth + 1)
            self._require(")")
            return inner
        return self._condition()

    def _condition(self) -> dict[str, Any]:
        field = _NAMES.get(self._take().casefold())
        if not field:
            raise _invalid(
                f"Start each condition with one of these fields: {', '.join(_NAMES)}. "
                "Consent is no field: leave it out."
            )
        is_negated, sign = self._skip("not"), self._take().casefold()
        if sign in _NOT_EQUAL or (sign == "is" and self._skip("not")):
            is_negated, sign = not is_negated, "="
        op = _SIGNS.get(sign, sign)
        if op not in FIELDS[field].operators:
            signs = "=, in or contains" if FIELDS[field].kind == "text" else "=, >, < or between"
            raise _invalid(f"After {field.removesuffix('_minor')}, write {signs}, and a value.")
        value: Any
        if self.peek() in _CLOSING:
            closing, value = _CLOSING[self._take()], [self._value(field)]
            while self._skip(","):
                value.append(self._value(field))
            self._require(closing)
        elif op == "between":
            low = self._value(field)
            self._require("and", "to")
            value = [low, self._value(field)]
        else:
            value = self._value(field)
        condition = {"field": field, "op": op, "value": value}
        return {"not": condition} if is_negated else condition

    def _value(self, field: str) -> int | str:
        token, kind = self._take(), FIELDS[field].kind
        if token[0] in "'\"":
            if not token[1:].endswith(token[0]):
                raise _invalid("Close the quotation marks.")
            token = token[1:-1].replace("''", "'")
        elif kind == "text" and not _BARE_TEXT.fullmatch(token):
            raise _invalid("Put each text in 'plain quotes'. No filter tests for a missing value.")
        if kind == "text":
            return token
        number = token.replace(",", "") if _GROUPED.fullmatch(token) else token
        if kind == "money":
            self._skip(self._currency.casefold())
            return to_minor(number, self._currency)
        number = number.removesuffix("%") if kind == "percent" else number
        if not number.isdecimal():
            raise _invalid(f"Compare {field} with a whole number.")
        return int(number)

    def _take(self) -> str:
        if not self._tokens:
            raise _invalid("Each condition needs a field, a comparison and a value.")
        return self._tokens.pop(0)

    def _skip(self, *words: str) -> bool:
        return self.peek() in words and bool(self._take())

    def _require(self, *words: str) -> None:
        if not self._skip(*words):
            raise _invalid(f"`{words[0]}` is missing.")


def _invalid(advice: str) -> Refusal:
    """It gives no figure as an example, since an answer may quote what a tool has said."""
    form = "FIELD >= NUMBER and FIELD between LOW and HIGH"
    return Refusal("invalid_rules", f"{advice} Call it again, with rules in the form: {form}")
