"""Times one store's figures and segments beside DuckDB. Exits 1 when a target is missed.

python -m benchmarks.figures --postgres postgres:///postgres
"""

import argparse
import os
import sys

import django

from benchmarks.imports import Targets
from benchmarks.installation import installation

STORES = 10


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--postgres", metavar="URL", required=True, help="a server to work on")
    parser.add_argument("--customers", type=int, default=1_000_000)
    options, targets = parser.parse_args(), Targets()
    with installation(options.postgres) as site:
        stores = [word for number in range(STORES) for word in ("--store", f"S{number}")]
        site.manage("create_tenant", "large", *stores)
        os.environ.update(
            DJANGO_SETTINGS_MODULE="portal.settings",
            COUNTERFOIL_HOME=str(site.home),
            DATABASE_URL=site.database_url,
        )
        django.setup()
        # These need Django to be set up, which needs the database's address.
        from benchmarks.figure_timings import measure
        from benchmarks.large_tenant import fill
        from tenants.accounts.models import Store, Tenant
        from tenants.base.scope import tenant_scope

        tenant = Tenant.objects.get(slug="large")
        with tenant_scope(tenant.pk):
            fill(list(Store.objects.all()), options.customers)
            measure(tenant, site.home, targets)
    return 1 if targets.missed else 0


if __name__ == "__main__":
    sys.exit(main())
