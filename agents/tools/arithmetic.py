"""Plain arithmetic on figures that a run has seen.

The result counts as observed, so an invented number must not get in. Every number has to pass the
verifier's own test, apart from three constants in the places where they only restate a figure:

- 100, to turn a ratio into a percentage, or to take a percentage of something;
- 1 or 100%, added to or taken from a ratio or a percentage;
- the number of terms of a sum, to take their mean.

Python's parser reads the expression, and nothing evaluates it but the four operations here.
"""

import ast
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum, auto
from fractions import Fraction
from math import prod
from typing import Annotated, NamedTuple

from pydantic import Field

from agents.harness.types import Effect
from agents.tools.base import Result, tool
from tenants.base.money import DIGITS
from tenants.base.refusals import Refusal
from tenants.base.schemas import StrictSchema

MOST_NUMBERS, LONGEST, LARGEST = 16, 300, 10**15

_NUMBER = re.compile(r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?: ?%)?", re.ASCII)
_CODE = re.compile(rf"\b(?:{'|'.join(DIGITS)})\b")
_SIGN = re.compile("[$€£¥₹]")
_PLAIN_SIGNS = str.maketrans("×÷−–", "*/--")


class _Unit(Enum):
    PLAIN = auto()
    RATIO = auto()
    SHARE = auto()  # It was written as 25%, and its value is 0.25.
    HUNDREDTHS = auto()  # It was multiplied by 100, and its value is 25.


class _Value(NamedTuple):
    number: Fraction
    unit: _Unit = _Unit.PLAIN
    is_difference: bool = False  # One percentage less another is in points.


class Calculation(StrictSchema):
    expression: Annotated[
        str, Field(max_length=LONGEST, description="Numbers with + - * / and brackets.")
    ]


@dataclass(frozen=True)
class ArithmeticTools:
    # Says whether a figure, such as "25.5%", has been seen.
    is_known: Callable[[str], bool]

    @tool(Effect.READ, summary="{expression} = {result}")
    def calculate(self, arguments: Calculation) -> Result:
        """Does arithmetic on figures from earlier results or the task."""
        return {"expression": arguments.expression, **work_out(arguments.expression, self.is_known)}


def work_out(expression: str, is_known: Callable[[str], bool]) -> dict[str, str]:
    text = expression.translate(_PLAIN_SIGNS)
    for currency in (_CODE, _SIGN):
        if len(set(currency.findall(text))) > 1:
            raise Refusal("invalid_expression", "Amounts in two currencies cannot be combined.")
        text = currency.sub(" ", text)
    numbers = [found.replace(",", "").replace(" ", "") for found in _NUMBER.findall(text)]
    if not 2 <= len(numbers) <= MOST_NUMBERS or re.search(r"[^-+*/() ]", _NUMBER.sub("", text)):
        raise _malformed()
    # Each number becomes a name, so that its exact digits and its % sign survive the parser.
    places = iter(range(len(numbers)))
    try:
        tree = ast.parse(_NUMBER.sub(lambda _: f" n{next(places)} ", text).strip(), mode="eval")
        value = _Evaluation(numbers, is_known).value_of(tree.body)
    except SyntaxError:
        raise _malformed() from None
    except ZeroDivisionError:
        raise Refusal("division_by_zero", "That divides by zero, so it has no result.") from None
    if abs(value.number) > LARGEST:
        raise Refusal("invalid_expression", "The result is too large to be a figure of a shop.")
    if value.unit in (_Unit.SHARE, _Unit.HUNDREDTHS):
        number = value.number * (100 if value.unit is _Unit.SHARE else 1)
        return {"result": _written(number) + (" points" if value.is_difference else "%")}
    if value.unit is _Unit.RATIO and abs(value.number) <= 1:
        return {"result": _written(value.number), "as_percent": f"{_written(value.number * 100)}%"}
    # An amount of money keeps its decimals.
    decimals = max((len(n.partition(".")[2]) for n in numbers if "%" not in n), default=0)
    return {"result": _written(value.number, min(decimals, 2))}


@dataclass(frozen=True)
class _Evaluation:
    numbers: list[str]
    is_known: Callable[[str], bool]

    def value_of(self, node: ast.expr) -> _Value:
        match node:
            case ast.Name():
                return self._figure(self._text(node))
            case ast.UnaryOp(ast.USub(), operand):
                value = self.value_of(operand)
                return value._replace(number=-value.number)
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return self._sum(_terms(node))
            case ast.BinOp(op=ast.Mult() | ast.Div()):
                return self._product(list(_chain(node, ast.Mult, ast.Div)))
        raise _malformed()

    def _sum(self, terms: list[tuple[int, ast.expr]]) -> _Value:
        for (sign, node), (other_sign, other) in (terms, terms[::-1]) if len(terms) == 2 else ():
            if self._text(node) in ("1", "100%"):
                rest = self.value_of(other)
                if rest.unit in (_Unit.RATIO, _Unit.SHARE):
                    return _Value(sign + other_sign * rest.number, rest.unit)
                whole = self.value_of(node)
                return self._added([(sign, whole), (other_sign, rest)])
        return self._added([(sign, self.value_of(node)) for sign, node in terms])

    def _added(self, terms: list[tuple[int, _Value]]) -> _Value:
        units = {value.unit for _, value in terms}
        if units == {_Unit.PLAIN, _Unit.RATIO}:
            units = {_Unit.PLAIN}
        if len(units) > 1:
            raise Refusal(
                "invalid_expression", "Add percentages only to percentages, with their %."
            )
        total = sum((sign * value.number for sign, value in terms), Fraction())
        return _Value(total, units.pop(), any(sign < 0 for sign, _ in terms))

    def _product(self, factors: list[tuple[int, ast.expr]]) -> _Value:
        (_, first), (power, last) = factors[0], factors[-1]
        count = len(_terms(first))
        if (len(factors), power, self._text(last)) == (2, -1, str(count)) and count > 1:
            total = self.value_of(first)
            return total._replace(number=total.number / count)
        hundred = next((each for each in factors if self._text(each[1]) == "100"), None)
        values = [(each[0], self.value_of(each[1])) for each in factors if each is not hundred]
        rest = _multiplied(values)
        if not hundred:
            return rest
        if hundred[0] > 0 and rest.unit in (_Unit.RATIO, _Unit.SHARE):
            return _Value(rest.number * 100, _Unit.HUNDREDTHS, rest.is_difference)
        if hundred[0] < 0 and [power for power, _ in values] == [1, 1]:
            return _Value(rest.number / 100)
        return _multiplied([*values, (hundred[0], self.value_of(hundred[1]))])

    def _figure(self, text: str) -> _Value:
        if not self.is_known(text):
            raise Refusal(
                "unknown_figure",
                f"{text} is in no result and not in the task. Read the figures with a tool first, "
                "and copy them.",
            )
        if text.endswith("%"):
            return _Value(Fraction(text[:-1]) / 100, _Unit.SHARE)
        return _Value(Fraction(text))

    def _text(self, node: ast.expr) -> str:
        return self.numbers[int(node.id[1:])] if isinstance(node, ast.Name) else ""


def _multiplied(factors: list[tuple[int, _Value]]) -> _Value:
    """Each factor comes with its power, which is 1 or -1."""
    number = prod((value.number**power for power, value in factors), start=Fraction(1))
    if len(factors) == 1:
        return factors[0][1]._replace(number=number)
    is_ratio = sum(power for power, _ in factors) == 0
    return _Value(number, _Unit.RATIO if is_ratio else _Unit.PLAIN)


def _terms(node: ast.expr) -> list[tuple[int, ast.expr]]:
    return list(_chain(node, ast.Add, ast.Sub))


def _chain(node: ast.expr, joins: type, inverts: type) -> Iterator[tuple[int, ast.expr]]:
    """Flattens a + b - c, or a * b / c. An operand that is taken away or divided by has -1."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, joins | inverts):
        yield from _chain(node.left, joins, inverts)
        yield (1 if isinstance(node.op, joins) else -1), node.right
    else:
        yield 1, node


def _written(number: Fraction, least_places: int = 0) -> str:
    exact = Decimal(number.numerator) / number.denominator
    whole, decimals = f"{exact:,.{4 if abs(number) >= 1 else 6}f}".split(".")
    return f"{whole}.{decimals.rstrip('0').ljust(least_places, '0')}".rstrip(".")


def _malformed() -> Refusal:
    return Refusal(
        "invalid_expression",
        "Write a short sum of the numbers themselves, with + - * / and brackets, and no words.",
    )
