"""Tells a database outage, which passes by itself, from a mistake in a query."""

import sqlite3

from tenants.base.errors import causes
from tenants.base.refusals import Refusal

_SQLITE_STATES = ("SQLITE_BUSY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR")
# A lost connection, exhausted resources, and a server that is stopping or starting.
_POSTGRESQL_STATES = ("08", "53", "57P")


class DatabaseUnavailable(Refusal):
    status = 503

    def __init__(self, cause: str = "") -> None:
        super().__init__(
            "database_unavailable",
            f"The database is unavailable{f' ({cause})' if cause else ''}. "
            "Nothing stored has been lost. Try again in a moment.",
        )


def outage_behind(error: BaseException | None) -> str:
    """Returns the driver's message if this is an outage. It names hosts, so is for operators."""
    import psycopg

    for cause in causes(error):
        if isinstance(cause, sqlite3.OperationalError):
            is_outage = getattr(cause, "sqlite_errorname", "").startswith(_SQLITE_STATES)
        else:
            is_outage = isinstance(cause, psycopg.OperationalError) and (
                cause.sqlstate is None or cause.sqlstate.startswith(_POSTGRESQL_STATES)
            )
        if is_outage:
            return " ".join(str(cause).partition("\n")[0].split()) or type(cause).__name__
    return ""
