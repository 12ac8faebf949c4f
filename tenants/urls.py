from rest_framework.routers import SimpleRouter

from tenants.audit.api import AuditApi

router = SimpleRouter()
router.register("audit", AuditApi)

urlpatterns = router.urls
