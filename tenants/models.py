from tenants.access.models import ApiKey, Member
from tenants.accounts.models import Store, Tenant, User
from tenants.audit.models import AuditEntry, AuditHead
from tenants.idempotency.models import FormSubmission, KeyedRequest
from tenants.jobs.models import Job

__all__ = [
    "ApiKey",
    "AuditEntry",
    "AuditHead",
    "FormSubmission",
    "Job",
    "KeyedRequest",
    "Member",
    "Store",
    "Tenant",
    "User",
]
