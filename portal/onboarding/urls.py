from rest_framework.routers import SimpleRouter

from portal.onboarding.api import StoreApi

router = SimpleRouter()
router.register("stores", StoreApi)

urlpatterns = router.urls
