"""Many tenants and clients during a large import, on the processes of deploy/compose.yaml.

    python -m benchmarks.load --postgres postgres:///postgres --no-sqlite

With `--status-only`, it only compares status queries with a bare view.
It exits 1 if any request fails or the books do not balance.
"""

import argparse
import os
import statistics
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import psutil

from benchmarks.campaigns import lapsed_customers, on_each_database
from benchmarks.load_clients import AMOUNT_MINOR, READS, Account, Tally, crowd
from benchmarks.orders_file import OrdersFile, write_export

RECIPIENTS = 20
ROUNDS = 3


def measure(options: argparse.Namespace) -> bool:
    from django.conf import settings
    from django.db import connection
    from django.test import override_settings

    from tests.support.deployment import Deployment, OwnRedis

    home = settings.COUNTERFOIL_HOME
    # Setting up does its own work, and sends no message.
    with override_settings(CELERY_BROKER_URL="memory://", CELERY_BROKER_TRANSPORT="memory"):
        shops = dict(open_shop(number) for number in range(options.tenants))
    accounts = list(shops.values())

    with ExitStack() as stack:
        # Every request is counted against its key, but none is turned away.
        env = {**os.environ, "LOG_LEVEL": "INFO", "API_KEY_RATE": "100000/second"}
        if connection.vendor == "postgresql":
            env["REDIS_URL"] = stack.enter_context(OwnRedis()).url
        url = env["DATABASE_URL"].rstrip("?")
        env["DATABASE_URL"] = f"{url}{'&' if '?' in url else '?'}conn_max_age=60"
        deployment = stack.enter_context(Deployment(env, home / "log"))
        ours = serve(deployment, "portal.asgi:application", READS["status query"])
        ours.ask(accounts, options.clients, 3)  # warms both processes
        faults = 0
        if not options.status_only:
            for service in ("executions", "runs", "imports", "scheduler"):
                deployment.start(service)
            export = write_export(home / "export.csv", options.rows)
            faults += mixed_load(ours.port, shops, export, options)
        bare = serve(deployment, "benchmarks.bare_view:application", "rows/1/")
        bare.ask(accounts, options.clients, 3)
        faults += compare(ours, bare, accounts, options)
        if faults:
            lines = deployment.log.read_text().splitlines()
            print(*[line for line in lines if '"INFO"' not in line][:10], sep="\n")
    return not faults


class Server(NamedTuple):
    port: int
    route: str
    process: psutil.Process

    def ask(self, accounts: list[Account], clients: int, seconds: float) -> tuple[Tally, float]:
        """Also returns the milliseconds of CPU that its own processes took for each request."""
        before = self._cpu_seconds()
        tally = crowd(self.port, accounts, clients, seconds, self.route)
        return tally, (self._cpu_seconds() - before) * 1000 / tally.statuses.total()

    def _cpu_seconds(self) -> float:
        times = [each.cpu_times() for each in (self.process, *self.process.children())]
        return sum(each.user + each.system for each in times)


def serve(deployment: Any, application: str, route: str) -> Server:
    from tests.support.deployment import listens
    from tests.support.installation import eventually, free_port

    port = free_port()
    deployment.start("web", port, application)
    eventually(lambda: listens(port))
    return Server(port, route, psutil.Process(deployment.processes[-1].pid))


def mixed_load(port: int, shops: dict[Any, Account], export: OrdersFile, options: Any) -> int:
    """Returns the number of failed requests and faults in the books."""
    from tests.support.installation import eventually

    accounts = list(shops.values())
    source = upload(port, accounts[0], export.path)
    began = time.time()
    mixed = crowd(port, accounts, options.clients, options.seconds)
    ended = time.time()
    report(mixed)
    eventually(is_idle, seconds=3600)
    print(f"  The queues were empty {time.time() - ended:.0f} s after the last request")
    faults = check_import(source, export, began, ended)
    faults += [fault for shop, account in shops.items() for fault in check_books(shop, account)]
    approvals = sum(len(account.approved) for account in accounts)
    print(f"  Books after {approvals:,} approvals: {'; '.join(faults) or 'balanced'}")
    return mixed.failures + len(faults)


def open_shop(number: int) -> tuple[Any, Account]:
    from tenants.access.services import create_key
    from tenants.accounts.actors import COMMAND_LINE, Role
    from tests.support.shop import Shop, coupon

    shop = Shop.create(f"shop-{number}", offer_budget="10000000")
    snapshot = lapsed_customers(shop, RECIPIENTS)
    first = str(shop.execute(snapshot, coupon(AMOUNT_MINOR)).pk)
    with shop.scope():
        email = f"owner@shop-{number}.test"
        _, key = create_key(actor=COMMAND_LINE, email=email, role=Role.OWNER, stores=[])
    return shop, Account(key, str(snapshot.pk), first)


def upload(port: int, account: Account, path: Path) -> str:
    """Into a busy tenant's other store, which leaves the snapshot of its first one fresh."""
    with path.open("rb") as file:
        answer = httpx.post(
            f"http://127.0.0.1:{port}/api/v1/imports/",
            headers={"Authorization": f"Bearer {account.key}"},
            data={"store": "B"},
            files={"file": file},
            timeout=600,
            trust_env=False,
        )
    return answer.raise_for_status().json()["id"]


def is_idle() -> bool:
    from tenants.base.scope import all_tenants
    from tenants.models import Job

    time.sleep(0.5)
    with all_tenants():
        return not Job.objects.exists()


def check_import(source_id: str, export: OrdersFile, began: float, ended: float) -> list[str]:
    from django.db.models import Count, Sum

    from orders.models import Import, Order
    from tenants.base.scope import all_tenants

    with all_tenants():
        source = Import.objects.get(pk=source_id)
        orders = Order.objects.filter(tenant=source.tenant_id, store__code="B")
        stored = orders.aggregate(rows=Count("pk"), total=Sum("total_minor"))
    took = source.finished_at.timestamp() - began
    overlap = min(took / (ended - began), 1)
    print(f"  The import of {export.rows:,} rows took {took:.0f} s, and covered {overlap:.0%}")
    is_whole = stored == {"rows": export.rows, "total": export.total_minor}
    return [] if is_whole and source.status == "completed" else [f"the import stored {stored}"]


def check_books(shop: Any, account: Account) -> list[str]:
    """Against what the clients were told, not against the product's own counts."""
    from django.db.models import Count, Sum

    from agents.controls.models import BudgetMonth
    from agents.models import Execution, Receipt
    from tenants.audit.queries import verify_chain

    campaigns = len(account.approved) + 1  # and the one made while setting up
    receipts = campaigns * RECIPIENTS
    with shop.scope():
        found = {
            "executions": sorted(Execution.objects.values_list("status", flat=True)),
            **Receipt.objects.aggregate(
                receipts=Count("pk"), codes=Count("code", distinct=True), given=Sum("amount_minor")
            ),
            **BudgetMonth.objects.aggregate(held=Sum("reserved_minor"), spent=Sum("spent_minor")),
        }
    wanted = {
        "executions": ["committed"] * campaigns,
        **dict.fromkeys(("receipts", "codes"), receipts),
        **dict.fromkeys(("given", "spent"), receipts * AMOUNT_MINOR),
        "held": 0,
    }
    faults = [name for name in wanted if found[name] != wanted[name]]
    faults += ["audit chain"] * bool(verify_chain(shop.tenant).fault)
    return [f"{shop.tenant.slug} has the wrong {name}" for name in faults]


def report(tally: Tally) -> None:
    print(f"  {tally.statuses.total():,} requests, {tally.a_second:.0f} a second")
    print(f"  By status (0 is no answer): {dict(sorted(tally.statuses.items()))}")
    everything = [took for times in tally.seconds.values() for took in times]
    for name, times in [*sorted(tally.seconds.items()), ("all", everything)]:
        p50, p95 = (sorted(times)[int(len(times) * share)] * 1000 for share in (0.5, 0.95))
        print(f"  {name:<13} {len(times):>7,}  p50 {p50:>6.0f} ms  p95 {p95:>6.0f} ms")


def compare(ours: Server, bare: Server, accounts: list[Account], options: Any) -> int:
    """In turns, so that both meet the same noise. Returns the number of failed requests."""
    rounds = [
        [server.ask(accounts, options.clients, options.round_seconds) for server in (ours, bare)]
        for _ in range(ROUNDS)
    ]
    rates = []
    for name, turns in zip(("Status queries", "Bare view"), zip(*rounds, strict=True), strict=True):
        rates.append(statistics.median(tally.a_second for tally, _ in turns))
        cpu = statistics.median(milliseconds for _, milliseconds in turns)
        print(f"  {name}: {rates[-1]:.0f} a second, {cpu:.1f} ms of the web server's CPU each")
    print(f"  Ratio of the rates: {rates[0] / rates[1]:.2f}")
    return sum(tally.failures for pair in rounds for tally, _ in pair)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tenants", type=int, default=40)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--seconds", type=float, default=120)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the import")
    parser.add_argument("--round-seconds", type=float, default=8, help="of the comparison")
    parser.add_argument("--status-only", action="store_true", help="run only the comparison")
    sys.exit(on_each_database(parser, measure))
