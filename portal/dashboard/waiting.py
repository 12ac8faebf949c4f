"""What waits for a person in the tenant in scope. Home and the portfolio both list it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from typing import Any

from django.db.models import QuerySet
from django.template.defaultfilters import date, pluralize
from django.template.loader import render_to_string
from django.utils.timesince import timesince, timeuntil
from django.utils.timezone import localtime

from agents.events.services import failed_events
from agents.ledger.models import Execution
from agents.ledger.queries import receipts_to_decide
from agents.mail.queries import mailings_that_need_a_person
from agents.proposals.queries import lapsed_requests, waiting_proposals
from agents.runs.problems import schedules_with_a_problem
from agents.support.models import Conversation, ConversationRequest
from orders.identity.queries import to_review
from orders.imports.models import Import, QuarantinedRow
from tenants.access.models import Member
from tenants.accounts.actors import Role
from tenants.base.money import format_money
from tenants.web.middleware import TenantUrlconf

_SHOWN = 10  # of each kind


class Urgency(IntEnum):
    ALARM = 1
    DECISION = 2
    SHOPPER = 3  # A shopper is waiting for it.
    CHORE = 4


@dataclass(frozen=True)
class Waiting:
    status: str
    label: str
    url: str
    detail: str
    urgency: Urgency
    after: str = ""  # It follows the label, outside its link.
    due: datetime | None = None

    @property
    def order(self) -> tuple[Any, ...]:
        return self.urgency, self.due is None, self.due


class Queues:
    """A query takes its scope when it runs, so these are built once for any number of tenants."""

    def __init__(self) -> None:
        in_the_inbox = ConversationRequest.objects.values("proposal")
        unimported = Import.objects.filter(status__in=(Import.Status.DRAFT, Import.Status.FAILED))
        held = Execution.objects.filter(status=Execution.Status.HELD)
        threads = Conversation.objects.filter(status=Conversation.Status.OPEN)
        self.proposals = waiting_proposals().select_related("store").order_by("expires_at")
        self.schedules = schedules_with_a_problem()
        self.unknown = receipts_to_decide()
        self.held = held.select_related("proposal")
        self.mailings = mailings_that_need_a_person()
        self.lapsed = lapsed_requests().exclude(pk__in=in_the_inbox).order_by("created_at")
        self.inbox = threads.values_list("assignee", "status_since")
        self.events = failed_events()
        self.quarantined = QuarantinedRow.objects.filter(status=QuarantinedRow.Status.OPEN)
        self.pairs = to_review()
        self.unimported = unimported.order_by("-created_at")

    def waiting(self, member: Member, *, only_theirs: bool = False) -> list[Waiting]:
        """With `only_theirs`, it leaves out what this member's role cannot deal with."""
        reader = _Reader(self, member, only_theirs)
        return [*reader.decisions(), *reader.stuck_work(), *reader.support(), *reader.data()]


class _Reader:
    def __init__(self, queues: Queues, member: Member, only_theirs: bool) -> None:
        self._queues, self._member, self._only_theirs = queues, member, only_theirs
        self._site = TenantUrlconf(member.tenant.slug)

    def decisions(self) -> Iterator[Waiting]:
        if not self._lists(Role.APPROVER):
            return
        proposals = list(self._queues.proposals[:_SHOWN])
        for one in proposals:
            is_own = one.proposed_by_id == self._member.user_id
            if not (self._only_theirs and is_own and one.needs_second_person):
                cost, left = format_money(one.total_minor, one.currency), timeuntil(one.expires_at)
                detail, url = f"Costs at most {cost}. Expires in {left}.", self._page(one)
                yield Waiting(
                    "pending",
                    str(one),
                    url,
                    detail,
                    Urgency.DECISION,
                    f"of {one.store}",
                    one.expires_at,
                )
        if len(proposals) == _SHOWN and (more := self._queues.proposals.count() - _SHOWN):
            label, url = _counted(more, "more proposal"), self._list("agents_proposal")
            yield Waiting("pending", label, f"{url}?status=pending", "", Urgency.DECISION)
        if count := self._queues.unknown.count():
            label, url = _counted(count, "unknown outcome"), self._site.reverse("unknown_outcomes")
            advice = "Look in the other system, and say what happened."
            yield Waiting("unknown", label, url, advice, Urgency.DECISION)

    def stuck_work(self) -> Iterator[Waiting]:
        if not self._lists(Role.OPERATOR):
            return
        for one in _first(self._queues.schedules):
            after = f"{one.problem_summary} on {date(localtime(one.problem_at))}"
            url = self._page(one.campaign or one)
            yield Waiting("open", str(one), url, one.problem, Urgency.SHOPPER, after)
        for one in _first(self._queues.held) if self._lists(Role.OWNER) else ():
            when = (
                "the emergency stop is lifted"
                if one.held_for == "write_stop"
                else "its connection is mended"
            )
            yield Waiting(
                "held", str(one), self._page(one), f"Goes on when {when}.", Urgency.SHOPPER
            )
        for one in _first(self._queues.mailings):
            if one.held_for == "codes_not_loaded" or self._lists(Role.APPROVER):
                status, url = "held" if one.held_for else "unknown", self._page(one.execution)
                advice = render_to_string("agents/mail_advice.html", {"mailing": one})
                yield Waiting(status, str(one), f"{url}#mails", advice, Urgency.SHOPPER)

    def support(self) -> Iterator[Waiting]:
        if not self._lists(Role.OPERATOR):
            return
        for one in _first(self._queues.lapsed):
            advice = "The customer still waits. Propose it again, or reject it."
            yield Waiting(one.status, str(one), self._page(one), advice, Urgency.SHOPPER)
        if threads := list(self._queues.inbox.all()):
            oldest = min(since for _, since in threads)
            mine = sum(assignee == self._member.user_id for assignee, _ in threads)
            detail = f"The oldest has waited {timesince(oldest)}."
            detail += f" Assigned to you: {mine:,}." if mine else ""
            label = f"{_counted(len(threads), 'conversation')} in the inbox"
            url = self._list("agents_conversation")
            yield Waiting("open", label, url, detail, Urgency.SHOPPER, due=oldest)
        if count := self._queues.events.count():
            label, url = _counted(count, "undelivered event"), self._list("agents_event")
            advice = f"Your own system has not heard of {pluralize(count, 'it,them')}."
            yield Waiting(
                "failed", label, url, f"{advice} Send again, or discard.", Urgency.SHOPPER
            )

    def data(self) -> Iterator[Waiting]:
        if not self._lists(Role.OPERATOR):
            return
        if count := self._queues.quarantined.count():
            label, url = _counted(count, "quarantined row"), self._list("orders_quarantinedrow")
            yield Waiting("open", label, url, "Correct and import, or dismiss.", Urgency.CHORE)
        if count := self._queues.pairs.count():
            label, url = _counted(count, "possible match", "es"), self._list("orders_candidate")
            advice = "Say whether two records are one person."
            yield Waiting("pending", label, url, advice, Urgency.CHORE)
        for one in _first(self._queues.unimported):
            detail = "Uploaded, but not imported."
            yield Waiting(one.status, str(one), self._page(one), detail, Urgency.CHORE)

    def _lists(self, dealt_with_by: Role) -> bool:
        return not self._only_theirs or self._member.actor.has(dealt_with_by)

    def _page(self, record: Any) -> str:
        about = record._meta
        return self._site.reverse(f"{about.app_label}_{about.model_name}_change", record.pk)

    def _list(self, model: str) -> str:
        return self._site.reverse(f"{model}_changelist")


def _first(rows: QuerySet[Any]) -> list[Any]:
    """These queues are mostly empty, and asking that is half the work of asking for the rows."""
    return list(rows[:_SHOWN]) if rows.exists() else []


def _counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count:,} {noun}{pluralize(count, plural)}"
