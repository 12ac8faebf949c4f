"""Keeps what is slow to work out in files, so that the web server finds what a worker prepared.

Each tenant has its own folder. Anything here can be worked out again, so no failure is an error.
"""

import logging
import shutil
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.cache.backends.filebased import FileBasedCache

from tenants.base.scope import current_tenant_id

logger = logging.getLogger(__name__)

_LIMITS = {"TIMEOUT": 90 * 24 * 3600, "OPTIONS": {"MAX_ENTRIES": 1000}}


def read(key: str) -> Any:
    """Gives None for an entry that is missing, damaged or written by other code."""
    try:
        return _cache().get(key)
    except Exception as error:  # Unpickling a damaged file can raise anything.
        logger.warning("A cached figure could not be read: %r", error)
        return None


def write(key: str, value: object) -> None:
    try:
        _cache().set(key, value)
    except OSError as error:
        logger.warning("A figure could not be cached: %r", error)


def clear(tenant_id: int) -> None:
    shutil.rmtree(_folder(tenant_id), ignore_errors=True)


def clear_all(**_: Any) -> None:
    """Runs after `migrate`, since an upgrade or a restore may change what any figure should be."""
    shutil.rmtree(_root(), ignore_errors=True)


def _cache() -> FileBasedCache:
    return FileBasedCache(str(_folder(current_tenant_id())), _LIMITS)


def _folder(tenant_id: int) -> Path:
    return _root() / str(tenant_id)


def _root() -> Path:
    return Path(settings.COUNTERFOIL_HOME, "figures")
