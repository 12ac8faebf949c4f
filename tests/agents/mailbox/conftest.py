import pytest

from tests.agents.support.conftest import apparel
from tests.support.dovecot import PASSWORD, dovecot
from tests.support.letters import OUR_SERVER, SUPPORT
from tests.support.shop import run_scheduled, work
from tests.support.smtp_server import smtp_server

__all__ = ["apparel", "dovecot", "smtp_server"]


class Mailbox:
    """Store A's support address, on a real IMAP server and a real SMTP server."""

    def __init__(self, shop, account, smtp):
        self.shop, self.account, self.smtp, self.api = shop, account, smtp, shop.api()
        self.settings = {
            "address": SUPPORT,
            "imap_host": "127.0.0.1",
            "imap_port": account.server.port,
            "smtp_host": "127.0.0.1",
            "smtp_port": smtp.port,
            "security": "none",
            "username": account.name,
            "password": PASSWORD,
            "authserv_id": OUR_SERVER,
        }

    def connect(self, store="A", **settings):
        body = {"store": store, "kind": "mailbox", "settings": self.settings | settings}
        made = self.api.post("connections/", body).json()
        if "id" in made:
            self.route = f"connections/{made['id']}/"
        return made

    def change(self, **settings):
        return self.api.put(self.route, {"settings": settings}).json()

    def check(self):
        return [remark["code"] for remark in self.api.post(f"{self.route}check/").json()["remarks"]]

    def poll(self):
        run_scheduled("mailboxes")
        work()

    def receive(self, *mails, **how):
        """Delivers the mails, and runs the jobs that read, answer and send."""
        self.account.deliver(*mails, **how)
        self.poll()
        work()
        work()

    def listed(self, route, **query):
        return self.api.get(f"{route}/", **query).json()["results"][::-1]

    @property
    def left_because(self):
        return [mail["left_because"] for mail in self.listed("received-mails")]

    @property
    def deliveries(self):
        return [(mail["status"], mail["reason"]) for mail in self.listed("reply-mails")]


@pytest.fixture
def mailbox_for(dovecot, smtp_server, settings):
    settings.OUTBOUND_ALLOWED_HOSTS = [smtp_server.host, f"127.0.0.1:{dovecot.port}"]
    return lambda shop: Mailbox(shop, dovecot.account(), smtp_server)


@pytest.fixture
def unconnected(mailbox_for, shop):
    return mailbox_for(shop)


@pytest.fixture
def mailbox(unconnected):
    assert unconnected.connect()["role"] == "support"
    return unconnected
