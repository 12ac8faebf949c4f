"""What a person has outside Counterfoil: a mailbox, an authenticator app and a provider."""

import base64
import email
import email.policy
import hmac
import re
import time

from aiosmtpd.controller import Controller

from tests.support.installation import free_port
from tests.support.shop import Browser

PASSWORD = "a long passphrase"
NEW_PASSWORDS = dict.fromkeys(("new_password1", "new_password2"), "another long passphrase")


class MailServer:
    """A real SMTP server on loopback. `refusing` maps an address to the reply that it gets."""

    def __init__(self):
        self.messages, self.refusing, self.port = [], {}, free_port()
        self._controller = Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=60)

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *exception):
        self._controller.stop()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusing:
            envelope.rcpt_tos.append(address)
        return self.refusing.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.SMTP))
        return "250 OK"

    def recipients(self):
        return sorted(message["To"] for message in self.messages)

    def last_text(self):
        return self.messages[-1].get_content()

    def last_link(self):
        return re.search(r"/set-password/\S+", self.last_text())[0]


class App:
    """RFC 6238 by hand, so that the product is not checked against its own library."""

    def __init__(self, key):
        self.key = key.replace(" ", "")

    def code(self, steps_ahead=0):
        step = int(time.time()) // 30 + steps_ahead
        digest = hmac.digest(base64.b32decode(self.key), step.to_bytes(8), "sha1")
        at = digest[-1] & 15
        return f"{(int.from_bytes(digest[at : at + 4]) & 0x7FFFFFFF) % 10**6:06}"


def with_password(user):
    user.set_password(PASSWORD)
    user.save()
    return user


def sign_in(user, password=PASSWORD, at="/login/", **more):
    """Returns the browser and the reply."""
    browser = Browser(**more)
    return browser, browser.post(at, {"username": str(user), "password": password})


def add_factor(browser):
    """Uses the code of the step before, which leaves this step's for the test."""
    page = browser.get("/account/second-factor/")
    app = App(re.search(r'id="key">([^<]+)', page.text)[1])
    page = browser.post("/account/second-factor/", {"code": app.code(-1), "password": PASSWORD})
    app.recovery_codes = re.findall(r"<li><code>([\w-]+)", page.text)
    assert len(app.recovery_codes) == 10
    return app


def use_link(link):
    browser = Browser()
    return browser, browser.post(browser.get(link).url, NEW_PASSWORDS)


def is_in(browser, url):
    return browser.get(url).status_code == 200
