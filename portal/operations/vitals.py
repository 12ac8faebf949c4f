"""Reads every tenant's queues, outcomes, sync lag and spend, in a fixed number of queries."""

from dataclasses import dataclass, field
from datetime import timedelta

from django.conf import settings
from django.db.models import Count, Min, Q
from django.utils import timezone

from agents.controls.model_budget import in_cents
from agents.controls.models import BudgetMonth, Purpose
from agents.ledger.models import Receipt
from agents.ledger.queries import open_receipts
from orders.sync.models import STALLED_AFTER
from orders.sync.queries import live_syncs
from tenants.accounts.models import Tenant
from tenants.accounts.names import told_apart
from tenants.base.scope import all_tenants
from tenants.jobs.leases import unleased
from tenants.jobs.models import Job

SLOW_QUEUE = timedelta(minutes=5)


@dataclass
class Queue:
    waiting: int = 0
    age: timedelta = timedelta()


@dataclass
class Vitals:
    tenant: Tenant
    queues: dict[str, Queue] = field(
        default_factory=lambda: {name: Queue() for name in settings.CELERY_TASK_QUEUES}
    )
    unknown: int = 0
    to_decide: int = 0  # These unknown outcomes wait for a person.
    sync_lag: timedelta | None = None  # This is the slowest shop's, or None with no shop.
    model_micros: int = 0

    @property
    def waiting(self) -> int:
        return sum(queue.waiting for queue in self.queues.values())

    @property
    def queue_age(self) -> timedelta:
        return max(queue.age for queue in self.queues.values())

    @property
    def model_cents(self) -> int:
        return in_cents(self.model_micros)

    @property
    def concerns(self) -> list[str]:
        found = {
            "slow queue": self.queue_age > SLOW_QUEUE,
            "outcomes to decide": self.to_decide > 0,
            "sync behind": (self.sync_lag or timedelta()) > STALLED_AFTER,
        }
        return [concern for concern, holds in found.items() if holds]


def vitals() -> list[Vitals]:
    with all_tenants():
        tenants = {
            tenant.pk: Vitals(tenant) for tenant in told_apart(Tenant.objects.order_by("slug"))
        }
        for read in (_read_queues, _read_unknown, _read_sync_lag, _read_model_spend):
            read(tenants)
    return list(tenants.values())


def _read_queues(tenants: dict[int, Vitals]) -> None:
    now = timezone.now()
    due = Job.objects.filter(unleased(), due_at__lte=now, tenant__in=tenants)
    rows = due.values_list("tenant", "queue").annotate(count=Count("pk"), oldest=Min("due_at"))
    for tenant, queue, count, oldest in rows:
        tenants[tenant].queues[queue] = Queue(count, now - oldest)


def _read_unknown(tenants: dict[int, Vitals]) -> None:
    unknown = open_receipts().filter(status=Receipt.Status.UNKNOWN, tenant__in=tenants)
    rows = unknown.values_list("tenant").annotate(
        count=Count("pk"), to_decide=Count("pk", filter=Q(due_at=None))
    )
    for tenant, count, to_decide in rows:
        tenants[tenant].unknown, tenants[tenant].to_decide = count, to_decide


def _read_sync_lag(tenants: dict[int, Vitals]) -> None:
    syncs, now = live_syncs().filter(tenant__in=tenants), timezone.now()
    for tenant, synced_at, connected_at in syncs.values_list("tenant", "synced_at", "created_at"):
        lag = now - (synced_at or connected_at)
        tenants[tenant].sync_lag = max(lag, tenants[tenant].sync_lag or timedelta())


def _read_model_spend(tenants: dict[int, Vitals]) -> None:
    # Each tenant's month begins in its own time zone.
    months = {pk: row.tenant.today().replace(day=1) for pk, row in tenants.items()}
    spent = BudgetMonth.objects.filter(budget__purpose=Purpose.MODEL, month__in={*months.values()})
    for tenant, month, micros in spent.values_list("tenant", "month", "spent_micros"):
        if months.get(tenant) == month:
            tenants[tenant].model_micros += micros
