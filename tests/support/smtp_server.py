"""A real SMTP server on loopback, which can be told to refuse or to hang up."""

import asyncio
import threading
from email import message_from_bytes, policy
from types import SimpleNamespace

import pytest
from aiosmtpd.smtp import SMTP, AuthResult

from orders.connectors.services import connect_store
from tenants.accounts.actors import COMMAND_LINE

HANG_UP, KEEP_AND_HANG_UP = "hang up", "keep and hang up"
POSTAL_ADDRESS = "Northfold Ltd, 1 Mill Lane, Leeds LS1 4AB"


class SmtpServer:
    """`on_mail(sender)`, `on_rcpt(address)` and `on_data(address)` each give a reply such as
    "550 5.1.1 No such user", a way to hang up, or None to accept.

    `security` is as in a connection's settings, and needs `tls`, a server's context. With `login`,
    a user name and a password, the server takes no mail from anyone else.
    """

    def __init__(self, security="none", tls=None, login=None, **options):
        self.on_mail = self.on_rcpt = self.on_data = lambda address: None
        self.envelopes, self.connections = [], 0
        self.security, self._tls, self.login = security, tls, login
        self._options = {"enable_SMTPUTF8": True, "hostname": "mail.test", **options}
        self._sessions = []

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        tls = self._tls if self.security == "tls" else None
        listen = self._loop.create_server(self._session, "127.0.0.1", 0, ssl=tls)
        self._server = self._loop.run_until_complete(listen)
        self.port = self._server.sockets[0].getsockname()[1]
        self.host = f"127.0.0.1:{self.port}"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self._loop.call_soon_threadsafe(self._server.close)
        self.hang_up()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def hang_up(self):
        """Drops every open connection."""

        async def drop():
            for session in self._sessions:
                if session.transport:
                    session.transport.abort()
            others = asyncio.all_tasks() - {asyncio.current_task()}
            await asyncio.gather(*others, return_exceptions=True)

        asyncio.run_coroutine_threadsafe(drop(), self._loop).result(10)

    @property
    def settings(self):
        """Those of a connection to this server."""
        username, password = self.login or ("", "")
        return {
            "host": "127.0.0.1",
            "port": self.port,
            "security": self.security,
            "username": username,
            "password": password,
            "from_address": "hello@northfold.example",
            "postal_address": POSTAL_ADDRESS,
        }

    @property
    def recipients(self):
        return [address for envelope in self.envelopes for address in envelope.rcpt_tos]

    @property
    def messages(self):
        return [message_from_bytes(e.content, policy=policy.default) for e in self.envelopes]

    def _session(self):
        self.connections += 1
        starttls = self.security == "starttls"
        # aiosmtpd reads every attribute of its handler, which here would parse all the messages.
        hooks = {name: getattr(self, name) for name in dir(self) if name.startswith("handle_")}
        session = SMTP(
            SimpleNamespace(**hooks),
            loop=self._loop,
            tls_context=self._tls if starttls else None,
            require_starttls=starttls,
            auth_require_tls=starttls or not self.login,
            authenticator=self._authenticate,
            **self._options,
        )
        self._sessions.append(session)
        return session

    def _authenticate(self, server, session, envelope, mechanism, given):
        is_right = (given.login.decode(), given.password.decode()) == self.login
        return AuthResult(success=is_right, handled=False)

    async def handle_MAIL(self, server, session, envelope, address, options):
        if self.login and not session.authenticated:
            return "530 5.7.0 Authentication required"
        if not (answer := self.on_mail(address)):
            envelope.mail_from, envelope.mail_options = address, options
        return _reply(server, answer)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if not (answer := self.on_rcpt(address)):
            envelope.rcpt_tos.append(address)
        return _reply(server, answer)

    async def handle_DATA(self, server, session, envelope):
        answer = self.on_data(envelope.rcpt_tos[0])
        if answer in (None, KEEP_AND_HANG_UP):
            self.envelopes.append(envelope)
        return _reply(server, answer)


def _reply(server, answer):
    if answer in (HANG_UP, KEEP_AND_HANG_UP):
        server.transport.abort()
    return answer or "250 OK"


@pytest.fixture
def smtp_server(settings):
    with SmtpServer() as server:
        settings.OUTBOUND_ALLOWED_HOSTS = [*settings.OUTBOUND_ALLOWED_HOSTS, server.host]
        yield server


def connect_smtp(shop, server, store="A", **settings):
    with shop.scope():
        values = server.settings | settings
        return connect_store(
            actor=COMMAND_LINE, store=shop.store(store), kind="smtp", values=values
        )[0]
