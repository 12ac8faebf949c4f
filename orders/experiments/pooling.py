"""Pools the sends of a campaign, with the person as the unit.

Whether someone enters again depends on what they did after an earlier send: a buyer leaves a
lapsed segment. Comparing entries, or only the windows of the sends that a person was in, would
therefore compare unlike people. So a person is followed from their first entry through the window
of every send from then on, whether or not they were in it. The days that count for a person then
depend on nothing that happened after their draw.

That alone would hide a real effect: someone who entered once adds noise for as long as the campaign
runs, so a year of sends shows no more than a month's. The groups are therefore also compared over
each person's first window, which is as fair, and gets sharper with every send that has newcomers.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

from orders.experiments.outcomes import NOTHING, Group, Outcome, Window

# A group is an arm's index, or this.
HOLDOUT = -1


@dataclass(frozen=True)
class Send:
    window: Window
    drawn: Sequence[tuple[int, int]]  # Each pair is a person and their group.


class Entry(NamedTuple):
    """A person's first send, with the first and the last day of its window."""

    group: int
    day: date
    last_day: date


class Sale(NamedTuple):
    """An order that moved money. `net_minor` is negative for a credit note."""

    order: int
    person: int
    day: date
    is_purchase: bool
    net_minor: int


class Redemption(NamedTuple):
    """One use of a code. The buyer is None for a guest, and need not be the code's owner."""

    order: int
    owner: int
    buyer: int | None
    day: date
    cost_minor: int


class FollowUp:
    """Who counts, in which group, and on which days. The sends are given oldest first."""

    def __init__(self, sends: Sequence[Send]) -> None:
        self.entries: dict[int, Entry] = {}
        for send in sends:
            for person, group in send.drawn:
                if person not in self.entries:
                    self.entries[person] = Entry(group, send.window.first_day, send.window.last_day)
        self.days = {
            send.window.first_day + timedelta(offset)
            for send in sends
            for offset in range(send.window.days)
        }

    def counts(self, person: int | None, day: date) -> bool:
        entry = None if person is None else self.entries.get(person)
        return entry is not None and day >= entry.day and day in self.days

    def in_first_window(self, person: int | None, day: date) -> bool:
        entry = None if person is None else self.entries.get(person)
        return entry is not None and entry.day <= day <= entry.last_day

    def groups(
        self,
        sales: Iterable[Sale],
        redemptions: Iterable[Redemption] = (),
        *,
        first_window: bool = False,
    ) -> dict[int, Group]:
        """Adds up what counts for each person. A group that has nobody is left out."""
        counts = self.in_first_window if first_window else self.counts
        outcomes: dict[int, Outcome] = {}

        def add(person: int, more: Outcome) -> None:
            outcomes[person] = Outcome(*map(int.__add__, outcomes.get(person, NOTHING), more))

        for sale in sales:
            if counts(sale.person, sale.day):
                add(sale.person, Outcome(int(sale.is_purchase), sale.net_minor))
        for used in redemptions:
            if counts(used.owner, used.day):
                add(used.owner, Outcome(cost_minor=used.cost_minor))
                if used.buyer is not None and counts(used.buyer, used.day):
                    add(used.buyer, Outcome(discount_minor=used.cost_minor))

        people: defaultdict[int, list[int]] = defaultdict(list)
        for person, entry in self.entries.items():
            people[entry.group].append(person)
        return {group: Group(members, outcomes) for group, members in people.items()}
