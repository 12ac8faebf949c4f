"""Sorts a file's rows into groups on disk, so that memory does not grow with the file."""

import marshal
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from orders.files.records import Malformed, Record


class Spool:
    """Groups come back in the same order every time, which is what lets an import resume."""

    def __init__(self, keep_alive: Callable[[], None]) -> None:
        self.rows = 0
        self._keep_alive = keep_alive
        self._is_sorted = False
        # An empty name is a temporary file that disappears even if the process is killed.
        self._scratch = sqlite3.connect("", check_same_thread=False)
        self._scratch.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000;"
            "CREATE TABLE spool (key TEXT, line INTEGER, cells BLOB)"
        )

    def add(self, records: Iterable[Record], key_of: Callable[[list[str]], str]) -> None:
        """A row with a blank key is a group of its own."""
        rows = [
            (key_of(cells) or f" {line:012}", line, marshal.dumps(_plain(cells)))
            for line, cells in records
        ]
        self._scratch.executemany("INSERT INTO spool VALUES (?, ?, ?)", rows)
        self.rows += len(rows)
        self._keep_alive()

    def groups(self) -> Iterator[tuple[str, list[Record]]]:
        if not self._is_sorted:
            self._scratch.set_progress_handler(self._keep_alive, 1_000_000)
            self._scratch.execute("CREATE INDEX sorted ON spool (key, line)")
            self._scratch.set_progress_handler(None, 0)
            self._is_sorted = True
        rows = self._scratch.execute("SELECT key, line, cells FROM spool ORDER BY key, line")
        for key, group in groupby(rows, itemgetter(0)):
            yield key, [(line, _restored(marshal.loads(cells))) for _, line, cells in group]  # noqa: S302

    def close(self) -> None:
        self._scratch.close()


def natural(key: str) -> str:
    """Sorts 9 before 10, so that orders are stored in about the order that they were placed."""
    return f"{len(key):03}{key}" if key else ""


def _plain(cells: list[str]) -> list[str] | tuple[list[str], str]:
    return (list(cells), cells.problem) if isinstance(cells, Malformed) else cells


def _restored(plain: list[str] | tuple[list[str], str]) -> list[str]:
    return Malformed(*plain) if isinstance(plain, tuple) else plain
