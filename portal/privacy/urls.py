from rest_framework.routers import SimpleRouter

from portal.privacy.api import ShopperApi

router = SimpleRouter()
router.register("customers", ShopperApi, basename="shopper")

urlpatterns = router.urls
