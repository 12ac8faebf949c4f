from datetime import timedelta
from email.utils import format_datetime

import pytest
from django.utils import timezone

from agents.mailbox import attachments, intake, polling
from agents.models import Conversation, Escalation, Proposal, SupportMessage
from orders.connectors.failures import Unavailable
from orders.connectors.mailbox import imap
from tenants.models import Store
from tests.support.letters import SUPPORT, letter
from tests.support.model_server import call

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


def written():
    return list(SupportMessage.objects.filter(author="shopper").values_list("text", flat=True))


def ago(**time):
    return timezone.now() - timedelta(**time)


def test_each_mail_is_taken_once_whatever_its_uid_or_message_id(mailbox, monkeypatch):
    first = letter("One", Message_ID="<same@example.test>")
    mails = [letter("Two", Message_ID="<same@example.test>"), letter("Three", Message_ID=None)]
    mailbox.receive(first, b"X-Copy: 2\r\n" + first, *mails)
    mailbox.account.deliver(letter("Four"))
    mailbox.account.renumber()
    monkeypatch.setattr(polling, "TURN_SECONDS", 0)
    for _ in range(6):
        mailbox.poll()
    assert written() == ["One", "Two", "Three", "Four"]
    mailbox.api.post(f"{mailbox.route}disconnect/")
    monkeypatch.undo()
    mailbox.connect()
    mailbox.receive()
    assert len(written()) == len(mailbox.smtp.envelopes) == 4
    with mailbox.account.client() as client:
        client.select()
        assert client.search(None, "UNSEEN")[1] == [b"1 2 3 4 5"]


def test_a_crash_halfway_through_a_mail_loses_and_repeats_nothing(mailbox, monkeypatch):
    def crash(mail, files):
        if files:
            raise SystemExit

    with monkeypatch.context() as patched:
        patched.setattr(intake, "keep_attachments", crash)
        with pytest.raises(SystemExit):
            mailbox.receive(letter("One"), letter("Two", files=[("a", b"a")]), letter("Three"))
    assert written() == ["One"]
    mailbox.receive()
    assert written() == ["One", "Two", "Three"]
    assert len(mailbox.smtp.envelopes) == 3


def test_a_mail_that_the_server_withholds_is_reported_and_blocks_no_other(mailbox, monkeypatch):
    fetch = imap.Inbox.fetch

    def withhold_the_first(inbox, uid):
        if uid == 1:
            raise Unavailable(imap.UNREADABLE_MAIL)
        return fetch(inbox, uid)

    monkeypatch.setattr(imap.Inbox, "fetch", withhold_the_first)
    monkeypatch.setattr(polling, "MOST_FAILURES", 3)
    mailbox.receive(letter("One"), letter("Two"))
    assert written() == []
    mailbox.receive()
    assert written() == ["Two"]
    assert Escalation.objects.filter(code="mail_skipped", status="open").count() == 1


def test_a_mailboxs_history_is_never_answered_even_when_it_moves_to_a_new_server(unconnected):
    for text, days, flags in (("Read", 2, r"(\Seen)"), ("Unread", 2, None), ("Ancient", 20, None)):
        stamp = f"by mx.northfold.example; {format_datetime(ago(days=days))}"
        unconnected.account.deliver(letter(text, Received=stamp), flags=flags, at=ago(days=days))
    unconnected.connect()
    unconnected.receive()
    unconnected.account.renumber()
    unconnected.receive(letter("Dealt with"), flags=r"(\Answered \Seen)")
    assert written() == ["Unread", "Dealt with"]
    assert unconnected.left_because == ["old", "answered"]
    assert not unconnected.smtp.envelopes
    assert Conversation.objects.filter(status="open").count() == 2


def test_a_reply_joins_its_own_senders_thread_and_nobody_elses(mailbox):
    mailbox.receive(letter("One", Message_ID="<1@example.test>"))
    ours = mailbox.smtp.messages[0]["Message-ID"]
    mailbox.receive(
        letter("Two\n\nOn 3 Nov, A wrote:\n> Our reply", Subject="Other", In_Reply_To=ours),
        letter("Three", Subject="Other", References="<1@example.test>"),
        letter("Four", Subject="RE: My order"),
        letter("Intruder", "eve@example.test", Subject="Re: My order", In_Reply_To=ours),
        letter("New matter"),
    )
    threads = [
        [message.text for message in thread.messages.filter(author="shopper")]
        for thread in Conversation.objects.order_by("created_at")
    ]
    assert threads == [["One", "Two", "Three", "Four"], ["Intruder"], ["New matter"]]


def test_automatic_and_odd_mail_waits_for_a_person_unanswered(mailbox):
    mailbox.receive(
        letter("I am away.", Auto_Submitted="auto-replied"),
        letter("A copy.", SUPPORT),
        b"\xff\xfe no headers",
        letter("", files=[("torn.png", PNG)]),
        letter("word " * 1000),
        letter("word " * 30_000),
    )
    left = ["automatic", "automatic", "no_sender", "no_text", "too_long", "incomplete"]
    assert mailbox.left_because == left
    assert len(mailbox.listed("conversations", needs="reply")) == 6
    assert not mailbox.smtp.envelopes


def test_automatic_replies_are_limited_for_a_sender_and_for_unverified_mail(mailbox, monkeypatch):
    monkeypatch.setattr(intake, "MOST_UNVERIFIED_AN_HOUR", 1)
    strangers = [letter(sender=f"{name}@example.org") for name in "ab"]
    mailbox.receive(*(letter(f"Hello {n}") for n in range(6)), *strangers)
    assert mailbox.left_because == [""] * 5 + ["too_many", "", "too_many"]
    assert mailbox.smtp.recipients == ["c001@example.test"] * 5 + ["a@example.org"]


@pytest.mark.parametrize("vouched", [True, False])
def test_only_a_vouched_request_is_approved_and_only_its_sender_hears(
    apparel, mailbox, model, vouched
):
    Store.objects.update(auto_approve_up_to_minor=10_000)
    model.say(call("propose_refund", order="O100", units=["O100-1-1"]))
    asked = "Please refund the tee in O100."
    mailbox.receive(letter(asked, vouched=vouched, Reply_To="eve@example.org", Cc="e@example.org"))
    assert Proposal.objects.get().decision == ("approved" if vouched else "")
    assert mailbox.smtp.recipients == ["c001@example.test"]
    assert ("25.00" in mailbox.smtp.messages[0].get_content()) == vouched
    if not vouched:
        apparel.receipt(apparel.approve(mailbox.listed("proposals")[0]))
        mailbox.receive()
        assert mailbox.smtp.recipients == ["c001@example.test"] * 2
        assert "25.00" in mailbox.smtp.messages[1].get_content()


def test_a_photo_of_a_defect_is_not_refused_unseen(apparel, mailbox, model):
    model.say(*[call("propose_refund", order="O100", units=["O100-2-1"])] * 2)
    asked = "Please refund the hoodie in O100."
    mailbox.receive(letter(asked))
    mailbox.receive(letter(asked, files=[("torn.png", PNG)]))
    threads = mailbox.listed("conversations")
    assert [thread["status"] for thread in threads] == ["done", "open"]
    assert ["sale item" in mail.get_content() for mail in mailbox.smtp.messages] == [True, False]
    assert "sale item" in threads[1]["draft"]


def test_attachments_are_kept_within_limits_and_served_to_staff_as_downloads(mailbox, monkeypatch):
    for name, limit in (("BYTES_A_FILE", 300), ("BYTES_A_DAY", 400), ("FILES_A_MAIL", 4)):
        monkeypatch.setattr(attachments, f"MOST_{name}", limit)
    script = b"<script>alert(1)</script>"
    files = [("big", b"x" * 301), ("torn.png", PNG), ('<b>"ä.png', script), ("again.png", PNG)]
    mailbox.receive(letter(files=[*files, ("fifth", b"x")]))
    (mail,) = mailbox.listed("received-mails")
    assert [file["is_kept"] for file in mail["attachments"]] == [False, True, True, False, False]
    big, photo, page, *_ = (f"attachments/{file['id']}/file/" for file in mail["attachments"])
    assert mailbox.api.get(big).json()["code"] == "attachment_not_kept"
    assert mailbox.api.get(photo).getvalue() == PNG
    served = mailbox.api.get(page)
    assert served["Content-Type"] == "application/octet-stream"
    assert served["Content-Disposition"].startswith("attachment")
    assert served["X-Content-Type-Options"] == "nosniff"
    assert served["Content-Security-Policy"] == "sandbox"

    shop, thread = mailbox.shop, f"/t/acme/agents/conversation/{mail['conversation']}/change/"
    link = f"/t/acme/agents/replymail/{mail['attachments'][1]['id']}/attachment/"
    staff, viewer = shop.browser("operator"), shop.browser("viewer")
    assert f'<img src="{link}"' in (shown := staff.get(thread).text)
    assert "&lt;b&gt;" in shown
    assert staff.get(link)["Content-Type"] == "image/png"
    assert "torn" not in viewer.get(thread).text + shop.api("viewer").get("received-mails/").text
    assert viewer.get(link).status_code == shop.api("viewer").get(photo).status_code == 403
    assert shop.api("operator", ["B"]).get(photo).status_code == 404
