"""Monthly budgets. They change only under the audit lock, so approvals cannot race."""

from dataclasses import dataclass
from datetime import date

from django.db.models import F

from agents.controls.models import Budget, BudgetMonth, Purpose
from agents.controls.overruns import clear_ended_overruns, overruns, this_month
from tenants.accounts.actors import Actor, Role
from tenants.audit.services import audited, record
from tenants.base.money import MAX_MINOR, format_money
from tenants.base.refusals import Conflict

# Providers bill in dollars.
MODEL_CURRENCY = "USD"


@dataclass(frozen=True)
class Standing:
    purpose: str
    currency: str
    month: date
    limit_minor: int | None
    reserved_minor: int
    spent_minor: int

    @property
    def left_minor(self) -> int | None:
        if self.limit_minor is None:
            return None
        return max(0, self.limit_minor - self.reserved_minor - self.spent_minor)

    def covers(self, amount_minor: int) -> bool:
        return self.left_minor is None or amount_minor <= self.left_minor


def standings() -> list[Standing]:
    month = this_month()
    used = {row.budget_id: row for row in BudgetMonth.objects.filter(month=month)}
    return [
        Standing(
            budget.purpose,
            budget.currency,
            month,
            budget.limit_minor,
            used.get(budget.pk, BudgetMonth()).reserved_minor,
            used.get(budget.pk, BudgetMonth()).spent_minor,
        )
        for budget in sorted(
            Budget.objects.all(), key=lambda b: (Purpose.values.index(b.purpose), b.currency)
        )
    ]


def standing(purpose: str, currency: str) -> Standing:
    """Returns a budget's figures for the month. A budget that does not exist allows nothing."""
    for found in standings():
        if (found.purpose, found.currency) == (purpose, currency):
            return found
    return Standing(purpose, currency, this_month(), 0, 0, 0)


def overrun_warning(purpose: str, currency: str) -> str:
    """Says why nothing can be approved against this budget, if an overrun blocks it."""
    found = (each for each in overruns() if (each.purpose, each.currency) == (purpose, currency))
    return next((overrun.detail for overrun in found), "")


def require_budget(purpose: str, currency: str, amount_minor: int) -> Standing:
    if amount_minor and (warning := overrun_warning(purpose, currency)):
        raise Conflict("budget_exceeded", warning)
    found = standing(purpose, currency)
    if not found.covers(amount_minor):
        raise Conflict(
            "budget_exceeded",
            f"This could cost {format_money(amount_minor, currency)}, but this month's {purpose} "
            f"budget has {format_money(found.left_minor or 0, currency)} left. "
            "Make it smaller, or ask an owner to raise the budget.",
        )
    return found


def reserve(purpose: str, currency: str, amount_minor: int) -> BudgetMonth:
    with audited():
        month = require_budget(purpose, currency, amount_minor).month
        budget = Budget.objects.get(purpose=purpose, currency=currency)
        limit = MAX_MINOR if budget.limit_minor is None else budget.limit_minor
        row, _ = BudgetMonth.objects.update_or_create(
            budget=budget, month=month, defaults={"approved_limit_minor": limit}
        )
        adjust(row.pk, reserved=amount_minor)
    return row


def adjust(month_id: int | None, *, reserved: int = 0, spent: int = 0) -> None:
    """Changes the month of the approval, however late the work or the voiding comes."""
    if month_id:
        BudgetMonth.objects.filter(pk=month_id).update(
            reserved_minor=F("reserved_minor") + reserved, spent_minor=F("spent_minor") + spent
        )


def open_budgets(currency: str) -> None:
    """Creates a currency's budgets. Offers start at zero, and the others are unlimited."""
    Budget.objects.get_or_create(
        purpose=Purpose.OFFERS, currency=currency, defaults={"limit_minor": 0}
    )
    Budget.objects.get_or_create(purpose=Purpose.REFUNDS, currency=currency)
    Budget.objects.get_or_create(purpose=Purpose.MODEL, currency=MODEL_CURRENCY)


def set_limit(*, actor: Actor, purpose: str, currency: str, limit_minor: int | None) -> None:
    actor.require(Role.OWNER)
    with audited():
        clear_ended_overruns()
        budget, _ = Budget.objects.update_or_create(
            purpose=purpose, currency=currency, defaults={"limit_minor": limit_minor}
        )
        record(actor, "budget.set", budget, purpose=purpose, currency=currency, limit=limit_minor)
