"""Finds the orders, items and variants that a customer's message names.

A model may be held to a list of valid ids, and then picks a valid one even when it is wrong. These
functions let code compare its pick with what was written. None of them can allow anything.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from orders.returns.evidence import normalised, noun_of, words_of
from orders.returns.units import Unit

_REFERENCE = re.compile(r"(\border(?: (?:number|no\.?|id))?:? ?)?((?<!\w)#?\w+(?:[-/.]\w+)*)")
_OF_A_UNIT = re.compile(r"-\d+-\d+$")
_SHORTEST_BARE_NUMBER = 3
_EVERYTHING = frozenset("all both each entire everything other others rest whole".split())
_SEVERAL = re.compile(r"\b(?:two|three|four|five|six|pair|them|they|x ?\d+|\d\d? ?x?)\b(?!-)")
_SIZE = re.compile(r"x+[sl]|[2-6]xl")


@dataclass(frozen=True)
class OrderMentions:
    own: tuple[str, ...]  # These are the customer's orders, spelt as the shop spells them.
    unknown: frozenset[str]  # These look like orders, and are not the customer's.
    numbers: frozenset[str]  # These are all the words that have a digit.


def orders_in(message: str, own_numbers: Collection[str]) -> OrderMentions:
    """Only the customer's own orders are consulted, so the result tells nothing of another's."""
    by_key = {key_of(number): number for number in own_numbers}
    by_digits = {re.sub(r"\D", "", number): number for number in own_numbers}
    shapes = {_shape(number) for number in own_numbers} - {"0"}
    own, unknown, numbers = [], set(), set()
    for cue, word in _REFERENCE.findall(normalised(message)):
        key = key_of(word)
        key = key if key in by_key else _OF_A_UNIT.sub("", key)
        digits = sum(map(str.isdigit, key))
        is_distinct = digits >= _SHORTEST_BARE_NUMBER or (digits and not word.isdigit())
        if digits:
            numbers.add(key)
        if number := (cue or is_distinct) and (by_key.get(key) or (cue and by_digits.get(key))):
            own.append(number)
        elif (cue and is_distinct) or (digits and _shape(_OF_A_UNIT.sub("", word)) in shapes):
            unknown.add(key)
    return OrderMentions(tuple(dict.fromkeys(own)), frozenset(unknown), frozenset(numbers))


def key_of(number: str) -> str:
    return normalised(number).lstrip("#")


def _shape(number: str) -> str:
    return re.sub(r"\d+", "0", normalised(number))


def names_its_kind(message: str, unit: Unit) -> bool:
    """Whether the message has the unit's noun, such as "tee", or else its SKU or its name."""
    noun = noun_of(unit.line)
    names = {noun, f"{noun}s", f"{noun}es"} if noun else set()
    return not {*names, key_of(unit.name), unit.line.sku.lower()}.isdisjoint(words_of(message))


def names_only_others(message: str, unit: Unit, others: Iterable[Unit]) -> bool:
    if not noun_of(unit.line):
        return False
    own_words = {word for word in words_of(unit.line.product) if len(word) > len("the")}
    is_covered = names_its_kind(message, unit) or (own_words | _EVERYTHING) & {*words_of(message)}
    return not is_covered and any(names_its_kind(message, other) for other in others)


def names_one_piece(message: str, unit: Unit) -> bool:
    words = set(words_of(message))
    is_several = words & {*_EVERYTHING, key_of(unit.name)} or _SEVERAL.search(normalised(message))
    noun = noun_of(unit.line)
    return noun in words and not (is_several or noun.endswith("s"))


def could_be_either(message: str, unit: Unit, other: Unit) -> bool:
    """Whether two units are the same kind of thing, and no written word prefers the first."""
    if (noun_of(unit.line) or unit.goods) != (noun_of(other.line) or other.goods):
        return False
    return (_words_for(unit) - _words_for(other)).isdisjoint(words_of(message))


def _words_for(unit: Unit) -> set[str]:
    return {key_of(unit.name), *words_of(f"{unit.label} {unit.line.sku}")}


def names_another_variant(message: str, chosen: str, owned: str, others: Iterable[str]) -> bool:
    """Each variant is given as its words, such as "TEE-L L". `owned` is the one that comes back."""
    words = set(words_of(message)) - set(words_of(owned))
    if words & set(words_of(chosen)):
        return False
    return any(map(_SIZE.fullmatch, words)) or bool(words & set(words_of(" ".join(others))))
