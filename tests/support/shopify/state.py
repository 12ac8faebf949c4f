"""What the fake shop holds, and what its staff and customers can do to it.

Records are dictionaries with the schema's field names. A function stands for a computed field.
"""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import count

from tests.support.shopify.sales import agree, bag, current_total, shop_money, suggested_refund

ALL_SCOPES = (
    "read_all_orders read_products write_customers write_discounts write_orders write_returns"
).split()


def stamp(moment):
    moment = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return moment and f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def moved(order, kind, side="shopMoney"):
    """The sum of an order's successful transactions of one kind."""
    done = [t for t in order["transactions"] if t["kind"] == kind and t["status"] == "SUCCESS"]
    return sum((Decimal(t["amountSet"][side]["amount"]) for t in done), Decimal(0))


class ShopState:
    def __init__(self):
        self.scopes, self.shows_protected_data = list(ALL_SCOPES), True
        self.shop = {"name": "Northfold", "currencyCode": "USD", "ianaTimezone": "UTC"}
        self.customers, self.products, self.orders = [], [], []
        self.discounts, self.subscriptions = {}, []
        self.unindexed = set()  # ids that a search does not show yet
        self.clock_ahead = timedelta()
        self.refund_status = "SUCCESS"
        self.refund_keys = {}
        self.jobs, self.holds_jobs = {}, False
        self.user_errors = {}  # by mutation: the message that its next call is refused with
        self._ids = count(8100000000001)

    def now(self):
        return datetime.now(UTC) + self.clock_ahead

    def record(self, kind, **fields):
        number, now = next(self._ids), stamp(self.now())
        own = {"id": f"gid://shopify/{kind}/{number}", "legacyResourceId": str(number)}
        return {**own, "createdAt": now, "updatedAt": now, **fields}

    def change(self, record, **fields):
        record.update({"updatedAt": stamp(self.now()), **fields})

    def add_customer(self, name, email=None, phone=None, consent="SUBSCRIBED", **fields):
        first, _, last = name.partition(" ")
        since = "2026-01-01T00:00:00Z"
        customer = self.record("Customer", firstName=first, lastName=last, tags=[], createdAt=since)
        customer["defaultAddress"] = None
        customer["defaultPhoneNumber"] = phone and {"phoneNumber": phone}
        customer["defaultEmailAddress"] = email and {
            "emailAddress": email,
            "marketingState": consent,
            "marketingUpdatedAt": None if consent == "NOT_SUBSCRIBED" else since,
        }
        self.customers.append(customer | fields)
        return self.customers[-1]

    def set_consent(self, customer, state):
        now = stamp(self.now())
        customer["defaultEmailAddress"].update(marketingState=state, marketingUpdatedAt=now)
        self.change(customer)

    def add_product(self, title, variants):
        """`variants` are (SKU, title, price, stock). Stock of None is not tracked."""
        product = self.record("Product", title=title, handle=title.lower().replace(" ", "-"))
        product |= {"productType": "", "category": None}
        product["variants"] = [
            self.record(
                "ProductVariant",
                sku=sku,
                title=name,
                price=price,
                compareAtPrice=None,
                inventoryQuantity=stock or 0,
                inventoryItem={"tracked": stock is not None},
            )
            for sku, name, price, stock in variants
        ]
        self.products.append(product)
        return product

    @property
    def variants(self):
        return [variant for product in self.products for variant in product["variants"]]

    def variant(self, sku):
        return next((variant for variant in self.variants if variant["sku"] == sku), None)

    def line(self, sku, name, quantity, price):
        line = self.record(
            "LineItem",
            sku=sku,
            name=name,
            quantity=quantity,
            refundableQuantity=quantity,
            currentQuantity=lambda _: line["refundableQuantity"],
            variant=self.variant(sku),
            originalUnitPriceSet=bag(price),
            discountedUnitPriceAfterAllDiscountsSet=bag(price),
            totalDiscountSet=bag(0),
            discountAllocations=[],
            taxable=True,
            taxLines=[],
        )
        return line

    def add_order(self, name, customer, lines, *, at=None, shipping="5.00", paid_in=("USD", 1)):
        """`lines` are (SKU, name, quantity, price). It is paid in full, by card."""
        currency, rate = paid_in
        total = Decimal(shipping) + sum(Decimal(line[3]) * line[2] for line in lines)
        at = stamp(at or self.now() - timedelta(days=3))
        order = self.record("Order", name=name, createdAt=at, processedAt=at, customer=customer)
        contact = customer or {"defaultEmailAddress": None, "defaultPhoneNumber": None}
        order |= {
            "email": (contact["defaultEmailAddress"] or {}).get("emailAddress"),
            "phone": (contact["defaultPhoneNumber"] or {}).get("phoneNumber"),
            "lineItems": [self.line(*line) for line in lines],
            "displayFinancialStatus": "PAID",
            "displayFulfillmentStatus": "UNFULFILLED",
            "returnStatus": "NO_RETURN",
            "currencyCode": "USD",
            "presentmentCurrencyCode": currency,
            "__typename": "Order",
            **dict.fromkeys(("rate", "rate_today"), Decimal(rate)),
            **dict.fromkeys(("test", "edited", "taxesIncluded"), False),
            "agreements": [],
            "currentTotalPriceSet": lambda _: current_total(order),
            "suggestedRefund": lambda _, **asked: suggested_refund(order, **asked),
            "shipping_left": Decimal(shipping),
            "totalPriceSet": bag(total, rate),
            "totalShippingPriceSet": bag(shipping),
            "totalDiscountsSet": bag(0),
            "totalTaxSet": bag(0),
            "totalReceivedSet": lambda _: bag(moved(order, "SALE")),
            "totalRefundedSet": lambda _: bag(moved(order, "REFUND")),
            "netPaymentSet": lambda _: bag(moved(order, "SALE") - moved(order, "REFUND")),
            "transactions": [self.transaction("SALE", bag(total, rate))],
            **dict.fromkeys(("cancelledAt", "cancellation")),
            **{name: [] for name in ("discountCodes", "fulfillments", "refunds", "returns")},
        }
        agree(order, "ORDER", [(line, line["quantity"]) for line in order["lineItems"]])
        self.orders.append(order)
        return order

    def charge(self, order, *, discounts=(), taxes=(), off_shipping=0, on_shipping=0, incl=False):
        """Gives each line, in turn, its part of a code's discount and a list of its taxes.

        As in Shopify, `totalDiscountSet` leaves the code out, and the order's discount and tax
        take in those of its shipping. With `incl`, the prices hold their tax already.
        """
        discount, tax = Decimal(off_shipping), Decimal(on_shipping)
        order["shipping_left"] += (0 if incl else tax) - discount
        for line, off in zip(order["lineItems"], discounts, strict=False):
            price = Decimal(line["originalUnitPriceSet"]["shopMoney"]["amount"])
            after = round(price - Decimal(off) / line["quantity"], 2)
            line["discountedUnitPriceAfterAllDiscountsSet"] = bag(after)
            line["discountAllocations"] = [{"allocatedAmountSet": bag(off)}] if off else []
            discount += Decimal(off)
        for line, own in zip(order["lineItems"], taxes, strict=False):
            line["taxLines"] = [{"priceSet": bag(each)} for each in own]
            tax += sum(map(Decimal, own))
        total = Decimal(order["totalPriceSet"]["shopMoney"]["amount"]) - discount
        paid = bag(total if incl else total + tax, order["rate"])
        order["transactions"][0]["amountSet"] = order["totalPriceSet"] = paid
        self.change(
            order, totalDiscountsSet=bag(discount), totalTaxSet=bag(tax), taxesIncluded=incl
        )
        return order

    def edit(self, order, *, remove=(), add=()):
        """`remove` has the position of a line for each piece, and `add` has new lines."""
        changes = [(order["lineItems"][at], -1) for at in remove]
        agree(order, "ORDER_EDIT", changes + [(self.line(*line), line[2]) for line in add])
        if shop_money(current_total(order)) > moved(order, "SALE"):
            order["displayFinancialStatus"] = "PARTIALLY_PAID"
        self.change(order, edited=True)
        return order

    def transaction(self, kind, amount, parent=None, status="SUCCESS", gateway="card"):
        fields = {"status": status, "amountSet": amount, "parentTransaction": parent}
        return self.record("OrderTransaction", gateway=gateway, **fields) | {"kind": kind}

    def ship(self, order, tracking="DELIVERED", parcels=()):
        """FULFILLED is all that Shopify knows when no carrier reports."""
        yesterday = stamp(self.now() - timedelta(days=1))
        shipment = self.record("Fulfillment", status="SUCCESS", displayStatus=tracking)
        shipment["updatedAt"], shipment["trackingInfo"] = yesterday, list(parcels)
        shipment["deliveredAt"] = yesterday if tracking == "DELIVERED" else None
        shipment["returnableFulfillmentLineItems"] = [
            {
                "quantity": line["quantity"],
                "fulfillmentLineItem": self.record("FulfillmentLineItem", lineItem=line),
            }
            for line in order["lineItems"]
        ]
        self.change(order, fulfillments=[shipment], displayFulfillmentStatus="FULFILLED")
        return order

    def refund(self, order, shares, note=None):
        """`shares` is an amount, or a list of (payment, amount in the customer's currency)."""
        if not isinstance(shares, list):
            shares = [(order["transactions"][0], shares)]
        made = []
        for payment, amount in shares:
            both = bag(round(Decimal(amount) / order["rate_today"], 2))
            both["presentmentMoney"]["amount"] = str(amount)
            made.append(self.transaction("REFUND", both, payment, self.refund_status))
        refund = self.record("Refund", note=note, transactions=made)
        refund["totalRefundedSet"] = lambda _: {
            side: {"amount": str(moved(refund, "REFUND", side))} for side in bag(0)
        }
        order["refunds"].append(refund)
        order["transactions"] += made
        self.finish_refund(order, self.refund_status)
        return refund

    def finish_refund(self, order, status):
        """The payment provider's word on the refunds that are pending."""
        for transaction in order["transactions"]:
            if transaction["status"] == "PENDING":
                transaction["status"] = status
        if refunded := moved(order, "REFUND"):
            is_all = refunded >= moved(order, "SALE")
            self.change(
                order, displayFinancialStatus="REFUNDED" if is_all else "PARTIALLY_REFUNDED"
            )

    def cancel(self, order, note=None):
        if not order["cancelledAt"]:
            self.refund(order, moved(order, "SALE") - moved(order, "REFUND"))
            self.change(order, cancelledAt=stamp(self.now()), cancellation={"staffNote": note})

    def run_jobs(self, *, succeed=True):
        for job in self.jobs.values():
            if not job["done"] and succeed:
                job["work"]()
            job["done"] = True

    def open_return(self, order, returned, replacements):
        made = self.record("Return")
        made["returnLineItems"] = [{"__typename": "ReturnLineItem", **each} for each in returned]
        made["replacements"] = [{**each, "lineItems": []} for each in replacements]
        order["returns"].append(made)
        self.change(order, returnStatus="IN_PROGRESS")
        return made

    def process_returns(self, order):
        """The goods are back, so each replacement becomes a line of the order."""
        for exchanged in (e for made in order["returns"] for e in made["replacements"]):
            variant = exchanged["variant"]
            line = self.line(variant["sku"], variant["title"], 1, variant["price"])
            exchanged["lineItems"] = [line]
            agree(order, "RETURN", [(line, 1)])
        self.change(order, returnStatus="RETURNED")
