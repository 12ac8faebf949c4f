"""The one path from a file to the database, which imports, dry runs, replays and syncs all take.

Read (`reading/`) finds the file's columns and conventions. Stage (`staging.py`) groups its rows on
disk. Check (`checking/`) turns a batch of them into orders, customers or products, or quarantines
them. Merge (`merging/`) compares that batch with the store's records and saves what is new.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import islice
from math import inf

from orders.files.limits import unreadable
from orders.files.records import Record
from orders.files.table import Table
from orders.imports.carry_over import CarryOver
from orders.imports.checking.base import Batch, Checker, Tally
from orders.imports.checking.customers import CustomerChecker
from orders.imports.checking.orders import OrderChecker
from orders.imports.checking.products import ProductChecker
from orders.imports.file_ends import FileEnds, find_end
from orders.imports.habits import habits_of, remembered_statuses
from orders.imports.merging.base import Merger
from orders.imports.merging.customers import CustomerMerger
from orders.imports.merging.products import ProductMerger
from orders.imports.merging.refunds import RefundMerger
from orders.imports.models import Import, Kind
from orders.imports.opening import map_table, reader_for, records_of, table_of
from orders.imports.overlaps import choose_series
from orders.imports.reading import line_columns
from orders.imports.reading.conventions import ImportPlan, Options, Survey, unsurveyed
from orders.imports.reading.foreign_ids import foreign_id_notes
from orders.imports.reading.headers import distinct_names
from orders.imports.reading.ledgers import skipped_notes
from orders.imports.reading.mapping import require_columns
from orders.imports.reading.notes import gaps_in_customers, gaps_in_orders
from orders.imports.reading.rows import RowReader
from orders.imports.reading.unread import UnreadColumns
from orders.imports.reading.wrong_kind import require_kind
from orders.imports.staging import Groups, StagedRows
from orders.sales.dry_run_store import DryRunStore
from orders.sales.models import Order
from tenants.database.bulk import batches

# One batch is one transaction, and holds SQLite's write lock for a fraction of a second.
BATCH_ROWS = 5000
SKIPPED_KINDS = ("blank", "title", "header", "footer")

# This many rows stay in the processor's cache while each of their columns is looked at.
_SURVEYED_AT_ONCE = 500
_STAGES: dict[str, tuple[type[Checker], type[Merger]]] = {
    Kind.ORDERS: (OrderChecker, RefundMerger),
    Kind.CUSTOMERS: (CustomerChecker, CustomerMerger),
    Kind.PRODUCTS: (ProductChecker, ProductMerger),
}


@dataclass(frozen=True)
class StagedFile:
    rows: StagedRows
    checker: Checker
    carried: CarryOver
    # Gives every row from the start. It is None for a preview that has staged only the first rows.
    all_rows: Callable[[], Iterator[Groups]] | None

    def judge_overlap(self, source: Import) -> None:
        """It may read every row. Call it before the first batch is merged."""
        if self.all_rows and self.checker.keys_need_conventions:
            source.series = choose_series(source, self.checker.reader, self.all_rows())

    def check_next(self, size: int) -> Batch | None:
        groups = self.rows.take(size)
        return groups and self.checker.check(groups)

    def merge(self, merger: Merger, batch: Batch) -> Tally:
        merger.merge(batch)
        return self.carried.account(batch, merger.plan)


def checker_for(source: Import, plan: ImportPlan) -> Checker:
    checker = _STAGES[source.kind][0]
    return checker(reader_for(source, plan), source.started_at or source.created_at)


def merger_for(source: Import, checker: Checker, dry_run: DryRunStore | None = None) -> Merger:
    ends = FileEnds(source, reopen if dry_run else None)
    return _STAGES[source.kind][1](checker.reader, source, checker.imported_at, ends, dry_run)


def reopen(source: Import) -> tuple[Checker, Iterator[Record]]:
    """The rows of a file that has been loaded, to be read just as they were then."""
    plan = source.plan
    table = table_of(source, is_lenient=True) if source.path.exists() else None
    if table is None or distinct_names(table.header) != plan.header:
        raise unreadable(f"{source} is no longer stored as it was imported.")
    return checker_for(source, plan), records_of(source, table, plan)


@contextmanager
def staged(
    source: Import,
    table: Table,
    keep_alive: Callable[[], None] = lambda: None,
    max_rows: int | None = None,
) -> Iterator[StagedFile]:
    """Reads the whole file first, so that one which cannot be read safely loads no row at all.

    What was found is noted on `source`, which is not saved.
    """
    mapped, options = map_table(source, table), Options(**source.options)
    # A sync's columns are known, and once rows have been loaded it is too late to ask.
    may_ask = not (source.synced_from or source.groups_done)
    if may_ask:
        require_kind(source.kind, mapped, options.map)
    require_columns(source.kind, mapped, has_store=source.default_store is not None)
    meanings = remembered_statuses(source, reader_for(source, unsurveyed(mapped, options)), table)
    options = options.model_copy(update={"statuses": meanings | options.statuses})
    survey, checker = Survey(table, mapped), checker_for(source, unsurveyed(mapped, options))
    carried = CarryOver(source, checker.reader, meanings)
    unread = UnreadColumns(source.kind, mapped, options.map, checker.reader)
    records = records_of(source, table, checker.plan)
    with closing(StagedRows()) as rows, closing(carried):

        def stage(some: list[Record]) -> None:
            rows.add(some, checker.keys_of(some))

        for some in batches(islice(records, max_rows), _SURVEYED_AT_ONCE):
            survey.add(some)
            unread.add(some)
            if not checker.keys_need_conventions:
                stage(carried.hold_back(some, checker.reader))
            keep_alive()

        plan = survey.conclude(options, checker.reader.reachable_stores, habits_of(source, table))
        if may_ask:
            unread.ask(reader_for(source, plan))
        if source.synced_from:
            plan.preset = f"{source.synced_from} sync"  # This is recorded as the source of consent.
        if checker.keys_need_conventions:
            checker = checker_for(source, plan)
            for some in batches(islice(records_of(source, table, plan), max_rows), BATCH_ROWS):
                stage(carried.hold_back(some, checker.reader))
                keep_alive()
        for some in batches(carried.release(reader_for(source, plan)), BATCH_ROWS):
            stage(some)
            keep_alive()

        if source.kind == Kind.ORDERS:
            several = rows.groups_of_several_rows(line_columns.ORDERS_TO_JUDGE_BY)
            is_unknown = may_ask and not plan.preset
            line_columns.decide_line_columns(reader_for(source, plan), several, options, is_unknown)
            plan.notes += gaps_in_orders(plan, table) + skipped_notes(table)
        elif source.kind == Kind.CUSTOMERS:
            plan.notes += foreign_id_notes(mapped) + gaps_in_customers(plan)

        source.reading = plan.to_json() | carried.to_json()
        source.detected = {**table.detected, **plan.summary()}
        source.skipped = {kind: table.skipped[kind] for kind in (*SKIPPED_KINDS, *+table.skipped)}
        source.rows_in_file = rows.count
        checker, all_rows = checker_for(source, plan), partial(_from_start, copy(rows))
        is_whole = rows.count != max_rows
        stored = Order.objects.filter(store__in=checker.reader.reachable_stores)
        # With no order to compare, the end is not needed yet, and is noted as the rows load.
        if source.kind == Kind.ORDERS and is_whole and stored.exists():
            source.ends_at = find_end(checker, (groups.records for groups in all_rows()))
        yield StagedFile(rows, checker, carried, all_rows if is_whole else None)


def dry_run(source: Import, table: Table, max_rows: int | None = None) -> RowReader:
    """Counts on `source` what importing the table would do. Returns the reader of its rows.

    After a failure the whole file is staged, since the cause may lie beyond `max_rows`.
    """
    most = None if source.status == Import.Status.FAILED else max_rows
    with staged(source, table, max_rows=most) as file, closing(DryRunStore()) as customers:
        file.judge_overlap(source)
        merger = merger_for(source, file.checker, customers)
        while source.rows < (max_rows or inf) and (batch := file.check_next(BATCH_ROWS)):
            source.count(file.merge(merger, batch))
    return file.checker.reader


def _from_start(rows: StagedRows) -> Iterator[Groups]:
    return iter(partial(copy(rows).take, BATCH_ROWS), None)
