from datetime import timedelta

from django.utils import timezone

from tenants.jobs.models import Job


def nobody_is_working() -> bool:
    """True when work has waited a while and no worker of this tenant's jobs is busy."""
    now = timezone.now()
    overdue = Job.objects.filter(due_at__lt=now - timedelta(seconds=15))
    return overdue.exists() and not Job.objects.filter(lease_until__gt=now).exists()
