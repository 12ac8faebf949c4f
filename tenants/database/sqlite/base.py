"""SQLite, with a turnstile in front of its single writer.

SQLite's busy timeout is not a queue: a worker that commits back to back can starve a write-stop
for seconds. Here a writer holds a file lock while it waits its turn, so the worker cannot start
its next transaction until that writer has got in.
"""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db.backends.sqlite3 import base, operations

from tenants.database.flush import FlushPastGuards
from tenants.database.masking import MaskingOperations

_WRITES = ("BEGIN", "INSERT", "UPDATE", "DELETE")


class DatabaseOperations(FlushPastGuards, MaskingOperations, operations.DatabaseOperations):
    pass


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.execute_wrappers.append(self._queue_writes)

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        if connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
            with self._turnstile():
                connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA cache_size = -32000")
        return connection

    def _queue_writes(self, execute: Callable[..., Any], sql: str, *args: Any) -> Any:
        if self.connection.in_transaction or not sql.startswith(_WRITES):
            return execute(sql, *args)
        with self._turnstile():
            return execute(sql, *args)

    @contextmanager
    def _turnstile(self) -> Iterator[None]:
        if self.is_in_memory_db():
            yield
            return
        with open(f"{self.settings_dict['NAME']}-turn", "a") as turnstile:
            fcntl.flock(turnstile, fcntl.LOCK_EX)
            yield
