"""Counting customers, and saving a segment of them. No result names a person."""

from dataclasses import dataclass
from datetime import date

from agents.harness.context import ECHOES, STATISTICS
from agents.harness.types import Effect
from agents.tools.arguments import AsOf, ExplainedRules, Limit, Rules, segment_of
from agents.tools.base import Result, tool
from agents.tools.wording import page_of, percent
from orders.forecast.definitions import DEFAULT_DAYS
from orders.segments.models import Segment, Snapshot
from orders.segments.services import create_segment, take_snapshot
from orders.segments.worth import WORTH_DEFINITION, Worth, count_customers
from tenants.accounts.actors import Actor
from tenants.accounts.queries import store_by_code
from tenants.base.money import format_money
from tenants.base.schemas import Name, StrictSchema

BUILT_BY_A_RUN = "Built by an agent run"


class CountArguments(StrictSchema):
    store: Name
    rules: ExplainedRules
    as_of: AsOf = None


class SegmentArguments(StrictSchema):
    store: Name
    rules: Rules
    as_of: AsOf = None
    limit: Limit = 0


@dataclass(frozen=True)
class AudienceTools:
    actor: Actor

    @tool(Effect.READ, summary="{summary}")
    def count_customers(self, arguments: CountArguments) -> Result:
        """How many customers meet a filter, how many of them agreed to marketing, and what they
        have spent."""
        store = store_by_code(arguments.store)
        segment = segment_of(store, arguments.rules)
        found = count_customers(store, segment.rules, arguments.as_of)
        matching, consenting = found.matching, found.consenting
        which = f"match: {segment.description}" if segment.rules != {"all": []} else "are on record"
        return {
            "summary": f"{matching.customers:,} customers {which}. "
            f"{consenting.customers:,} of them agreed to marketing.",
            "as_of": str(found.as_of),
            "matching": _worth(matching, store.currency),
            "consenting": _worth(consenting, store.currency),
            "spend_definition": WORTH_DEFINITION,
            ECHOES: [segment.description],
            STATISTICS: True,
        }

    @tool(Effect.SNAPSHOT, summary="{count:,} found, for whom {rules}.")
    def build_segment(self, arguments: SegmentArguments) -> Result:
        """Saves a segment of consenting customers. Not for counting, and not needed to propose."""
        segment = segment_of(store_by_code(arguments.store), arguments.rules)
        snapshot = snapshot_of(self.actor, segment, arguments.as_of, arguments.limit)
        return {
            "snapshot": str(snapshot.pk),
            "rules": segment.description,
            "as_of": str(snapshot.as_of),
            "count": snapshot.count,
            "note": "This counts only those who agreed to marketing. count_customers gives all.",
            "total_eligible": snapshot.total_eligible,
            "truncated": snapshot.truncated,
            "excluded": snapshot.excluded,
            ECHOES: [segment.description],
            **page_of(snapshot),
        }


def saved(actor: Actor, segment: Segment) -> Segment:
    store, rules = segment.store, segment.rules
    return create_segment(actor=actor, store=store, name=BUILT_BY_A_RUN, rules=rules)


def snapshot_of(actor: Actor, segment: Segment, as_of: date | None, limit: int | None) -> Snapshot:
    segment = saved(actor, segment)
    return take_snapshot(actor=actor, segment=segment, as_of=as_of, limit=limit or None)


def _worth(worth: Worth, currency: str) -> Result:
    if worth.average_minor is None:
        return {"customers": 0}
    shown = {
        "customers": worth.customers,
        "spent_in_all": format_money(worth.spent_minor, currency),
        "spent_each": format_money(worth.average_minor, currency),
        "share_of_all_spend": percent(worth.share_of_spend),
    }
    if worth.expected_spend_minor is not None:
        expected = format_money(worth.expected_spend_minor, currency)
        shown["expected_spend"] = f"{expected} in the next {DEFAULT_DAYS} days"
    return shown
