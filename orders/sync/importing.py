"""Writes a source's records to files and imports them, so they are treated like any upload."""

import csv
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path

from orders.connectors.registry import connector_of
from orders.connectors.source import Record, Row, Source
from orders.files.cells import read_text
from orders.imports.models import Import
from orders.imports.reading.conventions import Options
from orders.imports.services import import_now
from orders.sales.rules import REMOVED
from tenants.accounts.actors import Actor


def import_records(
    source: Source, feed: str, records: Sequence[Record], *, actor: Actor
) -> list[Import]:
    label, store = connector_of(source.connection).label, source.connection.store
    name = f"{label} {feed} {source.now().astimezone(store.zone):%Y-%m-%d %H.%M.%S}"
    imports = []
    with tempfile.TemporaryDirectory() as folder:
        for part, rows in enumerate(_files(records), 1):
            path = Path(folder, f"{name}.csv" if part == 1 else f"{name} part {part}.csv")
            # Customers are known by the shop's ids, which another system's must not overwrite.
            fields = [f for f in rows[0] if source.connection.is_shop or f != "customer_id"]
            _write(path, fields, rows)
            imported = import_now(
                actor=actor,
                kind=source.feeds[feed],
                path=path,
                store=store,
                options=Options(map={field: field for field in fields}, decimal_mark="."),
                progress=lambda _: source.keep_alive(),
                synced_from=label,
            )
            imports.append(imported)
    return imports


def _files(records: Sequence[Record]) -> list[list[Row]]:
    """The rows of each file. Usually one file holds them all.

    Records with other fields get another file, because a missing column keeps what is stored and a
    blank cell clears it. So does a second order with the same number, which in one file would be
    read as more lines of the first.
    """
    files: defaultdict[tuple[object, ...], list[Row]] = defaultdict(list)
    numbers: Counter[str] = Counter()
    for rows in (each.rows for each in records if each.rows and each.left_out not in REMOVED):
        number = read_text(_cell(rows[0].get("order_id")))
        files[numbers[number], *rows[0]].extend(rows)
        if number:
            numbers[number] += 1
    return list(files.values())


def _write(path: Path, fields: list[str], rows: list[Row]) -> None:
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(fields)
        writer.writerows([_cell(row[field]) for field in fields] for row in rows)


def _cell(value: object) -> str:
    if isinstance(value, Decimal):
        return f"{value:f}"
    return "" if value is None else str(value).replace("\0", "")
