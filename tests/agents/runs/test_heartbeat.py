import threading
from datetime import timedelta

from agents.runs import heartbeat
from tenants.jobs import leases
from tenants.models import Job
from tests.agents.runs.helpers import asked
from tests.support.installation import eventually


def test_a_slow_model_does_not_cost_a_run_its_lease(committed_shop, model, monkeypatch):
    for module in (leases, heartbeat):
        monkeypatch.setattr(module, "LEASE_TIME", timedelta(seconds=0.2))
    renewals, renew = [], leases.Lease._renew

    def counted(lease, **also):
        renew(lease, **also)
        renewals.append(threading.current_thread())

    monkeypatch.setattr(leases.Lease, "_renew", counted)
    model.say(lambda request: eventually(lambda: len(renewals) >= 2, 20) and "Which store?")
    assert (asked(committed_shop).status, Job.objects.filter(queue="runs").count()) == (
        "needs_clarification",
        0,
    )
    assert threading.current_thread() not in renewals[:2]
