"""An analyst's answer rests on an observation or on quotes, or its run does not complete."""

import pytest

from agents.harness.grounds import steps_of
from agents.harness.types import Ending, Exchange
from agents.tools.grounding import require_evidence
from tests.agents.harness.rig import step, verdict

EXPIRY = "Gift cards never expire."
SHIPPING = "Standard shipping costs 4.50 and takes 3 days."
SALE = "Items bought on sale and gift cards cannot be returned."
LATE, WOOL = "Nothing can be returned after 30 days.", "Wool can be washed."
PASSAGE = {"document": "Manual", "text": f"Gift cards never\nexpire. {SHIPPING}\n\n{SALE}"}
SEARCH = step({"passages": [PASSAGE]}, tool="search_knowledge")
RATE = step({"rate": 0.255, "as_of": "2025-08-30", "definition": "They come back."})
FALL = step({"summary": "Revenue was $900, down 10%.", "months": ["May: $1,000, up 5%"]})
REFUSAL = step({"detail": "That tag is not allowed."}, error="tag_not_allowed")
SUM = step({"expression": "1 + 1", "result": "2"})
GROUPS = {"matching": (30, "900.00 USD"), "consenting": (12, "400.00 USD")}
COUNT = step({name: {"customers": n, "spent": spent} for name, (n, spent) in GROUPS.items()})
EARLIER = {"earlier": (Exchange("Rate?", "25.5%.", tuple(steps_of(RATE + SEARCH, "run"))),)}
ASKING = {"ending": Ending.NEEDS_CLARIFICATION}
FRESH = {"facts": ("The data runs to 2026-08-30.",)}


def ended(answer, *steps, **more):
    return verdict(answer, *steps, checks=[require_evidence], **more)


@pytest.mark.parametrize(
    ("answer", "steps", "more", "ending", "code"),
    [
        ("Revenue doubled and half of them churned.", [], {}, "failed", "unsupported_figure"),
        ("Customers are leaving.", [], {}, "abstained", "no_evidence"),
        ("Customers are leaving.", [REFUSAL, SUM], {}, "abstained", "no_evidence"),
        ("Which customers do you mean?", [], {}, "needs_clarification", ""),
        ("Do you mean the 400 who left?", [], {}, "failed", "unsupported_figure"),
        ("Customers are leaving. Shall I go on?", [], {}, "abstained", "no_evidence"),
        ("Some come back.", [RATE], {}, "completed", ""),
        ("Gift cards expire yearly.", [RATE], {}, "abstained", "no_evidence"),
        ("Customers are leaving.", [RATE], {}, "abstained", "no_evidence"),
        ("Revenue is falling.", [FALL], {}, "completed", ""),
        ("Revenue is growing.", [FALL], {}, "failed", "unsupported_figure"),
        ("Revenue rose to $900.", [FALL], {}, "failed", "unsupported_figure"),
        ("Revenue grew in May.", [FALL], {}, "completed", ""),
        ("It fell from $1,000 in May to $900.", [FALL], {}, "completed", ""),
        ("It rose from $1,000 to $900.", [FALL], {}, "failed", "unsupported_figure"),
        ("It is 25.5%. Revenue fell.", [RATE], {}, "failed", "unsupported_figure"),
        ("It is 25.5%. I cannot tell if it fell.", [RATE], {}, "completed", ""),
        ("Revenue fell. Who is meant?", [], ASKING, "failed", "unsupported_figure"),
        (f"Yes. {EXPIRY}", [SEARCH], {"task": "Do they expire?"}, "failed", "uncited_answer"),
        ("Yes.", [RATE], {"task": "Is it 45%?"}, "failed", "unsupported_figure"),
        ("It runs to 30 August.", [], FRESH, "completed", ""),
        ("It runs to 30 August. Sales are down.", [], FRESH, "abstained", "no_evidence"),
        ("Sales are down in 2026.", [], FRESH, "abstained", "no_evidence"),
        ("As I said, 25.5%.", [], EARLIER, "completed", ""),
        (EXPIRY, [], EARLIER, "completed", ""),
        ("Yes, revenue grew in 2025.", [], EARLIER, "abstained", "no_evidence"),
        ("They expire yearly.", [SEARCH], {}, "failed", "uncited_answer"),
        ("You can return items bought on sale.", [SEARCH], {}, "failed", "uncited_answer"),
        ("It is not true that gift cards never expire.", [SEARCH], {}, "failed", "uncited_answer"),
        ("Items bought on sale, we take back.", [SEARCH], {}, "failed", "uncited_answer"),
        (f"{EXPIRY} Unused ones do.", [SEARCH], {}, "failed", "uncited_answer"),
        ("No.", [SEARCH], {}, "failed", "uncited_answer"),
        (f"It is 25.5%. {EXPIRY}", [SEARCH, RATE], {}, "completed", ""),
        ("It is 25.5%. Gift cards expire.", [SEARCH, RATE], {}, "failed", "uncited_answer"),
        ("It is 25.5%. Post is 4.50.", [SEARCH, RATE], {}, "failed", "uncited_answer"),
        ("It is 25.5%. That is fine.", [SEARCH, RATE], {}, "completed", ""),
        (f"{EXPIRY} They cost $9.", [SEARCH], {}, "failed", "unsupported_figure"),
    ],
)
def test_no_evidence_no_completed(answer, steps, more, ending, code):
    result = ended(answer, *steps, **more)
    assert (result.ending, result.code, bool(result.advice)) == (ending, code, bool(code))


@pytest.mark.parametrize(
    ("answer", "quotes", "cited"),
    [
        ("No, our gift cards never expire!", [], [EXPIRY]),
        ('No. According to the manual, "gift cards never expire."', [], [EXPIRY]),
        (f"The policy states that {SHIPPING} {EXPIRY}", [], [SHIPPING, EXPIRY]),
        ("Our standard shipping costs $4.50.", [], [SHIPPING]),
        ("No.", ["gift cards never expire", "expire"], [EXPIRY]),
        ("No.", ["Standard shipping costs 4.50."], [SHIPPING]),
        ("No.", ["be returned"], [SALE]),
        ("No.", ["expire. Standard shipping"], [f"{EXPIRY} {SHIPPING}"]),
        ("No.", ["Standard shipping costs 4"], []),
        ("No.", ["gift cards can"], []),
        ("No.", ["."], []),
    ],
)
def test_a_citation_is_whole_sentences_in_the_documents_own_words(answer, quotes, cited):
    result = ended(answer, SEARCH, citations=[{"quote": q, "document": ""} for q in quotes])
    assert [each["quote"] for each in result.citations] == cited
    assert result.code == ("" if cited else "fabricated_quote")


@pytest.mark.parametrize(
    ("answer", "quote", "code"),
    [
        ("No, they do not expire.", EXPIRY, ""),
        ("They stay valid for ever.", EXPIRY, ""),
        ("Sale items are non-returnable.", SALE, ""),
        ("Standard shipping is not free: it costs $4.50.", SHIPPING, ""),
        ("Yes, you can return it within 30 days.", LATE, ""),
        ("Gift cards expire after a year.", EXPIRY, "uncited_answer"),
        ("You can return items bought on sale.", SALE, "uncited_answer"),
        ("Wool cannot be washed.", WOOL, "uncited_answer"),
        ("Shipping takes 30 days.", SHIPPING, "uncited_answer"),
        ("They never expire, and sales are growing.", EXPIRY, "unsupported_figure"),
    ],
)
def test_a_true_quote_does_not_carry_an_answer_that_departs_from_it(answer, quote, code):
    more = step({"passages": [{**PASSAGE, "text": f"{LATE} {WOOL}"}]}, tool="search_knowledge")
    assert ended(answer, SEARCH, more, citations=[{"quote": quote, "document": ""}]).code == code


def test_the_person_is_told_why_nothing_could_be_read():
    broke = step({"detail": "It failed."}, tool="search_knowledge", error="tool_failed")
    assert "could not be searched" in ended("Yes, they do.", broke).answer
    assert "That tag is not allowed." in ended("No.", REFUSAL).answer


@pytest.mark.parametrize(
    ("task", "answer", "ending"),
    [
        ("How many agreed to marketing?", "30 customers agreed to marketing.", "failed"),
        ("How many may we e-mail?", "30 customers, who spent $900.", "failed"),
        ("How many may we e-mail?", "12 of the 30 customers.", "completed"),
        ("What did subscribers spend?", "They spent $400.", "completed"),
        ("How many bought once?", "12 customers bought once.", "failed"),
        ("How many bought once?", "12 customers with consent bought once.", "completed"),
        ("How many bought once?", "30 customers bought once.", "completed"),
        ("How many bought, regardless of consent?", "30 customers bought.", "completed"),
        ("How many have not agreed to marketing, of all?", "There are 30 in all.", "completed"),
        ("How many agreed to marketing and did not return?", "30 customers.", "failed"),
    ],
)
def test_those_who_consent_are_not_given_for_all_nor_all_for_them(task, answer, ending):
    assert ended(answer, COUNT, task=task).ending == ending


def test_a_follow_up_may_stay_with_those_who_consent():
    earlier = Exchange("How many agreed to marketing?", "12.", tuple(steps_of(COUNT, "run")))
    assert ended("They spent $400.", task="What did they spend?", earlier=(earlier,)).code == ""
