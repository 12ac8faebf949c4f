"""Every imported file is kept, unchanged."""

import hashlib
import tempfile
from pathlib import Path
from typing import IO

from orders.files import limits
from tenants.base.scope import current_tenant_id
from tenants.lifecycle.services import files_folder


def open_file(path: Path) -> IO[bytes]:
    try:
        limits.check_file_size(path.stat().st_size)
        return path.open("rb")
    except OSError as error:
        raise limits.unreadable(f"{path} cannot be opened: {error.strerror}.") from None


def keep_file(file: IO[bytes]) -> str:
    """Files are stored under their hash, so the same file twice takes no more room."""
    folder = files_folder(current_tenant_id())
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        draft = Path(scratch, "upload")
        with draft.open("wb") as copy:
            sha256 = copy_file(file, copy)
        draft.replace(folder / sha256)
    return sha256


def copy_file(file: IO[bytes], copy: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while block := file.read(limits.MIB):
        digest.update(block)
        copy.write(block)
        limits.check_file_size(copy.tell())
    copy.flush()
    return digest.hexdigest()
