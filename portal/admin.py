import portal.dashboard.admin
import portal.dashboard.figures
import portal.demo.admin
import portal.onboarding.admin  # noqa: F401
