"""Looks for words in every table and stored file, whichever there are."""

import io
import json
import zipfile
from pathlib import Path

from django.apps import apps
from django.conf import settings

from tenants.base.scope import all_tenants


def places_holding(*words):
    """The tables, as `Model.column`, and the files that hold any of the words, in any case."""
    wanted = [word.casefold() for word in words]
    return {place for place, text in _everything() if any(w in text.casefold() for w in wanted)}


def _everything():
    with all_tenants():
        tables = {model: list(model._default_manager.values()) for model in apps.get_models()}
    for model, rows in tables.items():
        for row in rows:
            for column, value in row.items():
                yield f"{model.__name__}.{column}", _text(value)
    for folder in (Path(settings.MEDIA_ROOT), settings.COUNTERFOIL_HOME / "evals"):
        for path in filter(Path.is_file, folder.rglob("*")):
            yield f"file in {folder.name}", _text(path.read_bytes())


def _text(value):
    if not isinstance(value, bytes | memoryview):
        return json.dumps(value, default=str, ensure_ascii=False)
    if zipfile.is_zipfile(file := io.BytesIO(value)):
        with zipfile.ZipFile(file) as archive:
            return "".join(_text(archive.read(name)) for name in archive.namelist())
    return bytes(value).decode(errors="replace")
