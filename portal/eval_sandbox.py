"""Runs evaluation trials in another process, which is never told where the real data is."""

import multiprocessing
import os
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any

import django
from django.conf import settings
from django.utils.module_loading import import_string

from tenants.base.refusals import Refusal


@contextmanager
def sandbox() -> Iterator[Callable[..., dict[str, Any]]]:
    """Gives a function like `run_isolated`. The process starts when it is first called."""
    spawn = multiprocessing.get_context("spawn")
    ours, theirs = spawn.Pipe()
    with tempfile.TemporaryDirectory(prefix="counterfoil-evals-") as home:
        model = settings.MODEL_PROVIDER, settings.MODEL_SETTINGS
        process = spawn.Process(target=_serve, args=(theirs, home, model), daemon=True)

        def run(*arguments: Any) -> dict[str, Any]:
            if process.pid is None:
                process.start()
                theirs.close()
            try:
                ours.send(arguments)
                trial: dict[str, Any] = ours.recv()
            except (EOFError, OSError):
                raise Refusal("sandbox_failed", "The process of the trials died.") from None
            return trial

        try:
            yield run
        finally:
            if process.pid:
                process.kill()
                process.join()


def _serve(pipe: Connection, home: str, model: tuple[str, dict[str, str]]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # None of these is blank, since `.env` would fill in a blank one.
    os.environ |= {
        "DJANGO_SETTINGS_MODULE": "portal.settings",
        "COUNTERFOIL_HOME": home,
        "DATABASE_URL": f"sqlite:///{home}/evals.sqlite3",
        "REDIS_URL": "memory://",
        "EMAIL_URL": "dummymail://",
        "LOG_LEVEL": "CRITICAL",
    }
    django.setup()
    settings.MODEL_PROVIDER, settings.MODEL_SETTINGS = model
    # It is imported by name, since models cannot be imported before Django is set up.
    run_isolated = import_string("portal.eval_databases.Databases")(home).run_isolated
    try:
        while True:
            pipe.send(run_isolated(*pipe.recv()))
    except (EOFError, OSError):
        return
