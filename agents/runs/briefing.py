"""What the analyst knows before its first call: facts about its store, and its tools' schemas.

The prompt is the same for every run, and the schemas change seldom, so a provider can cache them.
"""

import json
import re
from calendar import month_name
from collections import Counter
from dataclasses import replace
from typing import Any

from agents.harness.admission import Tool
from agents.harness.figures import mentions_in
from agents.knowledge.search import search
from agents.tools.figures import METRIC_WORDS
from agents.tools.results import CAMPAIGNS_LISTED, campaigns_of
from orders.imports.queries import import_is_running
from orders.metrics.periods import months_after
from orders.sales.queries import data_age, data_runs_to
from tenants.accounts.models import Store

_NAMES_A_SNAPSHOT = re.compile(r"snapshot.*[0-9a-f]{8}-[0-9a-f]{4}", re.IGNORECASE | re.DOTALL)
_RANKS = re.compile(
    r"\b(?:top|best|first|\w+[gh]est|most|only|just|limit\w*|cap\w*|up to|no more)\b", re.IGNORECASE
)
_FITS_A_BUDGET = re.compile(r"\b(?:as many|afford|fits?)\b", re.IGNORECASE)
_NAMES_A_MONTH = re.compile(rf"\b(?:{'|'.join(month_name[1:])}|last month|\d{{4}}-\d\d)\b", re.I)


def facts_about(store: Store) -> tuple[str, ...]:
    today, runs_to = store.today(), data_runs_to(store)
    facts = [
        f"The store is {store.code}, and its currency is {store.currency}.",
        f"Today is {today}. Last month was {months_after(today, -1):%B %Y}.",
        f"Its orders run to {runs_to}." if runs_to else "It has no orders yet.",
    ]
    if age := data_age(store, runs_to):
        facts.append(f"That is {age} days ago. Say so beside any figure.")
    if import_is_running(store):
        facts.append("An import is running, so figures may still change.")
    if names := sent_campaigns(store)[:CAMPAIGNS_LISTED]:
        facts.append(f"Campaigns with results: {json.dumps(names, ensure_ascii=False)}")
    return tuple(facts)


def metric_named_in(task: str) -> list[str]:
    """A small model often picks another metric even when the task has the right one's name."""
    for name, word in METRIC_WORDS.items():
        if re.search(rf"\b{word}s?\b", task, re.IGNORECASE):
            period = "a month, for `month`" if _NAMES_A_MONTH.search(task) else "no month"
            return [f"The task names read_metric's metric {name}, and {period}."]
    return []


def documents_matching(store: Store, task: str) -> list[str]:
    """Their words stay out of the first message, where they would count as facts."""
    if not search(query=task, store=store, on=store.today()):
        return []
    return ["The shop's documents have words of the task. search_knowledge finds them."]


def sent_campaigns(store: Store) -> list[str]:
    """Their names, or their ids where a name is not unique.

    A model can name a draft. Only once a person has approved a send does that name reach the first
    message of other runs.
    """
    campaigns = list(campaigns_of(store).values_list("pk", "name", "sends"))  # type: ignore[misc]
    uses = Counter(name.casefold() for _, name, _ in campaigns)
    return [
        name if uses[name.casefold()] == 1 else str(pk) for pk, name, sends in campaigns if sends
    ]


def campaign_choices(store: Store) -> dict[str, list[str]]:
    """Some servers force a model to pick from a list, so one that would be cut is not given."""
    names = sent_campaigns(store)
    return {"campaign": names} if len(names) <= CAMPAIGNS_LISTED else {}


def simplified(tool: Tool, task: str) -> Tool:
    """Shows a model the one simplest way to call a tool. The tool accepts the others as before.

    Rules and offers are shown as text. `snapshot` is shown only if the task names one, and
    `limit` only if it may ask for one, since a model otherwise invents them. `metric` is shown as
    required, since a model otherwise leaves it out and gets the repeat rate.
    """
    schema = tool.spec.schema
    fields = {name: _first_form(field) for name, field in schema.get("properties", {}).items()}
    required = schema.get("required", [])
    if "snapshot" in fields and not _NAMES_A_SNAPSHOT.search(task):
        del fields["snapshot"]
        required = ["store", "rules", *required]
    if not (_FITS_A_BUDGET.search(task) or (_RANKS.search(task) and mentions_in(task))):
        fields.pop("limit", None)
    if "metric" in fields:
        fields["metric"] = {key: each for key, each in fields["metric"].items() if key != "default"}
        required = [*required, "metric"]
    shown = {**schema, "properties": fields, "required": required}
    return replace(tool, spec=replace(tool.spec, schema=shown))


def _first_form(field: dict[str, Any]) -> dict[str, Any]:
    return dict(field["anyOf"][0]) if "anyOf" in field else field
