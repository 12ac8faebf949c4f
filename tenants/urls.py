from rest_framework.routers import SimpleRouter

from tenants.accounts.api import StoreApi
from tenants.audit.api import AuditApi

router = SimpleRouter()
router.register("stores", StoreApi)
router.register("audit", AuditApi)

urlpatterns = router.urls
