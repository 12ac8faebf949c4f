"""Sets up a test's data through the REST API, so that the test runs on the fake or a real shop."""

import secrets

import httpx

from orders.connectors.woocommerce.client import API_PATH, query_string
from orders.connectors.woocommerce.signing import authorization

# In the order in which they are emptied.
_LISTS = ("webhooks", "orders", "coupons", "products", "customers", "taxes")


class Shopkeeper:
    def __init__(self, url, key, secret):
        self.url, self.key, self.secret = url.rstrip("/"), key, secret
        self._http = httpx.Client(timeout=300, trust_env=False, verify=url.startswith("https"))
        self.made = {name: [] for name in _LISTS}
        self._zones = []

    @property
    def form_values(self):
        return {"url": self.url, "consumer_key": self.key, "consumer_secret": self.secret}

    def request(self, method, path, body=None, **query):
        """The reply, whatever its status."""
        url = f"{self.url}{API_PATH}{path}{query_string(query)}"
        headers = {"Authorization": authorization(method, url, self.key, self.secret)}
        return self._http.request(method, url, json=body, headers=headers)

    def call(self, method, path, body=None, **query):
        reply = self.request(method, path, body, **query)
        assert reply.is_success, reply.text
        return reply.json()

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def post(self, path, **body):
        made = self.call("POST", path, body)
        if path in self.made:
            self.made[path].append(made["id"])
        return made

    def post_all(self, path, bodies):
        made = self.call("POST", f"{path}/batch", {"create": list(bodies)})["create"]
        assert not [each["error"] for each in made if "error" in each]
        self.made[path] += [each["id"] for each in made]
        return made

    def put(self, path, **body):
        return self.call("PUT", path, body)

    def delete(self, path, **query):
        return self.call("DELETE", path, **query)

    def product(self, name, price, **fields):
        sku = f"{name[:3].upper()}-{secrets.token_hex(3)}"
        return self.post("products", **{"name": name, "regular_price": price, "sku": sku} | fields)

    def order(self, *lines, email="mira@example.test", **fields):
        """A line is (product, quantity). By default the order is a guest's, and is paid."""
        billing = {"first_name": "Mira", "last_name": "Okafor", "country": "US"}
        usual = {
            "status": "processing",
            "billing": billing | ({"email": email} if email else {}),
            "line_items": [{"product_id": item["id"], "quantity": n} for item, n in lines],
        }
        return self.post("orders", **usual | fields)

    def zone(self, name, places, **free_shipping):
        """`places` are codes by type. The zone has a flat rate, and free shipping if asked."""
        zone = self.post("shipping/zones", name=name)
        self._zones.append(path := f"shipping/zones/{zone['id']}")
        locations = [{"type": kind, "code": code} for kind, code in places.items()]
        self.call("PUT", f"{path}/locations", locations)
        self.post(f"{path}/methods", method_id="flat_rate", settings={"cost": "6.00"})
        if free_shipping:
            is_on = free_shipping.pop("enabled", True)
            self.post(
                f"{path}/methods", method_id="free_shipping", enabled=is_on, settings=free_shipping
            )

    def tidy_up(self):
        """Deletes what is listed in `made`, and nothing else."""
        for name, ids in self.made.items():
            for start in range(0, len(ids), 100):
                self.call("POST", f"{name}/batch", {"delete": ids[start : start + 100]})
        for path in self._zones:
            self.delete(path, force=True)
        self._http.close()
