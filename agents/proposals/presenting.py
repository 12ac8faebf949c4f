"""Arms as a person reads them, for `agents/arms.html`."""

from collections.abc import Sequence
from dataclasses import dataclass

from agents.proposals.arms import Arm


@dataclass(frozen=True)
class ShownArm:
    arm: Arm
    gets: str
    share: float  # of the whole audience, with the holdout
    recipients: int | None  # None until it is proposed

    @property
    def total_minor(self) -> int:
        return (self.recipients or 0) * self.arm.action.cost_each_minor


def shown_arms(
    arms: Sequence[Arm], currency: str, holdout_percent: int, counts: Sequence[int] = ()
) -> list[ShownArm]:
    share_of_a_weight = (100 - holdout_percent) / 100 / sum(arm.weight for arm in arms)
    return [
        ShownArm(
            arm,
            arm.action.describe(currency),
            arm.weight * share_of_a_weight,
            counts[index] if counts else None,
        )
        for index, arm in enumerate(arms)
    ]
