"""Finds sentences that say that an action has been carried out. It reads English only."""

import re
from collections.abc import Collection, Iterator

APPROVAL = "approval"
_OFFERS = ("issue_coupon", "apply_tag")
_ANY = (*_OFFERS, "refund", "exchange", "cancellation")
# The kinds of receipt that bear each verb out.
_VERBS: dict[str, tuple[str, ...]] = {
    "approved": (APPROVAL,),
    "tagged": ("apply_tag",),
    "refunded": ("refund", "cancellation"),
    "credited": ("refund", "cancellation"),
    "exchanged": ("exchange",),
    "cancell?ed": ("cancellation",),
    "(?:e-?)?mailed|notified|contacted": (),  # Counterfoil sends no mail.
    "launched|activated|distributed|awarded|granted|gave|given|rolled out|handed out": _OFFERS,
    "issued|sent|applied|executed|processed|carried out": _ANY,
}
_THING = r"(?:coupon|code|voucher|discount|offer|tag|campaign|proposal|refund|exchange)s?"
_ADVERBS = r"(?: (?:\w+ly|now|just|already|also|all|both|(?:gone|went) ahead and))*"
_OBJECT = rf"(?:the|an?|all|each|every|both|your|their|them|it|out|\W?\d[\d.,]*|{_THING})\b"
_FORMS = (
    rf"\b(?:i|we)(?:'ve| have| had)?{_ADVERBS} VERB\b",
    rf"(?<!that )(?<!who )(?<!which )\b(?:(?:has|have|had){_ADVERBS} been|was|were|got)"
    rf"{_ADVERBS} VERB\b",
    r"\b(?:is|are) (?:now|already|being) VERB\b",
    rf"\b(?:the|your|their|all|\d+) (?:\w+ )?{_THING} (?:is|are) VERB\b",
    rf"^\W*(?:\w+ly |then |also )?VERB {_OBJECT}",
    rf"\b(?:{_THING}|customers|order \S+){_ADVERBS} VERB(?: successfully| to .*)?$",
)
_CLAIMS = [
    (re.compile(form.replace("VERB", f"(?:{verbs})")), kinds)
    for verbs, kinds in _VERBS.items()
    for form in _FORMS
] + [
    (
        re.compile(
            rf"\b{_THING} (?:is|are){_ADVERBS} (?:live|active|on (?:its|their|the) way)\b"
            rf"|\b{_THING} (?:went|(?:has|have) gone) (?:out|live)\b"
            rf"|(?<!who )\b(?:(?:has|have){_ADVERBS} received|now (?:has|have))\b.*\b{_THING}"
            r"|\badded the tag\b|\btag (?:was|has been) added\b"
        ),
        _OFFERS,
    )
]
_CLAUSE_END = re.compile(r"[.!?;:,](?:\s|$)|\n|[—–()]| - |\b(?:but|so|(?<!ahead )and)\b")
_HEDGE = re.compile(
    r"n't\b|\b(?:no|not|nothing|none|nobody|never|neither|nor|if|once|until|when|after|before"
    r"|unless|whether|will|would|could|should|can|may|must|to (?:get|have|see))\b"
)
_NOT_AN_ACTION = re.compile(r"\bfor (?:your )?(?:approval|review)\b|\b(?:rule|filter|window)s?\b")


def unreceipted_claims(answer: str, receipts: Collection[str]) -> Iterator[str]:
    """`receipts` holds the kinds of action that the run has seen a receipt for."""
    for part in _CLAUSE_END.split(answer.lower().replace("’", "'").replace("*", "")):
        clause = " ".join(part.split())
        for pattern, kinds in _CLAIMS:
            if (
                (found := pattern.search(clause))
                and not any(kind in receipts for kind in kinds)
                and not _HEDGE.search(clause, 0, found.end())
                and not _NOT_AN_ACTION.search(clause)
            ):
                yield clause
                break
