import pytest

from agents.mailbox import sending
from agents.models import Conversation, Escalation, ReplyMail
from orders.connectors.mailbox.connector import MailboxConnector
from orders.models import Customer
from tests.agents.inbox.test_inbox import Thread
from tests.support.letters import SUPPORT, bounce, letter
from tests.support.shop import work
from tests.support.smtp_server import KEEP_AND_HANG_UP


def thread_of(mailbox):
    return Thread(mailbox.shop.browser("operator"), Conversation.objects.get(channel="mail").pk)


def stop_writes(mailbox, stopped=True):
    assert mailbox.api.put("write-stop/", {"stopped": stopped}).status_code == 200


def test_replies_go_once_in_the_same_thread(mailbox):
    ids = {"Message_ID": "<2@example.test>", "References": "<1@example.test>"}
    mailbox.receive(letter(Subject="Größe M", **ids))
    away = {"Subject": "Away", "Auto_Submitted": "auto-replied", "In_Reply_To": ids["Message_ID"]}
    mailbox.receive(letter("I am away.", **away))
    thread = thread_of(mailbox)
    thread.submit("reply", text="Grüße!\n.\nAnn", then="wait")
    mailbox.receive()
    automatic, personal = mailbox.smtp.messages
    for mail in (automatic, personal):
        assert (mail["Subject"], mail["From"]) == ("Re: Größe M", f"A <{SUPPORT}>")
        assert mail["In-Reply-To"] == "<2@example.test>"
        assert mail["References"].split() == ["<1@example.test>", "<2@example.test>"]
    assert (automatic["Auto-Submitted"], personal["Auto-Submitted"]) == ("auto-replied", None)
    assert personal.get_content().splitlines() == ["Grüße!", ".", "Ann"]
    assert thread.load().count("Mailed on") == 2

    mailbox.receive(letter("Thanks!", In_Reply_To=personal["Message-ID"]))
    assert mailbox.left_because == ["", "automatic", "with_a_colleague"]
    assert (len(mailbox.smtp.envelopes), Conversation.objects.get().status) == (2, "open")


def test_the_write_stop_holds_replies_even_at_the_last_moment(mailbox, monkeypatch):
    headers_of = sending._headers_of
    with monkeypatch.context() as patched:
        patched.setattr(sending, "_headers_of", lambda m: stop_writes(mailbox) or headers_of(m))
        mailbox.receive(letter())
    mailbox.receive(letter("More", Subject="Re: My order"))
    assert mailbox.deliveries == [("waiting", "write_stop")] * 2
    assert "It goes when the emergency stop is lifted" in thread_of(mailbox).text
    assert not mailbox.smtp.envelopes
    stop_writes(mailbox, False)
    mailbox.receive()
    assert len(mailbox.smtp.envelopes) == 2


@pytest.mark.parametrize(("decision", "mails"), [("happened", 1), ("send_again", 2)])
def test_a_lost_answer_is_left_to_a_person(mailbox, decision, mails):
    mailbox.smtp.on_data = lambda address: KEEP_AND_HANG_UP
    mailbox.receive(letter())
    mailbox.smtp.on_data = lambda address: None
    mailbox.receive()
    assert (mailbox.deliveries, len(mailbox.smtp.envelopes)) == ([("unknown", "no_reply")], 1)
    assert Escalation.objects.get(code="reply_unknown").status == "open"
    route = f"reply-mails/{ReplyMail.objects.get().pk}/decide/"
    assert mailbox.shop.api("viewer").post(route, {"decision": decision}).status_code == 403

    thread_of(mailbox).submit("decide", decision=decision)
    assert mailbox.api.post(route, {"decision": decision}).json()["code"] == "nothing_to_decide"
    work()
    assert (mailbox.deliveries[0][0], len(mailbox.smtp.envelopes)) == ("sent", mails)
    assert len({mail["Message-ID"] for mail in mailbox.smtp.messages}) == 1
    assert Escalation.objects.get(code="reply_unknown").status == "resolved"


def test_a_worker_that_dies_after_sending_does_not_send_again(mailbox, monkeypatch):
    send = MailboxConnector.send

    def send_and_die(*arguments):
        send(*arguments)
        raise SystemExit

    monkeypatch.setattr(MailboxConnector, "send", send_and_die)
    with pytest.raises(SystemExit):
        mailbox.receive(letter())
    work()
    assert (mailbox.deliveries, len(mailbox.smtp.envelopes)) == ([("unknown", "worker_lost")], 1)


def test_a_deferred_reply_keeps_its_place_and_is_given_up_in_the_end(mailbox):
    mailbox.smtp.on_rcpt = lambda address: "451 4.7.1 Greylisted"
    mailbox.receive(letter(), letter("More", Subject="Re: My order"))
    assert mailbox.deliveries == [("waiting", "deferred"), ("waiting", "earlier_reply")]
    for _ in range(7):
        work()
    mailbox.smtp.on_rcpt = lambda address: None
    work()
    assert mailbox.deliveries == [("failed", "deferred"), ("sent", "")]


def test_one_refused_address_fails_alone_and_a_refused_sender_holds_all(mailbox):
    mailbox.smtp.on_rcpt = lambda address: "550 5.7.1 Blocked" if "eve" in address else None
    mailbox.receive(letter(sender="eve@example.test"))
    mailbox.smtp.on_mail = lambda address: "553 5.7.1 Sender address rejected"
    mailbox.receive(letter())
    mailbox.receive(letter("Still read"))
    assert mailbox.deliveries == [("failed", "blocked"), *[("waiting", "sender_refused")] * 2]
    assert Escalation.objects.get(code="replies_held").status == "open"
    mailbox.smtp.on_mail = lambda address: None
    mailbox.check()
    work()
    assert len(mailbox.smtp.envelopes) == 2
    assert Escalation.objects.get(code="replies_held").status == "resolved"


def test_a_bounce_reopens_the_thread_of_its_reply(mailbox):
    mailbox.receive(letter())
    thread = thread_of(mailbox)
    thread.submit("close")
    sent = mailbox.smtp.envelopes[0].content
    mailbox.receive(bounce(sent, "delayed"))
    assert (mailbox.deliveries, mailbox.left_because) == ([("sent", "")], ["", "automatic"])
    mailbox.receive(bounce(sent))
    assert mailbox.deliveries == [("failed", "bounced")]
    assert "User unknown" in thread.load()
    assert Conversation.objects.get(address="c001@example.test").status == "open"
    assert len(mailbox.smtp.envelopes) == 1


def test_a_held_reply_does_not_go_to_a_former_address_or_without_a_mailbox(mailbox):
    mailbox.shop.load("customer_id,email\nC001,c001@example.test\n", "customers")
    stop_writes(mailbox)
    mailbox.receive(letter(), letter(sender="b@example.test"))
    Customer.objects.update(email="new@example.test")
    work()
    mailbox.api.post(f"{mailbox.route}disconnect/")
    stop_writes(mailbox, False)
    work()
    assert mailbox.deliveries == [("failed", "address_changed"), ("failed", "no_mailbox")]
    assert not mailbox.smtp.envelopes
