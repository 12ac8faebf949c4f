"""An overrun is a month that the real cost of codes has taken past its budget.

It blocks approvals against that budget, in later months too, until it is gone or an owner has
accepted it.
"""

from dataclasses import dataclass
from datetime import date

from django.db.models import QuerySet

from agents.controls.models import BudgetMonth
from tenants.accounts.actors import Actor, Role
from tenants.accounts.queries import current_tenant
from tenants.audit.services import audited, record
from tenants.base.money import format_money
from tenants.base.refusals import Conflict


@dataclass(frozen=True)
class Overrun:
    month_id: int
    purpose: str
    currency: str
    month: date
    amount_minor: int
    has_ended: bool

    @property
    def detail(self) -> str:
        way_out = (
            "An owner can accept the overrun under Settings › Budgets, or raise the budget."
            if self.has_ended
            else "Void unused codes, or ask an owner to raise the budget."
        )
        return (
            f"Codes cost more than was set aside for them, so the {self.purpose} budget of "
            f"{self.month:%B %Y} is overrun by {format_money(self.amount_minor, self.currency)}, "
            f"and no further offer can be approved. {way_out}"
        )


def this_month() -> date:
    return current_tenant().today().replace(day=1)


def overruns() -> list[Overrun]:
    """The oldest comes first."""
    months = _marked().select_related("budget").order_by("month")
    return [overrun for month in months if (overrun := _overrun_of(month))]


def mark_if_overrun(month_id: int) -> Overrun | None:
    """Call it after a charge that no approval covered. Returns the overrun, if it is a new one."""
    clear_ended_overruns()
    month = BudgetMonth.objects.select_related("budget").get(pk=month_id)
    if month.is_overrun or not (overrun := _overrun_of(month)):
        return None
    BudgetMonth.objects.filter(pk=month_id).update(is_overrun=True)
    return overrun


def clear_ended_overruns() -> None:
    """Otherwise a lower limit would bring back an overrun that had been dealt with."""
    _marked().exclude(pk__in=[overrun.month_id for overrun in overruns()]).update(is_overrun=False)


def accept_overruns(*, actor: Actor) -> None:
    """Lets approvals go on after the overruns of months that have ended. They stay spent."""
    actor.require(Role.OWNER)
    with audited():
        if not (ended := [overrun for overrun in overruns() if overrun.has_ended]):
            raise Conflict(
                "no_overrun",
                "No earlier month is overrun. To spend more in this one, raise the budget.",
            )
        for overrun in ended:
            month = BudgetMonth.objects.get(pk=overrun.month_id)
            month.is_overrun = False
            month.save(update_fields=["is_overrun"])
            facts = {"month": str(overrun.month), "amount": overrun.amount_minor}
            record(actor, "budget.overrun_accepted", month.budget, **facts)


def _marked() -> QuerySet[BudgetMonth]:
    return BudgetMonth.objects.filter(is_overrun=True)


def _overrun_of(month: BudgetMonth) -> Overrun | None:
    budget, has_ended = month.budget, month.month < this_month()
    if budget.limit_minor is None:
        return None
    # A limit that was lowered after the month had ended does not apply to it.
    limit = max(budget.limit_minor, month.approved_limit_minor if has_ended else 0)
    if (amount := month.reserved_minor + month.spent_minor - limit) <= 0:
        return None
    return Overrun(month.pk, budget.purpose, budget.currency, month.month, amount, has_ended)
