import portal.dashboard.admin
import portal.dashboard.customer_value
import portal.dashboard.figures
import portal.demo.admin
import portal.menu
import portal.onboarding.admin
import portal.operations.admin
import portal.portfolio.admin
import portal.privacy.admin
import portal.reports.admin  # noqa: F401
