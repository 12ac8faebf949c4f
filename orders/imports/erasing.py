"""Takes erased shoppers out of an import's quarantined rows and its stored file."""

import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from orders.files.cells import BadCell
from orders.files.records import Malformed
from orders.files.table import Table
from orders.files.writing import write_csv
from orders.imports import opening
from orders.imports.models import Import, QuarantinedRow
from orders.imports.reading.conventions import ImportPlan, Options, unsurveyed
from orders.imports.reading.rows import PERSONAL_FIELDS
from orders.imports.storage import keep_file
from orders.sales.erased import ERASED, Erased
from orders.sales.links import every_store
from orders.sales.rules import Contact
from tenants.base.refusals import Refusal
from tenants.database.bulk import batches
from tenants.lifecycle.services import files_folder

Redact = Callable[[str], str]

_CONTACT = ("customer_id", "email", "phone")
_QUOTED = re.compile("“(.*?)”")
_LOADED = (Import.Status.RUNNING, Import.Status.COMPLETED, Import.Status.REVERTED)


class Rows:
    """Tells whose a row of one file is, and what may stay of it."""

    def __init__(self, source: Import, plan: ImportPlan, erased: Erased, redact: Redact) -> None:
        self.reader = opening.reader_for(source, plan)
        self.erased, self.redact, self.columns = erased, redact, plan.columns
        self.width = len(plan.header)
        self.personal = {at for name, at in self.columns.items() if name in PERSONAL_FIELDS}
        # Columns that were not read may hold anything, such as a note or a delivery address.
        self.harmless = set(self.columns.values()) - self.personal

    def alias_of(self, cells: list[str]) -> str:
        store = self.reader.store_of(cells)
        contact, number = self._contact(cells), self.reader.raw_id(cells, "order_id")
        for candidate in [store] if store else self.reader.stores.all:
            if alias := self.erased.alias_for(candidate.pk, contact, number):
                return alias
        return ""

    def cleaned(self, cells: list[str], *, is_malformed: bool = False) -> list[str]:
        alias = self.alias_of(cells)
        if is_malformed or len(cells) > self.width:  # Any cell may hold anything.
            is_theirs = alias or any(self.redact(cell) != cell for cell in cells)
            return [cell and ERASED for cell in cells] if is_theirs else cells
        if alias:
            kept = [cell if at in self.harmless else "" for at, cell in enumerate(cells)]
            if "customer_id" in self.columns:
                kept[self.columns["customer_id"]] = alias
            return kept
        if self.redact(whole := "\0".join(cells)) == whole:
            return cells
        # Another customer's own details stay, even where they are spelt like the shopper's.
        own = self.harmless | (self.personal if any(self._contact(cells)) else set())
        return [cell if at in own else self.redact(cell) for at, cell in enumerate(cells)]

    def _contact(self, cells: list[str]) -> Contact:
        contact = Contact(*(self._read(name, cells) for name in _CONTACT))
        return contact._replace(email=contact.email or self._read("other_email", cells))

    def _read(self, name: str, cells: list[str]) -> str:
        with suppress(BadCell, KeyError):
            value = self.reader.parsers[name](cells[self.columns[name]])
            return value if isinstance(value, str) else ""
        return ""


@contextmanager
def without_erased(source: Import, keep_alive: Callable[[], None]) -> Iterator[None]:
    """Around the transaction that saves an import as completed."""
    if erased := Erased.stored():
        with cleaning(source, erased, erased.redact, keep_alive):
            yield
    else:
        yield


@contextmanager
def cleaning(
    source: Import, erased: Erased, redact: Redact, keep_alive: Callable[[], None] = lambda: None
) -> Iterator[bool]:
    """Says whether `source` now names another file. Save it inside; the old file goes after."""
    if source.reading:
        rows = Rows(source, source.plan, erased, redact)
        _clean_quarantine(source, rows, keep_alive)
    old = source.file_sha256
    source.file_sha256 = _cleaned_file(source, erased, redact, keep_alive)
    yield source.file_sha256 != old
    with every_store():
        if not Import.objects.filter(file_sha256=old).exists():
            (files_folder(source.tenant_id) / old).unlink(missing_ok=True)


def opened(source: Import, erased: Erased, redact: Redact) -> tuple[Table, Rows]:
    table = opening.table_of(source, is_lenient=True)
    if source.reading and source.reading["header"] == table.header:
        plan = source.plan
    else:
        plan = unsurveyed(opening.map_table(source, table), Options(**source.options))
    return table, Rows(source, plan, erased, redact)


def _clean_quarantine(source: Import, rows: Rows, keep_alive: Callable[[], None]) -> None:
    held = QuarantinedRow.objects.filter(source=source)
    for ids in batches(list(held.values_list("pk", flat=True)), 500):
        keep_alive()
        for row in QuarantinedRow.objects.filter(pk__in=ids):
            cells = rows.cleaned(row.cells, is_malformed=row.is_malformed)
            corrected = row.corrected and rows.cleaned(row.corrected)
            if corrected != row.corrected and cells == row.cells:
                cells = corrected  # The correction is what showed the row to be theirs.
            elif corrected and cells != row.cells and corrected == row.corrected:
                corrected = None
            detail = rows.redact(row.detail)
            if cells != row.cells:
                detail = _without_other_quotes(detail, [*cells, *row.header])
            if (cells, corrected, detail) != (row.cells, row.corrected, row.detail):
                held.filter(pk=row.pk).update(cells=cells, corrected=corrected, detail=detail)


def _without_other_quotes(detail: str, kept: list[str]) -> str:
    return _QUOTED.sub(lambda quote: quote[0] if quote[1] in kept else ERASED, detail)


def _cleaned_file(
    source: Import, erased: Erased, redact: Redact, keep_alive: Callable[[], None]
) -> str:
    """The hash of the file to keep: the same one, a CSV of its table, or an empty one."""
    if not source.path.exists():
        return source.file_sha256
    changed = False

    def cleaned_rows() -> Iterator[list[str]]:
        nonlocal changed
        for _, cells in table.rows():
            keep_alive()
            kept = rows.cleaned(cells, is_malformed=isinstance(cells, Malformed))
            changed |= kept != cells
            yield kept

    # A file that cannot be read cannot be searched, so it is not kept.
    with suppress(Refusal):
        table, rows = opened(source, erased, redact)
        with write_csv(list(map(redact, table.header)), cleaned_rows()) as file:
            if not changed and not _is_named_outside_the_rows(table, redact, keep_alive):
                return source.file_sha256
            # A CSV made here might not be read as the original would, so none is ever imported.
            if source.status in _LOADED:
                return keep_file(file)
    return keep_file(io.BytesIO())


def _is_named_outside_the_rows(
    table: Table, redact: Redact, keep_alive: Callable[[], None]
) -> bool:
    """In a title, a footer, another sheet or, for all we can tell, another file of a zip."""
    if table.detected.get("member"):
        return True
    if len(table.sheets) < 2 and not (table.skipped["title"] or table.skipped["footer"]):
        return False
    for sheet in table.sheets or [table]:
        for _, cells in sheet.layout.records():
            keep_alive()
            if redact(whole := "\0".join(cells)) != whole:
                return True
    return False
