"""Clients that read, propose and approve over HTTP, as fast as they are answered."""

import json
import random
import time
import uuid
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from typing import Any

AMOUNT_MINOR = 100
READS = {
    "status query": "executions/{execution}/",
    "customers": "customers/?page_size=25",
    "repeat rate": "metrics/repeat-rate/?store=A&as_of=2026-09-01",
    "budgets": "budgets/",
}


@dataclass
class Account:
    """What a client knows of its tenant."""

    key: str
    snapshot: str
    execution: str
    approved: list[str] = field(default_factory=list)


class Client:
    def __init__(self, port: int, account: Account) -> None:
        self.account = account
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.statuses: Counter[int] = Counter()  # 0: no answer at all
        self._connection = HTTPConnection("127.0.0.1", port, timeout=120)

    def call(self, name: str, route: str, body: Any = None, **headers: str) -> Any:
        """None unless it succeeded."""
        headers |= {"Authorization": f"Bearer {self.account.key}"}
        headers |= {"Content-Type": "application/json"}
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        started = time.perf_counter()
        try:
            self._connection.request(method, f"/api/v1/{route}", content, headers)
            response = self._connection.getresponse()
            status, answer = response.status, response.read()
        except (OSError, HTTPException):
            self._connection.close()
            status, answer = 0, b""
        self.seconds[name].append(time.perf_counter() - started)
        self.statuses[status] += 1
        return json.loads(answer) if 200 <= status < 300 else None

    def mixed_turn(self, chance: random.Random) -> None:
        """Nine turns in ten are a read, and the tenth is a proposal and its approval."""
        account = self.account
        if chance.random() < 0.9:
            name = chance.choice(list(READS))
            self.call(name, READS[name].format(execution=account.execution))
            return
        action = {"kind": "issue_coupon", "amount_minor": AMOUNT_MINOR}
        proposal = self.call(
            "propose", "proposals/", {"snapshot": account.snapshot, "action": action}
        )
        if not proposal:
            return
        route, body = f"proposals/{proposal['id']}/approve/", {"digest": proposal["digest"]}
        if approval := self.call("approve", route, body, **{"Idempotency-Key": uuid.uuid4().hex}):
            account.execution = approval["execution"]["id"]
            account.approved.append(account.execution)


@dataclass
class Tally:
    seconds: dict[str, list[float]]
    statuses: Counter[int]
    elapsed: float

    @property
    def failures(self) -> int:
        return sum(count for status, count in self.statuses.items() if not 200 <= status < 300)

    @property
    def a_second(self) -> float:
        return (self.statuses.total() - self.failures) / self.elapsed


def crowd(port: int, accounts: list[Account], size: int, seconds: float, route: str = "") -> Tally:
    """With a `route`, every client reads only that."""
    started = time.perf_counter()

    def work(number: int) -> Client:
        client, chance = Client(port, accounts[number % len(accounts)]), random.Random(number)
        while time.perf_counter() < started + seconds:
            if route:
                client.call(route, route.format(execution=client.account.execution))
            else:
                client.mixed_turn(chance)
        return client

    with ThreadPoolExecutor(size) as pool:
        clients = list(pool.map(work, range(size)))
    tally = Tally(defaultdict(list), Counter(), time.perf_counter() - started)
    for client in clients:
        tally.statuses += client.statuses
        for name, times in client.seconds.items():
            tally.seconds[name] += times
    return tally
