"""A real IMAP server on loopback: Dovecot, with a folder of its own for each user name."""

import getpass
import grp
import imaplib
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pytest
import trustme

from tests.support.installation import free_port

PASSWORD = 'pä ss"word'
DOVECOT = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")

_SETTINGS = """
base_dir = {folder}/run
state_dir = {folder}/run
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
auth_failure_delay = 0
mail_fsync = never
first_valid_uid = 1
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
mail_location = maildir:{folder}/mail/%u
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = static
  args = uid={user} gid={group}
}}
"""


class Dovecot:
    def __enter__(self):
        # Dovecot does not read mail as root, and no other user can enter pytest's folders.
        user = pwd.getpwnam("nobody" if os.getuid() == 0 else getpass.getuser())
        self.folder = Path(tempfile.mkdtemp(prefix="dovecot-"))
        self.port, self.tls_port, self.authority = free_port(), free_port(), trustme.CA()
        certificate = self.authority.issue_cert("127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(self.folder / "server.pem")
        names = {"user": user.pw_name, "group": grp.getgrgid(user.pw_gid).gr_name}
        (self.folder / "conf").write_text(_SETTINGS.format(**vars(self), **names))
        self._users = [f"user{number}" for number in range(200)]
        accounts = "".join(f"{name}:{{PLAIN}}{PASSWORD}\n" for name in self._users)
        (self.folder / "users").write_text(accounts, encoding="utf-8")
        os.chown(self.folder, user.pw_uid, user.pw_gid)
        self.folder.chmod(0o755)
        self._process = subprocess.Popen([DOVECOT, "-F", "-c", self.folder / "conf"])
        while self._process.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.02)
        raise RuntimeError("Dovecot did not start.")

    def __exit__(self, *exception):
        self._process.terminate()
        self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def account(self):
        return Account(self, self._users.pop())


class Account:
    def __init__(self, server, name):
        self.server, self.name = server, name
        self.folder = server.folder / "mail" / name

    def client(self):
        client = imaplib.IMAP4("127.0.0.1", self.server.port)
        client.authenticate("PLAIN", lambda _: f"\0{self.name}\0{PASSWORD}".encode())
        return client

    def deliver(self, *mails, flags=None, at=None):
        with self.client() as client:
            for mail in mails:
                assert client.append("INBOX", flags, at, mail)[0] == "OK"

    def renumber(self):
        """Does what a move to another server does: new UIDs, a new UIDVALIDITY, and new dates."""
        with self.client() as client:
            count = int(client.select()[1][0])
            before = int(client.response("UIDVALIDITY")[1][0])
            mails = [client.fetch(str(n), "(FLAGS BODY.PEEK[])")[1][0] for n in range(count, 0, -1)]
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        numbering = self.folder / "dovecot-uidlist"
        numbering.write_text(f"3 V{before + 7} N1\n")
        for path in (self.folder, numbering):
            os.chown(path, self.server.folder.stat().st_uid, -1)
        for about, content in mails:
            self.deliver(content, flags=r"(\Seen)" if rb"\Seen" in about else None)
        with self.client() as client:
            client.select()
            assert int(client.response("UIDVALIDITY")[1][0]) != before


@pytest.fixture(scope="session")
def dovecot():
    if not DOVECOT:
        pytest.skip("Dovecot is not installed (Debian's dovecot-imapd).")
    if not subprocess.check_output([DOVECOT, "--version"]).startswith(b"2.3."):
        pytest.skip("These settings are those of Dovecot 2.3.")
    with Dovecot() as server:
        yield server
