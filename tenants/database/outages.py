"""Tells a database that is away, which waiting mends, from a mistake, which it does not."""

import sqlite3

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
    """The driver's own words, or "" if this is no outage. They name hosts, so are for operators."""
    import psycopg

    seen: list[BaseException] = []
    while error is not None and error not in seen:
        if isinstance(error, sqlite3.OperationalError):
            is_outage = getattr(error, "sqlite_errorname", "").startswith(_SQLITE_STATES)
        else:
            is_outage = isinstance(error, psycopg.OperationalError) and (
                error.sqlstate is None or error.sqlstate.startswith(_POSTGRESQL_STATES)
            )
        if is_outage:
            return " ".join(str(error).partition("\n")[0].split()) or type(error).__name__
        seen.append(error)
        error = error.__cause__ or error.__context__
    return ""
