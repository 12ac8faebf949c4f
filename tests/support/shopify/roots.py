"""The queries and mutations that the fake shop answers, under the schema's names."""

import re
from datetime import timedelta
from decimal import Decimal

from tests.support.shopify.engine import Denied
from tests.support.shopify.state import stamp


def _refused(message, code=None, **rest):
    return {"userErrors": [{"message": message, "code": code}], **rest}


def _by_id(records, gid):
    return next((record for record in records if record["id"] == gid), None)


class Roots:
    def __init__(self, state, granted, variables):
        self.state, self.granted, self.variables = state, granted, variables
        self.shop = state.shop
        self.currentAppInstallation = {"accessScopes": [{"handle": s} for s in self.granted]}

    def _require(self, info, scope):
        is_protected = scope == "read_customers" and not self.state.shows_protected_data
        if is_protected or not self.granted & {scope, scope.replace("read_", "write_")}:
            raise Denied(info.field_name)

    def _search(self, records, query):
        shown = [record for record in records if record["id"] not in self.state.unindexed]
        if not query:
            return shown
        if since := re.fullmatch(r"updated_at:>='(\d{4}-\d\d-\d\dT[\d:]{8}Z)'", query):
            return [record for record in shown if record["updatedAt"] >= since[1]]
        field, term = re.fullmatch(r'(name|sku):"((?:[^"\\]|\\.)*)"', query).groups()
        # Shopify's search also finds what is merely similar.
        return [r for r in shown if re.sub(r"\\(.)", r"\1", term) in (r[field] or "")]

    def _orders(self, info):
        self._require(info, "read_orders")
        oldest = stamp(self.state.now() - timedelta(days=60))
        sees_all = "read_all_orders" in self.granted
        return [order for order in self.state.orders if sees_all or order["createdAt"] >= oldest]

    def customers(self, info, query=None, **paging):
        self._require(info, "read_customers")
        return self._search(self.state.customers, query)

    def products(self, info, query=None, **paging):
        self._require(info, "read_products")
        return self._search(self.state.products, query)

    def productVariants(self, info, query=None, **paging):
        self._require(info, "read_products")
        return self._search(self.state.variants, query)

    def orders(self, info, query=None, **paging):
        return self._search(self._orders(info), query)

    def order(self, info, id):
        return _by_id(self._orders(info), id)

    def product(self, info, id):
        return _by_id(self.state.products, id)

    def job(self, info, id):
        return self.state.jobs.get(id)

    def customerByIdentifier(self, info, identifier):
        self._require(info, "read_customers")
        ((way, value),) = identifier.items()
        for customer in self.state.customers:
            contacts = (customer["defaultEmailAddress"], customer["defaultPhoneNumber"], customer)
            if any(contact and contact.get(way) == value for contact in contacts):
                return customer
        return None

    def codeDiscountNodeByCode(self, info, code):
        self._require(info, "read_discounts")
        return self.state.discounts.get(code.upper())

    def returnableFulfillments(self, info, orderId, **paging):
        self._require(info, "read_returns")
        return self.order(info, orderId)["fulfillments"]

    def webhookSubscriptions(self, info, uri, **paging):
        return [each for each in self.state.subscriptions if each["uri"] == uri]

    def webhookSubscriptionCreate(self, info, topic, webhookSubscription):
        if message := self.state.user_errors.pop(info.field_name, None):
            return _refused(message)
        self.state.subscriptions.append({"topic": topic, **webhookSubscription})
        return {"userErrors": []}

    def tagsAdd(self, info, id, tags):
        self._require(info, "write_customers")
        if message := self.state.user_errors.pop(info.field_name, None):
            return _refused(message)
        customer = _by_id(self.state.customers, id)
        added = [part.strip() for tag in tags for part in tag.split(",")]
        self.state.change(customer, tags=sorted({*customer["tags"], *added}))
        return {"userErrors": []}

    def discountCodeBasicCreate(self, info, basicCodeDiscount):
        self._require(info, "write_discounts")
        code = basicCodeDiscount["code"].upper()
        if message := self.state.user_errors.pop(info.field_name, None):
            return _refused(message, "INVALID", codeDiscountNode=None)
        if code in self.state.discounts:
            return _refused("Code must be unique.", "TAKEN", codeDiscountNode=None)
        assert {"title", "startsAt", "context", "customerGets"} <= basicCodeDiscount.keys()
        discount = {"__typename": "DiscountCodeBasic", **basicCodeDiscount}
        self.state.discounts[code] = self.state.record("DiscountCodeNode", codeDiscount=discount)
        return {"codeDiscountNode": self.state.discounts[code], "userErrors": []}

    def refundCreate(self, info, input):
        self._require(info, "write_orders")
        (directive,) = info.field_nodes[0].directives
        assert directive.name.value == "idempotent"
        assert not input.get("allowOverRefunding")
        key = self.variables[directive.arguments[0].value.name.value]
        if key in self.state.refund_keys:
            first, payload = self.state.refund_keys[key]
            mismatch = _refused("The idempotency key has other parameters.", refund=None)
            return payload if first == input else mismatch
        if message := self.state.user_errors.pop(info.field_name, None):
            return _refused(message, refund=None)

        order = self.order(info, input["orderId"])
        assert input["currency"] == order["presentmentCurrencyCode"]
        for asked in input["refundLineItems"]:
            line = _by_id(order["lineItems"], asked["lineItemId"])
            assert 0 < asked["quantity"] <= line["refundableQuantity"]
            line["refundableQuantity"] -= asked["quantity"]
        shares = [
            (_by_id(order["transactions"], asked["parentId"]), Decimal(asked["amount"]))
            for asked in input["transactions"]
        ]
        payload = {"refund": self.state.refund(order, shares, input["note"]), "userErrors": []}
        self.state.refund_keys[key] = (input, payload)
        return payload

    def orderCancel(self, info, orderId, staffNote, refundMethod, **rest):
        self._require(info, "write_orders")
        assert refundMethod == {"originalPaymentMethodsRefund": True}
        order = self.order(info, orderId)
        message = self.state.user_errors.pop(info.field_name, None)
        if message or order["cancelledAt"]:
            error = {"code": "INVALID", "message": message or "It has already been canceled."}
            return {"job": None, "orderCancelUserErrors": [error]}
        job = self.state.record("Job", done=False, work=lambda: self.state.cancel(order, staffNote))
        self.state.jobs[job["id"]] = job
        if not self.state.holds_jobs:
            self.state.run_jobs()
        return {"job": job, "orderCancelUserErrors": []}

    def returnCreate(self, info, returnInput):
        self._require(info, "write_returns")
        if message := self.state.user_errors.pop(info.field_name, None):
            return _refused(message, "INVALID", **{"return": None})
        order = self.order(info, returnInput["orderId"])
        returnable = {
            each["fulfillmentLineItem"]["id"]: each
            for shipment in order["fulfillments"]
            for each in shipment["returnableFulfillmentLineItems"]
        }
        for asked in returnInput["returnLineItems"]:
            shipped = returnable[asked["fulfillmentLineItemId"]]
            assert 0 < asked["quantity"] <= shipped["quantity"]
            shipped["quantity"] -= asked["quantity"]
        made = self.state.record(
            "Return",
            returnLineItems=[
                {"__typename": "ReturnLineItem", **asked}
                for asked in returnInput["returnLineItems"]
            ],
            exchangeLineItems=[
                {
                    **asked,
                    "variant": _by_id(self.state.variants, asked["variantId"]),
                    "lineItems": [],
                }
                for asked in returnInput["exchangeLineItems"]
            ],
        )
        order["returns"].append(made)
        self.state.change(order, returnStatus="IN_PROGRESS")
        return {"return": made, "userErrors": []}
