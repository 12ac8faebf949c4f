"""The language of segment rules: validated here, and compiled to SQL in `compiler`."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tenants.base.money import MAX_MINOR, format_money
from tenants.base.refusals import Refusal

MAX_DEPTH = 6
MAX_CONDITIONS = 50
MAX_DAYS = 36500
MAX_VALUES = 100
LONGEST_TEXT = 100

_COMPARISONS = {
    "eq": "exactly",
    "gte": "at least",
    "lte": "at most",
    "gt": "more than",
    "lt": "less than",
    "between": "between",
}
_MATCHES = {"eq": "", "in": "one of", "contains": "contains"}


_RANGES = {
    "days": (0, MAX_DAYS),
    "count": (0, 10**9),
    "money": (0, MAX_MINOR),
    "score": (1, 5),
    "percent": (0, 100),
}


@dataclass(frozen=True)
class Field:
    label: str
    sentence: str
    kind: str  # text, or a key of _RANGES
    about_purchases: bool = True

    @property
    def operators(self) -> dict[str, str]:
        return _MATCHES if self.kind == "text" else _COMPARISONS

    @property
    def range(self) -> tuple[int, int]:
        return _RANGES[self.kind]

    def show(self, value: Any, currency: str) -> str:
        return format_money(value, currency) if self.kind == "money" else str(value)


FIELDS = {
    "days_since_last_order": Field(
        "Days since the last purchase", "the last purchase was {} days ago", "days"
    ),
    "days_since_first_order": Field(
        "Days since the first purchase", "the first purchase was {} days ago", "days"
    ),
    "order_count": Field("Number of purchases", "the number of purchases is {}", "count"),
    "total_spent_minor": Field("Total spend", "the total spend is {}", "money"),
    "average_spent_minor": Field("Average spend", "the average purchase is {}", "money"),
    "recency_score": Field("Recency score (1 to 5)", "the recency score is {}", "score"),
    "frequency_score": Field("Frequency score (1 to 5)", "the frequency score is {}", "score"),
    "monetary_score": Field("Monetary score (1 to 5)", "the monetary score is {}", "score"),
    "refund_percent": Field("Share refunded (%)", "the share refunded is {}%", "percent"),
    "days_overdue": Field("Days overdue", "the next purchase is {} days overdue", "days"),
    "chance_to_buy_percent": Field(
        "Chance to buy in 90 days (%)", "the chance to buy in 90 days is {}%", "percent"
    ),
    "expected_spend_minor": Field(
        "Expected spend in 90 days", "the expected spend in 90 days is {}", "money"
    ),
    "product": Field("Product bought (SKU or name)", "a product bought is {}", "text"),
    "first_product": Field(
        "Product in the first purchase", "a product in the first purchase is {}", "text"
    ),
    "category": Field("Category bought", "a category bought is {}", "text"),
    "tag": Field("Tag", "a tag is {}", "text", False),
    "shop_tag": Field("Tag or role in the shop", "a tag in the shop is {}", "text", False),
    "country": Field("Country", "the country is {}", "text", False),
    "days_since_last_offer": Field(
        "Days since the last coupon", "the last coupon was {} days ago", "days", False
    ),
}


@dataclass(frozen=True)
class Condition:
    field: str
    op: str
    value: Any

    @property
    def values(self) -> list[Any]:
        return self.value if isinstance(self.value, list) else [self.value]


@dataclass(frozen=True)
class Group:
    kind: str  # all, any or not
    rules: tuple["Rule", ...]


Rule = Condition | Group


def lapsed(low: int = 30, high: int = 90) -> dict[str, Any]:
    return {"all": [{"field": "days_since_last_order", "op": "between", "value": [low, high]}]}


def rule_language() -> str:
    """The whole language in a paragraph, for a model's tool description."""
    numbers = ", ".join(name for name, field in FIELDS.items() if field.kind != "text")
    texts = ", ".join(name for name, field in FIELDS.items() if field.kind == "text")
    return (
        'A rule is {"field", "op", "value"}, {"all": [rules]}, {"any": [rules]} or {"not": rule}, '
        f"up to {MAX_DEPTH} deep and {MAX_CONDITIONS} conditions. "
        f"Whole-number fields: {numbers}. Their ops: {', '.join(_COMPARISONS)}; between takes "
        "[low, high] and includes both. *_minor is in minor units (500 is 5.00). Scores run from "
        "1 to 5, the best. *_percent runs from 0 to 100. Chance and expected spend forecast the "
        "next 90 days. days_overdue is past their usual gap. Never having had an offer counts as "
        f"longest ago. Text fields: {texts}. Their ops: eq, in with a list, or contains; case is "
        "ignored. product and first_product are a SKU or name that was bought. shop_tag is the "
        f"shop's own tag, such as wholesale. Example: {json.dumps(lapsed())}"
    )


def parse_rules(rules: Any) -> Rule:
    rule = _parse(rules, "rules", 0)
    if sum(1 for _ in conditions(rule)) > MAX_CONDITIONS:
        raise _invalid("rules", f"use at most {MAX_CONDITIONS} conditions")
    return rule


def conditions(rule: Rule) -> Iterator[Condition]:
    if isinstance(rule, Condition):
        yield rule
    else:
        for part in rule.rules:
            yield from conditions(part)


def requirements(rule: Rule) -> Iterator[Rule]:
    """The parts that must each hold for the whole to hold."""
    if isinstance(rule, Group) and rule.kind == "all":
        for part in rule.rules:
            yield from requirements(part)
    else:
        yield rule


def describe(rule: Rule, currency: str, *, nested: bool = False) -> str:
    if isinstance(rule, Condition):
        field = FIELDS[rule.field]
        shown = [field.show(value, currency) for value in rule.values]
        joined = {"between": " and ", "contains": " or "}.get(rule.op, ", ").join(shown)
        frame = field.sentence.replace("is {}", "{}") if rule.op == "contains" else field.sentence
        sentence = frame.format(f"{field.operators[rule.op]} {joined}".strip())
        includes_never = rule.field == "days_since_last_offer" and rule.op in ("gt", "gte")
        return f"{sentence} or never" if includes_never else sentence
    if rule.kind == "not":
        return f"not ({describe(rule.rules[0], currency)})"
    parts = [describe(part, currency, nested=True) for part in rule.rules]
    text = (", and " if rule.kind == "all" else ", or ").join(parts) or "no rule applies"
    return f"({text})" if nested and len(parts) > 1 else text


def _parse(node: Any, path: str, depth: int) -> Rule:
    if depth > MAX_DEPTH:
        raise _invalid(path, f"nest rules at most {MAX_DEPTH} deep")
    keys = set(node) if isinstance(node, dict) else None
    if keys == {"field", "op", "value"}:
        return _condition(node, path)
    if keys == {"not"}:
        return Group("not", (_parse(node["not"], f"{path}.not", depth + 1),))
    if keys in ({"all"}, {"any"}):
        ((kind, parts),) = node.items()
        # An empty `all` at the top is how to say "every customer".
        fewest = 0 if (kind, depth) == ("all", 0) else 1
        if not isinstance(parts, list) or not fewest <= len(parts) <= MAX_CONDITIONS:
            raise _invalid(f"{path}.{kind}", f"give a list of 1 to {MAX_CONDITIONS} rules")
        return Group(
            kind, tuple(_parse(p, f"{path}.{kind}[{i}]", depth + 1) for i, p in enumerate(parts))
        )
    raise _invalid(path, "give an object with `all`, `any` or `not`, or `field`, `op` and `value`")


def _condition(node: dict[str, Any], path: str) -> Condition:
    name, op, value = node["field"], node["op"], node["value"]
    if not isinstance(name, str) or name not in FIELDS:
        raise _invalid(path, f"use one of the fields {', '.join(FIELDS)}")
    field = FIELDS[name]
    if not isinstance(op, str) or op not in field.operators:
        raise _invalid(path, f"for {name}, use one of the operators {', '.join(field.operators)}")
    takes_list = op in ("between", "in") or (op == "contains" and isinstance(value, list))
    values = value if takes_list else [value]
    if not isinstance(values, list) or not 1 <= len(values) <= MAX_VALUES:
        raise _invalid(path, f"give `{op}` a list of values")
    if field.kind == "text":
        if not all(
            isinstance(v, str) and 0 < len(v) <= LONGEST_TEXT and v.isprintable() for v in values
        ):
            raise _invalid(path, f"give {name} text of up to {LONGEST_TEXT} characters")
        if op == "contains" and not all(map(str.strip, values)):
            raise _invalid(path, "give `contains` more than spaces")
    elif not all(type(v) is int and field.range[0] <= v <= field.range[1] for v in values):
        raise _invalid(path, f"give {name} whole numbers from {field.range[0]} to {field.range[1]}")
    if op == "between" and (len(values) != 2 or values[0] > values[1]):
        raise _invalid(path, "give `between` two numbers, the lower one first")
    return Condition(name, op, value)


def _invalid(path: str, advice: str) -> Refusal:
    return Refusal("invalid_rules", f"At {path}: {advice}.")
