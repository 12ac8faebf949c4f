"""The customers and consent that a dry run would have saved, for its later batches to find."""

import json
import pickle
import sqlite3
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

Row = tuple[Any, ...]  # A customer's id, external id, e-mail and phone, and then the rest.

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    CREATE TABLE customers (store, id INTEGER PRIMARY KEY, external_id, email, phone, row);
    CREATE INDEX by_external_id ON customers (external_id, store);
    CREATE INDEX by_email ON customers (email, store);
    CREATE INDEX by_phone ON customers (phone, store);
    CREATE TABLE events (store, customer_id, email, row);
    CREATE INDEX events_by_customer ON events (customer_id, store);
    CREATE INDEX events_by_email ON events (email, store);
"""


class DryRunStore:
    """They are kept in a temporary file, so that memory does not grow and no lock is needed."""

    def __init__(self) -> None:
        # These are above every real id, as the ids of new records would be.
        self.ids = count(2**62)
        self._database = sqlite3.connect("")
        self._database.executescript(_SCHEMA)

    def save(self, store_id: int, customers: Sequence[Row]) -> None:
        self._database.executemany(
            "INSERT OR REPLACE INTO customers VALUES (?, ?, ?, ?, ?, ?)",
            [(store_id, *row[:4], json.dumps(row)) for row in customers],
        )

    def overlay(
        self,
        store_id: int,
        stored: Sequence[Row],
        key: str,
        values: Iterable[Any],
        blank: Sequence[str],
    ) -> list[Row]:
        """The `stored` rows as they would now be, and any others that would have these values."""
        changed = self._find(store_id, "id", [row[0] for row in stored], ())
        rows = (*stored, *changed, *self._find(store_id, key, values, blank))
        return list({row[0]: row for row in rows}.values())

    def save_events(self, store_id: int, events: Iterable[tuple[int, str, Row]]) -> None:
        """Each consent event comes with its customer's id and its address."""
        self._database.executemany(
            "INSERT INTO events VALUES (?, ?, ?, ?)",
            [(store_id, pk, email, pickle.dumps(row)) for pk, email, row in events],
        )

    def events(self, store_id: int, key: str, values: Iterable[Any]) -> list[Row]:
        rows = self._database.execute(
            "SELECT row FROM events "  # noqa: S608
            f"WHERE store = ? AND {key} IN (SELECT value FROM json_each(?))",
            [store_id, json.dumps(list(values))],
        )
        return [pickle.loads(row) for (row,) in rows]  # noqa: S301

    def close(self) -> None:
        self._database.close()

    def _find(
        self, store_id: int, key: str, values: Iterable[Any], blank: Sequence[str]
    ) -> list[Row]:
        are_blank = "".join(f" AND coalesce({name}, '') = ''" for name in blank)
        rows = self._database.execute(
            "SELECT row FROM customers "  # noqa: S608
            f"WHERE store = ? AND {key} IN (SELECT value FROM json_each(?)){are_blank}",
            [store_id, json.dumps(list(values))],
        )
        return [tuple(json.loads(row)) for (row,) in rows]
