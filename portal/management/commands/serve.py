from argparse import ArgumentParser
from typing import Any

from django.db import connection

from portal.management.base import ProductCommand, Result
from portal.operations.readiness import is_migrated
from portal.serving import serve
from tenants.base.refusals import Refusal


class Command(ProductCommand):
    help = "Runs the web server, the Celery workers and the scheduler, until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)

    def run(self, **options: Any) -> None:
        if not is_migrated():
            raise Refusal("not_migrated", "The database is out of date. Run the migrate command.")
        connection.close()
        host, port = options["host"], options["port"]
        serve(host, port, on_ready=lambda: self.emit({"url": f"http://{host}:{port}/"}))

    def show(self, result: Result) -> None:
        self.console.print(f"Serving at {result['url']}. Ctrl-C stops it.")
