"""The queries and mutations that the fake shop answers, under the schema's names."""

import re
from datetime import timedelta
from decimal import Decimal

from tests.support.shopify.engine import Denied
from tests.support.shopify.sales import agree
from tests.support.shopify.state import stamp

_OTHER_REASON = {"id": "gid://shopify/ReturnReasonDefinition/9", "handle": "other-reason"}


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
        if not self.granted & {scope, scope.replace("read_", "write_")}:
            raise Denied(f"Access denied for {info.field_name} field.")
        if scope == "read_customers" and not self.state.shows_protected_data:
            raise Denied("This app is not approved to access the Customer object.")

    def _search(self, records, query):
        shown = [record for record in records if record["id"] not in self.state.unindexed]
        if not query:
            return shown
        if since := re.fullmatch(r"updated_at:>='(\d{4}-\d\d-\d\dT[\d:]{8}Z)'", query):
            return [record for record in shown if record["updatedAt"] >= since[1]]
        one = r'(name|sku):"((?:[^"\\]|\\.)*)"'
        assert re.fullmatch(f"{one}( OR {one})*", query)
        terms = [(field, re.sub(r"\\(.)", r"\1", term)) for field, term in re.findall(one, query)]
        # Shopify's search also finds what is merely similar.
        return [r for r in shown if any(term in (r[field] or "") for field, term in terms)]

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
        found = self._search(self._orders(info), query)
        by_age = paging["sortKey"] == "CREATED_AT"
        return sorted(found, key=lambda order: order["createdAt"]) if by_age else found

    def nodes(self, info, ids):
        """A hidden order is null, just as a deleted one is."""
        orders = {order["id"]: order for order in self._orders(info)}
        return list(map(orders.get, ids))

    def returnReasonDefinitions(self, info, handles, **paging):
        self._require(info, "read_returns")
        return [_OTHER_REASON] if _OTHER_REASON["handle"] in handles else []

    def bulkOperationRunQuery(self, info, query, groupObjects):
        return self.state.bulk.start(self, query, groupObjects)

    def bulkOperation(self, info, id):
        return _by_id(self.state.bulk.operations, id)

    def bulkOperations(self, info, **paging):
        return self.state.bulk.operations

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
        if not 0 <= basicCodeDiscount["customerGets"]["value"].get("percentage", 0) <= 1:
            message = "Value must be between 0.0 and 1.0"
            return _refused(message, "VALUE_OUTSIDE_RANGE", codeDiscountNode=None)
        return self._create_discount(info, "DiscountCodeBasic", basicCodeDiscount)

    def discountCodeFreeShippingCreate(self, info, freeShippingCodeDiscount):
        return self._create_discount(info, "DiscountCodeFreeShipping", freeShippingCodeDiscount)

    def _create_discount(self, info, typename, given):
        self._require(info, "write_discounts")
        code = given["code"].upper()
        if message := self.state.user_errors.pop(info.field_name, None):
            return _refused(message, "INVALID", codeDiscountNode=None)
        if code in self.state.discounts:
            return _refused("Code must be unique.", "TAKEN", codeDiscountNode=None)
        assert {"title", "startsAt", "context"} <= given.keys()
        counts = {"asyncUsageCount": 0, "codesCount": {"count": 1}}
        discount = {"__typename": typename, **counts, **given}
        self.state.discounts[code] = self.state.record("DiscountCodeNode", codeDiscount=discount)
        return {"codeDiscountNode": self.state.discounts[code], "userErrors": []}

    def discountCodeDelete(self, info, id):
        self._require(info, "write_discounts")
        if not (node := _by_id(self.state.discounts.values(), id)):
            return _refused("Code discount does not exist.", "INVALID")
        del self.state.discounts[node["codeDiscount"]["code"].upper()]
        return {"userErrors": []}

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
        lines = input.get("refundLineItems", ())
        assert all(asked["quantity"] > 0 for asked in lines)
        if "shipping" in input:
            assert input["shipping"] == {"fullRefund": True}
            order["shipping_left"] = Decimal(0)
        pieces = [
            (_by_id(order["lineItems"], asked["lineItemId"]), -asked["quantity"]) for asked in lines
        ]
        agree(order, "REFUND", pieces)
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
        for asked in returnInput["returnLineItems"]:
            # The schema lets the reason be left out, and the server does not.
            if asked.get("returnReasonDefinitionId") != _OTHER_REASON["id"]:
                return _refused("A return reason is needed.", "NOT_FOUND", **{"return": None})
            assert asked["returnReasonNote"]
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
        replacements = [
            {**asked, "variant": _by_id(self.state.variants, asked["variantId"])}
            for asked in returnInput["exchangeLineItems"]
        ]
        made = self.state.open_return(order, returnInput["returnLineItems"], replacements)
        return {"return": made, "userErrors": []}
