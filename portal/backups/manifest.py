"""A backup's manifest. Later releases must go on reading every earlier format."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from django.conf import settings
from pydantic import BaseModel


class Table(BaseModel):
    columns: list[str]
    rows: int
    last_id: int


class Manifest(BaseModel):
    format: Literal["counterfoil-backup-1", "counterfoil-backup-2"] = "counterfoil-backup-2"
    made_at: datetime
    database: str
    migrations: list[tuple[str, str]]
    tables: dict[str, Table]
    files: list[str]
    # Only format 1 has this: the key that its secrets are encrypted with.
    secrets_key: str | None = None

    def summary(self) -> dict[str, object]:
        return {
            "made_at": self.made_at,
            "tenants": self.tables["tenants_tenant"].rows,
            "rows": sum(table.rows for table in self.tables.values()),
            "files": len(self.files),
        }


def kept_folders() -> dict[str, Path]:
    """Maps names in the archive to the folders to back up. The rest can be made again."""
    return {"uploads": Path(settings.MEDIA_ROOT), "evals": settings.COUNTERFOIL_HOME / "evals"}
