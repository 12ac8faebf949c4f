"""What a backup says about itself. Later releases must go on reading every earlier format."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Literal

from django.conf import settings
from pydantic import BaseModel

from portal.backups.archive import Row
from portal.backups.database import Model
from tenants.base.secrets import EncryptedField


class Table(BaseModel):
    columns: list[str]
    rows: int
    last_id: int


class Manifest(BaseModel):
    format: Literal["counterfoil-backup-1"] = "counterfoil-backup-1"
    made_at: datetime
    database: str
    migrations: list[tuple[str, str]]
    tables: dict[str, Table]
    files: list[str]
    # Made for this backup alone, so that it carries none of the installation's own keys.
    secrets_key: str

    def summary(self) -> dict[str, object]:
        return {
            "made_at": self.made_at,
            "tenants": self.tables["tenants_tenant"].rows,
            "rows": sum(table.rows for table in self.tables.values()),
            "files": len(self.files),
        }


def kept_folders() -> dict[str, Path]:
    """By their names in the archive. The rest of the home folder can be made again."""
    return {"uploads": Path(settings.MEDIA_ROOT), "evals": settings.COUNTERFOIL_HOME / "evals"}


def with_secrets(model: Model, rows: Iterable[Row], recrypt: Callable[[str], str]) -> Iterator[Row]:
    names = [field.attname for field in model._meta.fields if isinstance(field, EncryptedField)]
    for row in rows:
        for name in names:
            row[name] = row[name] and recrypt(row[name])
        yield row
