"""Monthly budgets. They change only under the audit lock, so approvals cannot race."""

from dataclasses import dataclass
from datetime import date

from django.db.models import F

from agents.controls.models import Budget, BudgetMonth, Purpose
from tenants.accounts.actors import Actor, Role
from tenants.accounts.queries import current_tenant
from tenants.audit.services import audited, record
from tenants.base.money import format_money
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


def this_month() -> date:
    return current_tenant().today().replace(day=1)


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


def require_budget(purpose: str, currency: str, amount_minor: int) -> Standing:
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
        row, _ = BudgetMonth.objects.get_or_create(budget=budget, month=month)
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
        budget, _ = Budget.objects.update_or_create(
            purpose=purpose, currency=currency, defaults={"limit_minor": limit_minor}
        )
        record(actor, "budget.set", budget, purpose=purpose, currency=currency, limit=limit_minor)
