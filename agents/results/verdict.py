"""Says whether a campaign paid. It claims only what an interval shows."""

from typing import get_args

from agents.results.schemas import Compared, Finding, GroupResults, Increment, Results
from orders.experiments.contrasts import Contrast
from orders.experiments.estimates import Difference
from tenants.base.money import format_money


def verdict_on(results: Results) -> tuple[Finding, str]:
    """All the days decide if they show the money. Otherwise first windows may show more."""
    finding, summary = _verdict(results, results)
    if results.first_window and finding not in ("paid", "more_revenue", "lost"):
        sharper, words = _verdict(results, results.first_window)
        place = get_args(Finding).index
        if place(sharper) < min(place(finding), place("unclear")):
            return sharper, (
                f"{words} That is in the window of each person's first send. Over all the days "
                "since, it cannot be told from chance."
            )
    return finding, summary


def _verdict(results: Results, over: Results | Compared) -> tuple[Finding, str]:
    judged = {
        index: arm.lift for index, arm in enumerate(over.arms) if arm.lift and _money(arm.lift).ci95
    }
    if not judged:
        return _between_arms(results, over) or ("too_little", _too_little(results))

    def best(direction: int, of_money: bool) -> GroupResults | None:
        """Of the arms whose interval is wholly on that side of zero, the one furthest out."""
        found = {i: _money(lift) if of_money else lift.conversion for i, lift in judged.items()}
        clear = {i: abs(d.difference) for i, d in found.items() if d.direction == direction}
        return over.arms[max(clear, key=clear.__getitem__)] if clear else None

    words = _Words(results)
    winner, loser = best(1, of_money=True), best(-1, of_money=True)
    if winner:
        also = f", while {words.who(loser)} did worse than nothing" if loser else ""
        gain = f"{words.who(winner)} brought in {words.amount(winner, 'more')}{also}"
        if results.margin_percent is None:
            return "more_revenue", _sentence(f"{gain}, but whether it paid depends on your margin")
        codes = results.arms[over.arms.index(winner)].redemptions
        if codes and not codes.orders_name_codes:
            unknown = "before the cost of its codes, which the orders do not show"
            return "more_revenue", _sentence(f"{gain}, but that is {unknown}")
        return "paid", f"It paid: {gain}."
    if loser:
        loss = f"{words.who(loser)} brought in {words.amount(loser, 'less')}"
        if len(results.arms) == 1:
            return "lost", f"It did not pay: {loss}."
        return "lost", f"No variation has clearly paid, and {loss}."
    if arm := best(1, of_money=False):
        return "more_buyers", words.buyers(arm, "more")
    if arm := best(-1, of_money=False):
        return "fewer_buyers", words.buyers(arm, "fewer")
    leader = over.arms[max(judged, key=lambda index: _money(judged[index]).difference)]
    who = words.who(leader) + (", which is in the lead," if len(results.arms) > 1 else "")
    return "unclear", f"It is too close to call: {who} {words.either_way(leader)}."


class _Words:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._measure = "revenue" if results.margin_percent is None else "profit"

    def who(self, arm: GroupResults) -> str:
        return "the campaign" if len(self._results.arms) == 1 else f"“{arm.name}”"

    def amount(self, arm: GroupResults, more: str) -> str:
        total = _total(arm)
        low, high = map(self._money, sorted(map(abs, total.ci95_minor or ())))
        about = self._money(total.amount_minor)
        return f"about {about} {more} {self._measure} than doing nothing ({low} to {high})"

    def either_way(self, arm: GroupResults) -> str:
        low, high = map(self._money, _total(arm).ci95_minor or ())
        return f"may have lost up to {low} or added up to {high} in {self._measure}"

    def buyers(self, arm: GroupResults, more: str) -> str:
        assert arm.lift
        count = round(abs(arm.lift.conversion.difference) * arm.customers)
        return _sentence(
            f"{self.who(arm)} got about {count:,} {more} people to buy, but the money is too close "
            f"to call: it {self.either_way(arm)}"
        )

    def _money(self, minor: int) -> str:
        return format_money(abs(minor), self._results.currency)


def _between_arms(results: Results, over: Results | Compared) -> tuple[Finding, str] | None:
    """Without a holdout that is large enough, the arms may still be told from each other."""
    pairs = [pair for pair in over.between_arms if _money(pair.lift).ci95]
    if not pairs:
        return None
    few = "too few were" if results.holdout else "nobody was"
    unknown = f"{few} held out to tell whether the campaign paid"
    measure = "revenue" if results.margin_percent is None else "profit"
    for what, found in (
        (f"brought in more {measure}", [_money(pair.lift) for pair in pairs]),
        ("won more buyers", [pair.lift.conversion for pair in pairs]),
    ):
        if clear := [(d, pair) for d, pair in zip(found, pairs, strict=True) if d.direction]:
            gap, pair = max(clear, key=lambda one: abs(one[0].difference))
            better, worse = (pair.arm, pair.against)[:: gap.direction]
            return "arms_differ", f"“{better}” {what} for its size than “{worse}”, but {unknown}."
    finding: Finding = "too_little" if results.holdout else "unclear"
    return finding, f"No variation did clearly better than another, and {unknown}."


def _too_little(results: Results) -> str:
    groups = [*results.arms, *filter(None, [results.holdout])]
    bought, people = (sum(getattr(g, name) for g in groups) for name in ("purchasers", "customers"))
    held_out = f", with {results.holdout.customers:,} held out" if results.holdout else ""
    return f"There is too little to tell: {bought:,} of {people:,} customers purchased{held_out}."


def _money(lift: Contrast) -> Difference:
    return lift.profit_per_customer_minor or lift.revenue_per_customer_minor


def _total(arm: GroupResults) -> Increment:
    total = arm.incremental_profit or arm.incremental_revenue
    assert total
    return total


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}."
