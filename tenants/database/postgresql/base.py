"""PostgreSQL, told before each statement which tenant is in scope, for row-level security."""

from collections.abc import Callable
from typing import Any

from django.db import Error
from django.db.backends.postgresql import base, operations

from tenants.base.scope import scope_or_none
from tenants.database.flush import FlushPastGuards
from tenants.database.masking import MaskingOperations
from tenants.database.row_security import ALL_TENANTS, RESTRICTED_ROLE, TENANT_SETTING

_SAVEPOINT_COMMANDS = ("SAVEPOINT", "RELEASE SAVEPOINT", "ROLLBACK TO SAVEPOINT")

_BYPASSES_AND_CAN_STEP_DOWN = """
    SELECT EXISTS (
        SELECT FROM pg_roles me, pg_roles restricted
        WHERE me.rolname = session_user AND (me.rolsuper OR me.rolbypassrls)
          AND restricted.rolname = %s AND pg_has_role(me.oid, restricted.oid, 'MEMBER')
          AND has_table_privilege(restricted.oid, to_regclass('tenants_store'), 'SELECT'))
"""


class DatabaseOperations(FlushPastGuards, MaskingOperations, operations.DatabaseOperations):
    pass


class DatabaseWrapper(base.DatabaseWrapper):
    ops_class = DatabaseOperations

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._declared: str | None = None
        self._steps_down = False
        self.execute_wrappers.append(self._declare_tenant)

    def init_connection_state(self) -> None:
        super().init_connection_state()
        with self.wrap_database_errors:
            # Subqueries that seldom run inflate a plan's cost, and compiling it then takes
            # several times as long as running it.
            self.connection.execute("SET jit = off")
        self.choose_role()

    def choose_role(self) -> None:
        """A superuser ignores row-level security, so it steps down to a role that cannot."""
        with self.wrap_database_errors:
            row = self.connection.execute(_BYPASSES_AND_CAN_STEP_DOWN, [RESTRICTED_ROLE]).fetchone()
        self._steps_down = row[0]
        self._declared = None

    def _declare_tenant(self, execute: Callable[..., Any], sql: Any, *args: Any) -> Any:
        if isinstance(sql, str) and sql.startswith(_SAVEPOINT_COMMANDS):
            # Rolling back to a savepoint also undoes a declaration made after it.
            self._declared = None
            return execute(sql, *args)
        self._declare_scope()
        return execute(sql, *args)

    def _declare_scope(self) -> None:
        scope = scope_or_none()
        wanted = "" if scope is None else str(int(scope.tenant_id or 0) or ALL_TENANTS)
        if wanted != self._declared:
            declaration = f"SET {TENANT_SETTING} = '{wanted}'"
            if self._steps_down:
                declaration += f"; SET ROLE {'NONE' if wanted == ALL_TENANTS else RESTRICTED_ROLE}"
            with self.wrap_database_errors:
                self.connection.execute(declaration)
            self._declared = wanted

    def is_usable(self) -> bool:
        """A request must declare its scope anyway, so that serves as the connection's test."""
        if self.connection is None:
            return False
        self._declared = None
        try:
            self._declare_scope()
        except Error:
            return False
        return True

    def commit(self) -> None:
        self._declared = None  # A commit that fails is a rollback.
        super().commit()

    def rollback(self) -> None:
        self._declared = None
        super().rollback()
