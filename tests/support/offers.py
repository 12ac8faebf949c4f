"""The offers whose cost is not known in advance, and the budget that pays for them."""

from django.utils import timezone

from agents.actions.free_shipping import FreeShipping
from agents.actions.percent_coupon import PercentCoupon
from agents.controls.budgets import standing
from agents.execution.outcomes import MAX_TRIES
from agents.models import CodeRemoval
from tests.support.shop import work


def percent(percent=10, allowance_minor=800, **more):
    return PercentCoupon(
        kind="percent_coupon", percent=percent, allowance_minor=allowance_minor, **more
    )


def free_shipping(allowance_minor=600, **more):
    return FreeShipping(kind="free_shipping", allowance_minor=allowance_minor, **more)


def spent():
    return standing("offers", "USD").spent_minor


def void(shop, execution):
    return shop.api("approver").post(f"executions/{execution.pk}/void/").json()


def work_off_removals():
    """Runs the jobs as often as a removal can be tried, without the waits in between."""
    for _ in range(MAX_TRIES):
        work()
        CodeRemoval.objects.update(due_at=timezone.now())
