"""Sends coupons and their mails, while workers are killed and replies are dropped.

python -m benchmarks.fault_drill --postgres postgres:///postgres

Two receivers play the shops, and refuse some codes. Neither they nor the SMTP server ignore a
repeat, so anything sent twice arrives twice. One receiver answers look-ups. For the other, and for
the mails, the drill plays the approver who looks there and decides. No timing is shortened.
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

from benchmarks.campaigns import on_each_database

STORES = {"A": "ask", "B": "person"}
SENDS_A_STORE, WORKERS = 10, 2
DROP_RATE = 0.02  # half before the receiver has the coupon or the mail, and half after
REFUSAL_RATE = 0.01  # of coupons
GIVE_UP_AFTER = 180  # seconds without progress


class Drill:
    def __init__(
        self, crew: Any, receivers: list[Any], smtp: Any, options: argparse.Namespace
    ) -> None:
        self.crew, self.receivers, self.smtp, self.options = crew, receivers, smtp, options
        self.coupons: dict[str, dict[str, Any]] = {}  # what a shop was sent, by the address
        self.refused: set[str] = set()
        self.mailed_too_soon = 0
        self.random, self.tally = random.Random(options.seed), Counter[str]()
        self.orphans: dict[int, float] = {}  # receipts in flight at a kill, and when that was
        self.slowest_recovery = 0.0
        for receiver in receivers:
            receiver.behave = self.answer
        smtp.on_data = self.answer_a_mail
        self.workers = [crew.worker() for _ in range(WORKERS)]

    def answer(self, event: dict[str, Any]) -> int | str:
        from tests.support.receiver import APPLY_AND_HANG_UP, HANG_UP

        self.coupons[event["data"]["customer"]["email"]] = event["data"]
        if self.random.random() < REFUSAL_RATE:
            self.tally["refused coupons"] += 1
            self.refused.add(event["data"]["id"])
            return 422
        if self.random.random() >= DROP_RATE:
            return 200
        self.tally["dropped replies"] += 1
        return self.random.choice([APPLY_AND_HANG_UP, HANG_UP])

    def answer_a_mail(self, address: str) -> str | None:
        from tests.support.smtp_server import HANG_UP, KEEP_AND_HANG_UP

        self.mailed_too_soon += not self.code_in_shop(address)
        if self.random.random() >= DROP_RATE:
            return None
        self.tally["dropped replies to mails"] += 1
        return self.random.choice([KEEP_AND_HANG_UP, HANG_UP])

    def code_in_shop(self, address: str) -> str:
        coupon = self.coupons.get(address)
        is_there = coupon and any(coupon["id"] in shop.applied for shop in self.receivers)
        return coupon["code"] if is_there else ""

    def run(self) -> None:
        from agents.models import Execution, Mailing

        seen, progressed, looked = 0, time.monotonic(), 0.0
        kill_every = 0.9 * 2 * self.options.actions / self.options.kills
        while time.monotonic() - progressed < GIVE_UP_AFTER:
            time.sleep(self.random.uniform(0, 0.05))
            applied = sum(len(receiver.applied) for receiver in self.receivers)
            applied += len(self.smtp.envelopes)
            if applied > seen:
                seen, progressed = applied, time.monotonic()
            if applied > (self.tally["kills"] + 1) * kill_every:
                self.kill_a_busy_worker()
            if time.monotonic() - looked > 1:
                looked = time.monotonic()
                self.decide()
                self.time_recoveries()
                if not any(step.objects.filter(finished_at=None) for step in (Execution, Mailing)):
                    return

    def kill_a_busy_worker(self) -> None:
        from agents.execution.executor import EXECUTION_JOB
        from agents.ledger.queries import open_receipts
        from agents.mail.sending import MAIL_JOB
        from agents.models import Mail
        from tenants.models import Job

        held = Job.objects.filter(task__in=(EXECUTION_JOB.task, MAIL_JOB.task)).exclude(holder="")
        targets = {int(job.holder.rpartition(":")[2]): job.target for job in held}
        if busy := [worker for worker in self.workers if worker.pid in targets]:
            victim = self.random.choice(busy)
            victim.kill()
            victim.join()
            self.tally["kills"] += 1
            in_flight = open_receipts().filter(execution=targets[victim.pid], status="sending")
            self.tally["kills with a batch in flight"] += bool(in_flight)
            mails = Mail.objects.filter(mailing=targets[victim.pid], status="sending")
            self.tally["kills with a mail in flight"] += mails.exists()
            self.orphans = {each.pk: time.monotonic() for each in in_flight} | self.orphans
            self.workers[self.workers.index(victim)] = self.crew.worker()

    def decide(self) -> None:
        from agents.execution.decisions import decide_outcome
        from agents.ledger.queries import receipts_to_decide
        from agents.mail.decisions import decide_mails
        from agents.mail.queries import mails_to_decide
        from tenants.accounts.actors import COMMAND_LINE

        for receipt in receipts_to_decide():
            happened = any(receipt.key in receiver.applied for receiver in self.receivers)
            decision = "happened" if happened else "send_again"
            decide_outcome(actor=COMMAND_LINE, receipt=receipt, decision=decision)
            self.tally[f"decided by a person in store {receipt.store.code}"] += 1
        for mail in mails_to_decide():
            decision = "happened" if mail.address in self.smtp.recipients else "send_again"
            decide_mails(actor=COMMAND_LINE, mailing=mail.mailing, mail=mail, decision=decision)
            self.tally["mails decided by a person"] += 1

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
    from tests.support.smtp_server import SmtpServer, connect_smtp

    with ExitStack() as stack:
        receivers = [stack.enter_context(Receiver()) for _ in STORES]
        smtp = stack.enter_context(SmtpServer())
        hosts = [server.host for server in (*receivers, smtp)]
        stack.enter_context(override_settings(OUTBOUND_ALLOWED_HOSTS=hosts))
        crew = stack.enter_context(Crew(Path(stack.enter_context(tempfile.TemporaryDirectory()))))
        shop = Shop.create(offer_budget=str(5 * options.actions))
        stack.enter_context(shop.scope())
        for number, (store, mode) in enumerate(STORES.items()):
            connect(shop, receivers[number], store, after_lost_reply=mode)
            connect_smtp(shop, smtp, store)
            approve_sends(shop, store, range(number, options.actions, len(STORES)))
        started = time.monotonic()
        crew.scheduler()
        drill = Drill(crew, receivers, smtp, options)
        drill.run()
        print(
            f"  {options.actions:,} coupons and their mails in {time.monotonic() - started:.0f} s"
        )
        return judge(drill)


def approve_sends(shop: Any, store: str, shoppers: range) -> None:
    """Each send goes to the shoppers who have arrived since the one before."""
    from tests.support import campaigns
    from tests.support.shop import coupon

    campaign = None
    for send in range(SENDS_A_STORE):
        campaigns.add_shoppers(shop, shoppers[send::SENDS_A_STORE], store)
        campaign = campaign or campaigns.campaign(
            shop,
            shop.snapshot(campaigns.EVERYONE, as_of=None, store=store).segment,
            [campaigns.arm("Five off", coupon(), campaigns.MESSAGE)],
            holdout_percent=0,
        )
        shop.approve(campaigns.propose(shop, campaign))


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
    targets.at_most("lost", drill.options.actions - len(applied.keys() | drill.refused), 0)
    targets.at_most("receipts that differ from the receivers", len(keys ^ applied.keys()), 0)
    targets.at_most("budget less receipts", abs(budget.spent_minor - in_receipts), 0)
    targets.at_most("budget still reserved", budget.reserved_minor, 0)
    targets.at_most("seconds from a kill to the takeover", drill.slowest_recovery, 60)
    judge_mails(drill, targets)
    return not targets.missed


def judge_mails(drill: Drill, targets: Any) -> None:
    from agents.models import Mail

    arrived = Counter(drill.smtp.recipients)
    wrong_codes = sum(
        f"Use {drill.code_in_shop(mail.rcpt_tos[0])}.".encode() not in mail.content
        for mail in drill.smtp.envelopes
    )
    with_a_code = set(filter(drill.code_in_shop, drill.coupons))
    sent = set(Mail.objects.filter(status="sent").values_list("address", flat=True))
    for what in ("kills with a mail in flight", "dropped replies to mails", "refused coupons"):
        targets.at_least(what, drill.tally[what], 1)
    targets.at_most("mailed twice", sum(count > 1 for count in arrived.values()), 0)
    targets.at_most("mailed a code that the shop lacked", drill.mailed_too_soon + wrong_codes, 0)
    targets.at_most("given a code and never mailed", len(with_a_code - arrived.keys()), 0)
    targets.at_most("mail records that differ from the server", len(sent ^ arrived.keys()), 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--actions", type=int, default=10_000, help="a multiple of 20")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    sys.exit(on_each_database(parser, measure))
