"""Checks that an answer from a count speaks of the group that was asked about.

A count gives all who match and those of them who consent. Both figures are true, so the verifier
would accept either one for the other.
"""

import re

from agents.harness.evidence import Evidence
from agents.harness.figures import Figure
from agents.harness.grounds import Grounds
from agents.harness.types import Ending, FinalResult
from agents.harness.verifier import rejected

_OF_CONSENT = re.compile(
    r"\b(?:marketing|consent\w*|opt\w*[ -]?in|subscrib\w*|\w*mailable|reachable|contactable|"
    r"(?:may|can|could) (?:we |I |you |be )?(?:e-?mail|mail|contact|reach|write|send|target)\w*)\b",
    re.IGNORECASE,
)
_CONSENT_ASIDE = re.compile(
    r"(?:\b(?:regardless of|irrespective of|ignor\w+|whether or not|without|not|no|never)|n['’]t) "
    rf"(?:(?:they|their|have|agreed?|given?|to) )*{_OF_CONSENT.pattern}",
    re.IGNORECASE,
)


def wrong_group(result: FinalResult, grounds: Grounds) -> FinalResult | None:
    """It judges only a run whose one result is a count. With more, the answer may combine them."""
    results = [step.seen.data for step in grounds.steps if not step.seen.error]
    if result.ending is not Ending.COMPLETED or len(results) != 1 or "consenting" not in results[0]:
        return None
    task = grounds.brief.task
    is_of_consent = _OF_CONSENT.search(task)
    # The words of a follow-up, or of a task that negates consent, do not say which group is meant.
    if (grounds.brief.earlier and not is_of_consent) or _CONSENT_ASIDE.search(task):
        return None
    stated = [each for each, _ in grounds.trace(result.answer) if isinstance(each, Figure)]

    def figures_of(group: str) -> set[str]:
        known = Evidence(grounds.minor_digits)
        known.add(results[0][group])
        return {figure.text for figure in stated if known.supports(figure)}

    everyone, consenting = figures_of("matching"), figures_of("consenting")
    if is_of_consent:
        if everyone and not consenting:
            fault = "the task is about consent, and it has no figure for those who agreed."
            return rejected("unsupported_figure", fault, "Say how many agreed to marketing.")
    elif consenting and not everyone and not _OF_CONSENT.search(result.answer):
        fault = "it gives a figure of those who agreed to marketing as if it were of all."
        return rejected("unsupported_figure", fault, "Give the figure of all who match.")
    return None
