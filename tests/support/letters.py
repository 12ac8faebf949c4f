"""Mails as shoppers' programs write them and a shop's mail server hands them over."""

from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, make_msgid

from django.utils import timezone

from agents.mailbox.intake import take
from agents.models import MailboxCursor, ReceivedMail
from agents.support.conversations import send_reply
from orders.connectors.mailbox.imap import Entry
from orders.connectors.mailbox.parsing import parse
from orders.models import Connection
from tenants.accounts.actors import COMMAND_LINE

OUR_SERVER, SUPPORT = "mx.northfold.example", "help@northfold.example"
PASSED = f"{OUR_SERVER}; spf=pass smtp.mailfrom=example.test; dmarc=pass header.from=example.test"


def letter(text="Hello there.", sender="c001@example.test", files=(), vouched=True, **headers):
    """A header's name is given with underscores. Each file is a name and its content."""
    mail = EmailMessage(SMTP)
    if vouched:
        mail["Authentication-Results"] = PASSED
    usual = {"From": sender, "To": SUPPORT, "Subject": "My order", "Date": formatdate()}
    for name, value in {
        **usual,
        "Message_ID": make_msgid(domain="example.test"),
        **headers,
    }.items():
        if value is not None:
            mail[name.replace("_", "-")] = value
    mail.set_content(text)
    for name, content in files:
        mail.add_attachment(content, "application", "octet-stream", filename=name)
    return mail.as_bytes()


def bounce(original, action="failed"):
    head = f"""From: MAILER-DAEMON@northfold.example
Subject: Undelivered Mail Returned to Sender
Content-Type: multipart/report; report-type=delivery-status; boundary=b

--b

Your mail could not be delivered.
--b
Content-Type: message/delivery-status

Reporting-MTA: dns; {OUR_SERVER}

Final-Recipient: rfc822; c001@example.test
Action: {action}
Diagnostic-Code: smtp; 550 5.1.1 <c001@example.test> User unknown

--b
Content-Type: message/rfc822

"""
    return head.replace("\n", "\r\n").encode() + original + b"\r\n--b--\r\n"


def fill_mailbox(store, who, text):
    """A mail and its reply, on a connection that has ended so that nothing is reached."""
    hosts = {"imap_host": text, "imap_port": 993, "smtp_host": text, "smtp_port": 465}
    connection = Connection.objects.create(
        store=store,
        kind="mailbox",
        role="support",
        settings={"address": SUPPORT, "username": text, "authserv_id": text, **hosts},
        disconnected_at=timezone.now(),
    )
    MailboxCursor.objects.create(store=store, connection=connection)
    files = [(f"<script>{who}", text.encode())]
    mail = letter(f"{text}\n> {text}", f"{who}@mail.test", files, Subject=text, Precedence="bulk")
    take(connection, Entry(1, timezone.now(), is_seen=False, is_answered=False), parse(mail))
    conversation = ReceivedMail.objects.latest("created_at").message.conversation
    send_reply(actor=COMMAND_LINE, conversation=conversation, text=text)
