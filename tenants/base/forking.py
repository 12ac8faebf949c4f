"""Lets a job use a second processor, which Python's threads cannot."""

import os
import pickle
import signal
import traceback
from collections.abc import Callable, Generator
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn, TypeVar

from django.db import connection

A = TypeVar("A")
R = TypeVar("R")


def computed_ahead(
    call: Callable[[A], R | None], next_argument: Callable[[], A]
) -> Generator[R, None, None]:
    """Yields what `call` returns, until that is None. Close the generator to end it early.

    A forked child works out each result while the caller uses the one before. So `call` must not
    use the database, and the caller sees nothing that it changes. `multiprocessing` cannot do this,
    since it allows a Celery worker no children.
    """
    ours, theirs = Pipe()
    if not (child := os.fork()):
        ours.close()  # The child then ends when its parent is killed.
        _serve(call, theirs)
    theirs.close()
    try:
        ours.send(next_argument())
        while True:
            answer = ours.recv_bytes()
            ours.send(next_argument())
            result, failure = pickle.loads(answer)  # noqa: S301
            if failure:
                raise RuntimeError(f"The child process failed:\n{failure}")
            if result is None:
                return
            yield result
    finally:
        ours.close()
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def _serve(call: Callable[[Any], Any], pipe: Connection) -> NoReturn:
    """It leaves by `_exit`, because any clean-up would close the parent's connections."""
    try:
        with connection.execute_wrapper(_refuse_query):
            while True:
                argument = pipe.recv()
                try:
                    answer = pickle.dumps((call(argument), None))
                except Exception:
                    answer = pickle.dumps((None, traceback.format_exc()))
                pipe.send_bytes(answer)
    finally:
        os._exit(0)


def _refuse_query(*query: Any) -> NoReturn:
    raise RuntimeError("A forked child must not use its parent's database connection.")
