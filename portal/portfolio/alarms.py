"""What a tenant's own site says in a banner. In the portfolio, it heads the list of what waits."""

from collections.abc import Iterator

from agents.controls.models import WriteStop
from agents.controls.overruns import overruns
from agents.safety.models import Alert
from orders.sync.queries import live_syncs
from portal.dashboard.waiting import Urgency, Waiting
from tenants.access.models import Member
from tenants.accounts.actors import Role
from tenants.web.middleware import TenantUrlconf


def alarms_for(member: Member) -> Iterator[Waiting]:
    """Every role hears of its stop and of a stalled sync, as it does in the tenant's site."""

    def alarm(status: str, label: str, detail: str, page: str, *args: object) -> Waiting:
        url = TenantUrlconf(member.tenant.slug).reverse(page, *args)
        return Waiting(status, label, url, detail, Urgency.ALARM)

    if WriteStop.objects.filter(stopped=True).exists():
        why = "Nothing can be approved or carried out."
        yield alarm("stopped", "The emergency stop is on", why, "write_stop")
    for sync in live_syncs():
        if sync.is_stalled:
            label, why = (
                f"The sync of {sync.connection} has stopped",
                "Its data may be out of date.",
            )
            yield alarm("failed", label, why, "orders_connection_change", sync.connection_id)
    if member.actor.has(Role.OWNER):
        for overrun in overruns():
            yield alarm("open", "A budget is overrun", overrun.detail, "budgets")
        for alert in Alert.objects.filter(verdict=Alert.Verdict.OPEN).values_list("pk")[:1]:
            label = "An agent made a burst of calls that were refused"
            yield alarm("open", label, "Say whether it did harm.", "agents_alert_change", *alert)
