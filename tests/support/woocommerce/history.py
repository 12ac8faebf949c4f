"""Fills a shop with varied orders through its REST API, and changes them as its staff would."""

import secrets
from decimal import Decimal
from random import Random

from tenants.database.bulk import batches

_STATUSES = ("completed", "processing", "on-hold", "pending", "cancelled", "failed")
_WEIGHTS = (10, 5, 1, 1, 1, 1)


class History:
    def __init__(self, woo, seed=1):
        self.woo, self.random, self.orders = woo, Random(seed), {}
        self.changed = set()  # the ids of the orders that `change_one` has touched or made
        self._tag = tag = secrets.token_hex(3)
        woo.post("taxes", rate="8.875", name="Tax")
        prices = ("4.99", "12.50", "19.99", "33.33", "89.00", "249.95")
        self._goods = [woo.product(f"Item {n}", price) for n, price in enumerate(prices)]
        self._goods.append(woo.product("Book", "9.95", tax_status="none"))
        sizes = [{"name": "Size", "variation": True, "options": ["S", "M"]}]
        tee = woo.post("products", name="Tee", type="variable", attributes=sizes)
        for size in "SM":
            own = {"sku": f"{tag}-{size}", "attributes": [{"name": "Size", "option": size}]}
            path = f"products/{tee['id']}/variations"
            self._goods.append(woo.post(path, regular_price="17.00", **own))
        self._codes = [
            woo.post("coupons", code=f"{kind}-{tag}", discount_type=kind, amount=amount)["code"]
            for kind, amount in (("percent", "15"), ("fixed_cart", "4"))
        ]
        self._accounts = [woo.post("customers", email=f"{n}.{tag}@example.test") for n in range(9)]

    def add_orders(self, count):
        """Some of the paid ones are refunded."""
        for some in batches((self._order() for _ in range(count)), 50):
            for order in self.woo.post_all("orders", some):
                self.orders[order["id"]] = order
                if order["date_paid"] and self.random.random() < 0.1:
                    self._refund(order)

    def change_one(self):
        # The oldest are the likeliest, since a change behind the reader is what can make it skip.
        ids = list(self.orders)
        order_id = ids[int(len(ids) * self.random.random() ** 2)]
        self.changed.add(order_id)
        path, draw = f"orders/{order_id}", self.random.random()
        order = self.woo.get(path)
        if draw < 0.15:
            order = self.woo.post("orders", **self._order())
            self.orders[order["id"]] = order
            self.changed.add(order["id"])
        elif draw < 0.3:
            self.woo.delete(path, force=True)
            del self.orders[order_id]
        elif order["refunds"]:
            self.woo.delete(f"{path}/refunds/{order['refunds'][0]['id']}", force=True)
        elif draw < 0.5 and order["status"] != "trash":
            self.woo.delete(path)
        elif draw < 0.75 and order["status"] in ("processing", "completed"):
            self._refund(order)
        else:
            self.woo.put(path, status=self.random.choice(_STATUSES))

    def _order(self):
        random = self.random
        account = random.choice(self._accounts) if random.random() < 0.3 else {}
        email = account.get("email", f"guest{random.randrange(900)}.{self._tag}@example.test")
        lines = [
            {"product_id": item["id"], "quantity": random.choice((1, 1, 2, 3))}
            for item in random.sample(self._goods, random.randint(1, 3))
        ]
        order = {
            "status": random.choices(_STATUSES, _WEIGHTS)[0],
            "customer_id": account.get("id", 0),
            "billing": {"first_name": "Zoë", "email": email, "country": "US"},
            "line_items": lines,
        }
        extras = (
            (0.6, "shipping_lines", {"method_id": "flat_rate", "total": "5.95"}),
            (0.25, "coupon_lines", {"code": random.choice(self._codes)}),
            (0.1, "fee_lines", {"name": "Fee", "total": random.choice(("2.50", "-0.75"))}),
        )
        return order | {name: [line] for share, name, line in extras if random.random() < share}

    def _refund(self, order):
        line, total = order["line_items"][0], Decimal(order["total"])
        piece = min(total, round(Decimal(line["total"]) / line["quantity"], 2))
        amount = self.random.choice((total, piece, round(total / 3, 2)))
        pieces = [{"id": line["id"], "quantity": 1, "refund_total": float(piece)}]
        body = {"amount": str(amount), "api_refund": False}
        if amount:
            lines = {"line_items": pieces} if amount == piece else {}
            self.woo.post(f"orders/{order['id']}/refunds", **body, **lines)
