from dataclasses import dataclass

from agents.ledger.models import Execution, Receipt
from orders.experiments.outcomes import Window, orders_during
from orders.sales.offers import codes_in
from tenants.database.masking import unmasked


@dataclass(frozen=True)
class Redemptions:
    issued: int
    redeemed: int
    orders: int
    cost_minor: int
    orders_name_codes: bool  # whether any order of the window has a discount code at all


@unmasked()
def redemptions_of(execution: Execution, window: Window) -> Redemptions:
    """Counts codes whoever used them. An order smaller than the coupon costs only its discount."""
    receipts = Receipt.objects.filter(execution=execution, status=Receipt.Status.COMMITTED)
    issued = dict(receipts.exclude(code="").values_list("code", "amount_minor"))
    coded = orders_during(execution.store, window).exclude(discount_code="")
    redeemed: set[str] = set()
    orders = cost = 0
    purchases = coded.filter(is_purchase=True)
    for cell, discount, currency in purchases.values_list(
        "discount_code", "discount_minor", "currency"
    ):
        if ours := issued.keys() & codes_in(cell):
            worth = sum(issued[code] for code in ours)
            is_stated = discount > 0 and currency == execution.proposal.currency
            redeemed |= ours
            orders += 1
            cost += min(worth, discount) if is_stated else worth
    return Redemptions(len(issued), len(redeemed), orders, cost, bool(orders) or coded.exists())
