"""Stage: a file's rows wait in a temporary SQLite table, and come back in batches of whole groups.

A group is the rows with one key, such as the lines of one order, wherever they stand in the file.
Memory therefore does not grow with the file. Groups come back in the same order every time, which
is what lets an import resume.
"""

import sqlite3
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from orders.files.records import Malformed, Record

# No cell holds a NUL: the readers of files take it out, and forms and the API refuse it.
_BETWEEN = "\0"
_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA cache_size = -32000;
    CREATE TABLE staged (key TEXT, line INTEGER, cells TEXT, problem TEXT);
    CREATE INDEX by_key ON staged (key);
"""
_NEXT_GROUPS = """
    SELECT * FROM staged WHERE key > :after AND key <= coalesce(
        (SELECT key FROM staged WHERE key > :after ORDER BY key LIMIT 1 OFFSET :rows - 1),
        (SELECT max(key) FROM staged))
    ORDER BY key, rowid
"""
_GROUPS_OF_SEVERAL_ROWS = """
    SELECT * FROM staged WHERE key IN (
        SELECT key FROM staged GROUP BY key HAVING count(*) > 1 ORDER BY key LIMIT :groups)
    ORDER BY key, rowid
"""
_LAST_KEY_OF_FIRST_GROUPS = "SELECT DISTINCT key FROM staged ORDER BY key LIMIT 1 OFFSET ? - 1"


class Groups(NamedTuple):
    """Rows in the order of their keys, and within one key in the order of the file."""

    keys: Sequence[str]
    records: Sequence[Record]

    def positions(self) -> list[list[int]]:
        """For each group, where its rows are in `records`."""
        return [list(rows) for _, rows in groupby(range(len(self.keys)), self.keys.__getitem__)]


class StagedRows:
    def __init__(self) -> None:
        self.count = 0
        self._taken_up_to = ""
        # An empty name gives a temporary file, which disappears even if the process is killed.
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(_SCHEMA)

    def add(self, records: Sequence[Record], keys: Iterable[str]) -> None:
        """A row with a blank key is a group of its own."""
        rows = [
            (key or f" {line:012}", line, _BETWEEN.join(cells), getattr(cells, "problem", ""))
            for key, (line, cells) in zip(keys, records, strict=True)
        ]
        self._database.executemany("INSERT INTO staged VALUES (?, ?, ?, ?)", rows)
        self.count += len(rows)

    def skip(self, groups: int) -> None:
        if groups:
            (self._taken_up_to,) = self._database.execute(
                _LAST_KEY_OF_FIRST_GROUPS, [groups]
            ).fetchone()

    def take(self, rows: int) -> Groups | None:
        """The next rows, with the rest of the last one's group."""
        groups = self._select(_NEXT_GROUPS, after=self._taken_up_to, rows=rows)
        if not groups.keys:
            return None
        self._taken_up_to = groups.keys[-1]
        return groups

    def groups_of_several_rows(self, at_most: int) -> Groups:
        return self._select(_GROUPS_OF_SEVERAL_ROWS, groups=at_most)

    def close(self) -> None:
        self._database.close()

    def _select(self, query: str, **values: Any) -> Groups:
        rows = self._database.execute(query, values).fetchall()
        return Groups([row[0] for row in rows], _Records(rows))


class _Records(Sequence[Record]):
    """A row is split into its cells when it is asked for, since text takes far less memory."""

    def __init__(self, rows: list[Any]) -> None:
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return list(map(_record, self._rows[at]))
        return _record(self._rows[at])


def _record(row: tuple[str, int, str, str]) -> Record:
    _, line, text, problem = row
    return line, Malformed(text.split(_BETWEEN), problem) if problem else text.split(_BETWEEN)


def natural(key: str) -> str:
    """Sorts 9 before 10, so that orders are stored in about the order that they were placed."""
    return f"{len(key):03}{key}" if key else ""
