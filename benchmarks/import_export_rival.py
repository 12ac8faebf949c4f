"""Imports a file with django-import-export and `use_bulk`, and prints how long that took.

It fills one flat table with the same three indexes as the bare COPY, and matches no customers.
"""

import json
import sys
import time
from pathlib import Path

import django
import environ
import tablib
from django.conf import settings
from django.db import connection, models


def main(path: Path) -> None:
    database = environ.Env().db_url()
    settings.configure(
        DATABASES={"default": database}, INSTALLED_APPS=["benchmarks"], TIME_ZONE="UTC"
    )
    django.setup()
    from import_export import resources  # It reads the settings when it is imported.

    class FlatOrder(models.Model):
        order_id = models.TextField(unique=True)
        email = models.TextField()
        placed_at = models.DateTimeField()
        total = models.DecimalField(max_digits=12, decimal_places=2)
        status = models.TextField()

        class Meta:
            app_label = "benchmarks"
            indexes = (models.Index(fields=("email", "placed_at"), name="rival_customer"),)

    class Orders(resources.ModelResource):
        class Meta:
            model = FlatOrder
            exclude = ("id",)
            import_id_fields = ("order_id",)
            widgets = {"placed_at": {"format": "%Y-%m-%dT%H:%M:%S%z"}}
            use_bulk = True

    with connection.schema_editor() as editor:
        editor.create_model(FlatOrder)
    started = time.perf_counter()
    Orders().import_data(tablib.Dataset().load(path.read_text(), "csv"), raise_errors=True)
    seconds = time.perf_counter() - started
    print(json.dumps({"seconds": seconds, "rows": FlatOrder.objects.count()}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
