import errno
from collections.abc import Iterator
from contextlib import contextmanager

from tenants.base.errors import causes
from tenants.base.refusals import Refusal

_POSTGRESQL_DISK_FULL = "53100"


class DiskFull(Refusal):
    status = 507

    def __init__(self) -> None:
        super().__init__(
            "disk_full",
            "The server's disk is full. Nothing stored has been lost. Try again once there is room "
            "for the database, the uploads and temporary files.",
        )


def is_disk_full(error: BaseException | None) -> bool:
    """Says whether a full disk caused this error, in a file or in either database."""
    return any(
        getattr(cause, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
        or getattr(cause, "sqlite_errorname", None) == "SQLITE_FULL"
        or getattr(cause, "sqlstate", None) == _POSTGRESQL_DISK_FULL
        for cause in causes(error)
    )


@contextmanager
def refusing_full_disk() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_disk_full(error):
            raise DiskFull from None
        raise
