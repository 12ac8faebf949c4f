"""Whether a customer's own sentence plainly says that an item is faulty.

This guards money, so it lists what is accepted and never what is not. The sentence must fit a
small grammar from its first word to its last, and what the customer wrote around it and since
must be made of harmless words. Everything else is unclear, and is read by a person.
"""

import re
import tomllib
from collections.abc import Iterable, Sequence
from enum import Enum
from functools import cache
from pathlib import Path

from orders.sales.rules import Line

_WORDING: dict[str, str] = tomllib.loads(
    Path(__file__).with_name("wording.toml").read_text(encoding="utf-8")
)
_HARMLESS = frozenset(_WORDING["harmless"].split())
# A product called "Not Just Any Tee" must not make "not" harmless.
_NEVER_A_NAME = frozenset({"no", "not", "non", "never", "if", "other", "old", "fine", "perfect"})
_LONGEST_SENTENCE = 300
# Stand-ins for the order's id and an item's name. A customer's text is lower-cased, so has neither.
_ORDER, _ITEM = "ORDER", "ITEM"
_SIGNATURE = re.compile(
    r"(?i:\b(thanks|thank you|regards|cheers|sincerely)),\s+[A-Z][a-z]+\.?\s*\Z"
)


class Evidence(Enum):
    PLAIN = "plain"
    UNCLEAR = "unclear"
    NOT_WRITTEN = "not_written"


def weigh(
    quote: str,
    messages: Sequence[str],
    *,
    order_number: str,
    line: Line,
    other_lines: Iterable[Line] = (),
    pieces: int = 1,
) -> Evidence:
    """`messages` come oldest first. `pieces` is how many of this item the quote has to cover."""
    wanted = normalised(quote).rstrip(".! ")
    holding = [at for at, message in enumerate(messages) if wanted in normalised(message)]
    if not wanted or not holding:
        return Evidence.NOT_WRITTEN

    since = (_SIGNATURE.sub(r"\1", message) for message in messages[holding[-1] :])
    written = [sentence for message in since for sentence in _sentences(message)]
    quoted = _sentences(quote)
    others = [other for other in other_lines if _identity(other) != _identity(line)]
    reader = _Reader(order_number, line, others)
    is_plain = (
        set(quoted) <= set(written)
        and any(reader.says_it_is_faulty(sentence, pieces) for sentence in quoted)
        and all(reader.is_harmless(sentence) for sentence in written)
    )
    return Evidence.PLAIN if is_plain else Evidence.UNCLEAR


def normalised(text: str) -> str:
    return " ".join(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'").lower().split())


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+(?:['-]\w+)*", normalised(text))


def noun_of(line: Line) -> str:
    """What the item is: "tee" for "Cloud Cotton Tee - M", and "bag" for "Hoodie Bag"."""
    name = re.split(r" - |[,(/|:]| (?:with|for|in|by|of) ", normalised(line.product))[0]
    return next((word for word in reversed(words_of(name)) if re.fullmatch(r"\D{3,}", word)), "")


class _Reader:
    def __init__(self, order_number: str, line: Line, others: Sequence[Line]) -> None:
        self.line, self.others = line, others
        number = re.escape(normalised(order_number).lstrip("#"))
        self.order = re.compile(rf"(?<![\w#-])#?{number}(?:-\d+-\d+)?(?![\w-])")
        self.other_nouns = set(map(noun_of, others)) - {noun_of(line)}
        names = {name for each in (line, *others) for name in _names(each)}
        self.known = _HARMLESS | {_ORDER} | (names - _NEVER_A_NAME - _fault_words())

    def says_it_is_faulty(self, sentence: str, pieces: int) -> bool:
        text, noun = self._prepared(sentence), noun_of(self.line)
        named = _naming(self.line).search(text) if noun else None
        if not named or len(sentence) > _LONGEST_SENTENCE:
            return False
        said = set(named[0].split())
        covers_all = noun not in said and not re.search(r"\bone of\b", text)
        if (pieces > 1 and not covers_all) or (pieces > 2 and "both" in text):
            return False
        if any(said <= _names(other) for other in self.others):
            return False
        # Ripped jeans are meant to be.
        if _fault_words() & _names(self.line) & set(words_of(text)):
            return False
        return bool(_grammar().fullmatch(text.replace(named[0], _ITEM, 1)))

    def is_harmless(self, sentence: str) -> bool:
        text = self._prepared(sentence)
        if len(text) > _LONGEST_SENTENCE:
            return False
        for line in (self.line, *self.others):
            if noun_of(line) and _grammar().fullmatch(_naming(line).sub(_ITEM, text, count=1)):
                return True
        if _grammar().fullmatch(re.sub(r"^it(?:'s| is)\b|^it\b", _pronoun_as_item, text)):
            return True
        other = re.fullmatch(r"(?:the|my) (\S+) is (?:fine|ok|okay|great|perfect)", text)
        if other and other[1] in self.other_nouns:
            return True
        rest = re.sub(rf"\b{_any('harmless_phrases')}\b", "", text)
        if rest != text and not rest.strip(" ,?"):
            return True
        # "Was it?" casts doubt, where "Can I have a refund?" does not.
        if "?" in text and not re.search(r"\b(?:refund\w*|return|money back|help|next)\b", text):
            return False
        purposes = _any("dealings")
        # Naming another item may be a correction: "Sorry, it is the tee."
        if self.other_nouns.isdisjoint(words_of(rest)):
            purposes += f"|{_any('courtesies')}|{_ORDER}"
        if not re.search(rf"\b(?:{purposes})\b", rest):
            return False
        return all(word in self.known for word in re.split(r"[\s,?]+", rest) if word)

    def _prepared(self, sentence: str) -> str:
        return self.order.sub(_ORDER, sentence).replace(f"({_ORDER})", f"in {_ORDER}")


def _sentences(text: str) -> list[str]:
    """Without a closing full stop or exclamation mark. A question mark or an ellipsis stays."""
    parts = (part for row in text.splitlines() for part in re.split(r"(?<=[.!?])\s+", row))
    return [re.sub(r"(?<![.?])(?:\.|!+)$", "", normalised(part)) for part in parts if part.strip()]


def _pronoun_as_item(pronoun: re.Match[str]) -> str:
    return _ITEM if pronoun[0] == "it" else f"{_ITEM} is"


def _identity(line: Line) -> tuple[str, str, str]:
    return line.sku, line.product, line.variant


def _names(line: Line) -> set[str]:
    noun = noun_of(line)
    return {*words_of(" ".join(_identity(line))), *((f"{noun}s", f"{noun}es") if noun else ())}


def _naming(line: Line) -> re.Pattern[str]:
    """The item's noun, with any other words of its name before it."""
    whole = re.escape(" ".join(words_of(line.product)))
    own = "|".join(map(re.escape, sorted(_names(line) - _NEVER_A_NAME)))
    noun = re.escape(noun_of(line))
    return re.compile(rf"(?<![\w-])(?:{whole}|(?:(?:{own}) )*{noun}(?:e?s)?)(?![\w-])")


def _phrases(name: str) -> list[str]:
    return [" ".join(phrase.split()) for phrase in _WORDING[name].split(",")]


def _any(name: str) -> str:
    return f"(?:{'|'.join(map(re.escape, _phrases(name)))})"


@cache
def _fault_words() -> frozenset[str]:
    return frozenset(word for name in ("states", "flaws") for word in _phrases(name))


@cache
def _grammar() -> re.Pattern[str]:
    in_order = rf"(?: (?:in|from|on|of) (?:my )?(?:order )?{_ORDER}| (?:in|from) my order)?"
    mine = r"(?:(?:the|my|our|this|these|both|both (?:of )?(?:the|my)|one of (?:the|my)) )?"
    named = rf"{mine}(?:new |sale )?{_ITEM}"
    bought = r"(?: (?:that )?(?:i (?:just )?(?:received|ordered|bought|got)|you sent(?: me)?))?"
    bought = rf"(?:{bought}| that arrived)"
    item = rf"{named}{bought}(?: on sale)?{in_order}"
    part = rf"(?:{_any('sides')} )?{_any('parts')}"
    its_part = rf"(?:the|its|a|one|one of the|both) {part}"
    part_of_item = rf"(?:{named}(?:'s)? {part}{in_order}|{its_part} (?:on|of|in) {item})"

    degree = rf"(?:{_any('degrees')} )?"
    state = rf"{degree}{_any('states')}"
    part_state = rf"{degree}(?:{_any('states')}|{_any('states_of_parts')})"
    flaw = (
        rf"(?:(?:an?|two|three|several|some) )?(?:{_any('sizes')} ){{0,2}}"
        rf"(?:{_any('flaws')}|{part_state} {part})"
    )
    at = r"(?:at|in|on|along|near|down|across|under|around)"
    detail = rf"(?: {at} {its_part}| in it| on it| {_any('times')}){{0,3}}"
    be = r"(?:is|are|was|were|arrived|came|was delivered|turned up|showed up)"
    has = r"(?:has|have|has got|had|(?:arrived|came|was delivered|turned up) with)"
    of_item = (
        rf"(?:{be} {state}(?: and {state})?|{has} {flaw}(?: and {flaw})?|{_any('events')}"
        rf"|{be} missing {its_part}|{be} {state},? with {flaw}){detail}"
    )
    of_part = (
        rf"(?:{be} {part_state}|{has} {flaw}|{_any('events')}|{_any('events_of_parts')}){detail}"
    )

    there_is = r"(?:there is|there's|there are|there was|i found)"
    wish = r"i(?: want| would like|'d like| need)"
    statement = (
        rf"(?:{item} {of_item}|{part_of_item} {of_part}"
        rf"|{there_is} {flaw} {at} (?:{item}|{part_of_item}){detail}"
        rf"|i (?:received|got) an? {state} {_ITEM}{in_order}{detail}"
        rf"|i (?:received|got) {item} (?:{state}|with {flaw}){detail}"
        rf"|{wish} (?:to return|a refund (?:for|on)) {item},? because it {of_item})"
    )
    more = rf"(?:(?:,? and |[,;:] )(?:(?:it )?{of_item}|{its_part} {of_part}))?"
    request = (
        rf"(?:(?:,? (?:and|so) |[,;] )(?:{wish} (?:a (?:full )?refund|my money back|to return it)"
        rf"|please refund(?: it| me)?)(?:,? please)?)?"
    )
    return re.compile(rf"(?:{_any('openers')},? ){{0,2}}{statement}{more}{request}")
