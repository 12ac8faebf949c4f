# Importing a module registers its routes.
from tests.support.woocommerce import catalog, coupons, orders, refunds, webhooks  # noqa: F401
