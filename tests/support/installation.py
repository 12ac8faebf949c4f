"""A whole installation in processes of its own, on the database and broker that the suite has."""

import atexit
import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.error
import urllib.request
import uuid
from contextlib import closing
from urllib.parse import urlsplit

import psycopg

from portal.settings import env as settings
from tests.support.shop import ROOT


def eventually(check, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.1)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Installation:
    _template = None

    def __init__(self, folder):
        self.home = folder / "home"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.processes = []
        self.env = {
            **os.environ,
            "COUNTERFOIL_HOME": str(self.home),
            "DJANGO_SETTINGS_MODULE": "portal.settings",
            "EMAIL_URL": "dummymail://",
        }
        self._server = settings.str("DATABASE_URL", default="")
        self._database = f"counterfoil_{uuid.uuid4().hex}" if "postgres" in self._server else None

    def __enter__(self):
        if self._database:
            self._administer(f"CREATE DATABASE {self._database}")
            server = urlsplit(self._server)
            self.env["DATABASE_URL"] = f"postgres://{server.netloc}/{self._database}?{server.query}"
        else:
            # Always set, or a developer's .env would lead these processes to their real data.
            self.env["DATABASE_URL"] = f"sqlite:///{self.home / 'counterfoil.sqlite3'}"
        if redis := settings.str("REDIS_URL", default=""):
            # Tests that run side by side must not take each other's messages.
            worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
            self.env["REDIS_URL"] = urlsplit(redis)._replace(path=f"/{15 - worker}").geturl()
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            self.stop(process)
        if self._database:
            self._administer(f"DROP DATABASE {self._database} WITH (FORCE)")

    def _administer(self, statement):
        with psycopg.connect(self._server, dbname="postgres", autocommit=True) as connection:
            connection.execute(statement)

    def start(self, *arguments):
        process = subprocess.Popen(
            [sys.executable, str(ROOT / "manage.py"), *map(str, arguments)],
            env=self.env,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.processes.append(process)
        return process

    def stop(self, process):
        if process.poll() is None:
            process.send_signal(signal.SIGINT)
        process.communicate(timeout=60)

    def migrate(self):
        """Migrating is slow, so only a process's first installation does it. The rest copy that."""
        file = self.home / "counterfoil.sqlite3"
        if not (template := Installation._template):
            assert self.start("migrate", "--verbosity", "0").wait(300) == 0
            if self._database:
                template = f"{self._database}_template"
                self._administer(f"CREATE DATABASE {template} TEMPLATE {self._database}")
                atexit.register(self._administer, f"DROP DATABASE {template}")
            else:
                template = sqlite3.connect(":memory:")
                with closing(sqlite3.connect(file)) as migrated:
                    migrated.backup(template)
            Installation._template = template
        elif self._database:
            self._administer(f"DROP DATABASE {self._database}")
            self._administer(f"CREATE DATABASE {self._database} TEMPLATE {template}")
        else:
            self.home.mkdir(mode=0o700, exist_ok=True)
            with closing(sqlite3.connect(file)) as copy:
                template.backup(copy)

    def run(self, *arguments):
        process = self.start(*arguments, "--json")
        output = process.communicate(timeout=300)[0]
        assert process.returncode == 0, output
        return json.loads(output)

    def serve(self, name="serve"):
        """Returns the process, and what it printed once it was ready."""
        process = self.start(name, "--port", self.port, "--json")
        return process, json.loads(process.stdout.readline())

    def call(self, key, method, route, body=None, **headers):
        request = urllib.request.Request(
            f"{self.url}/api/v1/{route}",
            method=method,
            data=None if body is None else json.dumps(body).encode(),
            headers={
                "Authorization": f"Bearer {key}",
                "Content-Type": "application/json",
                **{name.replace("_", "-"): value for name, value in headers.items()},
            },
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(request, timeout=60) as response:
                return json.load(response)
        except urllib.error.HTTPError as refusal:
            return json.load(refusal)
