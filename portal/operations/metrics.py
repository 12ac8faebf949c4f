"""Writes the vitals in Prometheus's text format. Every process gives the same figures."""

from collections import defaultdict

from portal.operations.readiness import OK, checks
from portal.operations.vitals import vitals

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_GAUGES = {
    "dependency_up": "1 if this process can use the dependency.",
    "queue_jobs": "Jobs that are due and that no worker holds.",
    "queue_age_seconds": "How long the oldest of those jobs has been due.",
    "unknown_outcomes": "Actions that may or may not have taken effect.",
    "outcomes_to_decide": "Unknown outcomes that wait for a person.",
    "sync_lag_seconds": "Time since the slowest connected shop was last read to the end.",
    "model_spend_dollars": "Model spend in the tenant's current month.",
}


def exposition() -> str:
    samples: defaultdict[str, list[str]] = defaultdict(list)

    def add(gauge: str, value: float, **labels: str) -> None:
        # Labels are slugs and fixed names, which need no escaping.
        pairs = ",".join(f'{name}="{text}"' for name, text in labels.items())
        samples[gauge].append(f"counterfoil_{gauge}{{{pairs}}} {round(value, 6)}\n")

    states = checks()
    for name, state in states.items():
        add("dependency_up", int(state == OK), dependency=name)
    for row in vitals() if states["database"] == OK else ():
        tenant = row.tenant.slug
        for name, queue in row.queues.items():
            add("queue_jobs", queue.waiting, tenant=tenant, queue=name)
            add("queue_age_seconds", queue.age.total_seconds(), tenant=tenant, queue=name)
        add("unknown_outcomes", row.unknown, tenant=tenant)
        add("outcomes_to_decide", row.to_decide, tenant=tenant)
        if row.sync_lag is not None:
            add("sync_lag_seconds", row.sync_lag.total_seconds(), tenant=tenant)
        add("model_spend_dollars", row.model_micros / 1e6, tenant=tenant)
    return "".join(
        f"# HELP counterfoil_{gauge} {meaning}\n# TYPE counterfoil_{gauge} gauge\n"
        + "".join(samples[gauge])
        for gauge, meaning in _GAUGES.items()
    )
