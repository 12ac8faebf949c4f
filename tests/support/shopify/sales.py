"""How edits and refunds change an order's money in the fake shop.

An edit that removes a piece leaves `quantity`, the line's tax and discounts, and `totalPriceSet`
as they were. Only the `current` fields fall, and they fall in the same way for a refund.
"""

from decimal import Decimal


def bag(amount, rate=1):
    amount = Decimal(amount)
    theirs = round(amount * Decimal(rate), 2)
    return {"shopMoney": {"amount": str(amount)}, "presentmentMoney": {"amount": str(theirs)}}


def shop_money(money):
    return Decimal(money["shopMoney"]["amount"])


def worth(order, line, quantity):
    """What was paid for some of a line's pieces."""
    whole = shop_money(line["originalUnitPriceSet"]) * line["quantity"]
    whole -= sum(shop_money(each["allocatedAmountSet"]) for each in line["discountAllocations"])
    if not order["taxesIncluded"]:
        whole += sum(shop_money(each["priceSet"]) for each in line["taxLines"])
    return round(whole * quantity / line["quantity"], 2)


def agree(order, reason, changes):
    """Records a sales agreement. `changes` are (line, pieces), negative for those that leave."""
    sales = []
    for line, quantity in changes:
        amount = worth(order, line, quantity)
        sale = {"lineItem": line, "quantity": quantity, "totalAmount": bag(amount, order["rate"])}
        sales.append({"__typename": "ProductSale", **sale})
        if quantity < 0:
            assert -quantity <= line["refundableQuantity"]
            line["refundableQuantity"] += quantity
        elif line not in order["lineItems"]:
            order["lineItems"].append(line)
            order["totalPriceSet"] = bag(shop_money(order["totalPriceSet"]) + amount, order["rate"])
    kind = f"{reason.title().replace('_', '')}Agreement"
    order["agreements"].append({"__typename": kind, "reason": reason, "sales": sales})


def current_total(order):
    sales = [sale for agreement in order["agreements"] for sale in agreement["sales"]]
    gone = sum(shop_money(sale["totalAmount"]) for sale in sales if sale["quantity"] < 0)
    return bag(shop_money(order["totalPriceSet"]) + gone, order["rate"])


def suggested_refund(order, refundLineItems=(), refundShipping=False, **rest):
    """The shop's own side is at the day's rate."""
    lines = {line["id"]: line for line in order["lineItems"]}
    due = sum(worth(order, lines[each["lineItemId"]], each["quantity"]) for each in refundLineItems)
    due += order["shipping_left"] if refundShipping else 0
    theirs = round(due * order["rate"], 2)
    both = bag(round(theirs / order["rate_today"], 2))
    return {"amountSet": both | {"presentmentMoney": {"amount": str(theirs)}}}
