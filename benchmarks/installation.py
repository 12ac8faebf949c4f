"""A new installation with one tenant, whose commands are timed as whole processes."""

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import psutil
import psycopg

ROOT = Path(__file__).resolve().parent.parent
TENANT = "bench"


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    output: dict[str, Any]
    cpu_seconds: float = 0


def timed(arguments: list[Any], env: dict[str, str] | None = None) -> Run:
    command = list(map(str, arguments))
    started = time.perf_counter()
    together = 0
    with (
        subprocess.Popen(command, cwd=ROOT, env=env, stdout=subprocess.PIPE) as process,
        ThreadPoolExecutor(1) as background,
    ):
        reading = background.submit(process.stdout.read)
        while wait([reading], timeout=1).not_done:
            together = max(together, _bytes_with_children(process.pid))
        output = reading.result()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command, output)
    peak_bytes = max(together, usage.ru_maxrss * 1024)
    return Run(
        seconds, peak_bytes / 1e6, json.loads(output or "{}"), usage.ru_utime + usage.ru_stime
    )


def _bytes_with_children(pid: int) -> int:
    """A page that the processes share is counted once. This needs Linux."""
    try:
        parent = psutil.Process(pid)
        return sum(one.memory_full_info().pss for one in (parent, *parent.children()))
    except psutil.NoSuchProcess:
        return 0


class Installation:
    def __init__(self, home: Path, database_url: str) -> None:
        self.home, self.database_url = home, database_url
        self._env = {**os.environ, "COUNTERFOIL_HOME": str(home), "DATABASE_URL": database_url}
        # As in any installation, the source is compiled once and not for every command.
        self._env.pop("PYTHONDONTWRITEBYTECODE", None)

    def python(self, *arguments: object) -> Run:
        """Runs Python from start-up to exit. What it prints must be JSON, or nothing."""
        return timed([sys.executable, *arguments], self._env)

    def manage(self, *arguments: object) -> Run:
        return self.python("manage.py", *arguments, "--json")

    def import_orders(self, path: Path) -> Run:
        return self.manage("import_orders", path, "--tenant", TENANT)


@contextmanager
def installation(server: str | None) -> Iterator[Installation]:
    """On a PostgreSQL `server`, in a database of its own, or else on SQLite."""
    with tempfile.TemporaryDirectory() as home, _database(server, Path(home)) as url:
        fresh = Installation(Path(home), url)
        fresh.python("manage.py", "migrate", "--verbosity", "0")
        fresh.manage("create_tenant", TENANT, "--store", "main")
        yield fresh


@contextmanager
def _database(server: str | None, home: Path) -> Iterator[str]:
    if server is None:
        yield f"sqlite:///{home / 'counterfoil.sqlite3'}"
        return
    name, parts = f"counterfoil_bench_{uuid.uuid4().hex}", urlsplit(server)
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield f"postgres://{parts.netloc}/{name}?{parts.query}"
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
