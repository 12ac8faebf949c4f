"""Playbooks are fixed scripts, not models. They speak to the loop just as a model would."""

import json
from typing import Any

from agents.harness.playbook import Playbook, Results, Step
from agents.harness.types import ToolCall, Turn
from agents.proposals.models import describe_left_out
from orders.segments.rules import lapsed

FIXED_SCRIPT = "a fixed script, not a model"
# The playbook of a scheduled campaign. It is not in PLAYBOOKS, since only a schedule starts it.
CAMPAIGN = "campaign"


def reactivation(store: str, as_of: str, amount_minor: int) -> Playbook:
    """Reads the repeat rate, builds the 30 to 90 day segment, and proposes a coupon.

    Whoever had a coupon lately is left out, so that it can be repeated every week.
    """

    def coupon(results: Results) -> dict[str, Any] | None:
        segment = results["segment"]
        action = {"kind": "issue_coupon", "amount_minor": amount_minor}
        asked = {"snapshot": segment["snapshot"], "action": action, "skip_recently_offered": True}
        return asked if segment["count"] else None

    where = {"store": store, "as_of": as_of}
    steps = {
        "metric": Step("read_metric", lambda results: where),
        "segment": Step("build_segment", lambda results: {**where, "rules": lapsed()}, ("metric",)),
        "proposal": Step("propose_campaign", coupon, ("segment",), stale_on=("stale_snapshot",)),
    }
    return Playbook(steps, _conclude)


def next_send(campaign: str) -> Playbook:
    def conclude(results: Results, failures: Results) -> Turn:
        if failures:
            return _abstain(failures)
        proposal = results["proposal"]
        cost = "is estimated at" if "note" in proposal else "is at most"
        return Turn(
            f"Proposed the next send. Recipients: {proposal['recipients']:,}. "
            f"Held out: {proposal['held_out']:,}. Its cost {cost} {proposal['total']}."
        )

    step = Step("propose_send", lambda results: {"campaign": campaign})
    return Playbook({"proposal": step}, conclude)


def _conclude(results: Results, failures: Results) -> Turn:
    if failures:
        return _abstain(failures)
    return Turn(_report(results["metric"], results["segment"], results.get("proposal")))


def _abstain(failures: Results) -> Turn:
    detail = next(iter(failures.values()))["detail"]
    reason = json.dumps({"reason": f"Nothing was proposed. {detail}"[:500]})
    return Turn(calls=(ToolCall("end", "abstain", reason),))


def _report(
    metric: dict[str, Any], segment: dict[str, Any], proposal: dict[str, Any] | None
) -> str:
    rate = (
        "No customer has been observed for long enough to give a repeat rate."
        if metric["rate"] is None
        else f"{metric['numerator']:,} of {metric['denominator']:,} customers purchased again "
        f"within {metric['window_days']} days of their first purchase."
    )
    if not proposal:
        return (
            f"{rate} Nobody who agreed to marketing last purchased 30 to 90 days ago, so nothing "
            f"was proposed. Left out for lack of consent: {segment['excluded']['no_consent']:,}."
        )
    counts = describe_left_out(proposal.get("left_out", {}))  # A run begun in 0.1.0 has none.
    reasons = "; ".join(f"{count:,} {why}" for count, why in counts)
    left_out = f" Left out: {reasons}. That leaves {proposal['recipients']:,}." if reasons else ""
    return (
        f"{rate} Customers who agreed to marketing and last purchased 30 to 90 days ago: "
        f"{segment['count']:,}.{left_out} Proposed for each: {proposal['action']}. It would cost "
        f"at most {proposal['total']}. Nothing is issued until a person approves."
    )


PLAYBOOKS = {"reactivation": reactivation}
