"""From a file to batches that are ready to load. Nothing here writes to the database."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import count, islice
from pathlib import Path

from orders.files import limits
from orders.files.records import Malformed
from orders.files.table import Table, open_table
from orders.imports.loading.base import Batch, Loader
from orders.imports.loading.customers import CustomerLoader
from orders.imports.loading.line_columns import note_lines_without_prices, settle_line_columns
from orders.imports.loading.orders import OrderLoader
from orders.imports.loading.products import ProductLoader
from orders.imports.loading.shares import Sample, Shares, count_shares
from orders.imports.models import Import, Kind
from orders.imports.reading.conventions import Options, Reading, Survey, unsurveyed
from orders.imports.reading.foreign_ids import foreign_id_notes, has_foreign_ids
from orders.imports.reading.lookalikes import lookalike_notes
from orders.imports.reading.mapping import ColumnMap, header_score, map_columns, require_columns
from orders.imports.reading.product_rows import variant_rows
from orders.imports.reading.rows import RowReader, Stores
from orders.imports.reading.sheets import with_like_sheets
from orders.imports.reading.spool import Spool
from orders.imports.reading.vocabulary import OPT_OUT_DATES, OPT_OUT_FLAGS
from tenants.accounts.models import Store
from tenants.database.bulk import batches
from tenants.database.pace import Pace

# One batch is one transaction, and holds SQLite's write lock for a fraction of a second.
BATCH_ROWS = 5000
# While they stay quick, a large file's batches grow to this many cells.
LARGE_BATCH_CELLS = 120_000
_SMALL_BATCHES = 4
# Few enough to stay in the processor's cache while each column is looked at.
_SURVEYED_AT_ONCE = 500
_SAMPLE_ROWS = 200
_CONSENT = {"consent", "other_consent", "opted_in_at", *OPT_OUT_FLAGS, *OPT_OUT_DATES}
_LOADERS: dict[str, Callable[..., Loader]] = {
    Kind.ORDERS: OrderLoader,
    Kind.CUSTOMERS: CustomerLoader,
    Kind.PRODUCTS: ProductLoader,
}


@dataclass(frozen=True)
class PreparedFile:
    table: Table
    loader: Loader
    spool: Spool

    def describe(self, source: Import) -> None:
        """Notes on the import what was found, without saving it."""
        reading = self.loader.reading
        source.reading = reading.to_json()
        source.detected = {**self.table.detected, **reading.summary()}
        source.skipped = {kind: self.table.skipped[kind] for kind in SKIPPED_KINDS}
        source.rows_in_file = self.spool.rows

    def batches(
        self,
        skip_groups: int = 0,
        keep_alive: Callable[[], None] = lambda: None,
        *,
        may_grow: bool = False,
        pace: Pace | None = None,
    ) -> Iterator[tuple[int, Batch]]:
        """Each batch, with the number of groups in it. Any thread may ask for all but the first."""
        cursor = self.spool.cursor()
        while skip_groups and (done := cursor.take(min(skip_groups, BATCH_ROWS))):
            skip_groups -= len(done)
            keep_alive()
        for done_count in count():
            size = BATCH_ROWS
            if may_grow and done_count >= _SMALL_BATCHES:
                size = pace.size if pace else self.largest_batch
            if not (groups := cursor.take(size)):
                return
            yield len(groups), self.loader.read_packed(groups)

    @property
    def largest_batch(self) -> int:
        return max(BATCH_ROWS, min(4 * BATCH_ROWS, LARGE_BATCH_CELLS // len(self.table.header)))


SKIPPED_KINDS = ("blank", "title", "header", "footer")


def table_of(source: Import, path: Path | None = None) -> Table:
    options = Options(**source.options)
    score = header_score(source.kind, options.map)
    table = open_table(path or source.path, score, sheet=options.sheet, encoding=options.encoding)
    return table if options.sheet else with_like_sheets(table)


def map_table(source: Import, table: Table) -> ColumnMap:
    sample = [
        cells for _, cells in islice(table.rows(), _SAMPLE_ROWS) if not isinstance(cells, Malformed)
    ]
    names = f"{source.file_name} {table.detected.get('member', '')}"
    told = source.options["map"]
    mapped = map_columns(source.kind, table.header, sample, told=told, file_name=names)
    if source.kind == Kind.CUSTOMERS and "customer_id" not in told:
        if source.groups_done and source.reading:  # It goes on as it began.
            is_foreign = "customer_id" not in source.reading["columns"]
        else:
            only = None if "store" in mapped.columns else source.default_store
            stores = [only] if only else _allowed_stores(source)
            is_foreign = has_foreign_ids(mapped, sample, stores)
        if is_foreign:
            mapped.columns.pop("customer_id", None)
    return mapped


def _allowed_stores(source: Import) -> list[Store]:
    return [source.store] if source.store else list(Store.objects.all())


def loader_for(source: Import, reading: Reading) -> Loader:
    stores = Stores(_allowed_stores(source), source.default_store)
    return _LOADERS[source.kind](reading, stores, source.pk, source.started_at or source.created_at)


@contextmanager
def prepared(
    source: Import,
    table: Table,
    keep_alive: Callable[[], None] = lambda: None,
    max_rows: int | None = None,
) -> Iterator[PreparedFile]:
    """Reads the whole file first, so that one which cannot be read safely loads no row at all."""
    if table.guess and table.guess.is_unlikely:
        raise limits.unreadable(
            f"The text is neither UTF-8 nor Western European: it would read “{table.guess.example}”"
            ". Name its code page with --encoding, such as cp1251 or cp932."
        )
    mapped = map_table(source, table)
    require_columns(source.kind, mapped, has_store=source.default_store is not None)
    survey, sample = Survey(table, mapped), Sample(mapped.columns)
    loader = loader_for(source, unsurveyed(mapped))
    rows = table.rows()
    if source.kind == Kind.PRODUCTS:
        rows = variant_rows(rows, mapped.columns, table)
    with closing(Spool(keep_alive)) as spool:
        for records in batches(islice(rows, max_rows), _SURVEYED_AT_ONCE):
            survey.add(records)
            sample.add(records)
            spool.add([] if loader.keys_need_conventions else records, loader.keys_of)

        currencies = {store.currency for store in loader.reader.reachable_stores}
        reading = survey.conclude(Options(**source.options), currencies)
        loader = loader_for(source, reading)
        if loader.keys_need_conventions:
            for records in batches(islice(table.rows(), max_rows), BATCH_ROWS):
                spool.add(records, loader.keys_of)
        if source.kind == Kind.ORDERS:
            settle_line_columns(reading, loader.reader, spool.groups())
            note_lines_without_prices(reading, spool.groups())
            _note_gaps(reading)
            reading.notes += lookalike_notes(mapped, table.sample)
            _deal_by_customer(source, spool, loader.reader, sample)
        elif source.kind == Kind.CUSTOMERS:
            reading.notes += foreign_id_notes(mapped)
            if _CONSENT.isdisjoint(reading.columns | reading.fixed):
                reading.notes.append("No column holds consent, so nobody's consent changes.")
        with closing(loader_for(source, reading)) as loader:
            if isinstance(loader, OrderLoader):
                loader.gives_each_order_once = True
            yield PreparedFile(table, loader, spool)


def _deal_by_customer(source: Import, spool: Spool, reader: RowReader, sample: Sample) -> None:
    has_begun = source.groups_done and source.reading  # It goes on in the order that it began in.
    wanted = (
        Reading.from_json(source.reading).shares if has_begun else count_shares(spool.rows, reader)
    )
    if wanted > 1:
        shares = Shares(wanted, reader, sample)
        if (has_begun or shares.suit_stored_records()) and spool.deal(shares.of_rows):
            reader.reading.shares = wanted


def _note_gaps(reading: Reading) -> None:
    if not reading.columns.keys() & {"customer_id", "email", "phone"}:
        reading.notes.append("No column identifies customers, so every order is a guest order.")
    if "order_id" not in reading.columns:
        reading.notes.append("No column holds an order id, so each row is an order of its own.")
