"""Sorts a file's rows into groups on disk, so that memory does not grow with the file.

A merge sort. Each run of rows is sorted in memory and stored as many small blocks. Read in the
order of their first keys, the blocks need a buffer of only about one block for each run.
"""

import marshal
import sqlite3
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, groupby
from operator import itemgetter

from orders.files.records import Malformed, Record

# Counted in cells, so that a wide file takes no more memory than a narrow one.
RUN_CELLS = 300_000
# The buffer stays smaller than one run until a file has this many runs.
BLOCKS_A_RUN = 1000

KeysOf = Callable[[Sequence[list[str]]], Iterable[str]]
_Entry = tuple[str, Record]
_key = itemgetter(0)


class Spool:
    """Groups come back in the same order every time, which is what lets an import resume."""

    def __init__(self, keep_alive: Callable[[], None]) -> None:
        self.rows = 0
        self._keep_alive = keep_alive
        self._run: list[_Entry] = []
        # An empty name is a temporary file that disappears even if the process is killed.
        self._scratch = sqlite3.connect("", check_same_thread=False)
        self._scratch.executescript(
            "PRAGMA journal_mode = OFF;"
            "CREATE TABLE blocks (first_key TEXT, entries BLOB);"
            "CREATE INDEX sorted ON blocks (first_key)"
        )

    def add(self, records: Sequence[Record], keys_of: KeysOf) -> None:
        """A row with a blank key is a group of its own."""
        rows = [cells for _, cells in records]
        keyed = zip(keys_of(rows), records, strict=True)
        self._run += [entry if entry[0] else (f" {entry[1][0]:012}", entry[1]) for entry in keyed]
        self.rows += len(records)
        if records and len(self._run) * min(map(len, rows)) >= RUN_CELLS:
            self._store_run()
        self._keep_alive()

    def groups(self) -> Iterator[tuple[str, list[Record]]]:
        self._store_run()
        for key, entries in groupby(chain.from_iterable(self._merged()), _key):
            yield key, [record for _, record in entries]

    def close(self) -> None:
        self._scratch.close()

    def _store_run(self) -> None:
        run, self._run = sorted(self._run, key=_key), []
        size = len(run) // BLOCKS_A_RUN + 1
        blocks = [(run[at][0], _packed(run[at : at + size])) for at in range(0, len(run), size)]
        self._scratch.executemany("INSERT INTO blocks VALUES (?, ?)", blocks)

    def _merged(self) -> Iterator[list[_Entry]]:
        buffer: list[_Entry] = []
        sort_at = 0
        blocks = self._scratch.execute("SELECT first_key, entries FROM blocks ORDER BY first_key")
        for first_key, entries in blocks:
            if len(buffer) > sort_at:
                buffer.sort()
                # No later block holds a key below its own first.
                complete = bisect_left(buffer, first_key, key=_key)
                yield buffer[:complete]
                del buffer[:complete]
                sort_at = len(buffer) * 3 // 2
            buffer += _unpacked(entries)
        yield sorted(buffer)


def natural(key: str) -> str:
    """Sorts 9 before 10, so that orders are stored in about the order that they were placed."""
    return str(len(key)).zfill(3) + key if key else ""


def _packed(entries: list[_Entry]) -> bytes:
    """Marshal is faster than pickle, but knows only the built-in types."""
    with suppress(ValueError):
        return marshal.dumps((entries, {}), 2)
    problems = {}
    for at, (key, (line, cells)) in enumerate(entries):
        if isinstance(cells, Malformed):
            entries[at], problems[at] = (key, (line, list(cells))), cells.problem
    return marshal.dumps((entries, problems), 2)


def _unpacked(block: bytes) -> list[_Entry]:
    entries: list[_Entry]
    entries, problems = marshal.loads(block)  # noqa: S302
    for at, problem in problems.items():
        key, (line, cells) = entries[at]
        entries[at] = key, (line, Malformed(cells, problem))
    return entries
