"""The processes of deploy/compose.yaml, run directly, with servers that can be taken away."""

import os
import selectors
import shlex
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import yaml

from tests.support.installation import eventually, free_port
from tests.support.shop import ROOT

SERVICES = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


class Deployment:
    def __init__(self, env, log):
        self.env = {**env, "PYTHONPATH": str(ROOT), "CELERY_SKIP_CHECKS": "1"}
        self.log, self.processes = Path(log), []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in self.processes:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def start(self, service, port=None, application="portal.asgi:application"):
        command = SERVICES[service]["command"].replace("portal.asgi:application", application)
        command = command.replace("0.0.0.0 --port 8000", f"127.0.0.1 --port {port}")
        for _ in range(SERVICES[service].get("deploy", {}).get("replicas", 1)):
            with self.log.open("a") as log:
                process = subprocess.Popen(
                    [sys.executable, "-m", *shlex.split(command)],
                    env=self.env,
                    cwd=self.log.parent,
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                )
            self.processes.append(process)


class OwnRedis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        self._process = subprocess.Popen(
            ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""],
            stdout=subprocess.DEVNULL,
        )
        eventually(lambda: listens(self.port))

    def stop(self):
        self._process.kill()
        self._process.wait()


class DatabaseProxy:
    """Stopping it drops every connection, as a server that crashed would."""

    def __init__(self, host, port):
        self.port, self._host, self._server_port = free_port(), host, port

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        self._stopping = threading.Event()
        listener = socket.create_server(("127.0.0.1", self.port))
        self._thread = threading.Thread(target=self._relay, args=[listener], daemon=True)
        self._thread.start()

    def stop(self):
        self._stopping.set()
        self._thread.join()

    def _connect(self):
        if not self._host.startswith("/"):
            return socket.create_connection((self._host, self._server_port))
        server = socket.socket(socket.AF_UNIX)
        server.connect(f"{self._host}/.s.PGSQL.{self._server_port}")
        return server

    def _relay(self, listener):
        with listener, selectors.DefaultSelector() as selector:
            selector.register(listener, selectors.EVENT_READ)
            while not self._stopping.is_set():
                for key, _ in selector.select(0.05):
                    if key.fileobj is listener:
                        client, server = listener.accept()[0], self._connect()
                        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                        selector.register(client, selectors.EVENT_READ, server)
                        selector.register(server, selectors.EVENT_READ, client)
                    elif key.fileobj.fileno() != -1 and not _pass_on(key.fileobj, key.data):
                        for end in (key.fileobj, key.data):
                            selector.unregister(end)
                            end.close()
            for key in list(selector.get_map().values()):
                key.fileobj.close()


def _pass_on(source, sink):
    with suppress(OSError):
        if data := source.recv(65536):
            sink.sendall(data)
            return True
    return False
