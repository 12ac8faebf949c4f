"""Times a worker that sends a campaign's mails to a local server, beside a bare smtplib loop.

python -m benchmarks.mails --postgres postgres:///postgres

The loop builds the same mails with `email.message`, and sends them over one connection. It checks
nothing and records nothing. It is also timed with one ready-made mail, which is the server's limit.
"""

import argparse
import smtplib
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from email.message import EmailMessage
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from aiosmtpd.controller import Controller
from django.test import override_settings

from benchmarks.campaigns import on_each_database
from benchmarks.imports import Targets

SENDER = "hello@northfold.example"
BODY = (
    "Hi {{first_name}},\n\nIt has been a while, so here is {{offer}} your next order at {{shop}}."
    "\n\n{{code}}\n\nUse it at https://northfold.example/ by {{expires_on}}."
)


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float


class Sink:
    """An SMTP server in a process of its own, which counts the mails and keeps none."""

    def __init__(self, crew: Any) -> None:
        from tests.support.crew import FORKING
        from tests.support.installation import free_port

        self.port, self.received, self._ready = free_port(), FORKING.Value("i"), FORKING.Event()
        crew.fork(self._serve)
        self._ready.wait()

    def _serve(self) -> None:
        Controller(self, hostname="127.0.0.1", port=self.port, ready_timeout=60).start()
        self._ready.set()
        threading.Event().wait()

    async def handle_DATA(self, *_: object) -> str:
        self.received.value += 1
        return "250 OK"


def measure(options: argparse.Namespace) -> bool:
    from agents.mail.previews import as_written
    from agents.models import Mail
    from tests.support.crew import Crew
    from tests.support.shop import Shop

    count = options.mails
    with tempfile.TemporaryDirectory() as folder, Crew(Path(folder)) as crew:
        sink = Sink(crew)
        with override_settings(OUTBOUND_ALLOWED_HOSTS=[f"127.0.0.1:{sink.port}"]):
            worker = psutil.Process(crew.worker().pid)
            crew.scheduler()
            shop = Shop.create(offer_budget=str(5 * count))
            with shop.scope():
                ours, early_mb, peak_mb = _send(_issue(shop, sink, count), sink, worker, count)
                sent, sample = Mail.objects.filter(status="sent").count(), Mail.objects.first()
                written = as_written(sample)
        if (sent, sink.received.value) != (count, count):
            sys.exit(f"{sent} mails are recorded as sent, and {sink.received.value} arrived.")
        ready_made = _built(written, 0).as_bytes().replace(b"\n", b"\r\n")
        bare = _loop(sink, count, lambda smtp, n: smtp.send_message(_built(written, n)))
        floor = _loop(sink, count, lambda smtp, n: smtp.sendmail(SENDER, written.to, ready_made))

    for name, timing in (("Counterfoil", ours), ("bare loop", bare), ("one ready mail", floor)):
        print(f"  {name}: {count:,} mails in {timing[0]:.1f} s, with {timing[1]:.1f} s of CPU")
    print(f"  the worker's memory: {early_mb:.0f} MB after a tenth, {peak_mb:.0f} MB at most")
    targets = Targets()
    targets.at_most("times the bare loop", ours.seconds / bare.seconds, 4)
    targets.at_most("times its CPU", ours.cpu_seconds / bare.cpu_seconds, 4)
    targets.at_most("growth of memory", peak_mb / early_mb, 1.25)
    return not targets.missed


def _issue(shop: Any, sink: Sink, count: int) -> Any:
    from agents.actions.message import Message
    from orders.connectors.services import connect_store
    from tenants.accounts.actors import COMMAND_LINE
    from tests.support import campaigns
    from tests.support.installation import eventually
    from tests.support.shop import coupon

    values = {"host": "127.0.0.1", "port": sink.port, "security": "none", "mails_per_minute": None}
    values |= {"from_address": SENDER, "postal_address": "1 Mill Lane, Leeds"}
    connect_store(actor=COMMAND_LINE, store=shop.store(), kind="smtp", values=values)
    arms = [campaigns.arm("Five off", coupon(), Message(subject="{{offer}} for you", body=BODY))]
    campaign = campaigns.campaign(shop, campaigns.audience(shop, count), arms, holdout_percent=0)
    execution = shop.approve(campaigns.propose(shop, campaign))
    eventually(lambda: execution.refresh_from_db() or execution.finished_at, 600)
    return execution


def _send(execution: Any, sink: Sink, worker: Any, count: int) -> tuple[Timing, float, float]:
    """From saying that the codes are loaded, until the last mail has been recorded."""
    from agents.mail.decisions import confirm_codes_loaded
    from agents.models import Mailing
    from tenants.accounts.actors import COMMAND_LINE

    started, cpu, memory = time.perf_counter(), sum(worker.cpu_times()[:2]), []
    confirm_codes_loaded(actor=COMMAND_LINE, execution=execution)
    while Mailing.objects.filter(finished_at=None, held_for="").exists():
        time.sleep(0.25)
        if sink.received.value >= count / 10:
            memory.append(worker.memory_info().rss / 1e6)
    timing = Timing(time.perf_counter() - started, sum(worker.cpu_times()[:2]) - cpu)
    return timing, memory[0], max(memory)


def _loop(sink: Sink, count: int, send: Callable[[smtplib.SMTP, int], object]) -> Timing:
    started, cpu = time.perf_counter(), time.process_time()
    with smtplib.SMTP("127.0.0.1", sink.port) as smtp:
        for number in range(count):
            send(smtp, number)
    return Timing(time.perf_counter() - started, time.process_time() - cpu)


def _built(written: Any, number: int) -> EmailMessage:
    message = EmailMessage()
    message["From"], message["To"] = SENDER, f"c{number}@example.com"
    message["Subject"] = written.subject
    message.set_content(written.text)
    message.add_alternative(written.html, subtype="html")
    return message


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mails", type=int, default=20_000)
    sys.exit(on_each_database(parser, measure))
