"""The language of segment rules: validated here, and compiled to SQL in `queries`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tenants.base.money import MAX_MINOR, format_money
from tenants.base.refusals import Refusal

MAX_DEPTH = 6
MAX_CONDITIONS = 50
MAX_DAYS = 36500

_COMPARISONS = {
    "eq": "exactly",
    "gte": "at least",
    "lte": "at most",
    "gt": "more than",
    "lt": "less than",
    "between": "between",
}
_MATCHES = {"eq": "", "in": "one of"}


@dataclass(frozen=True)
class Field:
    sentence: str
    largest: int | None = None  # None for text

    @property
    def operators(self) -> dict[str, str]:
        return _MATCHES if self.largest is None else _COMPARISONS


FIELDS = {
    "days_since_last_order": Field("the last purchase was {} days ago", MAX_DAYS),
    "days_since_first_order": Field("the first purchase was {} days ago", MAX_DAYS),
    "order_count": Field("the number of purchases is {}", 10**9),
    "total_spent_minor": Field("the total spend is {}", MAX_MINOR),
    "tag": Field("a tag is {}"),
    "country": Field("the country is {}"),
}


@dataclass(frozen=True)
class Condition:
    field: str
    op: str
    value: Any


@dataclass(frozen=True)
class Group:
    kind: str  # all, any or not
    rules: tuple["Rule", ...]


Rule = Condition | Group


def lapsed(low: int = 30, high: int = 90) -> dict[str, Any]:
    return {"all": [{"field": "days_since_last_order", "op": "between", "value": [low, high]}]}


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
        values = rule.value if isinstance(rule.value, list) else [rule.value]
        shown = [format_money(v, currency) if "minor" in rule.field else str(v) for v in values]
        joined = (" and " if rule.op == "between" else ", ").join(shown)
        return field.sentence.format(f"{field.operators[rule.op]} {joined}".strip())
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
    values = value if op in ("between", "in") else [value]
    if not isinstance(values, list) or not 1 <= len(values) <= 100:
        raise _invalid(path, f"give `{op}` a list of values")
    if field.largest is None:
        if not all(isinstance(v, str) and 0 < len(v) <= 100 and v.isprintable() for v in values):
            raise _invalid(path, f"give {name} text of up to 100 characters")
    elif not all(type(v) is int and 0 <= v <= field.largest for v in values):
        raise _invalid(path, f"give {name} whole numbers from 0 to {field.largest}")
    if op == "between" and (len(values) != 2 or values[0] > values[1]):
        raise _invalid(path, "give `between` two numbers, the lower one first")
    return Condition(name, op, value)


def _invalid(path: str, advice: str) -> Refusal:
    return Refusal("invalid_rules", f"At {path}: {advice}.")
