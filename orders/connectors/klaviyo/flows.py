"""Finds out whether an event would lead to a mail, which takes a flow on its metric."""

from urllib.parse import quote

from pydantic import BaseModel

from orders.connectors.failures import Declined
from orders.connectors.klaviyo.client import Client, Listing

# Shops build their flows on this name, so it must not change.
METRIC = "Counterfoil Campaign"
NEEDS_A_FLOW = f"Klaviyo sends no mail until a live flow is triggered by the metric “{METRIC}”."
_MOST_PAGES = 10  # of 200 metrics each


class _Metric(BaseModel):
    name: str | None = None


class _Flow(BaseModel):
    name: str | None = None
    status: str | None = None
    archived: bool | None = None


def live_flows(client: Client) -> list[str] | None:
    """Their names, or None if Klaviyo will not say. Events need no right to read flows."""
    try:
        return _flows_on_the_metric(client)
    except Declined:
        return None


def _flows_on_the_metric(client: Client) -> list[str]:
    """A manual flow counts, since it keeps its mails for a person to release."""
    if not (metric_id := _metric_id(client)):
        return []
    path = f"metrics/{quote(metric_id, safe='')}/flow-triggers"
    listed = client.read(path, Listing[_Flow], {"fields[flow]": "name,status,archived"})
    flows = [each.attributes for each in listed.data if not each.attributes.archived]
    return [flow.name or "" for flow in flows if flow.status in ("live", "manual")]


def _metric_id(client: Client) -> str | None:
    cursor = None
    for _ in range(_MOST_PAGES):
        page = client.read("metrics", Listing[_Metric], {"fields[metric]": "name"}, cursor)
        for metric in page.data:
            if metric.attributes.name == METRIC:
                return metric.id
        if not (cursor := page.next_cursor):
            break
    return None
