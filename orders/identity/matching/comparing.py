"""Says, for many pairs at once, how well each part agrees and how likely that is by chance."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from orders.identity.matching.blocking import unpack
from orders.identity.matching.normalise import VOCABULARY
from orders.identity.matching.population import IMAGINED, Array, Column, Population
from orders.identity.rules import Level

ADDRESS_PARTS = ("postcode", "city", "region", "street", "line2", "number", "unit")

# At least this share of a value's letters must match for a typo, and for a likeness.
_TYPO, _ALIKE = 0.7, 0.55
# One record in this many has the e-mail address, or the phone number, of a stranger's record.
_STRANGER_HAS = {"email": 250, "phone": 60}
_CHANCE_OF = {Level.INITIAL: 0.07, Level.ALIKE: 0.02, Level.DIFFERENT: 1.0}

_CLOSE_NAMES = frozenset(VOCABULARY["close_names"].split())
_FORMS: defaultdict[str, set[str]] = defaultdict(set)
for _line in VOCABULARY["name_forms"].splitlines():
    for _form in _line.split():
        _FORMS[_form].update(_line.split())
_DIGITS = re.compile(r"\d+")


class Agreement(NamedTuple):
    level: Array
    chance: Array  # that two unrelated records would agree so well

    @property
    def agrees(self) -> Array:
        return (self.level >= Level.SAME) & (self.level <= Level.INITIAL)

    def where(self, condition: Array, other: "Agreement") -> "Agreement":
        """Returns this agreement, with `other`'s values wherever the condition holds."""
        return Agreement(*(np.where(condition, o, s) for s, o in zip(self, other, strict=True)))


Comparison = dict[str, Agreement]


class Comparer:
    def __init__(self, people: Population) -> None:
        self.people = people
        self._crowd = people.size + IMAGINED
        names = people["given"].texts
        self._lengths = np.fromiter(map(len, names), np.int32, len(names))
        self._initials = np.array([ord(name[0]) if name else 0 for name in names])
        self._has_forms = np.array([name in _FORMS for name in names])
        self._second_initials = self._initials[people["second"].codes]
        self._phone_endings = people["phone"].cut(slice(-7, None))
        # Where numbers are handed out in a row, one digit's difference is no sign of a typo.
        phones = np.sort(people["phone"].texts[1:].astype(str)).astype(object)
        in_a_row = np.count_nonzero(_edits(phones[:-1], phones[1:]) == 1)
        self._phones_are_scattered = in_a_row <= 1 + len(phones) / 10

    def compare(self, pairs: Array) -> Comparison:
        a, b = unpack(pairs)
        found = {"email": self._email(a, b), "phone": self._phone(a, b)}
        found["given"], found["family"] = self._name(a, b)
        found |= self._address(a, b)
        for part, (level, chance) in found.items():
            for fixed, usual in _CHANCE_OF.items():
                chance[level == fixed] = usual
            what = "home" if part in ADDRESS_PARTS else part
            if (is_shared := self.people.is_shared.get(what)) is not None:
                level[(is_shared[a] | is_shared[b]) & (level != Level.MISSING)] = Level.SHARED
        return found

    def _contact(self, part: str, a: Array, b: Array) -> tuple[Array, Array, Array, Array]:
        column = self.people[part]
        level = _exactly(column.codes[a], column.codes[b])
        holders = np.maximum(self.people.holders[part][a], self.people.holders[part][b])
        chance = (holders**2 / (self._crowd * _STRANGER_HAS[part])).astype(np.float32)
        return level, chance, column.texts[column.codes[a]], column.texts[column.codes[b]]

    def _email(self, a: Array, b: Array) -> Agreement:
        level, chance, ones, others = self._contact("email", a, b)
        mailbox = self.people["mailbox"]
        at = np.flatnonzero(level == Level.DIFFERENT)
        edits = _edits(ones[at], others[at])
        same_mailbox = mailbox.codes[a[at]] == mailbox.codes[b[at]]
        level[at[same_mailbox]] = Level.ALIKE
        typos = at[(edits == 1) | (same_mailbox & (edits == 2))]
        # Mail providers give ann1@ and ann2@ to different people, so a changed digit is no typo.
        typos = typos[_each(_same_digits, ones[typos], others[typos])]
        level[typos] = Level.TYPO
        # Namesakes choose addresses that are a letter apart, unless digits set them apart.
        has_digits = _each(lambda one, _: bool(_DIGITS.search(one)), ones[typos], others[typos])
        chance[typos] = np.where(has_digits, 1 / self._crowd, 1 / IMAGINED)
        return Agreement(level, chance)

    def _phone(self, a: Array, b: Array) -> Agreement:
        level, chance, ones, others = self._contact("phone", a, b)
        differs = level == Level.DIFFERENT
        same_ending = self._phone_endings[a] == self._phone_endings[b]
        if self._phones_are_scattered:
            at = np.flatnonzero(differs & ~same_ending)  # Another area code is another number.
            typos = at[_edits(ones[at], others[at]) == 1]
            level[typos], chance[typos] = Level.TYPO, 1 / self._crowd
        # One of them may have a country or an area code that the other lacks.
        at = np.flatnonzero(differs & same_ending)
        longer = _each(lambda x, y: x.endswith(y) or y.endswith(x), ones[at], others[at])
        level[at[longer]] = Level.SAME
        return Agreement(level, chance)

    def _name(self, a: Array, b: Array) -> tuple[Agreement, Agreement]:
        first, last = self.people["given"], self.people["family"]
        given, family = self._given(first.codes[a], first.codes[b]), _spelling(last, last, a, b)

        # The names may be swapped, or the only word of one may be the other's surname.
        one, other = _spelling(first, last, a, b), _spelling(last, first, a, b)
        is_swapped = (one.agrees | other.agrees) & ~given.agrees & ~family.agrees
        is_swapped |= one.agrees & other.agrees & ~(given.agrees & family.agrees)
        # If only one word agrees, it is safer to take it for the surname.
        given = given.where(is_swapped, one.where(one.agrees, other))
        family = family.where(is_swapped, other.where(one.agrees, one))

        second, generation = self.people["second"].codes, self.people["generation"].codes
        is_double = (second[a] > 0) & (second[a] == last.codes[b])
        is_double |= (second[b] > 0) & (second[b] == last.codes[a])
        family.level[is_double & ~family.agrees] = Level.SHORT
        self._mend_stray_spaces(a, b, given, family)

        initials = _exactly(self._second_initials[a], self._second_initials[b])
        is_relative = (initials == Level.DIFFERENT) & ~is_swapped | (generation[a] != generation[b])
        given.level[is_relative & given.agrees] = Level.ALIKE
        return given, family

    def _given(self, ones: Array, others: Array) -> Agreement:
        column = self.people["given"]
        level, chance = _spelled(column, column, ones, others)
        texts = column.texts

        at = np.flatnonzero(level == Level.TYPO)
        fewer, more = np.sort([column.counts[ones[at]], column.counts[others[at]]], axis=0)
        both_are_usual = (fewer >= 10) & (fewer * 10 >= more)
        two_names = both_are_usual | _each(_are_two_names, texts[ones[at]], texts[others[at]])
        level[at[two_names]] = Level.ALIKE

        same_initial = self._initials[ones] == self._initials[others]
        have_forms = self._has_forms[ones] & self._has_forms[others]
        at = np.flatnonzero((level >= Level.ALIKE) & (same_initial | have_forms))
        level[at[_each(_is_short_form, texts[ones[at]], texts[others[at]])]] = Level.SHORT
        is_initial = np.minimum(self._lengths[ones], self._lengths[others]) == 1
        level[is_initial & same_initial] = Level.INITIAL
        return Agreement(level, chance)

    def _mend_stray_spaces(self, a: Array, b: Array, given: Agreement, family: Agreement) -> None:
        """Compares the whole of two names that break into different numbers of words."""
        whole = self.people["name"]
        words = sum((self.people[p].codes > 0).astype(np.int8) for p in ("second", "family"))
        is_open = (words[a] != words[b]) | (whole.codes[a] == whole.codes[b])  # type: ignore[index]
        at = np.flatnonzero(is_open & (whole.codes[a] > 0) & ~(given.agrees & family.agrees))
        ones, others = whole.texts[whole.codes[a[at]]], whole.texts[whole.codes[b[at]]]
        at = at[_likeness(ones, others) >= 0.85]
        for part in (given, family):
            mended = at[~part.agrees[at] & (part.level[at] != Level.MISSING)]
            part.level[mended] = Level.TYPO

    def _address(self, a: Array, b: Array) -> Comparison:
        people = self.people
        found = {p: _spelling(people[p], people[p], a, b) for p in ("city", "street", "line2")}
        for part in ("postcode", "region", "number", "unit"):
            codes, shares = people[part].codes, people[part].shares
            chance = np.maximum(shares[codes[a]], shares[codes[b]])
            found[part] = Agreement(_exactly(codes[a], codes[b]), chance)

        (level, chance), postcode = found["postcode"], people["postcode"]
        at = np.flatnonzero(level == Level.DIFFERENT)
        typos = at[_edits(*(postcode.texts[postcode.codes[side[at]]] for side in (a, b))) == 1]
        level[typos] = Level.TYPO
        chance[typos] = np.minimum(chance[typos] * 10, 1)  # Every postcode has many neighbours.

        street, line2 = people["street"], people["line2"]
        one, other = _spelling(street, line2, a, b), _spelling(line2, street, a, b)
        is_swapped = (one.agrees | other.agrees) & ~found["street"].agrees & ~found["line2"].agrees
        found["street"] = found["street"].where(is_swapped, other.where(one.agrees, one))
        found["line2"] = found["line2"].where(is_swapped, one.where(one.agrees, other))
        return found


def _exactly(ones: Array, others: Array) -> Array:
    level = np.where(ones == others, np.int8(Level.SAME), np.int8(Level.DIFFERENT))
    level[(ones == 0) | (others == 0)] = Level.MISSING
    return level


def _spelling(one: Column, other: Column, a: Array, b: Array) -> Agreement:
    return _spelled(one, other, one.codes[a], other.codes[b])


def _spelled(one: Column, other: Column, ones: Array, others: Array) -> Agreement:
    level = _exactly(ones, others)
    at = np.flatnonzero(level == Level.DIFFERENT)
    likeness = _likeness(one.texts[ones[at]], other.texts[others[at]])
    level[at[likeness >= _ALIKE]] = Level.ALIKE
    at = at[likeness >= _TYPO]
    are_numbered = _each(_other_digits, one.texts[ones[at]], other.texts[others[at]])
    level[at] = np.where(are_numbered, Level.DIFFERENT, Level.TYPO)
    # A typo is rare, but the value that it stands for is not, so the commoner share is used.
    return Agreement(level, np.maximum(one.shares[ones], other.shares[others]))


def _likeness(ones: Array, others: Array) -> Array:
    return cpdist(ones, others, scorer=OSA.normalized_similarity, score_cutoff=_ALIKE)


def _edits(ones: Array, others: Array) -> Array:
    return cpdist(ones, others, scorer=OSA.distance, score_cutoff=2)


def _each(test: Callable[[str, str], bool], ones: Array, others: Array) -> Array:
    return np.fromiter(map(test, ones, others), bool, len(ones))


def _same_digits(one: str, other: str) -> bool:
    return _DIGITS.findall(one) == _DIGITS.findall(other)


def _other_digits(one: str, other: str) -> bool:
    """5th Avenue is no typo of 6th Avenue."""
    return not (one.isalpha() or other.isalpha() or _same_digits(one, other))


def _are_two_names(one: str, other: str) -> bool:
    """Says whether these are different names that look like a typo, such as Mark and Mary."""
    short, long = sorted((one, other), key=len)
    is_feminine = long == f"{short}a" or (one[:-1] == other[:-1] and one[-1] + other[-1] in "aoa")
    return is_feminine or (one in _CLOSE_NAMES and other in _CLOSE_NAMES)


def _is_short_form(one: str, other: str) -> bool:
    if other in _FORMS.get(one, ()):
        return True
    short, long = sorted((one, other), key=len)
    return 3 <= len(short) < len(long) - 2 and long.startswith(short) and short not in _CLOSE_NAMES
