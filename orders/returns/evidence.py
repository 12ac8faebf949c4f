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
_APOSTROPHES = str.maketrans(dict.fromkeys("\u2018\u2019\u02bc\u00b4`", "'"))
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


def rules_out_a_defect(messages: Sequence[str], order_number: str, lines: Iterable[Line]) -> bool:
    """Whether all that the customer wrote is a bare request, or gives some other reason."""
    names = {name for line in lines for name in _names(line)} - _NEVER_A_NAME - _fault_words()
    known = (_HARMLESS - set(_WORDING["hints_of_a_defect"].split())) | names
    known |= set(words_of(order_number))
    text = " ".join(normalised(_SIGNATURE.sub(r"\1", message)) for message in messages)
    text = re.sub(rf"\b{_any('other_reasons')}\b|\b[a-z]?\d[\d-]*\b", " ", text)
    return all(word in known for word in words_of(text)) and not re.search(r"[^\x00-\u2026]", text)


def normalised(text: str) -> str:
    return " ".join(text.translate(_APOSTROPHES).lower().split())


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
        self.unit = re.compile(rf"(?<![\w#-])#?{number}-(\d+)-\d+(?![\w-])")
        self.other_nouns = set(map(noun_of, others)) - {noun_of(line)}
        names = {name for each in (line, *others) for name in _names(each)}
        self.known = _HARMLESS | {_ORDER} | (names - _NEVER_A_NAME - _fault_words())

    def says_it_is_faulty(self, sentence: str, pieces: int) -> bool:
        text, noun = self._prepared(sentence), noun_of(self.line)
        named = _naming(self.line).search(text) if noun else None
        if not named or len(sentence) > _LONGEST_SENTENCE:
            return False
        if set(self.unit.findall(sentence)) - {str(self.line.number)}:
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
        other = re.fullmatch(
            r"(?:the|my) (\S+) is (?:fine|ok|okay|great|perfect)(?:,? though)?", text
        )
        if other and other[1] in self.other_nouns:
            return True
        rest = re.sub(rf"\b{_any('harmless_phrases')}\b", "", text)
        if rest != text and not rest.strip(" ,?"):
            return True
        # "Was it?" and "Would I get a refund?" cast doubt, where "Can I have a refund?" does not.
        asks = rf"(?:{_any('courtesies')},? )*(?:please|can|could|may|how|what|(?:would|will) you)"
        for_what = r"(?:refund\w*|return|money back|help|next|sort)"
        if "?" in text and not re.match(rf"{asks}\b.*\b{for_what}\b|refund\b", text):
            return False
        purposes = _any("dealings")
        # Naming another item may be a correction: "Sorry, it is the tee."
        if self.other_nouns.isdisjoint(words_of(rest)):
            purposes += f"|{_any('courtesies')}|{_ORDER}"
        if not re.search(rf"\b(?:{purposes})\b", rest):
            return False
        names = "|".join(map(re.escape, _names(self.line) & self.known))
        pointing = rf"(?:this|that|these) (?:{names})"
        rest = re.sub(rf"\b(?:{_any('harmless_together')}|{pointing})\b", "", rest)
        return all(word in self.known for word in re.split(r"[\s,?]+|(?<=order):", rest) if word)

    def _prepared(self, sentence: str) -> str:
        subject = re.match(rf"(?:item )?{self.unit.pattern}(?= (?:is|has|arrived|came) )", sentence)
        if subject and subject[1] == str(self.line.number):
            sentence = f"the {noun_of(self.line)}{sentence[subject.end() :]}"
        if variant := re.escape(normalised(self.line.variant)):
            size = rf" \((?:size )?{variant}\)|, size {variant},| in size {variant}(?= )"
            sentence = re.sub(size, "", sentence)
        return self.order.sub(_ORDER, sentence).replace(f"({_ORDER})", f"in {_ORDER}")


def _sentences(text: str) -> list[str]:
    """Splits text into sentences. It drops a final “.” or “!”, but keeps “?” and an ellipsis."""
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
    lately = r"(?: today| yesterday| this morning| last week)?"
    bought = rf"(?:{bought}| that (?:arrived|came)){lately}"
    item = rf"{named}{bought}(?: on sale)?{in_order}"
    part = rf"(?:{_any('sides')} ){{0,2}}{_any('parts')}"
    its_part = rf"(?:the|its|a|one|one of the|both) {part}"
    part_of_item = rf"(?:{named}(?:'s)? {part}{in_order}|{its_part} (?:on|of|in) {item})"

    degree = rf"(?:{_any('degrees')} ){{0,2}}"
    state = rf"{degree}{_any('states')}"
    part_state = rf"{degree}(?:{_any('states')}|{_any('states_of_parts')})"
    length = r"(?:[1-9]\d?|one|two|three)[ -]?(?:cm|inch)"
    flaw = (
        rf"(?:(?:an?|two|three|several|some) )?(?:(?:{_any('sizes')}|{length}) ){{0,2}}"
        rf"(?:{_any('flaws')}|{part_state} {part})"
    )
    at = r"(?:right )?(?:at|in|on|along|near|down|across|under|around|all over|in the middle of)"
    detail = rf"(?: {at} (?:{its_part}|it)| {_any('times')}){{0,3}}"
    came = rf"(?:arrived|came|was delivered|turned up|showed up){lately}"
    be = rf"(?:is|are|was|were|{came})"
    has = rf"(?:has|have|has got|had|{came} with)"
    of_item = (
        rf"(?:{be} {state}(?:, {state})?(?: and (?:{state}|unwearable|unusable))?"
        rf"|{has} {flaw}(?: and {flaw})?|{_any('events')}|{came} with {its_part} {part_state}"
        rf"|{be} missing {its_part}|{be} {state},? with {flaw}){detail}"
    )
    of_part = (
        rf"(?:{be} {part_state}|{has} {flaw}|{_any('events')}|{_any('events_of_parts')}){detail}"
    )

    there_is = r"(?:there is|there's|there are|there was|i (?:just )?(?:found|noticed))"
    wish = r"i(?: want| would like|'d like| need)"
    asking = rf"(?:{wish} (?:to return|a refund (?:for|on))|(?:please )?refund)"
    pause = r"(?:[,;:] | [-\N{EN DASH}\N{EM DASH}] )"
    of_it = rf"(?:(?:it|they) {of_item}|it's {state}{detail}|{its_part} {of_part})"
    statement = (
        rf"(?:{item} {of_item}|{part_of_item} {of_part}|{named}'s {state}{detail}"
        rf"|{there_is} {flaw} {at} (?:{item}|{part_of_item}){detail}"
        rf"|i (?:received|got) an? {state} {_ITEM}{in_order}{detail}"
        rf"|i (?:received|got) {item} (?:{state}|with {flaw}){detail}"
        rf"|(?:{asking} {item}(?:,? because |{pause})|{item} {came},? (?:and|but) ){of_it})"
    )
    more = rf"(?:(?:,? and |{pause})(?:{of_item}|{of_it})| \({flaw}\))?"
    request = (
        rf"(?:(?:,? (?:and|so) |[,;] )(?:{wish} (?:a (?:full )?refund|my money back|to return it"
        r"|it refunded)"
        rf"|please refund(?: it| me)?)(?:,? please)?)?"
    )
    return re.compile(rf"(?:{_any('openers')},? ){{0,2}}{statement}{more}{request}")
