from tenants.jobs.tasks import sweep_jobs

__all__ = ["sweep_jobs"]
