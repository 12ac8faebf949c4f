"""Reads a person's tenants in turn, each inside the scope that its own site would give them."""

from dataclasses import dataclass, field
from datetime import date

from django.utils.http import urlencode

from agents.campaigns.models import Campaign
from agents.controls import budgets
from agents.controls.models import Purpose
from agents.proposals.models import Proposal
from agents.results.earnings import Earnings, RecentEarnings
from orders.metrics.periods import Period, period_of
from orders.metrics.queries import RepeatRate, repeat_rate_of
from portal.dashboard.changes import Change, late_beginning, net_revenue_changes
from portal.dashboard.waiting import Queues, Waiting
from portal.portfolio.alarms import alarms_for
from tenants.access.entering import entered_as, lacks_second_factor
from tenants.access.models import Member
from tenants.access.queries import memberships_of
from tenants.accounts.models import Store, User
from tenants.web.middleware import TenantUrlconf


@dataclass(frozen=True)
class StoreRow:
    period: Period
    revenue: list[Change]  # one for each currency
    begins_late_on: date | None
    rate: RepeatRate
    campaigns: list[tuple[str, str, Earnings]]  # each with its name and the link to its results
    figures_url: str


@dataclass(frozen=True)
class Client:
    """A tenant that is closed for want of a second factor has nothing but its member."""

    member: Member
    is_closed: bool = False
    stores: list[StoreRow] = field(default_factory=list)
    offer_budgets: list[budgets.Standing] = field(default_factory=list)
    waiting: list[Waiting] = field(default_factory=list)

    @property
    def report_url(self) -> str:
        return TenantUrlconf(self.member.tenant.slug).reverse("client_report")


def clients_of(user: User, months: int) -> list[Client]:
    queues, clients = Queues(), []
    for member in memberships_of(user):
        if lacks_second_factor(member, user):
            clients.append(Client(member, is_closed=True))
        else:
            with entered_as(member):
                clients.append(_client(member, months, queues))
    return clients


def _client(member: Member, months: int, queues: Queues) -> Client:
    site, stores = TenantUrlconf(member.tenant.slug), list(Store.objects.all())
    earnings = RecentEarnings()
    currencies = {store.currency for store in stores}
    return Client(
        member,
        stores=[_row(site, period_of(store, months=months), earnings) for store in stores],
        offer_budgets=[
            budget
            for budget in budgets.standings()
            if budget.purpose == Purpose.OFFERS and budget.currency in currencies
        ],
        waiting=[*alarms_for(member), *queues.waiting(member, only_theirs=True)],
    )


def _row(site: TenantUrlconf, period: Period, earnings: RecentEarnings) -> StoreRow:
    def results_url(subject: Campaign | Proposal) -> str:
        return site.reverse(f"agents_{subject._meta.model_name}_results", subject.pk)

    query = urlencode({"store": period.store.code, "months": str(period.length)})
    return StoreRow(
        period,
        net_revenue_changes(period),
        late_beginning(period),
        repeat_rate_of(period),
        [(str(one), results_url(one), earned) for one, earned in earnings.of(period)],
        f"{site.reverse('figures')}?{query}",
    )
