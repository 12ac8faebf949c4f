from rest_framework.routers import SimpleRouter

from tenants.access.api import KeyApi, MemberApi
from tenants.audit.api import AuditApi

router = SimpleRouter()
router.register("audit", AuditApi)
router.register("members", MemberApi)
router.register("keys", KeyApi)

urlpatterns = router.urls
