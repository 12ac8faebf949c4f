"""The fake keeps webhooks, but delivers none."""

from tests.support.woocommerce.rest import listed, route
from tests.support.woocommerce.state import found


def _shown(webhook):
    return {name: value for name, value in webhook.items() if name != "secret"}


@route("POST", "webhooks", 201)
def _create_webhook(shop, request):
    return _shown(shop.add(shop.webhooks, {"status": "active"} | request.body))


@route("PUT", "webhooks/{id}")
def _update_webhook(shop, request, webhook_id):
    webhook = found(shop.webhooks, webhook_id, "woocommerce_rest_shop_webhook_invalid_id", 400)
    webhook |= request.body
    return _shown(webhook)


@route("DELETE", "webhooks/{id}")
def _delete_webhook(shop, request, webhook_id):
    return _shown(shop.webhooks.pop(webhook_id))


@route("GET", "webhooks")
def _webhooks(shop, request):
    return listed(request, map(_shown, shop.webhooks.values()))
