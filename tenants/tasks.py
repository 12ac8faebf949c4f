from tenants.access.tasks import drop_old_sessions
from tenants.idempotency.tasks import drop_old_submissions
from tenants.jobs.tasks import sweep_jobs

__all__ = ["drop_old_sessions", "drop_old_submissions", "sweep_jobs"]
