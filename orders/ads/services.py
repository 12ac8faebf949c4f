import tempfile
from pathlib import Path
from typing import IO

from django.db import transaction

from orders.ads.definitions import Answers, apply_answers
from orders.ads.models import AdReport, AdRow, Figures
from orders.ads.reading import read_export
from orders.imports.storage import copy_file
from tenants.accounts.actors import Actor, Role
from tenants.accounts.models import Store
from tenants.audit.services import audited, record
from tenants.database.bulk import insert_rows
from tenants.lifecycle.services import files_folder

_ROW_FIELDS = (
    *("line", "campaign", "detail", "day", "attribution_window", "conversion_kind"),
    *(field.name for field in Figures._meta.fields),
)


def import_ads(
    *,
    actor: Actor,
    store: Store,
    file: IO[bytes],
    name: str,
    answers: Answers | None = None,
    **options: str | None,
) -> tuple[AdReport, bool]:
    """Takes the whole file or none of it. Also says whether it is new to the store."""
    actor.require(Role.OPERATOR)
    folder = files_folder(store.tenant_id)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch, "upload")
        with draft.open("wb") as copy:
            sha256 = copy_file(file, copy)
        report, rows = read_export(draft, store.currency, **options)
        with audited():
            if earlier := AdReport.objects.filter(store=store, file_sha256=sha256).first():
                define_report(actor=actor, report=earlier, answers=answers or Answers())
                return earlier, False
            report.store, report.file_sha256 = store, sha256
            apply_answers(report, answers or Answers())
            report.file_name = name.encode(errors="replace").decode().replace("\0", "")[:255]
            report.save()
            insert_rows(
                AdRow,
                _ROW_FIELDS,
                [[getattr(row, field) for field in _ROW_FIELDS] for row in rows],
                report_id=report.pk,
                store_id=store.pk,
            )
            record(actor, "ad_report.imported", report, rows=report.rows, sha256=sha256)
            draft.replace(report.path)
    return report, True


def define_report(*, actor: Actor, report: AdReport, answers: Answers) -> None:
    """An earlier answer can be corrected. What the file itself says cannot."""
    actor.require(Role.OPERATOR)
    with audited():
        report.refresh_from_db()
        if changed := apply_answers(report, answers):
            report.save()
            given = answers.model_dump(mode="json", exclude_unset=True)
            record(actor, "ad_report.defined", report, parts=changed, **given)


def remove_report(*, actor: Actor, report: AdReport) -> None:
    actor.require(Role.OPERATOR)
    path = report.path
    with audited():
        record(actor, "ad_report.removed", report, sha256=report.file_sha256)
        report.delete()
        transaction.on_commit(lambda: path.unlink(missing_ok=True))
