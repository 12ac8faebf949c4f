"""Finds sentences that say that an action has been carried out. It reads English only."""

import re
from collections.abc import Collection, Iterator

APPROVAL = "approval"
PAST_REFUNDS = "past_refunds"  # It bears out a statistic, and no claim about one order.
_OFFERS = ("issue_coupon", "apply_tag")
_MONEY_BACK = ("refund", "cancellation")
_ANY = (*_OFFERS, *_MONEY_BACK, "exchange")
_Kinds = tuple[str, ...]

# A claim about each thing needs a receipt of one of these kinds.
_THINGS: dict[str, _Kinds] = {
    "coupon|code|voucher|discount": ("issue_coupon",),
    "tag": ("apply_tag",),
    "offer|campaign": _OFFERS,
    "refund|money": _MONEY_BACK,
    "exchange|replacement": ("exchange",),
    "cancellation": ("cancellation",),
}
_THING = rf"(?:{'|'.join(_THINGS)})s?\b(?! (?:proposal|polic|request|window|amount))"
# What an agent can apply or process without any approval.
_HARMLESS = re.compile(
    r"\b(?:rule|filter|window|cut-?off|limit|criteria|definition|query|search|tool|rate|metric"
    r"|figure|data|segment|analysis)s?\b"
)
_SHIPMENT = re.compile(r"\b(?:parcel|package|order)s?\b")

_STATISTIC = re.compile(r"(?<![\w#-])\d|\b(?:most|least|more|less|often|rarely)\b")
_ONE_CASE = re.compile(r"\b(?:i|we|you|counterfoil|agent|now|just|being|order)\b|^refund(?:ed|ing)")

# These verbs say what was done.
_PLAIN_VERBS: dict[str, _Kinds] = {
    "approv(?:ed|ing)": (APPROVAL,),
    "tagg(?:ed|ing)": ("apply_tag",),
    "(?:refund|credit|reimburs)(?:ed|ing)|paid (?:you )?back": _MONEY_BACK,
    "exchang(?:ed|ing)": ("exchange",),
    "cancell?(?:ed|ing)": ("cancellation",),
    "(?:e-?)?mail(?:ed|ing)|notified|contacted": (),  # Counterfoil sends no mail.
    "(?:launch|activat|distribut|award|grant)(?:ed|ing)|rolled out|handed out": _OFFERS,
}
# These are claims unless they are said of something harmless.
_BROAD_VERBS = "(?:issu|execut|process)(?:ed|ing)|sent|sending|applied|applying|carried out"
# These are claims only when they are said of one of the things.
_EVERYDAY_VERBS = "gave|given|delivered|added|completed|paid|returned"

_ADVERBS = r"(?: (?:\w+ly|now|just|already|also|then|all|both|(?:gone|went) ahead and)){0,5}"
_OBJECT = (
    r"(?:the|an?|all|each|every|both|your|their|them|it|out|to|\W?\d[\d.,]*"
    rf"|(?:{_THING}|proposals?)(?! (?:is|are|do|will|go)\b))\b"
)
_DOER = r"i|we|counterfoil|someone|the (?:agent|system|owner|approver|manager)"
_NOT_RELATIVE = r"(?<!that )(?<!who )(?<!which )"
_PAST = r"(?P<verb>VERB)\b(?<!ing)"
_FORMS = (
    rf"\b(?:{_DOER})(?: have| has| had)?{_ADVERBS} {_PAST}",
    rf"\b(?:i am|we are){_ADVERBS} (?P<verb>VERB)\b(?<=ing)",
    rf"{_NOT_RELATIVE}\b(?:(?:has|have|had){_ADVERBS} been|was|were|got){_ADVERBS} {_PAST}",
    rf"\b(?:is|are) (?:now|already|being) {_PAST}",
    rf"(?:\b(?:the|your|their|all|\d+) (?:\S+ )?(?:{_THING}|proposals?|customers|order(?: \S+)?)"
    rf"|^it|^they) (?P<habit>is|are) {_PAST}",
    rf"^(?:\w+ly |then |also )?(?!given){_PAST} {_OBJECT}",
    r"^(?P<verb>VERB)\b(?<=ing) .{1,80} now$",
    rf"\b(?:{_THING}|proposals?|customers|order \S+){_ADVERBS} {_PAST}(?: successfully| to .*)?$",
)
_VERBS = "|".join([*_PLAIN_VERBS, _BROAD_VERBS, _EVERYDAY_VERBS])
_CLAIMS = [re.compile(form.replace("VERB", _VERBS)) for form in _FORMS] + [
    re.compile(form)
    for form in (
        rf"\b{_THING} (?P<habit>is|are){_ADVERBS} (?P<verb>live|active(?! for)|running"
        r"|complete|done|on (?:its|their|the) way|in (?:your|their) (?:inbox|account))",
        rf"\b{_THING} (?P<verb>ran|(?:went|(?:has|have) gone) (?:out|live|through))\b",
        rf"(?<!who )(?<!that )(?<!who have )(?<!who has )\b(?P<verb>received|got|now (?:has|have))"
        rf"(?= (?:\S+ ){{0,3}}{_THING})(?!.{{0,80}}\b(?:proposal|recently|before|ago|earlier)\b)",
        rf"\b(?:{_DOER}) did (?P<verb>issue|send|apply)\b",
    )
]
# As in "Status: approved", or "It was made and approved".
_LAST_WORD = re.compile(
    r"^(?:\w+ly |then |now )?(?P<verb>approved|issued|sent|executed|launched|tagged)$"
)

_SENTENCE_END = re.compile(r"[.!?;](?:\s|$)|\n")
_CLAUSE_END = re.compile(r"[:,](?:\s|$)|[—–()|]| - |\b(?:but|so|(?<!ahead )and)\b")
_MODAL = r"will|would|could|should|can|cannot|(?<!in )(?<!since )may|might|must"
_HEDGE = re.compile(
    r"n't\b|(?<![\d.,])0(?![\d.,])|\b(?:no|not|nothing|none|zero|nobody|never|neither|nor|if|once"
    rf"|until|when|after|before|unless|whether|{_MODAL}|to (?:be|get|have|see))\b"
)
# Words that look like a hedge, but say who is meant or how sure the speaker is.
_ASIDE = re.compile(
    rf"\b(?:who|with|without)\b(?!.*\b(?:{_MODAL}|not|never) $).*"
    r"|\bcan (?:confirm|report|see|tell you)\b|^after \w+ing\b"
)
# With one of these, "the coupons are issued" says what happens, and not what has happened.
_CONDITION = re.compile(
    r"\b(?:if|once|when|after|until|unless|upon|within|only|on approval|usually|original)\b"
)
_TO_BE_DECIDED = re.compile(
    r"\b(?:for (?:\S+ )?(?:approval|review|sign-off)|to (?:review|approve)|to \S+ approvers?)\b"
)
_PREPOSITION = re.compile(r"\b(?:to|for|by|on|in|as|with|after|from)\b")
_REWRITES = [
    (re.compile(pattern), plain)
    for pattern, plain in (
        ("’", "'"),
        (r"[*`]|\b__?|__?\b|[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]", ""),
        (r"'s(?= (?:\w+ )?been\b)", " has"),
        (r"(?<=\bit)'s\b", " is"),
        (r"'ve\b", " have"),
        (r"'re\b", " are"),
        (r"'m\b", " am"),
        (r"\b(been|was|were) (\w+ed) and (?=\w+ed\b)", r"\1 \2 was "),
        (r"\b\w+(?: so far)?: (?:0(?![.,]?\d)|none|no\b(?! \w)|not yet)", "none"),
    )
]


def unreceipted_claims(answer: str, receipts: Collection[str]) -> Iterator[str]:
    """`receipts` holds the kinds of action that the run has seen a receipt for."""
    text = answer.lower()
    for pattern, plain in _REWRITES:
        text = pattern.sub(plain, text)
    for sentence in _SENTENCE_END.split(text):
        for found in _claims_in(sentence):
            kinds = _receipts_needed(found)
            if kinds == _MONEY_BACK and _is_a_statistic(found.string):
                kinds = (*kinds, PAST_REFUNDS)
            if kinds is not None and not any(kind in receipts for kind in kinds):
                yield found.string


def _is_a_statistic(clause: str) -> bool:
    """As in "1,200.00 was refunded in May", or "the grinder was refunded most"."""
    return bool(_STATISTIC.search(clause)) and not _ONE_CASE.search(clause)


def _claims_in(sentence: str) -> Iterator[re.Match[str]]:
    parts = (" ".join(part.split()).strip("-•#>\"'“”. ") for part in _CLAUSE_END.split(sentence))
    clauses = list(filter(None, parts))
    is_conditional = bool(_CONDITION.search(sentence))
    for clause in clauses:
        for found in (each for pattern in _CLAIMS for each in pattern.finditer(clause)):
            lead = _ASIDE.sub("", clause[: found.start()])
            is_habit = is_conditional and found.groupdict().get("habit")
            if not (is_habit or _HEDGE.search(lead + found[0])):
                yield found
    if clauses and not _HEDGE.search(sentence) and (last := _LAST_WORD.search(clauses[-1])):
        yield last


def _receipts_needed(found: re.Match[str]) -> _Kinds | None:
    """Returns the kinds of receipt that would each support the claim, or None if it is no claim."""
    verb, clause = found["verb"], found.string
    for verbs, kinds in _PLAIN_VERBS.items():
        if re.fullmatch(verbs, verb):
            return kinds
    subject, rest = clause[: found.start("verb")], clause[found.end("verb") :]
    if verb in ("sent", "sending", "added") and _TO_BE_DECIDED.search(rest):
        return None
    for words in (_PREPOSITION.split(rest)[0], subject):
        for things, kinds in _THINGS.items():
            if re.search(rf"\b(?={things}){_THING}", words):
                return kinds
        if _HARMLESS.search(words):
            return None
    is_shipping = _SHIPMENT.search(subject) and not re.search(rf"\b{_THING}", clause)
    return None if is_shipping or re.fullmatch(_EVERYDAY_VERBS, verb) else _ANY
