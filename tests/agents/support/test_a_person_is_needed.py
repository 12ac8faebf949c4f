"""What the desk leaves to a person although it could have answered, and what that person sees."""

from contextlib import contextmanager

import pytest

from agents.models import Conversation, Proposal, Run
from agents.runs import services as runs
from agents.support.conversations import send_reply
from agents.support.services import answer
from orders.models import Claim
from tenants.accounts.actors import COMMAND_LINE, WORKER
from tests.agents.inbox.test_inbox import Thread, listed
from tests.agents.support.desk import TEE, proposing, status_of
from tests.agents.support.test_replies import sent
from tests.support.apparel import cancel, refund
from tests.support.model_server import call
from tests.support.shop import command, work


@pytest.fixture
def meanwhile(monkeypatch):
    """Does something once the run has begun, and before the model has answered."""

    @contextmanager
    def meanwhile(act):
        drive = runs.drive
        with monkeypatch.context() as patched:
            patched.setattr(runs, "drive", lambda *arguments: (act(), drive(*arguments)))
            yield

    return meanwhile


@pytest.mark.parametrize(
    "turn", [proposing(refund(TEE)), status_of("O100"), call("escalate", reason="Unclear.")]
)
def test_a_mail_that_a_colleague_answers_meanwhile_gets_nothing_more(desk, meanwhile, turn):
    def refuse():
        send_reply(actor=COMMAND_LINE, conversation=Conversation.objects.get(), text="Sorry, no.")

    with meanwhile(refuse):
        desk.mail("Refund the tee in O100", turn, is_vouched=True)
    thread = Conversation.objects.get()
    assert (sent(thread), Claim.objects.count()) == (["Sorry, no."], 0)
    assert thread.status == ("open" if Proposal.objects.exists() else "waiting")


def test_an_erasure_waits_for_a_run_and_finds_one_whose_worker_died(desk, meanwhile):
    def erase():
        return command("erase_shopper", "--tenant", "acme", "--customer", "a@b.test", "--confirm")

    def erase_and_die():
        assert erase()[1]["code"] == "shopper_has_open_work"
        raise SystemExit

    with meanwhile(erase_and_die), pytest.raises(SystemExit):
        desk.mail("I am in hospital.", sender="a@b.test")
    work()
    assert erase()[0] == 0
    assert "hospital" not in Run.objects.get().task


def test_an_approver_is_told_of_an_unproven_sender_until_the_shopper_asks(desk, apparel):
    asked = "Refund the tee in O100", proposing(refund(TEE))
    desk.mail(*asked)
    forged = Proposal.objects.get()
    page = apparel.shop.browser("approver").get(f"/t/acme/agents/proposal/{forged.pk}/change/")
    assert "nothing shows that the customer sent it" in page.text

    (action,) = desk.mail(*asked, is_vouched=True).actions
    terms = Proposal.objects.get(pk=action["proposal"]).parsed_terms
    assert (action["status"], terms.doubts, terms.supersedes) == ("executed", [], [str(forged.pk)])


def test_a_message_about_two_orders_stays_open_when_one_is_settled(desk, apparel):
    text = "Cancel O400. And where is O401?"
    message = desk.mail(text, proposing(cancel("O400")), is_vouched=True).message
    assert answer(actor=WORKER, message=message).actions[0]["status"] == "executed"
    browser, pk = apparel.shop.browser("operator"), str(message.conversation_id)
    thread = Thread(browser, pk)
    assert "answered in part" in thread.submit("done")
    assert listed(browser, "?needs=reply") == [pk]
    assert "answered in part" not in thread.submit("reply", text="It has shipped.", then="wait")
    assert listed(browser) == []
