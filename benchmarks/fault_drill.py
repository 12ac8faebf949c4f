"""Sends coupons to receivers that count them, while workers are killed and replies are dropped.

python -m benchmarks.fault_drill --postgres postgres:///postgres

Neither receiver ignores a repeat, so anything sent twice is applied twice. One answers look-ups.
For the other, the drill plays the approver who looks there and decides. No timing is shortened.
"""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from django.test import override_settings

from benchmarks.campaigns import lapsed_customers, on_each_database

STORES = {"A": "ask", "B": "person"}
CAMPAIGNS_A_STORE, WORKERS = 10, 2
DROP_RATE = 0.02  # half before the receiver applies the coupon, and half after
GIVE_UP_AFTER = 180  # seconds without progress


class Drill:
    def __init__(self, crew: Any, receivers: list[Any], options: argparse.Namespace) -> None:
        self.crew, self.receivers, self.options = crew, receivers, options
        self.random, self.tally = random.Random(options.seed), Counter[str]()
        self.workers = [crew.worker() for _ in range(WORKERS)]
        self.orphans: dict[int, float] = {}  # receipts in flight at a kill, and when that was
        self.slowest_recovery = 0.0
        for receiver in receivers:
            receiver.behave = self.answer

    def answer(self, event: dict[str, Any]) -> int | str:
        from tests.support.receiver import APPLY_AND_HANG_UP, HANG_UP

        if self.random.random() >= DROP_RATE:
            return 200
        self.tally["dropped replies"] += 1
        return self.random.choice([APPLY_AND_HANG_UP, HANG_UP])

    def run(self) -> None:
        from agents.models import Execution

        seen, progressed, looked = 0, time.monotonic(), 0.0
        kill_every = 0.9 * self.options.actions / self.options.kills
        while time.monotonic() - progressed < GIVE_UP_AFTER:
            time.sleep(self.random.uniform(0, 0.05))
            applied = sum(len(receiver.applied) for receiver in self.receivers)
            if applied > seen:
                seen, progressed = applied, time.monotonic()
            if applied > (self.tally["kills"] + 1) * kill_every:
                self.kill_a_busy_worker()
            if time.monotonic() - looked > 1:
                looked = time.monotonic()
                self.decide()
                self.time_recoveries()
                if not Execution.objects.filter(finished_at=None).exists():
                    return

    def kill_a_busy_worker(self) -> None:
        from agents.execution.executor import EXECUTION_JOB
        from agents.ledger.queries import open_receipts
        from tenants.models import Job

        held = Job.objects.filter(task=EXECUTION_JOB.task).exclude(holder="")
        targets = {int(job.holder.rpartition(":")[2]): job.target for job in held}
        if busy := [worker for worker in self.workers if worker.pid in targets]:
            victim = self.random.choice(busy)
            victim.kill()
            victim.join()
            self.tally["kills"] += 1
            in_flight = open_receipts().filter(execution=targets[victim.pid], status="sending")
            self.tally["kills with a batch in flight"] += bool(in_flight)
            self.orphans = {each.pk: time.monotonic() for each in in_flight} | self.orphans
            self.workers[self.workers.index(victim)] = self.crew.worker()

    def decide(self) -> None:
        from agents.execution.decisions import decide_outcome
        from agents.ledger.queries import receipts_to_decide
        from tenants.accounts.actors import COMMAND_LINE

        for receipt in receipts_to_decide():
            happened = any(receipt.key in receiver.applied for receiver in self.receivers)
            decision = "happened" if happened else "send_again"
            decide_outcome(actor=COMMAND_LINE, receipt=receipt, decision=decision)
            self.tally[f"decided by a person in store {receipt.store.code}"] += 1

    def time_recoveries(self) -> None:
        """From a kill until another worker has taken over what was in flight."""
        from agents.ledger.queries import open_receipts

        sending = set(open_receipts().filter(status="sending").values_list("pk", flat=True))
        for pk in self.orphans.keys() - sending:
            waited = time.monotonic() - self.orphans.pop(pk)
            self.slowest_recovery = max(self.slowest_recovery, waited)


def measure(options: argparse.Namespace) -> bool:
    from tests.support.connections import connect
    from tests.support.crew import Crew
    from tests.support.receiver import Receiver
    from tests.support.shop import Shop

    with ExitStack() as stack:
        receivers = [stack.enter_context(Receiver()) for _ in STORES]
        stack.enter_context(override_settings(OUTBOUND_ALLOWED_HOSTS=[r.host for r in receivers]))
        crew = stack.enter_context(Crew(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
        shop = Shop.create(offer_budget=str(5 * options.actions))
        stack.enter_context(shop.scope())
        for (store, mode), receiver in zip(STORES.items(), receivers, strict=True):
            connect(shop, receiver, store, after_lost_reply=mode)
            customers = options.actions // len(STORES) // CAMPAIGNS_A_STORE
            snapshot = lapsed_customers(shop, customers, store)
            for _ in range(CAMPAIGNS_A_STORE):
                shop.approve(shop.propose(snapshot))
        started = time.monotonic()
        crew.scheduler()
        drill = Drill(crew, receivers, options)
        drill.run()
        print(f"  {options.actions:,} coupons in {time.monotonic() - started:.0f} s")
        return judge(drill)


def judge(drill: Drill) -> bool:
    from agents.controls.budgets import standing
    from agents.models import Receipt
    from benchmarks.imports import Targets

    applied = sum((receiver.applied for receiver in drill.receivers), Counter())
    receipts = Receipt.objects.filter(status="committed").select_related("execution")
    keys, budget = {receipt.key for receipt in receipts}, standing("offers", "USD")
    in_receipts = sum(receipt.amount_minor for receipt in receipts)
    for what, count in sorted(drill.tally.items()):
        print(f"  {what}: {count:,}")
    print(f"  spent: {budget.spent_minor:,}; in receipts: {in_receipts:,}")
    targets = Targets()
    targets.at_least("kills", drill.tally["kills"], drill.options.kills)
    targets.at_least("dropped replies", drill.tally["dropped replies"], drill.options.kills)
    targets.at_most("applied twice", sum(count > 1 for count in applied.values()), 0)
    targets.at_most("lost", drill.options.actions - len(applied), 0)
    targets.at_most("receipts that differ from the receivers", len(keys ^ applied.keys()), 0)
    targets.at_most("budget less receipts", abs(budget.spent_minor - in_receipts), 0)
    targets.at_most("budget still reserved", budget.reserved_minor, 0)
    targets.at_most("seconds from a kill to the takeover", drill.slowest_recovery, 60)
    return not targets.missed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=10_000, help="a multiple of 20")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    sys.exit(on_each_database(parser, measure))
