"""What a dry run would have written about customers, so that its later batches can find it."""

import json
import pickle
import sqlite3
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

Row = tuple[Any, ...]  # a customer's id, external id, e-mail and phone, and then the rest


class Rehearsal:
    """Kept in a temporary file, so that memory does not grow and no lock is needed."""

    def __init__(self) -> None:
        # Above every real id, as the ids of new records would be.
        self.ids = count(2**62)
        self._scratch = sqlite3.connect("")
        self._scratch.executescript(
            """
            PRAGMA journal_mode = OFF;
            CREATE TABLE customers (store, id INTEGER PRIMARY KEY, external_id, email, phone, row);
            CREATE INDEX by_external_id ON customers (external_id, store);
            CREATE INDEX by_email ON customers (email, store);
            CREATE INDEX by_phone ON customers (phone, store);
            """
        )

    def keep(self, store_id: int, customers: Sequence[Row]) -> None:
        self._scratch.executemany(
            "INSERT OR REPLACE INTO customers VALUES (?, ?, ?, ?, ?, ?)",
            [(store_id, *row[:4], pickle.dumps(row)) for row in customers],
        )

    def customers(
        self,
        store_id: int,
        key: str,
        values: Iterable[Any],
        stored: Sequence[Row],
        blank: Sequence[str] = (),
    ) -> list[Row]:
        """The `stored` rows as they would now be, and any others that would have these values."""
        changed = self._find("customers", store_id, "id", [row[0] for row in stored])
        rows = (*stored, *changed, *self._find("customers", store_id, key, values, blank))
        return list({row[0]: row for row in rows}.values())

    def close(self) -> None:
        self._scratch.close()

    def _find(
        self, table: str, store_id: int, key: str, values: Iterable[Any], blank: Sequence[str] = ()
    ) -> list[Any]:
        are_blank = "".join(f" AND coalesce({name}, '') = ''" for name in blank)
        rows = self._scratch.execute(
            f"SELECT row FROM {table} "  # noqa: S608
            f"WHERE store = ? AND {key} IN (SELECT value FROM json_each(?)){are_blank}",
            [store_id, json.dumps(list(values))],
        )
        return [pickle.loads(row) for (row,) in rows]  # noqa: S301
