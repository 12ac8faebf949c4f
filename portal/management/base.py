"""What every command shares: `--json`, refusals without tracebacks, and the tenant's scope."""

import json
import sys
from argparse import ArgumentParser
from datetime import date
from pathlib import Path
from typing import Any, NoReturn

from django.core.management.base import BaseCommand, CommandParser
from django.core.serializers.json import DjangoJSONEncoder
from django.db import DatabaseError, InterfaceError, connection
from pydantic import ValidationError
from rich.console import Console

from tenants.accounts.actors import COMMAND_LINE
from tenants.accounts.models import Store, Tenant
from tenants.accounts.queries import store_by_code
from tenants.audit.services import record_refusal
from tenants.base.disk import refusing_full_disk
from tenants.base.refusals import Refusal, invalid, invalid_fields
from tenants.base.scope import tenant_scope
from tenants.database.outages import DatabaseUnavailable, outage_behind

Result = dict[str, Any]


class ProductCommand(BaseCommand):
    # The checks import every admin page and API route, which would double a command's start-up.
    requires_system_checks = ()

    def run(self, **options: Any) -> Result | None:
        """A command that goes on running calls `emit` itself, and returns None."""
        raise NotImplementedError

    def show(self, result: Result) -> None:
        """Prints the result for people."""
        raise NotImplementedError

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        parser = super().create_parser(prog_name, subcommand, **kwargs)
        parser.add_argument("--json", action="store_true", help="print one JSON object")
        if "--json" in sys.argv:
            self.as_json = True
            parser.error = lambda message: self.refuse(invalid(f"{message}."))  # type: ignore[method-assign]
        return parser

    def handle(self, *args: Any, **options: Any) -> None:
        self.as_json = options["json"]
        # Names come from files and customers, so nothing printed is read as markup.
        plain: dict[str, Any] = {"markup": False, "highlight": False, "emoji": False}
        self.console = Console(file=self.stdout._out, soft_wrap=True, **plain)
        self.progress = Console(file=self.stderr._out, soft_wrap=True, **plain)
        try:
            with refusing_full_disk():
                result = self.run(**options)
            if result:
                self.emit(result)
        except Refusal as refusal:
            self.refuse(refusal)
        except ValidationError as error:
            self.refuse(invalid_fields(error))
        except (DatabaseError, InterfaceError) as error:
            self.refuse(_database_refusal(error))
        except KeyboardInterrupt:
            self.refuse(Refusal("interrupted", "Stopped. Run the same command again to finish it."))

    def emit(self, result: Result) -> None:
        if self.as_json:
            self.stdout.write(json.dumps(result, cls=DjangoJSONEncoder))
        else:
            self.show(result)
        self.stdout.flush()

    def refuse(self, refusal: Refusal) -> NoReturn:
        if self.as_json:
            self.stdout.write(json.dumps({"code": refusal.code, "detail": refusal.detail}))
        else:
            self.stderr.write(str(refusal))
        sys.exit(1)


class TenantCommand(ProductCommand):
    def run_in_tenant(self, **options: Any) -> Result:
        raise NotImplementedError

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--tenant", required=True, metavar="SLUG")

    def run(self, **options: Any) -> Result:
        with tenant_scope(tenant_by_slug(options["tenant"]).pk):
            try:
                return self.run_in_tenant(**options)
            except Refusal as refusal:
                if not options.get("dry_run"):
                    record_refusal(COMMAND_LINE, self.__module__.rpartition(".")[2], refusal)
                raise


def add_file_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path)
    parser.add_argument("--encoding", help="the text's encoding, such as cp1251")


def tenant_by_slug(slug: str) -> Tenant:
    if tenant := Tenant.objects.filter(slug=slug).first():
        return tenant
    raise Refusal("unknown_tenant", f"There is no tenant “{slug}”. Make one with create_tenant.")


def named_store(code: str) -> Store:
    """Finds a store by its code. A command has no store limits, so a miss means no such store."""
    try:
        return store_by_code(code)
    except Refusal:
        codes = ", ".join(Store.objects.values_list("code", flat=True))
        raise Refusal(
            "unknown_store", f"There is no store “{code}”. Use one of: {codes}."
        ) from None


def parse_day(text: str | None) -> date | None:
    try:
        day = date.fromisoformat(text) if text else None
    except ValueError:
        day = date.min
    if day and not 1900 <= day.year <= 2200:
        raise invalid(f"“{text}” is not a date. Write it like 2026-07-31.")
    return day


def _database_refusal(error: Exception) -> Refusal:
    if cause := outage_behind(error):
        return DatabaseUnavailable(cause)
    try:
        is_set_up = Tenant._meta.db_table in connection.introspection.table_names()
    except DatabaseError:
        is_set_up = True
    if not is_set_up:
        return Refusal("not_migrated", "The database is not set up. Run the migrate command first.")
    return Refusal("database_error", f"The database failed: {error}. Nothing stored has been lost.")
