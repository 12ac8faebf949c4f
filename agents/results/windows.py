"""When a campaign's effect is measured. Nobody can choose the days after seeing the orders."""

from datetime import date, timedelta

from django.db.models import QuerySet

from agents.ledger.models import Execution
from orders.experiments.outcomes import Window
from orders.sales.queries import data_runs_to
from tenants.accounts.models import Store


def started_campaigns() -> QuerySet[Execution]:
    return Execution.objects.filter(
        proposal__snapshot__isnull=False, started_on__isnull=False, committed__gt=0
    ).select_related("proposal", "store")


def window_of(execution: Execution) -> Window:
    assert execution.started_on
    days = execution.proposal.window_days
    return Window(execution.started_on, execution.started_on + timedelta(days - 1))


def is_covered(store: Store, window: Window, runs_to: date | None) -> bool:
    """Whether the window has closed, and orders that run to this day cover it."""
    return store.today() > window.last_day and runs_to is not None and runs_to >= window.last_day


def why_too_early(store: Store, window: Window) -> str:
    """Empty once the window has closed and the store's orders cover it."""
    if store.today() <= window.last_day:
        return f"the window is open until the end of {window.last_day}"
    runs_to = data_runs_to(store)
    if not is_covered(store, window, runs_to):
        return (
            f"the window closed on {window.last_day}, but the orders of {store} run only to "
            f"{runs_to or 'no day yet'}. Import newer ones"
        )
    return ""


def campaigns_during(window: Window) -> list[Execution]:
    """Returns the campaigns of those days, in every store in scope."""
    begun = started_campaigns().filter(started_on__lte=window.last_day)
    return [other for other in begun if window_of(other).last_day >= window.first_day]
