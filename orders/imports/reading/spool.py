"""Sorts a file's rows into groups on disk, so that memory does not grow with the file.

A merge sort. Each run of rows is sorted in memory and stored as many small blocks. Read in the
order of their first keys, the blocks need a buffer of only about one block for each run.
"""

import marshal
import sqlite3
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import add, itemgetter

from orders.files.records import Record
from orders.imports.reading.packed import PackedGroups, pack, packed_key

# Counted in cells, so that a wide file takes no more memory than a narrow one.
RUN_CELLS = 300_000
# The buffer stays smaller than one run until a file has this many runs.
BLOCKS_A_RUN = 1000
# Few enough that their cells stay in the processor's cache.
_ROWS_AT_A_TIME = 500
_SLICES_A_DEAL = 10

KeysOf = Callable[[Sequence[list[str]]], Iterable[str]]


class Spool:
    """Groups come back in the same order every time, which is what lets an import resume."""

    def __init__(self, keep_alive: Callable[[], None]) -> None:
        self.rows = 0
        self._keep_alive = keep_alive
        self._run: list[str] = []
        self._width = 0
        self._is_dealt = False
        # An empty name is a temporary file that disappears even if the process is killed.
        self._scratch = sqlite3.connect("", check_same_thread=False)
        self._scratch.executescript(
            "PRAGMA journal_mode = OFF;"
            "CREATE TABLE blocks (first_key TEXT, rows BLOB);"
            "CREATE INDEX sorted ON blocks (first_key);"
            "CREATE TABLE shares (share INTEGER, rows BLOB);"
            "CREATE INDEX dealt ON shares (share)"
        )

    def add(self, records: Sequence[Record], keys_of: KeysOf) -> None:
        """A row with a blank key is a group of its own."""
        if records:
            rows = list(map(itemgetter(1), records))
            keys = list(keys_of(rows))
            if not all(keys):
                keys = [key or f" {line:012}" for key, (line, _) in zip(keys, records, strict=True)]
            self._width = self._width or min(map(len, rows))
            self._run += pack(keys, records, self._width)
            self.rows += len(records)
            if len(self._run) * self._width >= RUN_CELLS:
                self._store_run()
        self._keep_alive()

    def groups(self) -> Iterator[tuple[str, list[Record]]]:
        for groups in self.slices():
            yield from zip(groups.keys, groups, strict=True)

    def slices(self) -> Iterator[PackedGroups]:
        cursor = self.cursor()
        while groups := cursor.take(_ROWS_AT_A_TIME):
            yield groups

    def cursor(self) -> "Cursor":
        self._store_run()
        return Cursor(self._dealt() if self._is_dealt else self._merged())

    def deal(self, shares_of_rows: Callable[[PackedGroups], list[int] | None]) -> bool:
        """From now on, groups come share by share, unless some are given None for their shares."""
        hands: dict[int, list[str]] = defaultdict(list)
        for count, groups in enumerate(self.slices(), 1):
            if (shares := shares_of_rows(groups)) is None:
                return False
            for share, row in zip(shares, groups.rows, strict=True):
                hands[share].append(row)
            if count % _SLICES_A_DEAL == 0:
                self._store_hands(hands)
        self._store_hands(hands)
        self._is_dealt = True
        return True

    def close(self) -> None:
        self._scratch.close()

    def _store_run(self) -> None:
        run, self._run = sorted(self._run), []
        size = len(run) // BLOCKS_A_RUN + 1
        blocks = (
            (packed_key(run[at]), marshal.dumps(run[at : at + size]))
            for at in range(0, len(run), size)
        )
        self._scratch.executemany("INSERT INTO blocks VALUES (?, ?)", blocks)

    def _store_hands(self, hands: dict[int, list[str]]) -> None:
        blocks = [(share, marshal.dumps(rows)) for share, rows in hands.items()]
        self._scratch.executemany("INSERT INTO shares VALUES (?, ?)", blocks)
        hands.clear()
        self._keep_alive()

    def _merged(self) -> Iterator[list[str]]:
        buffer: list[str] = []
        sort_at = 0
        blocks = self._scratch.execute("SELECT first_key, rows FROM blocks ORDER BY first_key")
        for first_key, rows in blocks:
            if len(buffer) > sort_at:
                buffer.sort()
                # No later block holds a key below its own first.
                complete = bisect_left(buffer, first_key)
                yield buffer[:complete]
                del buffer[:complete]
                sort_at = len(buffer) * 3 // 2
            buffer += marshal.loads(rows)  # noqa: S302
        yield sorted(buffer)

    def _dealt(self) -> Iterator[list[str]]:
        for (rows,) in self._scratch.execute("SELECT rows FROM shares ORDER BY share, rowid"):
            yield marshal.loads(rows)  # noqa: S302


class Cursor:
    def __init__(self, blocks: Iterator[list[str]]) -> None:
        """No group may span two blocks."""
        self._blocks = blocks
        self._waiting: list[str] = []

    def take(self, rows: int) -> PackedGroups:
        """The next rows, and the rest of the last one's group. Empty at the end."""
        waiting = self._waiting
        while len(waiting) < rows and (block := next(self._blocks, None)) is not None:
            waiting += block
        if rows < len(waiting):
            last_key = packed_key(waiting[rows - 1])
            while rows < len(waiting) and packed_key(waiting[rows]) == last_key:
                rows += 1
        self._waiting = waiting[rows:]
        return PackedGroups(waiting[:rows])


def natural(key: str) -> str:
    """Sorts 9 before 10, so that orders are stored in about the order that they were placed."""
    return str(len(key)).zfill(3) + key if key else ""


def natural_keys(keys: Sequence[str]) -> Iterable[str]:
    """`natural` for each, without a call to Python code."""
    lengths = list(map(len, keys))
    prefixes = {length: natural("0" * length)[:-length] for length in set(lengths)}
    return map(add, map(prefixes.__getitem__, lengths), keys)
