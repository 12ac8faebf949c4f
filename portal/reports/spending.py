"""What one store spent in a month: its share of the budgets, and its ads."""

from dataclasses import dataclass
from datetime import date

from django.db.models import Count, Q, Sum
from django.db.models.functions import Coalesce

from agents.controls.models import Purpose
from agents.ledger.models import Execution, Receipt
from agents.ledger.queries import MAY_STILL_WORK
from orders.ads.models import AdReport
from orders.ads.monthly_spend import MonthlySpend, spend_by_month
from tenants.accounts.models import Store

# A message with no offer has a receipt too, for no amount.
_COSTS = Q(amount_minor__gt=0)
_KINDS = (
    ("Discount codes that were used", Purpose.OFFERS, Q(cost_minor__isnull=False)),
    ("Set aside for codes not seen in an order", Purpose.OFFERS, Q(cost_minor=None) & _COSTS),
    ("Refunds, exchanges and cancellations", Purpose.REFUNDS, _COSTS),
)


@dataclass(frozen=True)
class Charge:
    title: str
    count: int
    amount_minor: int
    currency: str


@dataclass(frozen=True)
class Spending:
    charges: list[Charge]
    ads: MonthlySpend


def spending_of(store: Store, month: date) -> Spending:
    """As in the budgets, a charge belongs to the month of its approval."""
    reports = list(AdReport.objects.filter(store=store).select_related("store"))
    approved = Execution.objects.filter(store=store, budget_month__month=month)
    charged = Receipt.objects.filter(MAY_STILL_WORK, status=Receipt.Status.COMMITTED)
    cost, charges = Sum(Coalesce("cost_minor", "amount_minor")), []
    for title, purpose, which in _KINDS:
        receipts = charged.filter(
            which, execution__in=approved.filter(budget_month__budget__purpose=purpose)
        )
        totals = receipts.values_list("currency").annotate(Count("pk"), cost=cost)
        charges += [
            Charge(title, n, amount, code) for code, n, amount in totals.order_by("currency")
        ]
    return Spending(charges, spend_by_month(reports, [month])[month])
