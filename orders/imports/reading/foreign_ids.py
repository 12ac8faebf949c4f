"""Tells a mail tool's own `id` column from the shop's customer ids."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from orders.files.cells import BadCell, read_id, squash
from orders.imports.reading.fields import has_left, read_email
from orders.imports.reading.mapping import ColumnMap
from orders.imports.reading.vocabulary import OPT_OUT_DATES, OPT_OUT_FLAGS
from orders.sales.models import Customer
from tenants.accounts.models import Store
from tenants.database.bulk import find_rows

_ANY_SYSTEMS_ID = {"id", "contactid"}
_MAIL_TOOL_HEADERS = {
    *("opens", "clicks", "lastopen", "lastclick", "emailssent", "memberrating", "lists"),
    *("listid", "dateidentified", "doubleoptin", "subscribedtoemails", "subscriberid"),
}
_MAIL_TOOL_FIELDS = {*OPT_OUT_FLAGS, *OPT_OUT_DATES} - {"list_status"}


def has_foreign_ids(
    mapped: ColumnMap, sample: Sequence[Sequence[str]], stores: Sequence[Store]
) -> bool:
    """The stored customers decide where they can, and otherwise the file's other columns do."""
    columns = mapped.columns
    if "email" not in columns or squash(mapped.named.get("customer_id", "")) not in _ANY_SYSTEMS_ID:
        return False
    pairs = set()
    for row in sample:
        with suppress(BadCell):
            pair = read_id(row[columns["customer_id"]]), read_email(row[columns["email"]])
            if all(value and isinstance(value, str) for value in pair):
                pairs.add((pair[0], str(pair[1])))
    ids_at, address_of = _stored(pairs, stores)
    # Without a name, nothing would show that an id's new address is a stranger's.
    has_names = not columns.keys().isdisjoint({"name", "first_name", "last_name"})
    agree = sum(pk in ids_at[email] for pk, email in pairs)
    differ = sum(
        pk not in ids_at[email] and bool(ids_at[email] or (pk in address_of and not has_names))
        for pk, email in pairs
    )
    return differ > agree if agree or differ else _is_from_a_mail_tool(mapped, sample)


def foreign_id_notes(mapped: ColumnMap) -> list[str]:
    if "customer_id" in mapped.columns:
        return []
    return [
        f"“{name}” does not seem to hold the shop's customer ids, so customers were found by "
        f'e-mail address. If it does hold them, name it with --map "customer_id={name}".'
        for name in mapped.header
        if squash(name) in _ANY_SYSTEMS_ID
    ]


def _stored(
    pairs: set[tuple[str, str]], stores: Sequence[Store]
) -> tuple[defaultdict[str, set[str]], dict[str, str]]:
    """The ids that are stored with each address, and the address that is stored with each id."""
    ids_at: defaultdict[str, set[str]] = defaultdict(set)
    address_of = {}
    fields = ("external_id", "email")
    for store in stores:
        for at, key in enumerate(fields):
            wanted = [pair[at] for pair in pairs]
            for pk, email in find_rows(Customer, fields, key, wanted, store_id=store.pk):
                if pk and email:
                    ids_at[email].add(pk)
                    address_of[pk] = email
    return ids_at, address_of


def _is_from_a_mail_tool(mapped: ColumnMap, sample: Sequence[Sequence[str]]) -> bool:
    statuses = [at for at, name in enumerate(mapped.header) if squash(name).endswith("status")]
    return (
        not _MAIL_TOOL_FIELDS.isdisjoint(mapped.columns)
        or not _MAIL_TOOL_HEADERS.isdisjoint(map(squash, mapped.header))
        or any(has_left(r[at]) or squash(r[at]) == "subscribed" for r in sample for at in statuses)
    )
