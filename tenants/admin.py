import tenants.access.admin
import tenants.access.staff_admin
import tenants.audit.admin
import tenants.jobs.admin  # noqa: F401
