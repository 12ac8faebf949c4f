"""The fake's products, variations, customers and tax rates."""

from html import escape

from tests.support.woocommerce.rest import RestError, listed, route
from tests.support.woocommerce.state import found

BILLING = dict.fromkeys(
    "first_name last_name address_1 address_2 city state postcode country email phone".split(), ""
)
_PRODUCT = {
    "type": "simple",
    "sku": "",
    "regular_price": "",
    "sale_price": "",
    "manage_stock": False,
    "stock_quantity": None,
    "stock_status": "instock",
    "tax_status": "taxable",
    "attributes": [],
    "categories": [],
}


def _saved(shop, product, body):
    product |= body | shop.dated("date_modified")
    if "name" in body:
        product["name"] = escape(body["name"], quote=False)
    product["categories"] = [
        {"id": each["id"], "name": shop.categories[each["id"]]["name"]}
        for each in product["categories"]
    ]
    product["on_sale"] = bool(product["sale_price"])
    product["price"] = product["sale_price"] or product["regular_price"]
    if parent := shop.products.get(product.get("parent_id")):
        own = [each for each in shop.variations.values() if each["parent_id"] == parent["id"]]
        parent |= shop.dated("date_modified") | {"on_sale": any(each["on_sale"] for each in own)}
    return product


@route("POST", "products", 201)
def _create_product(shop, request):
    product = shop.add(shop.products, _PRODUCT)
    return _saved(shop, product, request.body)


@route("PUT", "products/{id}")
def _update_product(shop, request, product_id):
    product = found(shop.products, product_id, "woocommerce_rest_product_invalid_id", 400)
    return _saved(shop, product, request.body)


@route("DELETE", "products/{id}")
def _delete_product(shop, request, product_id):
    found(shop.products, product_id, "woocommerce_rest_product_invalid_id")
    return shop.products.pop(product_id)


@route("GET", "products")
def _products(shop, request):
    return listed(request, shop.products.values())


@route("POST", "products/categories", 201)
def _create_category(shop, request):
    name, parent = escape(request.body["name"], quote=False), request.body.get("parent", 0)
    return shop.add(shop.categories, {"name": name, "parent": parent})


@route("GET", "products/categories")
def _categories(shop, request):
    return listed(request, shop.categories.values())


@route("POST", "products/{id}/variations", 201)
def _create_variation(shop, request, product_id):
    parent = shop.products[product_id]
    inherited = {"type": "variation", "parent_id": product_id, "sku": parent["sku"]}
    return _saved(shop, shop.add(shop.variations, _PRODUCT | inherited), request.body)


@route("PUT", "products/{id}/variations/{id}")
def _update_variation(shop, request, product_id, variation_id):
    return _saved(shop, shop.variations[variation_id], request.body)


@route("GET", "products/{id}/variations")
def _variations(shop, request, product_id):
    own = [each for each in shop.variations.values() if each["parent_id"] == product_id]
    return listed(request, own)


@route("POST", "customers", 201)
def _create_customer(shop, request):
    if any(each["email"] == request.body["email"] for each in shop.customers.values()):
        raise RestError(400, "registration-error-email-exists")
    blank = {"first_name": "", "last_name": "", "role": "customer", "meta_data": []}
    customer = shop.add(shop.customers, blank | {"billing": BILLING})
    return _update_customer(shop, request, customer["id"])


@route("PUT", "customers/{id}")
def _update_customer(shop, request, customer_id):
    customer, body = shop.customers[customer_id], request.body
    shown = [entry for entry in body.get("meta_data", ()) if not entry["key"].startswith("_")]
    customer |= body | {
        "billing": customer["billing"] | body.get("billing", {}),
        "meta_data": shop.meta(shown, customer["meta_data"]),
        **shop.dated("date_modified"),
    }
    return customer


@route("GET", "customers")
def _customers(shop, request):
    """This list has no filter by date, and ignores one."""
    request.query.pop("modified_after", None)
    role = request.query.get("role", "customer")
    return listed(request, [c for c in shop.customers.values() if role in ("all", c["role"])])


@route("POST", "taxes", 201)
def _create_tax_rate(shop, request):
    return shop.add(shop.taxes, {"shipping": True} | request.body)
