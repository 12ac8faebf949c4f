"""Runs the web server, the workers and the scheduler together, and ends them together."""

import ctypes
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from http.client import HTTPConnection, HTTPException

from django.conf import settings

from portal.environment import SOURCE_ROOT
from tenants.base.refusals import Refusal

# A task that is cut off is taken up again once its lease lapses, so there is no need to wait long.
_GRACE_SECONDS = 5
_RESTART_PAUSE_SECONDS = 2
_PR_SET_PDEATHSIG = 1
# Each worker would print this eight-line warning, so `serve` says it once instead.
_ROOT_WARNING = "ignore:You're running the worker with superuser privileges"


def require_free_port(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except (OSError, OverflowError) as error:
        raise Refusal(
            "port_unavailable",
            f"Cannot listen on {host}:{port} ({error}). Choose another port, with PORT or --port.",
        ) from None


def serve(host: str, port: int, on_ready: Callable[[], None]) -> None:
    """Returns after Ctrl-C or SIGTERM. A process that dies before then is started again."""
    require_free_port(host, port)
    if os.geteuid() == 0:
        sys.stderr.write("Warning: running as root. For real work, use an account of its own.\n")
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())

    commands = _commands(host, port)
    running: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for name, command in commands.items():
            running[name] = _start(command)
        while not _answers(host, port) and not stopping.wait(0.1):
            if running["web"].poll() is not None:
                raise Refusal("serve_failed", "The web server did not start. Its error is above.")
        if not stopping.is_set():
            on_ready()
        while not stopping.wait(_RESTART_PAUSE_SECONDS):
            for name, process in running.items():
                if process.poll() is not None:
                    sys.stderr.write(f"The {name} process ended, and is being started again.\n")
                    running[name] = _start(commands[name])
    finally:
        _stop(list(running.values()))


def _commands(host: str, port: int) -> dict[str, list[str]]:
    celery = ["celery", "--quiet", "--app", "portal"]
    web = ["uvicorn", "portal.asgi:application", "--lifespan", "off", "--log-level", "warning"]
    return {
        "web": [*web, "--host", host, "--port", str(port)],
        # Each queue has its own worker, so that a long import never delays an execution.
        **{
            f"{queue} worker": [
                *(*celery, "worker", "--pool", "solo", "--queues", queue),
                *("--hostname", f"{queue}-{os.getpid()}@%h"),
                *("--without-gossip", "--without-mingle", "--without-heartbeat"),
            ]
            for queue in settings.CELERY_TASK_QUEUES
        },
        "scheduler": [*celery, "beat"],
    }


def _start(command: list[str]) -> "subprocess.Popen[bytes]":
    search_path = os.pathsep.join(filter(None, [str(SOURCE_ROOT), os.environ.get("PYTHONPATH")]))
    return subprocess.Popen(  # noqa: S603
        # With -P, a folder in the working directory cannot hide one of our packages.
        [sys.executable, "-P", "-W", _ROOT_WARNING, "-m", *command],
        env={**os.environ, "PYTHONPATH": search_path, "CELERY_SKIP_CHECKS": "1"},
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        # Ctrl-C reaches only this process, which then asks each child to finish its task.
        start_new_session=True,
        preexec_fn=_die_with_parent if sys.platform == "linux" else None,
    )


def _die_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _answers(host: str, port: int) -> bool:
    local = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)  # noqa: S104
    connection = HTTPConnection(local, port, timeout=5)
    try:
        connection.request(
            "GET",
            "/healthz",
            headers={"Host": settings.ALLOWED_HOSTS[0].strip(".*") or "localhost"},
        )
        connection.getresponse()
    except (OSError, HTTPException):
        return False
    finally:
        connection.close()
    return True


def _stop(processes: "list[subprocess.Popen[bytes]]") -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    for process in processes:
        try:
            process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
