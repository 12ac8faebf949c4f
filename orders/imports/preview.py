"""The first rows of a file as they would be read, for the upload wizard."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from itertools import islice
from typing import Any

from orders.files.cells import BadCell, clean
from orders.files.records import Malformed
from orders.files.table import Table
from orders.files.text import WrongEncoding
from orders.imports import opening, pipeline
from orders.imports.models import Import, without_flags
from orders.imports.reading.headers import distinct_names
from orders.imports.reading.ledgers import sales_only
from orders.imports.reading.questions import Question
from orders.imports.reading.rows import RowReader
from orders.imports.reading.vocabulary import STATUS_FIELDS, label, status_key
from tenants.base.refusals import Refusal

ROWS_JUDGED = 5000
_ROWS_SHOWN = 8
_STATUSES_ASKED = 30


@dataclass
class Preview:
    header: list[str] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)  # by field
    as_written: list[list[str]] = field(default_factory=list)
    as_read: list[list[str] | BadCell] = field(default_factory=list)
    report: Import | None = None  # unsaved, and only of the rows judged
    is_whole_file: bool = False
    sheets: list[str] = field(default_factory=list)
    has_code_page: bool = False
    unknown_statuses: list[str] = field(default_factory=list)
    refusal: Refusal | None = None

    @property
    def question(self) -> Question | None:
        return self.refusal if isinstance(self.refusal, Question) else None

    @property
    def labels(self) -> list[str]:
        return list(map(label, self.columns))

    @property
    def advice(self) -> str:
        return without_flags(self.refusal.detail if self.refusal else "", "below")

    @property
    def notes(self) -> list[str]:
        notes = self.report.detected["notes"] if self.report else []
        return [without_flags(note, "below") for note in notes]


def preview(source: Import) -> Preview:
    """Writes nothing. A refusal is part of the preview, beside whatever was found before it."""
    found = Preview(columns={name: told for name, told in source.options["map"].items() if told})
    trial = Import(
        **{name: getattr(source, name) for name in ("tenant_id", "kind", "file_name", "options")},
        status=source.status,
        file_sha256=source.file_sha256,
        store=source.store,
        default_store=source.default_store,
    )
    try:
        table = opening.table_of(source)
        found.sheets = [sheet.detected["sheet"] for sheet in table.sheets]
        found.has_code_page = table.is_in_code_page or bool(source.options.get("encoding"))
        found.header = distinct_names(table.header)
        found.as_written = [cells for _, cells in islice(table.rows(), _ROWS_SHOWN)]
        mapped = opening.map_table(trial, table)
        found.columns = mapped.named
        reader = pipeline.dry_run(trial, table, max_rows=ROWS_JUDGED)
    except Refusal as refusal:
        found.refusal = refusal
        found.has_code_page |= isinstance(refusal, WrongEncoding)
        return found

    found.report, found.is_whole_file = trial, trial.rows < ROWS_JUDGED
    found.columns = trial.detected["columns"]
    found.unknown_statuses = unknown_statuses(reader, table, ROWS_JUDGED)
    shown = islice(sales_only(table.rows(), reader.plan, table), _ROWS_SHOWN)
    rows = reader.parse(list(shown))
    found.as_read = [
        rows.faults.get(at) or [_shown(rows[name][at]) for name in found.columns]
        for at in range(rows.size)
    ]
    return found


def unknown_statuses(reader: RowReader, table: Table, rows: int | None = None) -> list[str]:
    """Each once, however it is spelled, and the most frequent first."""
    columns = [(name, at) for name, at in reader.plan.columns.items() if name in STATUS_FIELDS]
    sound = (row for _, row in islice(table.rows(), rows) if not isinstance(row, Malformed))
    cells = Counter((name, row[at]) for row in sound for name, at in columns)
    unknown: dict[str, str] = {}
    for (name, cell), _ in cells.most_common():
        try:
            reader.parsers[name](cell)
        except BadCell:
            if status_key(cell) not in reader.plan.statuses:
                unknown.setdefault(status_key(cell), clean(cell))
    return list(unknown.values())[:_STATUSES_ASKED]


def _shown(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime):
        # The month in words, so that a swapped day and month cannot be missed.
        return f"{value.day} {value:%b %Y %H:%M %z}".strip().removesuffix(" 00:00")
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value.detail if isinstance(value, BadCell) else str(value)
