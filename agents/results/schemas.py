"""The results of a campaign and of a proposal, as the API gives them and the pages read them."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from agents.results.holdouts import SplitCheck
from orders.experiments.contrasts import Contrast
from orders.experiments.estimates import Difference
from orders.experiments.outcomes import Window
from orders.experiments.stores import StoreComparison

VERSION = "campaign_lift/2"
DEFINITIONS = {
    "days": (
        "A customer is followed from their first send, through the window of every send from then "
        "on, whether or not they were in it. An order counts once."
    ),
    "first_window": (
        "Only the window of each customer's first send counts here. That leaves out later sends "
        "and later orders, so an effect shows far sooner than it does over all the days."
    ),
    "conversion": (
        "The share of a group with a purchase in those days, with or without the coupon. Everyone "
        "who was assigned to the group counts."
    ),
    "revenue_per_customer": (
        "The group's paid orders in those days, after discounts and less refunds and credit notes, "
        "in the store's currency, over everyone in the group."
    ),
    "profit": (
        "The store's margin on what the orders would have come to without this campaign's codes, "
        "less what the codes cost."
    ),
    "redemptions": (
        "Codes of this campaign that stand on a purchase in those days, whoever used them. Revenue "
        "is counted after discounts, so their cost has already been taken off it."
    ),
    "intervals": (
        "A campaign's intervals allow for the number of comparisons: together they hold about 95 "
        "times in 100, or more. A plain proposal's each do so alone. One that crosses zero could "
        "be chance."
    ),
    "comparison": (
        "In each store and period: those who met the segment's rules on its eve. The estimate is "
        "this store's change from the period before, less that of the comparison stores."
    ),
}

Status = Literal["not_started", "too_early", "measured", "not_identified"]
# The verdict is the first of these that holds.
Finding = Literal[
    "paid",
    "more_revenue",
    "lost",
    "more_buyers",
    "fewer_buyers",
    "arms_differ",
    "unclear",
    "too_little",
]


@dataclass(frozen=True)
class Redemptions:
    issued: int
    redeemed: int
    orders: int
    cost_minor: int
    estimated_minor: int  # This part of the cost is from orders that do not state it.
    orders_name_codes: bool  # whether any order of those days has a discount code at all


@dataclass(frozen=True)
class Increment:
    """A difference for each customer, times the arm's customers."""

    amount_minor: int
    ci95_minor: tuple[int, int] | None

    @classmethod
    def of(cls, each: Difference, customers: int) -> "Increment":
        interval = each.ci95 and (round(each.ci95[0] * customers), round(each.ci95[1] * customers))
        return cls(round(each.difference * customers), interval)


@dataclass(frozen=True)
class GroupResults:
    """An arm or the holdout. The last three fields compare an arm with the holdout."""

    arm: str
    name: str
    customers: int = 0
    purchasers: int = 0
    conversion: float = 0
    orders: int = 0
    revenue_minor: int = 0
    revenue_per_customer_minor: float = 0
    profit_minor: int | None = None
    redemptions: Redemptions | None = None
    lift: Contrast | None = None
    incremental_revenue: Increment | None = None
    incremental_profit: Increment | None = None


@dataclass(frozen=True)
class ArmAgainstArm:
    arm: str
    against: str
    lift: Contrast


@dataclass(frozen=True)
class Compared:
    """The groups over some of their days, and the differences between them."""

    holdout: GroupResults | None
    arms: list[GroupResults]
    between_arms: list[ArmAgainstArm]


@dataclass(frozen=True)
class Pending:
    """What the figures leave out until more windows have closed."""

    sends: int
    customers: int
    redemptions: int
    cost_minor: int
    next_window: Window


class Results(BaseModel):
    """An estimate is null unless `status` is `measured`. The arms then show the figures so far."""

    campaign: str | None
    currency: str
    status: Status
    finding: Finding | None = None
    summary: str
    method: Literal["holdout", "between_arms", "difference_in_differences"] | None = None
    window: Window | None = None
    sends: int = 0
    pending: Pending | None = None
    margin_percent: float | None = None
    holdout: GroupResults | None = None
    arms: list[GroupResults] = []
    between_arms: list[ArmAgainstArm] = []
    first_window: Compared | None = None  # It is null until two sends count.
    comparisons: int = 0
    split: list[SplitCheck] = []
    redemptions: Redemptions | None = None
    cautions: list[str] = []
    definitions: dict[str, str] = DEFINITIONS
    metric_version: str = VERSION


@dataclass(frozen=True)
class HoldoutLift:
    """All recipients against the holdout, allowing for as many comparisons as the arms do."""

    conversion: Difference
    revenue_per_customer_minor: Difference
    extra_revenue_minor: int
    extra_revenue_ci95_minor: tuple[int, int] | None


@dataclass(frozen=True)
class ComparisonStore:
    store: str
    name: str
    obstacle: str  # This is empty if the store can be used.


class ProposalResults(Results):
    """Here `arms` ends with the holdout. A campaign's send gives the whole campaign's results."""

    proposal: str
    lift: HoldoutLift | None = None
    comparison: StoreComparison | None = None
    comparison_stores: list[ComparisonStore] = []
