"""The monthly model budget, in millionths of a dollar."""

from agents.controls.budgets import MODEL_CURRENCY, this_month
from agents.controls.models import Budget, BudgetMonth, Purpose
from tenants.audit.services import audited

MICROS_A_CENT = 10_000


def in_cents(micros: int) -> int:
    """Rounds up, so that a small spend never shows as zero."""
    return -(-micros // MICROS_A_CENT)


def micros_left() -> int | None:
    """Returns None if there is no limit."""
    budget = _budget()
    if budget.limit_minor is None:
        return None
    month = BudgetMonth.objects.filter(budget=budget, month=this_month()).first()
    return budget.limit_minor * MICROS_A_CENT - (month.spent_micros if month else 0)


def charge(micros: int) -> None:
    with audited():
        month, _ = BudgetMonth.objects.get_or_create(budget=_budget(), month=this_month())
        month.spent_micros += micros
        month.spent_minor = in_cents(month.spent_micros)
        month.save(update_fields=["spent_micros", "spent_minor"])


def _budget() -> Budget:
    return Budget.objects.get(purpose=Purpose.MODEL, currency=MODEL_CURRENCY)
