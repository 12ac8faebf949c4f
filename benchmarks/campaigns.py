"""Runs a measurement inside a new installation, and gives it customers to send to."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from typing import Any

import django

from benchmarks.installation import ROOT, installation

_INSIDE = "COUNTERFOIL_BENCHMARK"


def on_each_database(
    parser: argparse.ArgumentParser, measure: Callable[[argparse.Namespace], bool]
) -> int:
    """Starts this module again for each database, since settings are read only once."""
    parser.add_argument("--postgres", metavar="URL", help="a server to make databases on")
    parser.add_argument("--no-sqlite", action="store_true")
    options = parser.parse_args()
    if _INSIDE in os.environ:
        django.setup()
        return 0 if measure(options) else 1
    failures = 0
    for server in [options.postgres] * bool(options.postgres) + [None] * (not options.no_sqlite):
        print("PostgreSQL and Redis" if server else "SQLite and the embedded broker", flush=True)
        with installation(server) as site:
            env = {
                **os.environ,
                _INSIDE: "1",
                "DJANGO_SETTINGS_MODULE": "portal.settings",
                "COUNTERFOIL_HOME": str(site.home),
                "DATABASE_URL": site.database_url,
                # Only its presence counts: the workers get a Redis server of their own.
                "REDIS_URL": "memory://" if server else "",
            }
            command = [sys.executable, *sys.orig_argv[1:]]
            failures += subprocess.run(command, cwd=ROOT, env=env, check=False).returncode != 0
    return 1 if failures else 0


def lapsed_customers(shop: Any, count: int, store: str = "A") -> Any:
    rows = "".join(f"o{n},c{n},c{n}@example.test,2026-07-01,20,yes\n" for n in range(count))
    shop.load(f"order_id,customer_id,email,placed_at,total,consent\n{rows}", store=store)
    snapshot = shop.snapshot(store=store)
    if snapshot.count != count:
        sys.exit(f"The snapshot has {snapshot.count} customers, not {count}.")
    return snapshot
