import pytest

from agents.knowledge.services import add_document
from tenants.accounts.actors import COMMAND_LINE
from tests.agents.runs.helpers import asked
from tests.support.model_server import call

QUOTE = "Gift cards never expire."
ANSWER = "They do not expire."


def search(query="gift cards expire"):
    return call("search_knowledge", query=query)


def cite(quote=QUOTE, document="Gift cards", answer=ANSWER):
    citations = [{"document": document, "quote": quote}]
    return call("answer_with_citations", answer=answer, citations=citations)


@pytest.fixture
def outcome(shop, model):
    for title, text, store in [
        ("Gift cards", "Gift cards never\nexpire. They are not refundable.", None),
        ("Shipping", "Parcels leave within 2 days.", None),
        ("Outlet", "At the outlet, gift cards expire yearly.", shop.store("B")),
    ]:
        content = text.encode()
        add_document(
            actor=COMMAND_LINE, title=title, file_name="a.md", content=content, store=store
        )

    def run(*replies):
        model.say(*replies)
        return asked(shop, "Do gift cards expire?")

    return run


@pytest.mark.parametrize("first_try", [(), (cite("Gift cards last for ever."), ANSWER)])
def test_an_answer_with_a_true_quote_is_accepted(outcome, first_try):
    run = outcome(search(), *first_try, cite())
    assert (run.status, run.answer) == ("completed", ANSWER)
    assert [(each["document"], each["quote"]) for each in run.citations] == [("Gift cards", QUOTE)]


@pytest.mark.parametrize(
    "replies",
    [
        (search(), cite("Gift cards expire.")),
        (search(), cite("Gift cards never exp")),
        (search(), cite(document="Shipping")),
        (search(), cite("Parcels leave within 2 days.", "Shipping")),
        (search(), cite("gift cards expire yearly", "Outlet")),
        (cite(),),
    ],
)
def test_a_quote_must_stand_in_a_passage_that_this_run_retrieved(outcome, replies):
    run = outcome(*replies, ANSWER)
    assert (run.status, run.code, run.citations) == ("failed", "fabricated_quote", [])


def test_a_true_quote_does_not_carry_an_invented_figure(outcome):
    run = outcome(search(), cite(answer="They last 99 years."))
    assert (run.code, run.citations) == ("unsupported_figure", [])


def test_with_no_evidence_the_agent_abstains(outcome):
    run = outcome(search("dragons"), "Yes, they do.")
    assert (run.status, run.code) == ("abstained", "no_evidence")
