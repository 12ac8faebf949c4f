from typing import IO

from orders.files.writing import write_csv
from orders.imports.models import Import, QuarantinedRow
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import record


def quarantined_rows_csv(*, actor: Actor, source: Import) -> IO[bytes]:
    """The open rows as they came, under their own headers, each with its line and reason."""
    actor.require(Role.OPERATOR)
    record(actor, "quarantine.downloaded", source)
    rows = QuarantinedRow.objects.filter(source=source, status=QuarantinedRow.Status.OPEN)
    fields = rows.order_by("line_number").values_list("line_number", "reason", "detail", "cells")
    header = (source.reading or {}).get("header", [])
    return write_csv(
        ["quarantine_line", "quarantine_reason", "quarantine_detail", *header],
        ([*why, *cells] for *why, cells in fields.iterator()),
    )
