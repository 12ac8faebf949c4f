from tenants.access.tasks import drop_old_sessions
from tenants.jobs.tasks import sweep_jobs

__all__ = ["drop_old_sessions", "sweep_jobs"]
