"""Everything that is stored about one shopper, as one JSON document."""

import io
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from django.apps import apps
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import FileResponse
from django.utils import timezone

from agents.runs.models import RunStep
from agents.support.models import Conversation
from orders.files.records import Malformed
from orders.imports.erasing import opened
from orders.imports.models import Import, Kind, QuarantinedRow
from orders.sales.models import Customer, CustomerTerm, OrderLine, OrderVersion, RefundEntry
from portal.backups.archive import plain
from portal.privacy.shoppers import Shopper, shopper_of
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import record
from tenants.base.refusals import Refusal

# A run's context holds the staff's private notes. The shopper's part of it is in their messages.
_LEFT_OUT = ("tenant_id", "context")


def export_shopper(*, actor: Actor, shopper: Shopper) -> bytes:
    actor.require(Role.OWNER)
    document = {
        "made_at": timezone.now(),
        "stores": list(Store.objects.values("id", "code", "name")),
        **{name: _values(rows) for name, rows in _tables(shopper).items()},
        "file_rows": list(_file_rows(shopper)),
    }
    record(actor, "customer.exported", next(iter(shopper.records), None), records=shopper.ids)
    return json.dumps(document, default=plain, indent=1, ensure_ascii=False).encode()


def shopper_download(*, actor: Actor, about: Customer | Conversation) -> FileResponse:
    content = export_shopper(actor=actor, shopper=shopper_of(about))
    name = f"shopper-{about.pk}.json"
    return FileResponse(io.BytesIO(content), as_attachment=True, filename=name)


def _tables(shopper: Shopper) -> dict[str, QuerySet[Any]]:
    """Collects the rows of every table that refers to a customer, so new tables are included."""
    found = [Customer.objects.filter(pk__in=shopper.ids), *_referring_to(shopper.ids)]
    found += [
        OrderLine.objects.filter(order__in=shopper.orders()),
        OrderVersion.objects.filter(order__in=shopper.orders()),
        RefundEntry.objects.filter(
            Exists(
                shopper.orders().filter(store=OuterRef("store"), number=OuterRef("order_number"))
            )
        ),
        shopper.consent_events(),
        shopper.proposals(),
        shopper.escalations(),
        shopper.conversations(),
        shopper.messages(),
        shopper.events(),
        shopper.received_mails(),
        shopper.attachments(),
        shopper.reply_mails(),
        shopper.runs(),
        RunStep.objects.filter(run__in=shopper.runs()),
    ]
    return {str(rows.model._meta.model_name): rows for rows in found}


def _referring_to(ids: list[int]) -> Iterator[QuerySet[Any]]:
    for model in apps.get_models():
        fields = [field for field in model._meta.fields if field.related_model is Customer]
        theirs = [Q((f"{field.name}__in", ids)) for field in fields]
        if theirs and model is not CustomerTerm:  # Search terms only repeat their details.
            yield model._default_manager.filter(Q(*theirs, _connector=Q.OR))


def _values(rows: QuerySet[Any]) -> list[dict[str, Any]]:
    names = [f.attname for f in rows.model._meta.concrete_fields if f.attname not in _LEFT_OUT]
    return list(rows.order_by("pk").values(*names))


def _file_rows(shopper: Shopper) -> Iterator[dict[str, Any]]:
    """Collects their rows from the stored files, including columns that were not imported."""
    for source in Import.objects.exclude(kind=Kind.PRODUCTS).order_by("created_at"):
        held = QuarantinedRow.objects.filter(source=source)
        with suppress(Refusal, FileNotFoundError):
            table, rows = opened(source, shopper.recogniser, shopper.redact)
            for line, cells in table.rows():
                has_slipped = isinstance(cells, Malformed)
                if rows.alias_of(cells) or (
                    has_slipped and rows.cleaned(cells, is_malformed=True) != cells
                ):
                    yield {
                        "file": source.file_name,
                        "uploaded_at": source.created_at,
                        "cells": list(zip_longest(table.header, cells, fillvalue="")),
                        "quarantine": held.filter(line_number=line)
                        .values("status", "reason", "corrected")
                        .first(),
                    }
