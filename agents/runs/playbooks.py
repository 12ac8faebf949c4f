"""Playbooks are fixed scripts, not models. They speak to the loop just as a model would."""

import json
from dataclasses import dataclass
from typing import Any

from agents.harness.types import Observation, Request, ToolCall, Turn
from orders.segments.rules import lapsed

FIXED_SCRIPT = "a fixed script, not a model"


@dataclass(frozen=True)
class Reactivation:
    """Reads the repeat rate, builds the 30 to 90 day segment, and proposes a coupon."""

    store: str
    as_of: str
    amount_minor: int

    def respond(self, request: Request) -> Turn:
        observed = [entry for entry in request.history if isinstance(entry, Observation)]
        seen = {observation.tool: observation.data for observation in observed}

        def call(tool: str, **arguments: Any) -> Turn:
            return Turn(calls=(ToolCall(f"step-{len(observed) + 1}", tool, json.dumps(arguments)),))

        if observed and observed[-1].error:
            return call(
                "abstain", reason=f"Nothing was proposed. {observed[-1].data['detail']}"[:500]
            )
        if "read_metric" not in seen:
            return call("read_metric", store=self.store, as_of=self.as_of)
        if "build_segment" not in seen:
            return call("build_segment", store=self.store, as_of=self.as_of, rules=lapsed())
        if seen["build_segment"]["count"] and "propose_campaign" not in seen:
            action = {"kind": "issue_coupon", "amount_minor": self.amount_minor}
            return call(
                "propose_campaign", snapshot=seen["build_segment"]["snapshot"], action=action
            )
        return Turn(text=_report(seen))


def _report(seen: dict[str, dict[str, Any]]) -> str:
    metric, segment = seen["read_metric"], seen["build_segment"]
    rate = (
        "No customer has been observed for long enough to give a repeat rate."
        if metric["rate"] is None
        else f"{metric['numerator']:,} of {metric['denominator']:,} customers purchased again "
        f"within {metric['window_days']} days of their first purchase."
    )
    if "propose_campaign" not in seen:
        return (
            f"{rate} Nobody who agreed to marketing last purchased 30 to 90 days ago, so nothing "
            f"was proposed. Left out for lack of consent: {segment['excluded']['no_consent']:,}."
        )
    proposal = seen["propose_campaign"]
    return (
        f"{rate} Customers who agreed to marketing and last purchased 30 to 90 days ago: "
        f"{proposal['recipients']:,}. Proposed for each: {proposal['action']}. It would cost at "
        f"most {proposal['total']}. Nothing is issued until a person approves."
    )


PLAYBOOKS = {"reactivation": Reactivation}
