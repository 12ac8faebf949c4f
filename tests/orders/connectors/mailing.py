"""Calls a connector in the mail role as the mail step does."""

from datetime import date

from orders.connectors.instructions import Instruction, Item
from orders.connectors.mail import SEND_MAIL, Mail
from orders.connectors.registry import mail_connector_of

UNSUBSCRIBE_URL = f"https://portal.example/unsubscribe/{'t0k-en_:' * 20}/"


def mail_to(address, **changes):
    usual = {
        "name": "Ana Silva",
        "first_name": "Ana",
        "subject": "We miss you",
        "text": "Your code is CF1.\n",
        "html": "<p>Your code is <b>CF1</b>.</p>\n",
        "unsubscribe_url": UNSUBSCRIBE_URL,
        "code": "CF1",
        "offer": "10% off",
        "expires_on": date(2027, 1, 31),
        "campaign": "Win-back",
        "arm": "Ten percent",
    }
    return Mail(to=address, **usual | changes)


def batch_of(*mails):
    """Each of `mails` is a `Mail` or only its address."""
    mails = {n: mail_to(each) if isinstance(each, str) else each for n, each in enumerate(mails)}
    items = [Item(n, None, mail.code, f"cf_{n}_mail") for n, mail in mails.items()]
    return Instruction(kind=SEND_MAIL, mails=mails), items


def send(connection, *mails):
    """Returns the outcomes in order."""
    connection.refresh_from_db()
    instruction, items = batch_of(*mails)
    outcomes = mail_connector_of(connection).perform(instruction, items)
    return [outcomes[item.receipt_id] for item in items]
