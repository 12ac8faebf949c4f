"""What a store's earlier imports say about how to read its next file."""

from collections import defaultdict
from contextlib import suppress

from django.db.models import QuerySet
from pydantic import ValidationError

from orders.files.cells import clean, is_blank, squash
from orders.files.records import Malformed
from orders.files.table import Table
from orders.imports.models import Import, SavedMapping
from orders.imports.queries import suspect_fields
from orders.imports.reading.conventions import Habits, Options
from orders.imports.reading.headers import distinct_names
from orders.imports.reading.rows import RowReader
from orders.imports.reading.vocabulary import STATUS_FIELDS, status_key, statuses
from tenants.base.digests import digest_of
from tenants.base.scope import tenant_scope


def remembered_statuses(source: Import, reader: RowReader, table: Table) -> dict[str, str]:
    """The latest meaning that a person gave to each status, where this import gives none.

    In a file that spans stores, every store whose rows have the status must have that meaning.
    """
    columns = [at for name, at in reader.plan.columns.items() if name in STATUS_FIELDS]
    by_store: defaultdict[int | None, dict[str, str]] = defaultdict(dict)
    if source.synced_from or not columns:
        return {}
    with tenant_scope(source.tenant_id):
        said = _earlier(source).filter(options__has_key="statuses").exclude(options__statuses={})
        for other in said:
            is_same_export = _names(other.reading["header"]) == _names(reader.plan.header)
            for value, means in other.options["statuses"].items():
                # In another tool's export, a code or a common word may mean something else.
                key = status_key(value)
                if is_same_export or not (key in statuses() or key.isdigit() or len(key) < 3):
                    for store_id in other.store_ids or [other.default_store_id]:
                        by_store[store_id][key] = means
    if not by_store:
        return {}
    found: defaultdict[str, set[str | None]] = defaultdict(set)
    if "store" in reader.plan.columns:
        rows = (cells for _, cells in table.rows() if not isinstance(cells, Malformed))
        for store, cell in {(reader.store_of(row), row[at]) for row in rows for at in columns}:
            if store:
                found[status_key(cell)].add(by_store[store.pk].get(status_key(cell)))
    else:
        found |= {v: {m} for s in reader.reachable_stores for v, m in by_store[s.pk].items()}
    own = set(map(status_key, source.options.get("statuses", ())))
    agreed = {value: _only(meanings) for value, meanings in found.items()}
    return {value: meaning for value, meaning in agreed.items() if meaning and value not in own}


def remember_status(source: Import, column: int, old: str, new: str) -> None:
    """Replacing an unknown status throughout a file says what it means, as `--status` does."""
    source.refresh_from_db()
    plan = source.plan
    cells = [old] * len(plan.header)
    unknown = {*suspect_fields(plan, cells, "")} & {*STATUS_FIELDS}
    if column in map(plan.columns.get, unknown) and not is_blank(old):
        said = {**source.options.get("statuses", {}), clean(old): statuses().get(squash(new))}
        with suppress(ValidationError):  # Then the new word is no status either.
            source.options["statuses"] = Options(statuses=said).statuses
            source.save(update_fields=["options"])


def habits_of(source: Import, table: Table) -> Habits:
    """The date order and decimal mark that the store's files agree on, given a saved mapping."""
    digest = digest_of(list(map(squash, table.header)))
    saved = SavedMapping.objects.filter(kind=source.kind, header_digest=digest).first()
    if not saved:
        return Habits()
    names = _names(distinct_names(table.header))
    orders, marks = {saved.options.get("date_order")}, {saved.options.get("decimal_mark")}
    with tenant_scope(source.tenant_id):
        alike = _earlier(source).filter(default_store=source.default_store, synced_from="")
        for reading in filter(None, alike.values_list("reading", flat=True)):
            if _names(reading["header"]) == names:
                orders |= {style["order"] for style in reading["date_styles"].values()}
                # A point is also what a file gets when it shows no mark at all.
                marks |= {reading.get("proven_mark"), *{","} & {*reading["decimal_marks"].values()}}
    return Habits(_only(orders - {None}), _only(marks - {None}))


def _names(header: list[str]) -> set[str]:
    return set(map(squash, header))


def _only(found: set[str | None]) -> str | None:
    return found.pop() if len(found) == 1 else None


def _earlier(source: Import) -> QuerySet[Import]:
    completed = Import.objects.filter(kind=source.kind, status=Import.Status.COMPLETED)
    return completed.order_by("started_at")
