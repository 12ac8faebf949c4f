"""Imports files with and without the shortcuts, so that a test can compare the results."""

import tempfile
from pathlib import Path

import pytest
from django.db import transaction

from orders.files.row_kinds import RowKinds
from orders.imports import services
from orders.imports.loading import orders, shares
from orders.imports.loading.base import Loader
from orders.imports.loading.plain_orders import PlainOrders
from orders.imports.reading.conventions import Options
from orders.models import ConsentEvent, CustomerChange, QuarantinedRow
from orders.sales.known_customers import KnownCustomers
from orders.sales.sole_source import SoleSource
from tenants.accounts.actors import COMMAND_LINE
from tests.orders.imports.helpers import shop_facts


def load_watched(shop, text, after_each_batch):
    """Imports orders into store A, or finishes an import of them that was killed."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file.csv")
        path.write_text(text)
        return services.import_now(
            actor=COMMAND_LINE,
            kind="orders",
            path=path,
            store=shop.store(),
            options=Options(decimal_mark="."),
            progress=after_each_batch,
        )


def load_with_rival(shop, text, rival, after_batch=1):
    """`rival` is called once, between two batches."""
    batches = []

    def between(source):
        batches.append(source.rows)
        if len(batches) == after_batch:
            rival()

    source = load_watched(shop, text, between)
    assert len(batches) > after_batch
    return source


def result_of(shop, exports):
    """What importing the files in turn gives. Nothing is kept."""
    with transaction.atomic(), shop.scope():
        reports = [{**shop.load(text, decimal_mark=".").report(), "id": None} for text in exports]
        who = ("customer__external_id", "customer__email", "customer__phone")
        held = QuarantinedRow.objects.values_list("line_number", "reason", "detail", "store")
        stored = [
            held,
            ConsentEvent.objects.values_list(*who, "value", "at"),
            CustomerChange.objects.values_list(*who, "before", "after"),
        ]
        result = reports, shop_facts(), [sorted(rows, key=repr) for rows in stored]
        transaction.set_rollback(True)
    return result


def result_without_shortcuts(shop, exports):
    def nobody_is_settled(known, store_id, details):
        return [None] * len(details["external_id"])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(RowKinds, "are_dated_data", lambda kinds, rows: False)
        patch.setattr(PlainOrders, "suits_file", False)
        patch.setattr(orders.OrderLoader, "keys_of", Loader.keys_of)
        patch.setattr(KnownCustomers, "settled_in_columns", nobody_is_settled)
        patch.setattr(KnownCustomers, "learn", lambda known, book: None)
        patch.setattr(orders, "find_newcomers", lambda *arguments, **more: {})
        patch.setattr(SoleSource, "holds_for", lambda sole_source, store_id: False)
        patch.setattr(shares, "ROWS_A_SHARE", 10**9)
        return result_of(shop, exports)
